#include "ingest/replay.h"

#include "base/invariant.h"
#include "track/order/sorter.h"

/* Limits are checked after each batch of at most this many events. */
#define BATCH_EVENTS 2048

struct replay {
    struct symbols *symbols;
    struct trace *trace;
    struct event_sink next;
    struct map pids; /* by tid */
    struct events placed, named;
};

/* tracefs does not say which process an event is in, and naming an address needs that. */
static void place(struct replay *replay, struct event *event)
{
    if (event->pid > 0 && event->kind == EVENT_THREAD)
        map_put(&replay->pids, 0, (uint64_t)event->tid, (uint32_t)event->pid);
    if (event->pid > 0 || (event->kind != EVENT_CALL && event->kind != EVENT_FORK))
        return;
    const uint32_t pid = map_get(&replay->pids, 0, (uint64_t)event->tid);
    const int32_t child = event->task.ref.tid;
    if (event->kind == EVENT_CALL)
        event->pid = pid ? (int32_t)pid : TID_UNKNOWN;
    else if (child > 0 && (pid || event->task.fork == FORK_PROCESS))
        map_put(&replay->pids, 0, (uint64_t)child,
                event->task.fork == FORK_PROCESS ? (uint32_t)child : pid);
}

static bool take_batch(struct replay *replay, const struct event *events, size_t count)
{
    replay->placed.count = replay->named.count = 0;
    replay->trace->counters[COUNTER_EVENTS] += (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(&replay->placed, events[i]);
        place(replay, VEC_LAST(&replay->placed));
    }
    symbols_resolve(replay->symbols, replay->trace, replay->placed.items, count, &replay->named);
    return replay->next.take(replay->next.receiver, replay->named.items, replay->named.count);
}

/* An import that passes a limit is refused. A recording cannot be made again, so it is cut there.
 */
static bool take_ordered(void *receiver, const struct event *events, size_t count)
{
    struct replay *replay = receiver;
    for (size_t at = 0; at < count; at += BATCH_EVENTS) {
        if (trace_nears_limits(replay->trace)) {
            replay->trace->counters[COUNTER_CUT_SHORT] = CUT_AT_LIMIT;
            break;
        }
        if (!take_batch(replay, events + at, MIN(count - at, BATCH_EVENTS)))
            return false;
    }
    return true;
}

void replay_begin_trace(struct recorded_facts facts, struct trace *trace)
{
    /* Events and raw stacks refer to these by their ids, which stay the same in an empty trace. */
    INVARIANT(trace->names.texts.count == 0 && trace->stacks.frames.count == 0);
    names_follow(&trace->names, &facts.trace->names);
    VEC_EACH (frame, &facts.trace->stacks.frames)
        stacks_add(&trace->stacks, frame);
    memcpy(trace->counters, facts.trace->counters, sizeof trace->counters);
    trace->counters[COUNTER_EVENTS] = 0;
    trace->format = names_intern(&trace->names, "recording");
}

bool replay_read(void *recorded, struct trace *trace, struct event_sink sink, struct error *error)
{
    const struct recorded *source = recorded;
    struct replay replay = {source->facts.symbols, trace, .next = sink};
    replay_begin_trace(source->facts, trace);
    symbols_forget_trace(replay.symbols);
    struct sorter *sorter = sorter_new(trace, (struct event_sink){take_ordered, &replay});
    const bool done = source->send_rounds(source->context, trace, sorter_sink(sorter), error) &&
                      sorter_finish(sorter);
    sorter_free(sorter);
    map_free(&replay.pids);
    VEC_FREE(&replay.placed);
    VEC_FREE(&replay.named);
    return done;
}

static bool send_journal(void *journal, struct trace *trace, struct event_sink sink,
                         struct error *error)
{
    return journal_read_events(journal, trace, sink, error);
}

struct recorded recorded_in_journal(struct journal *journal)
{
    return (struct recorded){journal->facts, send_journal, journal};
}

bool loaded_journal_read(struct loaded_journal *loaded, int fd, struct error *error)
{
    *loaded = (struct loaded_journal){.journal = {fd, .facts = {&loaded->trace, &loaded->symbols}}};
    trace_init(&loaded->trace);
    return journal_read_facts(&loaded->journal, error);
}

void loaded_journal_free(struct loaded_journal *loaded)
{
    symbols_free(&loaded->symbols);
    trace_free(&loaded->trace);
}

bool replay_input(struct input *input, struct trace *trace, struct event_sink sink,
                  struct error *error)
{
    if (!input_make_seekable(input, error))
        return false;
    struct loaded_journal loaded;
    bool done = loaded_journal_read(&loaded, input->fd, error);
    struct recorded recorded = recorded_in_journal(&loaded.journal);
    done = done && replay_read(&recorded, trace, sink, error);
    loaded_journal_free(&loaded);
    return done;
}
