#include "track/inferred_calls.h"

#include <errno.h>

#include "track/sched/running.h"
#include "track/sockets/datagrams.h"
#include "track/sockets/handles.h"
#include "track/sockets/sockets.h"

static void end_call(struct sched *sched, struct task *task, int64_t result)
{
    const struct event event = {.time = sched->now,
                                .call = {.result = result, .name = task->call.name}};
    sockets_on_return(sched->sockets, task, &event);
    waits_on_return(sched->sleeps->waits, task, &event);
}

/* What a call that was only found or half traced did with a socket, that socket's event will say.
 */
static void end_without_data(struct sched *sched, struct task *task, int64_t result)
{
    if (!task->call.is_inferred)
        task->call.action = ACTION_NONE;
    end_call(sched, task, result);
}

/* Only the event's `call` need be set. */
static void begin_call(struct sched *sched, struct task *task, struct event event)
{
    if (task->call.name && task->call.is_inferred)
        end_call(sched, task, 0);
    event.time = sched->now;
    const bool is_about_to_sleep = event.call.family == CALL_POLL;
    (is_about_to_sleep ? waits_on_late_call : waits_on_call)(sched->sleeps->waits, task, &event);
    task->call.is_inferred = true;
    sockets_on_call(sched->sockets, task, &event);
}

static void begin_on_socket(struct sched *sched, struct task *task, enum call_action action,
                            uint32_t handle)
{
    static const char *const NAMES[] = {
        [ACTION_RECEIVE] = "read", [ACTION_SEND] = "write", [ACTION_CONNECT] = "connect"};
    struct inferred_call *known = &sched->inferred_calls[action];
    if (!known->name)
        *known = (struct inferred_call){names_intern(&sched->trace->names, NAMES[action]),
                                        call_by_name(NAMES[action])->family};
    begin_call(sched, task,
               (struct event){.call = {.first = (uint32_t)descriptor_of_handle(handle),
                                       .name = known->name,
                                       .family = known->family,
                                       .action = action}});
}

/* A traced call that used the socket in some other way, such as io_uring_enter, goes on. */
static void resume_call(const struct sched *sched, struct task *task,
                        const struct open_call *interrupted)
{
    if (interrupted->name && !interrupted->is_inferred && !sched->sleeps->lacks_calls)
        task->call = *interrupted;
}

static bool is_in_traced(const struct task *task, enum call_action action)
{
    const struct open_call *call = &task->call;
    const bool splices = call->action == ACTION_SPLICE && action_moves_data(action);
    return call->name && !call->is_inferred && (call->action == action || splices);
}

static void receive(struct sched *sched, struct task *task, const struct event *event)
{
    begin_on_socket(sched, task, ACTION_RECEIVE, event->socket.handle);
    const uint64_t bytes = handles_take_bare_read(sched->sockets, task, event);
    end_call(sched, task, (int64_t)bytes);
}

static void send(struct sched *sched, struct task *task, const struct event *event)
{
    const struct open_call *call = &task->call;
    const bool has_begun = call->name && call->is_inferred && call->action == ACTION_SEND &&
                           (int32_t)call->first == descriptor_of_handle(event->socket.handle);
    if (event->socket.transport == TRANSPORT_UDP)
        datagrams_before_bare_send(sched->sockets, task, descriptor_of_handle(event->socket.handle),
                                   event);
    if (!has_begun)
        begin_on_socket(sched, task, ACTION_SEND, event->socket.handle);
    handles_on_bare_send(sched->sockets);
    end_call(sched, task, MAX(event->socket.length, event->socket.bytes));
}

static void connect_to(struct sched *sched, struct task *task, const struct event *event)
{
    handles_forget(sched->sockets, task, event);
    begin_on_socket(sched, task, ACTION_CONNECT, event->socket.handle);
    sockets_take(sched->sockets, event);
    end_call(sched, task, -EINPROGRESS);
}

/* On loopback the data arrives, and may even be answered, before the send has returned. */
static void begin_send_that_arrives(struct sched *sched, const struct event *event)
{
    struct task *task = tasks_find_if_real(sched->tasks, event->tid);
    if (!task || !task->made_calls || task->call.name || !task_is(task, STATE_RUNNING))
        return;
    const uint32_t handle = handles_of_sender(sched->sockets, task, &event->socket);
    if (handle)
        begin_on_socket(sched, task, ACTION_SEND, handle);
}

/* What the event would be part of, if calls were traced. */
static enum call_action action_of(const struct event *event)
{
    /* Kernel TLS before Linux 6.0 reads as the data arrives, on top of any task. */
    if (!event->socket.handle || context_is_interrupt(event->context))
        return ACTION_NONE;
    if (event->kind == EVENT_SOCKET)
        return event->socket.role == SOCKET_CALLING ? ACTION_CONNECT : ACTION_NONE;
    if (event->kind == EVENT_RECEIVED)
        return ACTION_RECEIVE;
    return event->kind == EVENT_SENT ? ACTION_SEND : ACTION_NONE;
}

/* Where sends show only as calls, a read without one would begin a request that never ends. */
static bool needs_call(const struct sched *sched, const struct task *task,
                       const struct event *event)
{
    const enum call_action action = action_of(event);
    if (action == ACTION_NONE || sched->sleeps->lacks_calls)
        return action != ACTION_NONE;
    if (!is_in_traced(task, action))
        return action == ACTION_SEND || handles_saw_bare_sends(sched->sockets);
    return action == ACTION_SEND && event->socket.transport != TRANSPORT_UDP &&
           handles_mend_descriptor(sched->sockets, task, &event->socket);
}

static void infer_call(struct sched *sched, struct task *task, const struct event *event)
{
    const struct open_call interrupted = task->call;
    if (event->kind == EVENT_RECEIVED)
        receive(sched, task, event);
    else if (event->kind == EVENT_SENT)
        send(sched, task, event);
    else
        connect_to(sched, task, event);
    resume_call(sched, task, &interrupted);
}

void inferred_calls_on_socket(struct sched *sched, const struct event *event)
{
    const bool is_new_socket = event->kind == EVENT_ARRIVAL && event->socket.establishes;
    struct task *task = tasks_find_if_real(sched->tasks, event->tid);
    if (event->kind == EVENT_CLOSED || is_new_socket)
        handles_forget(sched->sockets, task, event);
    else if (event->kind == EVENT_ARRIVAL && sched->sleeps->lacks_calls)
        begin_send_that_arrives(sched, event);
    if (task && !sched->is_left_out && needs_call(sched, task, event)) {
        running_enter_event(sched, event);
        infer_call(sched, task, event);
    } else if (event->kind != EVENT_SENT && event->kind != EVENT_CLOSED) {
        sockets_take(sched->sockets, event);
    }
}

/* A thread that blocks on one socket is taken to poll too, since nothing says which socket. */
static bool awaits_sockets(struct stack_hint hint)
{
    const bool reads_socket =
        hint.action == ACTION_RECEIVE && (hint.on_socket || hint.family == CALL_RECEIVE);
    return hint.family == CALL_POLL || hint.family == CALL_EPOLL || hint.action == ACTION_ACCEPT ||
           reads_socket;
}

void inferred_calls_before_switch(struct sched *sched, const struct event *event)
{
    const int32_t tid = event->sched_switch.prev.tid;
    if (!sched->sleeps->lacks_calls || event->sched_switch.leaving != LEAVING_ASLEEP)
        return;
    struct task *task = tasks_find_if_real(sched->tasks, tid);
    if (!task || task->neighbour || (task->call.name && task->call.presumed))
        return;
    const struct stack_hint hint = stack_hints_of(sched->stack_hints, sched->trace, event->stack);
    if (awaits_sockets(hint))
        begin_call(sched, task, (struct event){.call = {.name = hint.call, .family = CALL_POLL}});
    else if (task->call.name)
        end_without_data(sched, task, 0);
}

/* Data wakes a thread from a softirq or from its sender, so a bare interrupt is its time limit. */
static int64_t result_of_wait(const struct task *task)
{
    const struct slice *wait =
        task->awaiting_return ? &task->held.items[task->awaiting_return - 1] : NULL;
    const bool timed_out = wait && wait->ended_by == WAKE_INTERRUPT;
    if (task->call.family == CALL_FUTEX)
        return timed_out ? -ETIMEDOUT : 0;
    const bool polls = task->call.family == CALL_POLL || task->call.family == CALL_EPOLL;
    return polls && timed_out ? 0 : 1;
}

void inferred_calls_after_switch(struct sched *sched, const struct event *event)
{
    const int32_t tid = event->sched_switch.next.tid;
    if (!sched->sleeps->lacks_calls || tid <= TID_IDLE)
        return;
    struct task *task = tasks_find(sched->tasks, tid);
    if (!task || !task->call.name || task->call.presumed)
        return;
    const bool was_preempted_in_send = task->call.is_inferred && task->call.action == ACTION_SEND;
    if (was_preempted_in_send)
        return;
    end_without_data(sched, task, result_of_wait(task));
}

void inferred_calls_before_wake(struct sched *sched, struct task *waker, const struct event *event)
{
    if (!sched->sleeps->lacks_calls || !waker || event->context != CONTEXT_TASK)
        return;
    const struct task *woken = tasks_find(sched->tasks, event->task.ref.tid);
    if (!woken || woken == waker || waker->exiting || !call_waits_on_futex(&woken->call))
        return;
    const uint16_t flags = woken->call.futex_op & FUTEX_PRIVATE_FLAG;
    begin_call(sched, waker,
               (struct event){.call = {.first = woken->call.first,
                                       .name = woken->call.name,
                                       .futex_op = FUTEX_WAKE | flags,
                                       .family = CALL_FUTEX}});
}

void inferred_calls_after_wake(struct sched *sched, struct task *waker)
{
    if (waker && waker->call.is_inferred && call_is_in(&waker->call, CALL_FUTEX))
        end_call(sched, waker, 1);
}
