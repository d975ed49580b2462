#include "ingest/watch.h"

#include "analysis/thresholds.h"

#include "model/filter.h"
#include "model/results.h"
#include "track/sorter.h"
#include "track/tracker.h"

/* Beyond this many threads, objects or habits it starts afresh, so that memory stays bounded. */
#define REMEMBERED_MAX 50000
#define HABIT_MIN_COUNT 3

struct habit {
    nanos typical;
    uint32_t count;
};

struct routine {
    object_id idle_object;
    double idle_time;
    nanos busy_since; /* 0 until it has been idle */
    struct habit busy;
};

struct watch {
    const struct trace *facts;
    nanos least;
    const char *pattern;
    nanos since;
    struct alarm alarm;
    struct trace trace;
    struct tracker *tracker;
    struct sorter *sorter;
    struct events plain;
    VEC(struct routine) routines; /* by thread id */
    VEC(struct habit) habits;
    struct map habit_by_object;
};

/* Steps towards each value, and so settles where as many lie above as below. */
static void learn(struct habit *habit, nanos value)
{
    const nanos step = habit->typical / (habit->count < 8 ? 2 : 8) + 1;
    habit->typical =
        habit->count++ ? CLAMP(value, habit->typical - step, habit->typical + step) : value;
}

static bool is_unusual(const struct habit *habit, nanos length)
{
    return habit->count >= HABIT_MIN_COUNT && length / UNUSUAL_TIMES >= habit->typical;
}

static struct routine *routine_of(struct watch *watch, thread_id thread)
{
    while (watch->routines.count <= thread)
        VEC_PUSH(&watch->routines, (struct routine){0});
    return &watch->routines.items[thread];
}

static struct habit *habit_of(struct watch *watch, thread_id thread, object_id object)
{
    uint32_t number = map_get(&watch->habit_by_object, thread, object);
    if (!number) {
        VEC_PUSH(&watch->habits, (struct habit){0});
        number = (uint32_t)watch->habits.count;
        map_put(&watch->habit_by_object, thread, object, number);
    }
    return &watch->habits.items[number - 1];
}

static void raise_alarm(struct watch *watch, thread_id thread, nanos start, nanos end)
{
    const struct thread *known = trace_thread(&watch->trace, thread);
    /* Threads with no process are outside the recording, and only glimpsed. */
    if (end - start >= watch->least && start + watch->least > watch->since &&
        end - start > watch->alarm.end - watch->alarm.start && known->process &&
        !known->in_kernel &&
        (!watch->pattern || thread_matches(&watch->trace, thread, watch->pattern)))
        watch->alarm =
            (struct alarm){start, end, label("%s", trace_thread_name(&watch->trace, thread))};
}

static bool is_never_idle(const struct watch *watch, const struct slice *wait)
{
    return tracker_is_lock(watch->tracker, wait->object) || wait->flags & SLICE_UNINTERRUPTIBLE;
}

static void judge(struct watch *watch, thread_id thread, const struct slice *slice, nanos end)
{
    const struct routine *routine = routine_of(watch, thread);
    const bool waiting = slice->state == STATE_WAITING;
    const bool idle = waiting && slice->object == routine->idle_object;
    const nanos busy_until = idle ? slice->since : end;
    if (slice->state == STATE_UNKNOWN)
        return;
    if (routine->busy_since && is_unusual(&routine->busy, busy_until - routine->busy_since))
        raise_alarm(watch, thread, routine->busy_since, busy_until);
    if (end - slice->since < watch->least || slice->state == STATE_RUNNING)
        return;
    /* A long wait for work is no stall, unless this is the thread that the user asked about. */
    if (!waiting || is_never_idle(watch, slice) ||
        ((!idle || watch->pattern) &&
         is_unusual(habit_of(watch, thread, slice->object), end - slice->since)))
        raise_alarm(watch, thread, slice->since, end);
}

static void take_slice(void *receiver, struct track track, const struct slice *slice)
{
    struct watch *watch = receiver;
    if (track.kind != TRACK_THREAD)
        return;
    judge(watch, track.owner, slice, slice->end);
    struct routine *routine = routine_of(watch, track.owner);
    if (slice->state == STATE_UNKNOWN)
        routine->busy_since = 0;
    if (slice->state != STATE_WAITING || is_never_idle(watch, slice))
        return;
    struct habit *habit = habit_of(watch, track.owner, slice->object);
    learn(habit, slice->end - slice->since);
    const double usual_time = (double)habit->typical * habit->count;
    if (slice->object != routine->idle_object && usual_time <= routine->idle_time)
        return;
    if (slice->object != routine->idle_object)
        *routine = (struct routine){.idle_object = slice->object};
    if (routine->busy_since && slice->since > routine->busy_since)
        learn(&routine->busy, slice->since - routine->busy_since);
    routine->idle_time = usual_time;
    routine->busy_since = slice->end;
}

static void ignore_job(void *unused, const struct job *job)
{
    (void)unused, (void)job;
}

static void begin(struct watch *watch)
{
    trace_init(&watch->trace);
    watch->trace.counters[COUNTER_CAPTURE_LEVEL] = watch->facts->counters[COUNTER_CAPTURE_LEVEL];
    watch->tracker = tracker_new(&watch->trace, (struct slice_sink){take_slice, watch},
                                 (struct job_sink){ignore_job, NULL});
    watch->sorter = sorter_new(&watch->trace, tracker_sink(watch->tracker));
}

static void end(struct watch *watch)
{
    sorter_free(watch->sorter);
    tracker_free(watch->tracker);
    trace_free(&watch->trace);
    VEC_FREE(&watch->routines);
    VEC_FREE(&watch->habits);
    map_free(&watch->habit_by_object);
}

struct watch *watch_new(const struct trace *facts, nanos least, const char *pattern)
{
    struct watch *watch = mem_alloc(1, sizeof *watch);
    *watch = (struct watch){.facts = facts, .least = least, .pattern = pattern};
    begin(watch);
    return watch;
}

/* Raw stacks mean nothing to a tracker, and it needs no names or spans to tell a stall. */
static void strip(struct watch *watch, const struct events *events)
{
    watch->plain.count = 0;
    VEC_EACH (event, events) {
        if (event->kind == EVENT_SAMPLE || event->kind == EVENT_SPAN ||
            event->kind == EVENT_DECLARE || event->kind == EVENT_DESCRIPTOR)
            continue;
        VEC_PUSH(&watch->plain, *event);
        VEC_LAST(&watch->plain)->stack = 0;
        if (event->kind == EVENT_INTENT)
            VEC_LAST(&watch->plain)->sync.created = 0;
    }
}

struct alarm watch_round(struct watch *watch, const struct events *events, nanos since)
{
    if (trace_thread_limit(&watch->trace) + trace_object_limit(&watch->trace) +
            watch->habits.count >
        REMEMBERED_MAX) {
        end(watch);
        begin(watch);
    }
    watch->since = since;
    watch->alarm = (struct alarm){0};
    /* The tracker's one name of its own, "futex", is among them already. */
    names_follow(&watch->trace.names, &watch->facts->names);
    strip(watch, events);
    const struct event_sink sink = sorter_sink(watch->sorter);
    sink.take(sink.receiver, watch->plain.items, watch->plain.count);
    const struct event *last = VEC_LAST(events);
    if (last->kind != EVENT_FENCE)
        sorter_finish(watch->sorter);
    const nanos now = last->kind == EVENT_FENCE ? last->time : tracker_now(watch->tracker);
    for (thread_id thread = 1; thread < trace_thread_limit(&watch->trace); thread++) {
        const struct slice *open = tracker_open_slice(watch->tracker, thread);
        if (open)
            judge(watch, thread, open, now);
    }
    return watch->alarm;
}

void watch_free(struct watch *watch)
{
    end(watch);
    VEC_FREE(&watch->plain);
    free(watch);
}
