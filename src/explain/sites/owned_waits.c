#include "explain/sites/owned_waits.h"

#include "db/jobs.h"
#include "explain/sites/sites.h"

/* A thread's first so many requests are looked at, and any that it has yet to answer, and of each
 * the last so many slices. */
#define REQUESTS_EACH_THREAD 64
#define SLICES_EACH_REQUEST 64

struct ownership_search {
    const struct analysis *analysis;
    struct map *by_place;
    uint8_t *requests_seen; /* by thread id */
};

static void note_wait(const struct ownership_search *search, thread_id thread,
                      const struct slice *wait, enum ownership ownership)
{
    const stack_id stack = sites_stack_info(search->analysis, wait->stack)->user;
    const uint64_t place = sites_place_key(stack, wait->object);
    if (map_get(search->by_place, thread, place) != OWNERSHIP_BUSY)
        map_put(search->by_place, thread, place, ownership);
}

/* Returns whether the waits before this one may be the request's too. */
static bool judge_wait(const struct ownership_search *search, const struct job *request,
                       const struct segment *work, const struct slice *wait)
{
    /* A worker that was handed the request may have begun to wait a moment after its read. */
    const bool is_owned = wait->since > work->start && wait->waker != request->first_thread;
    const bool is_ended_for_it =
        wait->since <= request->start && wait->end >= request->start && wait->waker;
    if (is_owned || is_ended_for_it)
        note_wait(search, request->thread, wait, is_owned ? OWNERSHIP_BUSY : OWNERSHIP_IDLE);
    return is_owned;
}

static void note_request(void *receiver, const struct job *request)
{
    const struct ownership_search *search = receiver;
    const struct trace *trace = search->analysis->trace;
    uint8_t *seen = &search->requests_seen[request->thread];
    if (*seen == REQUESTS_EACH_THREAD && !(request->flags & JOB_UNFINISHED))
        return;
    *seen += *seen < REQUESTS_EACH_THREAD;
    const struct segment *work = job_work_at(request, request->thread, request->end - 1);
    struct cursor cursor = CURSOR(search->analysis->store, track_of_thread(request->thread));
    const struct slice *slice = work ? cursor_seek(&cursor, request->end - 1) : NULL;
    for (int back = 0; slice && back < SLICES_EACH_REQUEST && slice->end >= request->start;
         back++) {
        const bool may_be_for_work =
            slice->state == STATE_WAITING && !object_is_lock(trace_object(trace, slice->object));
        if (may_be_for_work && !judge_wait(search, request, work, slice))
            break;
        slice = cursor_previous(&cursor);
    }
    cursor_close(&cursor);
}

void owned_waits_find(const struct analysis *analysis, struct map *by_place)
{
    struct ownership_search search = {
        analysis, by_place, mem_alloc(trace_thread_limit(analysis->trace), sizeof(uint8_t))};
    store_each_job(analysis->store, JOB_REQUEST, 0, NANOS_MAX,
                   (struct job_sink){note_request, &search});
    free(search.requests_seen);
}
