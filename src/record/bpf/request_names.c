/* The source for --names:
 *
 *     first bytes -> conversations -> named reads -> events, where there is detail
 *                                          '-------> the counts of the BPF source
 *
 * Only names leave the conversations. A named read waits until the source of switches has decided
 * whether its time has detail, since a saturated server makes far too many to keep.
 *
 * Invariant: the first `advanced` reads, and any that have left, have been put in `unclaimed`, if
 * anything counts. */
#include "record/bpf/request_names.h"

#include <string.h>
#include <unistd.h>

#include "record/bpf/first_bytes.h"
#include "record/names/conversations.h"
#include "record/source.h"

/* Only a request that is never answered leaves its name unclaimed. */
#define UNCLAIMED_MAX 100000

_Static_assert(FIRST_BYTES_MAX <= READ_BYTES_SEEN_MAX, "all that is copied can be parsed");

struct timed_read {
    nanos time;
    uint32_t inode;
    int32_t tid;
    struct named_read named;
};

struct request_names {
    struct source_context context;
    struct first_bytes_reader *reader;
    struct conversations *conversations;
    uint8_t losses;
    VEC(struct timed_read) reads; /* roughly in the order of time */
    size_t advanced;
    struct map unclaimed; /* names, by inode */
    enum detail_level detail;
};

static void take_first_bytes(void *receiver, const struct first_bytes *head, const char *bytes,
                             size_t count)
{
    struct request_names *names = receiver;
    if (head->losses != names->losses)
        conversations_on_loss(names->conversations);
    names->losses = head->losses;
    if (head->is_answer) {
        conversations_take_number(names->conversations, head->inode, head->number);
        return;
    }
    const name_id name = conversations_take_read(
        names->conversations, (struct seen_read){head->inode, bytes, count, head->length});
    const struct named_read named = {name, head->descriptor, head->local_port, head->remote_port};
    if (name)
        VEC_PUSH(&names->reads,
                 (struct timed_read){(nanos)head->time, head->inode, head->tid, named});
}

void request_names_read(struct request_names *names)
{
    if (names)
        first_bytes_read(names->reader);
}

void request_names_advance(struct request_names *names, nanos time)
{
    for (; names && names->advanced < names->reads.count; names->advanced++) {
        const struct timed_read *read = &names->reads.items[names->advanced];
        if (read->time > time)
            return;
        if (names->unclaimed.count == UNCLAIMED_MAX)
            map_free(&names->unclaimed);
        map_put(&names->unclaimed, 0, read->inode, read->named.name);
    }
}

name_id request_names_claim(struct request_names *names, uint64_t inode)
{
    const name_id name = names ? map_get(&names->unclaimed, 0, (uint32_t)inode) : 0;
    if (name)
        map_remove(&names->unclaimed, 0, (uint32_t)inode);
    return name;
}

static bool is_counted(const struct request_names *names)
{
    return trace_saw(names->context.trace, CAPABILITY_COUNTS);
}

static void close_source(void *state)
{
    struct request_names *names = state;
    conversations_free(names->conversations);
    VEC_FREE(&names->reads);
    map_free(&names->unclaimed);
    free(names);
}

static void detach(void *state)
{
    struct request_names *names = state;
    first_bytes_close(names->reader);
    names->reader = NULL;
}

static void add_processes(void *state, const struct ids *pids, struct events *out)
{
    const struct request_names *names = state;
    (void)out;
    VEC_EACH (pid, pids)
        first_bytes_list(names->reader, *pid);
}

/* A child that is forked before its parent is listed is found by the second look. */
static void list_members(struct request_names *names)
{
    for (int look = 0; look < 2 && !names->context.target->is_whole_machine; look++) {
        struct ids pids = {0};
        target_find_processes(names->context.target, &pids);
        add_processes(names, &pids, NULL);
        VEC_FREE(&pids);
    }
}

static bool may_use_bpf(const struct source_context *context, struct error *why_not)
{
    if (context->request->no_bpf || context->request->no_kernel)
        return FAIL(why_not, "it needs BPF, and %s was given",
                    context->request->no_bpf ? "--no-bpf" : "--no-kernel");
    if (geteuid() != 0)
        return FAIL(why_not, "it needs root; try sudo");
    if (proc_is_in_pid_namespace())
        return FAIL(why_not, "BPF does not know a container's pids; run whywait on the host");
    return trace_saw(context->trace, CAPABILITY_ARRIVALS) ||
           FAIL(why_not, "the kernel does not let whywait see requests");
}

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    if (!context->request->reads_names)
        return NULL;
    struct request_names *names = mem_alloc(1, sizeof *names);
    const struct first_bytes_sink sink = {take_first_bytes, names};
    struct error why_not;
    names->context = *context;
    if (may_use_bpf(context, &why_not))
        names->reader = first_bytes_open(context->target->is_whole_machine, sink, &why_not);
    if (!names->reader) {
        error_format(&opening->problem, "--names will name nothing: %s", why_not.text);
        opening->is_unexpected = true;
        close_source(names);
        return NULL;
    }
    names->conversations = conversations_new(&context->trace->names);
    list_members(names);
    return *context->request_names = names;
}

/* What was read before the recording began still teaches us the prepared statements. */
static void start(void *state, struct round *first)
{
    struct request_names *names = state;
    size_t kept = 0;
    request_names_read(names);
    VEC_EACH (read, &names->reads)
        if (read->time >= first->since)
            names->reads.items[kept++] = *read;
    names->reads.count = kept;
}

/* Returns the place of the first read from `next` on that is not before `until`. */
static size_t release(struct request_names *names, size_t next, nanos until, struct events *out)
{
    const size_t end = is_counted(names) ? names->advanced : names->reads.count;
    for (; next < end && names->reads.items[next].time < until; next++) {
        const struct timed_read *read = &names->reads.items[next];
        if (names->detail != DETAIL_NONE)
            events_add(out, EVENT_NAMED, read->time, read->tid)->named = read->named;
    }
    return next;
}

/* The other sources have said by now where detail begins and ends in this round. */
static void adjust(void *state, struct round *round)
{
    struct request_names *names = state;
    if (is_counted(names))
        request_names_advance(names, round->until);
    else
        request_names_read(names);
    size_t released = 0;
    for (size_t i = 0, count = round->events->count; i < count; i++) {
        if (round->events->items[i].kind != EVENT_DETAIL)
            continue;
        released = release(names, released, round->events->items[i].time, round->events);
        names->detail = round->events->items[i].detail;
    }
    released =
        release(names, released, round->held_from ? round->held_from : NANOS_MAX, round->events);
    names->reads.count -= released;
    names->advanced -= MIN(released, names->advanced);
    if (released)
        memmove(names->reads.items, names->reads.items + released,
                names->reads.count * sizeof *names->reads.items);
    first_bytes_watch_answers(names->reader, conversations_need_answers(names->conversations));
}

const struct source NAMES_SOURCE = {
    .gives = CAPABILITY_REQUEST_NAMES,
    .open = open_source,
    .start = start,
    .add_processes = add_processes,
    .adjust = adjust,
    .detach = detach,
    .close = close_source,
};
