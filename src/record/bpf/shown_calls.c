/* Tracing system calls slows every call of every process. Without it, a call shows whenever another
 * hook fires inside it, because the thread's saved registers hold its number and arguments:
 *
 *     hooks      read    send   switch-out      waking   switch-in          read
 *     calls      [read]  [write]  [epoll_wait . . . . . . . . . . ]         [read]
 *
 * So the calls that sleep, wake a thread or use a socket are all seen, and those are the ones that
 * the tracker needs. Such a call is taken to begin where it is first seen, and to return where it
 * was last seen. Its result is inferred from how its sleep ended. */
#include "record/bpf/shown_calls.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

/* A thread that runs for this long between two sights of the same call has made it twice. */
#define SAME_CALL_GAP_MAX (200 * MICROSECOND)

struct call_identity shown_calls_identity(struct shown_calls *calls, int16_t number)
{
    struct event event;
    if (number == NO_CALL)
        return (struct call_identity){0};
    kernel_call_numbered(&calls->namer, calls->names, number, &event);
    return (struct call_identity){event.call.name, event.call.family, event.call.action};
}

struct event *shown_calls_add(const struct shown_calls *calls, const struct thread_state *thread,
                              enum event_kind kind, nanos time)
{
    struct event *event = events_add(calls->out, kind, time, thread->tid);
    event->cpu = thread->cpu;
    event->context = CONTEXT_TASK;
    return event;
}

void shown_calls_describe(struct shown_calls *calls, const struct thread_state *thread,
                          struct event *event)
{
    const struct record_arguments *given = &thread->call.arguments;
    const uint64_t arguments[CALL_ARGUMENTS] = {given->first, given->second, given->third,
                                                given->fourth};
    if (thread->call.number == NO_CALL)
        return;
    event_identify_call(event, shown_calls_identity(calls, thread->call.number));
    kernel_call_arguments(calls->names, arguments, event);
}

static bool polls(struct call_identity call)
{
    return call.family == CALL_POLL || call.family == CALL_EPOLL;
}

static void begin(struct shown_calls *calls, struct thread_state *thread, nanos time,
                  int16_t number, struct record_arguments arguments)
{
    thread->call = (struct shown_call){number, arguments, shown_calls_identity(calls, number),
                                       .is_traced = false};
    thread->seen = time;
    shown_calls_describe(calls, thread, shown_calls_add(calls, thread, EVENT_CALL, time));
}

static void end(struct shown_calls *calls, struct thread_state *thread, nanos time, int64_t result)
{
    const struct shown_call *call = &thread->call;
    struct event *event = shown_calls_add(calls, thread, EVENT_RETURN, time);
    event_identify_call(event, shown_calls_identity(calls, call->number));
    event->call.result = result;
    if (polls(call->identity)) {
        thread->poll = call->number;
        thread->poll_descriptor = call->arguments.first;
        thread->polled = time;
    } else if (call->has_slept && call->identity.action == ACTION_RECEIVE) {
        thread->poll = NO_CALL;
    }
    thread->call.number = NO_CALL;
    thread->seen = time;
}

void shown_calls_on_enter(struct shown_calls *calls, struct thread_state *thread,
                          const struct record *record)
{
    if (record->call == NO_CALL)
        return;
    shown_calls_end_unseen(calls, thread);
    begin(calls, thread, (nanos)record->time, record->call, record->arguments);
    thread->call.is_traced = true;
}

/* A call that began before calls were traced still has its return. */
void shown_calls_on_leave(struct shown_calls *calls, struct thread_state *thread,
                          const struct record *record)
{
    if (thread->call.number == NO_CALL && calls->are_traced)
        thread->call = (struct shown_call){.number = record->call};
    if (thread->call.number != NO_CALL)
        end(calls, thread, (nanos)record->time, record->result);
}

static bool is_futex_wait(const struct shown_call *call)
{
    const uint32_t command = call->arguments.second & (uint32_t)FUTEX_CMD_MASK;
    return call->has_slept || command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

/* A result of 1 stands for "some": bytes, descriptors that are ready, or threads that were woken.
 */
static int64_t likely_result(const struct shown_call *call)
{
    if (call->was_signalled)
        return -EINTR;
    if (call->identity.action == ACTION_CONNECT)
        return call->has_slept ? 0 : -EINPROGRESS;
    /* A descriptor must not be made up. */
    if (call->identity.action == ACTION_ACCEPT)
        return call->was_timed_out ? -EAGAIN : -ECONNABORTED;
    switch (call->identity.family) {
    case CALL_FUTEX:
        return call->was_timed_out ? -ETIMEDOUT : !is_futex_wait(call);
    case CALL_POLL:
    case CALL_EPOLL:
        return !call->was_timed_out;
    case CALL_RECEIVE:
    case CALL_SIGNAL:
        return call->was_timed_out ? -EAGAIN : 1;
    case CALL_READ:
        return 1;
    case CALL_WRITE: /* A socket's own record tells of its bytes. */
    case CALL_SEND:
        return 0;
    default:
        return call->identity.action == ACTION_NONE ? 0 : -ENOSYS;
    }
}

void shown_calls_end(struct shown_calls *calls, struct thread_state *thread, nanos time,
                     int64_t result)
{
    if (!calls->are_traced && thread->call.number != NO_CALL)
        end(calls, thread, time, result);
}

void shown_calls_end_unseen(struct shown_calls *calls, struct thread_state *thread)
{
    shown_calls_end(calls, thread, MAX(thread->seen, calls->since), likely_result(&thread->call));
}

/* A record of a socket has only the arguments that are descriptors. */
static bool is_same_call(const struct thread_state *thread, nanos time, int16_t number,
                         struct record_arguments arguments)
{
    const struct shown_call *call = &thread->call;
    if (call->number != number || (uint32_t)call->arguments.first != (uint32_t)arguments.first)
        return false;
    const bool may_go_on = call->identity.action != ACTION_NONE || !call->has_slept;
    if (call->identity.family == CALL_FUTEX && call->arguments.second != arguments.second)
        return false;
    return may_go_on && (call->is_traced || time - thread->seen <= SAME_CALL_GAP_MAX);
}

void shown_calls_see(struct shown_calls *calls, struct thread_state *thread, nanos time,
                     int16_t number, struct record_arguments arguments)
{
    if (calls->are_traced)
        return;
    if (!is_same_call(thread, time, number, arguments)) {
        shown_calls_end_unseen(calls, thread);
        if (number != NO_CALL)
            begin(calls, thread, time, number, arguments);
    }
    thread->seen = time;
}

/* A loop that polls learns of data only from a poll. So if the data came after its last known poll,
 * it has made another since, which did not sleep. */
void shown_calls_infer_poll(struct shown_calls *calls, struct thread_state *thread, nanos time,
                            nanos arrived)
{
    const bool is_in_read =
        thread->call.number != NO_CALL && thread->call.identity.action == ACTION_RECEIVE;
    if (calls->are_traced || is_in_read)
        return;
    shown_calls_end_unseen(calls, thread);
    if (thread->poll == NO_CALL || arrived <= thread->polled)
        return;
    begin(calls, thread, time, thread->poll,
          (struct record_arguments){.first = thread->poll_descriptor});
    end(calls, thread, time, 1);
}

void shown_calls_infer_accept(struct shown_calls *calls, struct thread_state *thread, nanos time,
                              int32_t descriptor)
{
    if (thread->call.number != NO_CALL && thread->call.identity.action == ACTION_ACCEPT) {
        end(calls, thread, MAX(thread->seen, calls->since), descriptor);
        return;
    }
    shown_calls_end_unseen(calls, thread);
    thread->call = (struct shown_call){.number = SYS_accept4};
    end(calls, thread, time, descriptor);
}

/* A timer wakes its sleeper from a hard interrupt. So may a disk, but not after the whole limit. */
void shown_calls_on_wake(struct shown_calls *calls, struct thread_state *thread,
                         const struct record *waking)
{
    struct shown_call *call = &thread->call;
    if (call->number == NO_CALL || thread->leaving != LEAVING_ASLEEP)
        return;
    struct event described = {0};
    shown_calls_describe(calls, thread, &described);
    const nanos limit = polls(call->identity) ? described.call.value * MILLISECOND : 0;
    const bool may_have_limit = call->identity.family == CALL_EPOLL
                                    ? (int32_t)call->arguments.fourth != -1
                                    : call->identity.family != CALL_FUTEX || described.call.timed;
    const bool has_waited_it_out = (nanos)waking->time - thread->slept_at >= limit - limit / 8;
    call->was_signalled = waking->waking.has_signal;
    call->was_timed_out =
        waking->waking.context == RECORD_IN_HARDIRQ && may_have_limit && has_waited_it_out;
}
