#include "present/wording/tasks.h"

const char *tasks_noun(const struct analysis *analysis, thread_id thread)
{
    return THREAD_KIND_NAMES[trace_thread(analysis->trace, thread)->kind];
}

struct label tasks_count_timelines(const struct analysis *analysis)
{
    uint64_t counts[THREAD_KIND_COUNT] = {0};
    struct label text = {0};
    VEC_EACH (id, &analysis->program.timelines)
        counts[trace_thread(analysis->trace, *id)->kind]++;
    for (size_t kind = 0; kind < THREAD_KIND_COUNT; kind++)
        if (counts[kind])
            text = label("%s%s%s", text.text, *text.text ? ", " : "",
                         label_count(counts[kind], THREAD_KIND_NAMES[kind]).text);
    return text;
}

/* The task's object that the cause reached the job through, or at which the walk ended; or NULL. */
static const struct object *awaited_object(const struct analysis *analysis,
                                           const struct cause *cause)
{
    const bool ends_at_wait = cause->what == WHAT_UNKNOWN && !cause->reason;
    const object_id id = cause->waiter.object ? cause->waiter.object
                         : ends_at_wait       ? cause->culprit.object
                                              : 0;
    const struct object *object = trace_object(analysis->trace, id);
    return object->of_tasks ? object : NULL;
}

bool tasks_is_awaited_by_task(const struct analysis *analysis, const struct cause *cause)
{
    return awaited_object(analysis, cause);
}

const char *tasks_headline_object(const struct analysis *analysis, const struct cause *cause)
{
    static const char *const PHRASES[OBJECT_KIND_COUNT] = {
        [OBJECT_MUTEX] = "for a lock",
        [OBJECT_RWLOCK] = "for a lock",
        [OBJECT_SEMAPHORE] = "for a semaphore",
        [OBJECT_POOL] = "for a pool that has nothing free",
        [OBJECT_CHANNEL] = "for a channel",
        [OBJECT_SELECT] = "in a select",
        [OBJECT_WAIT_GROUP] = "for other tasks to finish",
        [OBJECT_JOIN] = "for another task to finish",
        [OBJECT_CONDITION] = "for a condition",
        [OBJECT_FUTURE] = "for a future",
    };
    const struct object *object = awaited_object(analysis, cause);
    if (!object)
        return NULL;
    const thread_id waiter = cause->waiter.object ? cause->waiter.thread : cause->culprit.thread;
    const bool is_go = trace_thread(analysis->trace, waiter)->kind == THREAD_GOROUTINE;
    return object->kind == OBJECT_CHANNEL && !is_go ? "for a queue" : PHRASES[object->kind];
}

const char *tasks_certainty(const struct analysis *analysis, const struct cause *cause)
{
    const bool is_seen = cause->flags & CAUSE_HOLDER_SEEN;
    const bool is_inferred = cause->flags & CAUSE_INFERRED;
    if (!trace_is_task(analysis->trace, cause->waiter.thread) || (!is_seen && !is_inferred))
        return "";
    if (is_seen && is_inferred)
        return " (seen in some waits, inferred in others)";
    return is_seen ? " (seen)" : " (inferred)";
}

const char *tasks_advice(const struct analysis *analysis, const struct finding *finding)
{
    const struct cause *top = finding->causes;
    const struct object *object = awaited_object(analysis, top);
    const size_t number = (size_t)(finding - analysis->diagnosis.findings.items) + 1;
    VEC_EACH (fact, &analysis->diagnosis.facts)
        if (fact->finding == number && fact->kind == FACT_STUCK_TASK)
            return "See who should end each of these waits. Hold no lock while waiting for another "
                   "task, and give each send a receiver.";
    if (!object || FINDING_KINDS[finding_kind_of(finding)].stops_every_thread)
        return NULL;
    if (object->kind == OBJECT_POOL)
        return "Make the pool larger if what lies behind it can bear that, or give back sooner "
               "what is taken from it.";
    if (object->kind == OBJECT_SEMAPHORE)
        return "Allow more at a time if what lies behind it can bear that, or hold it for less.";
    return object_is_lock(object) && top->what == WHAT_UNKNOWN
               ? "See what else takes that lock, and what it does while it has it."
               : NULL;
}
