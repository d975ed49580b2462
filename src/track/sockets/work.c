/* A thread works for a request from reading it until it turns to another. It then counts as having
 * stopped at its first poll, or when it had sent the answer, since what it did later may have been
 * for anybody:
 *
 *     read A | poll | ... | read B | send B | ... | poll | ... | send A
 *     '--A---'            '--------B--------'            '-----A------'
 *
 * If it never turns to another, all its time is the request's, polls included.
 *
 * Invariant: a thread's `working_since` is 0, or else it has a `current` request. */
#include "track/sockets/work.h"

#include "base/invariant.h"

nanos work_free_since(const struct socket_thread *thread)
{
    nanos since = thread->free_since;
    if (thread->working_since)
        since = thread->released ? thread->released : thread->call_began;
    /* A worker may poll in the middle of its job, but a loop begins afresh at each poll. */
    return thread->serves_many ? MAX(since, thread->woken) : since;
}

static void stop_working(struct sockets *sockets, thread_id id)
{
    struct socket_thread *thread = sockets_thread(sockets, id);
    INVARIANT(!thread->working_since || thread->current.serial);
    if (!thread->working_since)
        return;
    struct connection *served = sockets_open_request(sockets, thread->current);
    thread->free_since = thread->released ? thread->released : thread->call_began;
    const struct segment work = segment_of_work(id, thread->working_since, thread->free_since);
    if (served)
        segments_add(&served->request.segments, &work);
    thread->working_since = 0;
}

static void turn_to(struct sockets *sockets, thread_id id, struct request_ref ref, nanos since)
{
    struct socket_thread *thread = sockets_thread(sockets, id);
    const bool may_have_served_others = thread->released && thread->unanswered > 1;
    if (thread->current.serial != ref.serial || may_have_served_others)
        stop_working(sockets, id);
    thread->current = ref;
    thread->released = 0;
    if (!thread->working_since)
        thread->working_since = since;
}

void work_turn_to(struct sockets *sockets, const struct task *task, struct request_ref ref)
{
    turn_to(sockets, task->id, ref, sockets_thread(sockets, task->id)->call_began);
}

void work_turn_to_answer(struct sockets *sockets, const struct task *task, struct request_ref ref)
{
    const nanos since = work_free_since(sockets_thread(sockets, task->id));
    const nanos taken = sockets_open_request(sockets, ref)->request.job.taken;
    turn_to(sockets, task->id, ref, MAX(since, taken));
}

void work_turn_to_call(struct sockets *sockets, const struct task *task,
                       struct request_ref made_for, bool is_sure)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (!is_sure && thread->serves_many) {
        stop_working(sockets, task->id);
        thread->free_since = thread->call_began;
    }
    if (sockets_open_request(sockets, made_for))
        turn_to(sockets, task->id, made_for, is_sure ? thread->call_began : 0);
}

static void add_open_work(struct sockets *sockets, struct request *request, thread_id id)
{
    const struct socket_thread *thread = sockets_thread(sockets, id);
    if (thread->current.serial != request->serial || !thread->working_since)
        return;
    const bool has_handed_over = id != request->job.thread && thread->released;
    const struct segment work = segment_of_work(
        id, thread->working_since, has_handed_over ? thread->released : request->job.end);
    segments_add(&request->segments, &work);
}

void work_finish(struct sockets *sockets, struct request *request)
{
    add_open_work(sockets, request, request->job.thread);
    if (request->job.first_thread != request->job.thread)
        add_open_work(sockets, request, request->job.first_thread);
}
