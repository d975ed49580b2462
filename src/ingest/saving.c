#include "ingest/saving.h"

#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "ingest/ingest.h"
#include "track/order/sorter.h"

/* Limits are checked after each batch of at most this many events. */
#define BATCH_EVENTS 2048

struct replay {
    struct recorder *recorder;
    round_source *rounds;
    void *context;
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
    symbols_resolve(recorder_symbols(replay->recorder), replay->trace, replay->placed.items, count,
                    &replay->named);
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

void recording_begin_trace(struct recorder *recorder, struct trace *trace)
{
    const struct trace *facts = recorder_facts(recorder);
    names_follow(&trace->names, &facts->names);
    /* Raw stacks refer to these frames by their ids, which stay the same in an empty trace. */
    VEC_EACH (frame, &facts->stacks.frames)
        stacks_add(&trace->stacks, frame);
    memcpy(trace->counters, facts->counters, sizeof trace->counters);
    trace->counters[COUNTER_EVENTS] = 0;
    trace->format = names_intern(&trace->names, "recording");
}

static bool read_rounds(void *context, struct trace *trace, struct event_sink sink,
                        struct error *error)
{
    struct replay *replay = context;
    recording_begin_trace(replay->recorder, trace);
    symbols_forget_trace(recorder_symbols(replay->recorder));
    replay->trace = trace;
    replay->next = sink;
    struct sorter *sorter = sorter_new(trace, (struct event_sink){take_ordered, replay});
    const bool done =
        replay->rounds(replay->context, sorter_sink(sorter), error) && sorter_finish(sorter);
    sorter_free(sorter);
    map_free(&replay->pids);
    VEC_FREE(&replay->placed);
    VEC_FREE(&replay->named);
    return done;
}

char *recording_next_path(const struct recording *recording)
{
    struct buffer path = {0};
    struct stat status;
    buffer_printf(&path, recording->path ? "%s" : "%s.ww",
                  recording->path ? recording->path : recording->stem);
    for (unsigned number = 2; lstat(path.items, &status) == 0; number++) {
        path.count = 0;
        buffer_printf(&path, "%s-%u.ww", recording->stem, number);
    }
    return buffer_take(&path);
}

struct draft_terms recording_terms(const struct recording *recording)
{
    return (struct draft_terms){recording->replace, recording->owner, recording->group};
}

bool recording_save(const struct recording *recording, struct recorder *recorder, const char *path,
                    round_source *rounds, void *context, struct error *error)
{
    struct replay replay = {recorder, rounds, context, .trace = NULL};
    const struct ingest_source source = {read_rounds, &replay, .states_facts = false};
    const struct draft_terms terms = recording_terms(recording);
    return ingest_save(&source, path, &(struct program_choice){0}, &terms, error);
}
