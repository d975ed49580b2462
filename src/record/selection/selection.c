/* A pid means one process, and is never looked for again. Any other selector means a service. Where
 * it could have meant several, the key that it matched at the start is kept, so that while the
 * service restarts, another with the same port or a similar id cannot take its place. */
#include "record/selection/selection.h"

#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "record/selection/candidates.h"

#define SEARCH_EVERY (100 * MILLISECOND)
/* A search reads a file of every process, so it gets one part in this many of the time. It gets
 * more while a service is down, since each moment that its successor goes unseen is lost. */
#define SEARCH_TIME_SHARE 200
#define SEARCH_TIME_SHARE_WHILE_DOWN 20
/* An error is one line, which must keep room for its advice. */
#define LISTING_BYTES_MAX 600

static const struct kind {
    void (*search)(struct candidate_search *search);
    const char *option;
    const char *none; /* is followed by what was given */
    bool takes_many;  /* it is not ambiguous for matching several keys */
} KINDS[SELECTOR_KIND_COUNT] = {
    [SELECT_NAME] = {candidates_by_name, "name", "no process is named", .takes_many = true},
    [SELECT_PORT] = {candidates_by_port, "port", .none = "no process listens on port"},
    [SELECT_UNIT] = {candidates_by_unit, "unit", .none = "no process is in the unit"},
    [SELECT_CGROUP] = {candidates_by_cgroup, "cgroup", .none = "no process is in the cgroup"},
    [SELECT_CONTAINER] = {candidates_by_container, "container",
                          .none = "no container's id begins with"},
};

struct choice {
    const struct selector *selector;
    char *key;         /* NULL for a kind that takes many */
    uint64_t evidence; /* from the last search */
    struct ids pids;   /* the oldest first */
};

/* All but the kernel's threads, those that have ended, and ourselves with our workers. */
static void list_eligible(struct ids *pids)
{
    struct ids all = {0};
    proc_list_processes(&all);
    VEC_EACH (pid, &all) {
        struct proc_text stat;
        proc_read(&stat, "/proc/%d/stat", *pid);
        const bool is_ours =
            *pid == getpid() || atoi(proc_stat_field(&stat, STAT_PARENT)) == getpid();
        if (!is_ours && !proc_stat_is_kernel_thread(&stat) && !proc_stat_has_ended(&stat))
            VEC_PUSH(pids, *pid);
    }
    VEC_FREE(&all);
}

struct aged_process {
    unsigned long long start_time;
    int32_t pid;
};

static int oldest_first(const void *left, const void *right)
{
    const struct aged_process *a = left;
    const struct aged_process *b = right;
    return a->start_time != b->start_time ? COMPARE(a->start_time, b->start_time)
                                          : COMPARE(a->pid, b->pid);
}

static void take_matches(struct choice *choice, const struct candidate_search *search)
{
    VEC(struct aged_process) matches = {0};
    VEC_EACH (candidate, &search->found) {
        struct proc_text stat;
        const bool is_repeated = matches.count && VEC_LAST(&matches)->pid == candidate->pid;
        if (!candidate->matches || is_repeated ||
            !proc_read(&stat, "/proc/%d/stat", candidate->pid))
            continue;
        VEC_PUSH(&matches, (struct aged_process){proc_stat_start_time(&stat), candidate->pid});
    }
    VEC_SORT(&matches, oldest_first);
    choice->pids.count = 0;
    VEC_EACH (match, &matches)
        VEC_PUSH(&choice->pids, match->pid);
    VEC_FREE(&matches);
}

static void free_search(struct candidate_search *search)
{
    names_free(&search->keys);
    VEC_FREE(&search->found);
}

static struct label describe_candidate(const struct candidate_search *search,
                                       const struct selector_candidate *candidate)
{
    const char *key = names_text(&search->keys, candidate->key);
    struct proc_text name;
    if (search->selector->kind == SELECT_NAME || !proc_read(&name, "/proc/%d/comm", candidate->pid))
        return label("%s", key);
    const int shown =
        search->selector->kind == SELECT_CONTAINER ? SHORT_ID_DIGITS : (int)strlen(key);
    return label("%.*s (%.*s, pid %d)", shown, key, (int)name.length - 1, name.text,
                 candidate->pid);
}

/* Lists each key once. Returns how many there are. */
static size_t list_keys(const struct candidate_search *search, struct buffer *text)
{
    struct map seen = {0};
    size_t listed = 0;
    VEC_EACH (candidate, &search->found) {
        if (map_get(&seen, 0, candidate->key))
            continue;
        map_put(&seen, 0, candidate->key, 1);
        if (text->count < LISTING_BYTES_MAX)
            buffer_printf(text, "%s%s", listed++ ? ", " : "",
                          describe_candidate(search, candidate).text);
    }
    const size_t count = seen.count;
    if (count > listed)
        buffer_printf(text, ", and %zu more", count - listed);
    map_free(&seen);
    return count;
}

static void explain_no_match(const struct selector *selector, const struct ids *processes,
                             struct error *error)
{
    struct candidate_search search = {selector, processes, .wants_all = true};
    struct buffer listing = {0};
    KINDS[selector->kind].search(&search);
    const bool has_any = list_keys(&search, &listing) > 0;
    /* Only root may look at the descriptors of another user's processes. */
    const bool may_be_hidden = selector->kind == SELECT_PORT && geteuid() != 0;
    error_format(error, "%s '%.100s'%s; %s%s", KINDS[selector->kind].none, selector->text,
                 may_be_hidden ? " among your own (try sudo)" : "",
                 has_any ? "there are: " : "there is none to choose from", buffer_text(&listing));
    VEC_FREE(&listing);
    free_search(&search);
}

static bool choose_service(struct choice *choice, const struct ids *processes, struct error *error)
{
    const struct selector *selector = choice->selector;
    const struct kind *kind = &KINDS[selector->kind];
    struct candidate_search search = {.selector = selector, .processes = processes};
    struct buffer listing = {0};
    kind->search(&search);
    const size_t keys = list_keys(&search, &listing);
    const bool is_clear = keys == 1 || (keys > 1 && kind->takes_many);
    if (is_clear)
        take_matches(choice, &search);
    else if (keys)
        error_format(error,
                     "--%s %.100s could mean any of these, so choose more exactly, or by pid: %s",
                     kind->option, selector->text, listing.items);
    else
        explain_no_match(selector, processes, error);
    if (is_clear && !kind->takes_many)
        choice->key = mem_strdup(names_text(&search.keys, search.found.items->key));
    VEC_FREE(&listing);
    free_search(&search);
    return is_clear;
}

/* Any of a process's threads may stand for it. */
static bool choose_pid(struct choice *choice, struct error *error)
{
    const int32_t pid = proc_status_number(choice->selector->number, "Tgid");
    if (!pid)
        return FAIL(error, "no process %d", choice->selector->number);
    VEC_PUSH(&choice->pids, pid);
    return true;
}

static bool is_service(const struct choice *choice)
{
    return choice->selector->kind != SELECT_PID;
}

bool selection_follows_services(const struct selection *selection)
{
    VEC_EACH (choice, &selection->choices)
        if (is_service(choice))
            return true;
    return false;
}

bool selection_begin(struct selection *selection, const struct selectors *selectors,
                     struct error *error)
{
    for (size_t i = 0; i < selectors->count; i++)
        VEC_PUSH(&selection->choices, (struct choice){.selector = &selectors->items[i]});
    struct ids processes = {0};
    if (selection_follows_services(selection))
        list_eligible(&processes);
    bool done = true;
    for (size_t i = 0; done && i < selection->choices.count; i++) {
        struct choice *choice = &selection->choices.items[i];
        done = is_service(choice) ? choose_service(choice, &processes, error)
                                  : choose_pid(choice, error);
    }
    VEC_FREE(&processes);
    return done;
}

/* 0 if all have ended. */
static int32_t oldest_alive(const struct choice *choice)
{
    VEC_EACH (pid, &choice->pids)
        if (!proc_has_ended(*pid))
            return *pid;
    return 0;
}

static void search_again(struct choice *choice, const struct ids *processes)
{
    const uint64_t evidence_before = oldest_alive(choice) ? choice->evidence : 0;
    struct candidate_search search = {choice->selector, processes, .chosen_key = choice->key,
                                      .evidence = evidence_before};
    KINDS[choice->selector->kind].search(&search);
    const bool is_unchanged = evidence_before && search.evidence == evidence_before;
    if (!is_unchanged)
        take_matches(choice, &search);
    choice->evidence = search.evidence;
    free_search(&search);
}

static bool is_any_service_down(const struct selection *selection)
{
    VEC_EACH (choice, &selection->choices)
        if (is_service(choice) && !oldest_alive(choice))
            return true;
    return false;
}

static bool is_search_due(const struct selection *selection)
{
    const nanos waited = nanos_now() - selection->searched_at;
    if (!selection_follows_services(selection) || waited < SEARCH_EVERY)
        return false;
    const nanos share =
        is_any_service_down(selection) ? SEARCH_TIME_SHARE_WHILE_DOWN : SEARCH_TIME_SHARE;
    return waited >= selection->search_cost * share;
}

bool selection_refresh(struct selection *selection)
{
    if (!is_search_due(selection))
        return false;
    const nanos used_before = nanos_own_cpu_time();
    struct ids processes = {0};
    selection->searched_at = nanos_now();
    list_eligible(&processes);
    VEC_EACH (choice, &selection->choices) {
        if (is_service(choice))
            search_again(choice, &processes);
        else if (!oldest_alive(choice))
            choice->pids.count = 0; /* Its pid may be given to another process. */
    }
    VEC_FREE(&processes);
    selection->search_cost = nanos_own_cpu_time() - used_before;
    return true;
}

void selection_list(const struct selection *selection, struct ids *pids)
{
    VEC_EACH (choice, &selection->choices)
        VEC_EACH (pid, &choice->pids)
            VEC_PUSH(pids, *pid);
}

int32_t selection_leader(const struct selection *selection)
{
    VEC_EACH (choice, &selection->choices) {
        const int32_t pid = oldest_alive(choice);
        if (pid)
            return pid;
    }
    return 0;
}

void selection_free(struct selection *selection)
{
    VEC_EACH (choice, &selection->choices) {
        free(choice->key);
        VEC_FREE(&choice->pids);
    }
    VEC_FREE(&selection->choices);
}

bool selection_find_leader(const struct selectors *selectors, int32_t *leader, struct error *error)
{
    struct selection selection = {0};
    const bool is_found = selection_begin(&selection, selectors, error);
    *leader = selection_leader(&selection);
    selection_free(&selection);
    return is_found;
}
