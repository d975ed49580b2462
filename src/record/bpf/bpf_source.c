/* The scheduler, sockets and system calls of a running service, through BPF, within a budget:
 *
 *     rings -> counting -> backlog -> conversion -> events
 *        '---> budget -> the hooks of the next round
 *
 * Rare events, such as forks and page faults, are left to a tracefs instance beside it. */
#include <string.h>
#include <unistd.h>

#include "record/bpf/conversion.h"
#include "record/bpf/counting.h"
#include "record/bpf/hook_budget.h"
#include "record/bpf/self_check.h"
#include "record/bpf/sleepers.h"
#include "record/proc/servers.h"
#include "record/sizes.h"
#include "record/source.h"

struct cpu_use {
    nanos since;
    bool is_member; /* whoever has run there since then, as far as is known */
    uint64_t foreign_calls;
};

struct bpf {
    struct source_context context;
    struct programs *programs;
    struct rings rings;
    struct known_sockets sockets;
    struct counting counting;
    struct backlog backlog;
    struct conversion *conversion;
    struct sleepers sleepers;
    struct hook_budget budget;
    struct cpu_use *cpus;
    struct looks looks;
    struct habits habits;
    bool listens_on_unix, has_stopped;
    uint32_t hooks, steady_hooks; /* that are attached; and have been since the last round */
    nanos read_until;
    uint64_t misses;
};

static bool counts_only(const struct bpf *bpf)
{
    return bpf->context.request->counts_only;
}

static uint32_t wanted_hooks(const struct bpf *bpf)
{
    const enum coverage coverage = bpf->budget.coverage;
    const bool has_unix =
        bpf->listens_on_unix || coverage == COVERAGE_CALLS || habits_need_unix(&bpf->habits);
    uint32_t hooks = HOOK_FORKS | HOOK_TCP | (has_unix ? HOOK_UNIX : 0);
    if (has_unix || habits_need_other_reads(&bpf->habits))
        hooks |= HOOK_OTHER_READS | HOOK_SENDS;
    if (counts_only(bpf))
        return hooks;
    hooks |= HOOK_SCHEDULER | coverage_hooks(coverage);
    return coverage == COVERAGE_CALLS ? hooks : hooks | HOOK_STACKS;
}

static void attach(struct bpf *bpf)
{
    const uint32_t wanted = wanted_hooks(bpf) & programs_available(bpf->programs);
    if (wanted != bpf->hooks)
        bpf->hooks = programs_attach(bpf->programs, wanted);
    bpf->steady_hooks &= bpf->hooks;
    bpf->sockets.tables->is_saving = !(bpf->hooks & HOOK_TCP_ARRIVALS);
}

static void close_source(void *state)
{
    struct bpf *bpf = state;
    sleepers_free(&bpf->sleepers);
    conversion_free(bpf->conversion);
    backlog_free(&bpf->backlog);
    counting_free(&bpf->counting);
    known_sockets_free(&bpf->sockets);
    rings_close(&bpf->rings);
    VEC_FREE(&bpf->looks);
    free(bpf->cpus);
    free(bpf);
}

static void detach(void *state)
{
    struct bpf *bpf = state;
    programs_close(bpf->programs);
    bpf->programs = NULL;
}

static void add_processes(void *state, const struct ids *pids, struct events *out)
{
    struct bpf *bpf = state;
    (void)out;
    VEC_EACH (pid, pids)
        programs_list(bpf->programs, *pid, true);
    bpf->listens_on_unix |= servers_listening(pids).on_unix;
}

/* A child that is forked before its parent is listed is found by the second look. */
static void list_members(struct bpf *bpf)
{
    bpf->hooks = programs_attach(bpf->programs, HOOK_FORKS);
    for (int look = 0; look < 2 && !bpf->context.target->is_whole_machine; look++) {
        struct ids pids = {0};
        target_find_processes(bpf->context.target, &pids);
        VEC_EACH (pid, &pids)
            programs_list(bpf->programs, *pid, true);
        VEC_FREE(&pids);
    }
}

/* For tests, which cannot count on saturating a server: WHYWAIT_BPF_HOOKS fixes the hooks. */
static void obey_environment(struct hook_budget *budget)
{
    static const char *const NAMES[COVERAGE_COUNT] = {"reads", "sends", "arrivals", "calls"};
    const char *wanted = getenv("WHYWAIT_BPF_HOOKS");
    for (enum coverage each = 0; wanted && each < COVERAGE_COUNT; each++)
        if (strcmp(wanted, NAMES[each]) == 0)
            *budget = (struct hook_budget){each, each >= COVERAGE_ARRIVALS, .is_fixed = true};
}

static struct bpf *new_bpf(const struct source_context *context, struct programs *programs)
{
    const struct program_maps *maps = programs_maps(programs);
    struct bpf *bpf = mem_alloc(1, sizeof *bpf);
    /* A busy server is spared system calls from the start. A command should not miss its first. */
    const enum coverage coverage = context->request->command ? COVERAGE_CALLS : COVERAGE_ARRIVALS;
    *bpf = (struct bpf){
        .context = *context,
        .programs = programs,
        .sockets = {.names = &context->trace->names, .tables = maps->tables},
        .counting = {.sockets = &bpf->sockets,
                     .backlog = &bpf->backlog,
                     .stall = context->request->stall},
        .backlog.takes_samples = !context->request->only_stalls,
        .budget = {coverage, .keeps_all = true, .is_watched = context->request->stall != 0},
        .cpus = mem_alloc(maps->cpu_count, sizeof *bpf->cpus)};
    obey_environment(&bpf->budget);
    bpf->conversion = conversion_new(context->trace, &bpf->sockets, maps->cpu_count);
    bpf->sleepers = (struct sleepers){
        {.trace = context->trace, .symbols = context->symbols, .calls.abi = NATIVE_ABI},
        .conversion = bpf->conversion};
    return bpf;
}

/* Says why not, if tracefs is the better choice. */
static bool is_better_than_tracefs(const struct source_context *context,
                                   struct listening *listening, struct error *why_not)
{
    const struct record_request *request = context->request;
    if (request->full)
        return FAIL(why_not, "--full was given");
    if (!request_has_budget(request))
        return FAIL(why_not, "it sees more of a command");
    if (request->no_bpf)
        return FAIL(why_not, "--no-bpf was given");
    if (proc_is_in_pid_namespace())
        return FAIL(why_not, "BPF does not know a container's pids");
    if (geteuid() != 0)
        return FAIL(why_not, "BPF needs root");
    *listening = (struct listening){true, true};
    if (request->whole_machine)
        return true;
    struct ids pids = {0};
    target_find_processes(context->target, &pids);
    *listening = servers_listening(&pids);
    VEC_FREE(&pids);
    return listening->on_tcp || listening->on_unix ||
           FAIL(why_not, "it sees more of a program that is no server");
}

static struct programs *load(const struct source_context *context, struct listening listening,
                             struct error *error)
{
    const struct record_request *request = context->request;
    const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    const size_t bytes = request->buffer_mb ? (size_t)request->buffer_mb << 20
                                            : sizes_bpf_ring_bytes(cpus, request->only_stalls);
    const uint32_t bits = 63 - (uint32_t)__builtin_clzll(bytes / sizeof(struct record));
    struct programs *programs =
        programs_load((struct programs_plan){bits, request->whole_machine}, error);
    if (!programs)
        return NULL;
    const bool misses_all = !listening.on_tcp && !(programs_available(programs) & HOOK_UNIX);
    if (misses_all)
        error_format(error, "BPF cannot follow Unix sockets before Linux 6.3");
    else if (self_check(programs, request->whole_machine, error))
        return programs;
    programs_close(programs);
    return NULL;
}

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    struct listening listening;
    if (context->request->no_kernel ||
        !is_better_than_tracefs(context, &listening, &opening->choice))
        return NULL;
    struct programs *programs = load(context, listening, &opening->choice);
    if (!programs)
        return NULL;
    struct bpf *bpf = new_bpf(context, programs);
    bpf->listens_on_unix = listening.on_unix;
    list_members(bpf);
    error_format(&opening->choice, "it costs a busy server least");
    return bpf;
}

/* The rings are first read a round later, however long the other sources take to start. */
static void start(void *state, struct round *first)
{
    struct bpf *bpf = state;
    bpf->counting.names = *bpf->context.request_names;
    rings_open(&bpf->rings, programs_maps(bpf->programs));
    bpf->read_until = bpf->counting.histograms.since = first->since;
    attach(bpf);
    bpf->steady_hooks = bpf->hooks;
    if (counts_only(bpf))
        events_add(first->events, EVENT_DETAIL, first->since, TID_UNKNOWN)->detail = DETAIL_NONE;
}

static enum coverage coverage_of(const struct bpf *bpf, const struct record *record)
{
    switch (record->kind) {
    case RECORD_ENTER:
    case RECORD_LEAVE:
        return COVERAGE_CALLS;
    case RECORD_SENT:
        return bpf->hooks & HOOK_UNIX ? COVERAGE_READS : COVERAGE_SENDS;
    case RECORD_ACK:
    case RECORD_ARRIVAL:
        return record->socket.remote_port ? COVERAGE_ARRIVALS : COVERAGE_READS;
    default:
        return COVERAGE_READS;
    }
}

static void account(struct bpf *bpf, const struct entry *entry, struct budget_round *seen)
{
    const struct record *record = &entry->record;
    struct cpu_use *cpu = &bpf->cpus[entry->cpu];
    bool is_paid_by_member = record->kind != RECORD_LOOK;
    if (record->kind == RECORD_SWITCH) {
        is_paid_by_member = record->leaving.is_member;
        if (is_paid_by_member)
            seen->cpu_time += MAX((nanos)record->time - MAX(cpu->since, bpf->read_until), 0);
        *cpu = (struct cpu_use){(nanos)record->time, false, cpu->foreign_calls};
    } else {
        cpu->is_member |= record->call != NO_CALL;
    }
    seen->added[coverage_of(bpf, record)] += is_paid_by_member;
}

static void account_rest(struct bpf *bpf, nanos now, struct budget_round *seen)
{
    const struct program_maps *maps = &bpf->rings.maps;
    for (uint32_t number = 0; number < maps->cpu_count; number++) {
        struct cpu_use *cpu = &bpf->cpus[number];
        const uint64_t calls = __atomic_load_n(&maps->cpus[number].foreign_calls, __ATOMIC_RELAXED);
        seen->foreign_calls = MAX(seen->foreign_calls, calls - cpu->foreign_calls);
        cpu->foreign_calls = calls;
        if (cpu->is_member)
            seen->cpu_time += MAX(now - MAX(cpu->since, bpf->read_until), 0);
    }
}

/* While every record is kept, /proc is asked in good time anyway. */
static bool reads_stacks(const struct bpf *bpf)
{
    return !(programs_available(bpf->programs) & HOOK_STACKS) &&
           backlog_held_from(&bpf->backlog) < bpf->read_until;
}

static bool is_of_other_transport(const struct record *record)
{
    const bool is_of_tcp = record->kind == RECORD_ARRIVAL || record->kind == RECORD_TCP_READ ||
                           record->kind == RECORD_ESTABLISHED;
    return record->kind == RECORD_DATAGRAM_READ || (is_of_tcp && record->socket.is_subflow);
}

static void take_records(struct bpf *bpf, struct batch *batch, struct budget_round *seen,
                         struct events *out)
{
    const size_t first = batch->entries.count;
    const bool follows_sleeps = reads_stacks(bpf);
    if (!rings_read(&bpf->rings, &batch->entries, out))
        counting_on_loss(&bpf->counting);
    request_names_read(bpf->counting.names);
    for (size_t i = first; i < batch->entries.count; i++) {
        struct entry *entry = &batch->entries.items[i];
        account(bpf, entry, seen);
        batch->reads +=
            entry->record.kind == RECORD_TCP_READ || entry->record.kind == RECORD_RECEIVED;
        bpf->counting.uses.reads_others |= is_of_other_transport(&entry->record);
        if (entry->record.kind >= RECORD_INTRODUCTION)
            counting_take(&bpf->counting, entry);
        else if (entry->record.kind == RECORD_FILE)
            entry->path = sleepers_find_path(&bpf->sleepers, &entry->record);
        else if (entry->record.kind == RECORD_SWITCH && follows_sleeps)
            sleepers_on_switch(&bpf->sleepers, &entry->record);
    }
}

static void look(struct bpf *bpf, struct batch *batch, struct budget_round *seen,
                 struct events *out)
{
    bpf->looks.count = 0;
    counting_choose_looks(&bpf->counting, nanos_now(), bpf->steady_hooks, bpf->has_stopped,
                          &bpf->looks);
    if (!bpf->looks.count)
        return;
    programs_look(bpf->programs, bpf->looks.items, bpf->looks.count);
    take_records(bpf, batch, seen, out);
}

static void release_batches(struct bpf *bpf, nanos now, struct events *out)
{
    for (const struct batch *batch; (batch = backlog_next_due(&bpf->backlog, now));) {
        if (!counts_only(bpf))
            conversion_take(bpf->conversion, batch, out);
        backlog_remove_oldest(&bpf->backlog);
    }
}

static enum coverage least_coverage(const struct bpf *bpf)
{
    const bool has_hook = programs_available(bpf->programs) & HOOK_SENDS;
    return has_hook && habits_need_sends(&bpf->habits) ? COVERAGE_SENDS : COVERAGE_READS;
}

/* A program that the kernel passed over leaves no gap in a ring, so it can only be counted. */
static void count_misses(struct bpf *bpf)
{
    const uint64_t misses = programs_misses(bpf->programs);
    bpf->context.trace->counters[COUNTER_LOST_EVENTS] += (int64_t)(misses - bpf->misses);
    bpf->misses = misses;
}

static void read_round(void *state, struct round *round)
{
    struct bpf *bpf = state;
    struct budget_round seen = {.length = round->until - bpf->read_until};
    struct batch *batch = backlog_add(&bpf->backlog, bpf->read_until);
    batch->until = round->until;
    batch->hooks = bpf->steady_hooks;
    take_records(bpf, batch, &seen, round->events);
    look(bpf, batch, &seen, round->events);
    programs_take_stacks(bpf->programs, sleepers_take_stack, &bpf->sleepers);
    if (reads_stacks(bpf))
        sleepers_read_stacks(&bpf->sleepers, round->events);
    counting_end_round(&bpf->counting, round->until, seen.length);
    account_rest(bpf, round->until, &seen);
    bpf->read_until = round->until;
    seen.records = batch->entries.count;
    habits_review(&bpf->habits, &bpf->counting.uses, seen.length);
    seen.least = least_coverage(bpf);
    batch->is_affordable = bpf->budget.keeps_all;
    if (bpf->has_stopped) {
        counting_finish(&bpf->counting);
    } else {
        hook_budget_update(&bpf->budget, &seen);
        bpf->steady_hooks = bpf->hooks;
        attach(bpf);
    }
    if (bpf->has_stopped ||
        round->until - bpf->counting.histograms.since >= HISTOGRAMS_REPORT_EVERY) {
        histograms_report(&bpf->counting.histograms, round->until, round->events);
        if (counts_only(bpf))
            counting_report_open(&bpf->counting, round->until, round->events);
        count_misses(bpf);
    }
    release_batches(bpf, bpf->has_stopped || counts_only(bpf) ? NANOS_MAX : round->until,
                    round->events);
    round->has_stall = bpf->counting.has_stall;
    round->is_quiet &= !round->has_stall;
    bpf->counting.has_stall = false;
    round->held_from = backlog_held_from(&bpf->backlog);
    round->detail = bpf->budget.keeps_all && !counts_only(bpf) ? DETAIL_WHOLE : DETAIL_NONE;
    round->is_saving = !(bpf->hooks & HOOK_CALLS);
}

/* The routes come from tracefs, which is read later in the round. */
static void adjust(void *state, struct round *round)
{
    struct bpf *bpf = state;
    VEC_EACH (event, round->events)
        bpf->counting.uses.routes_datagrams |= event_is_route(event);
}

static void stop(void *state)
{
    struct bpf *bpf = state;
    bpf->has_stopped = true;
    programs_attach(bpf->programs, 0);
}

const struct source BPF_SOURCE = {
    .name = "BPF",
    .gives = CAPABILITY_SWITCHES | CAPABILITY_WAKERS | CAPABILITY_SYSTEM_CALLS |
             CAPABILITY_DESCRIPTORS | CAPABILITY_ARRIVALS | CAPABILITY_COUNTS |
             CAPABILITY_TCP_STATES,
    .open = open_source,
    .start = start,
    .add_processes = add_processes,
    .read = read_round,
    .adjust = adjust,
    .stop = stop,
    .detach = detach,
    .close = close_source,
};
