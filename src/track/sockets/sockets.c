/* Hands each system call on a socket to the file that knows its role. */
#include "track/sockets/sockets.h"

#include <errno.h>
#include <fcntl.h>

#include "track/sockets/arrivals.h"
#include "track/sockets/chains.h"
#include "track/sockets/closings.h"
#include "track/sockets/connections.h"
#include "track/sockets/datagrams.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/ledger.h"
#include "track/sockets/limits.h"
#include "track/sockets/listeners.h"
#include "track/sockets/named_reads.h"
#include "track/sockets/network.h"
#include "track/sockets/pauses.h"
#include "track/sockets/peer_calls.h"
#include "track/sockets/requests.h"
#include "track/sockets/roles.h"
#include "track/sockets/unanswered.h"
#include "track/sockets/unmatched.h"
#include "track/sockets/wait_reasons.h"

/* A socket's buffer starts at this size, so a longer message may have to wait for room in it. */
#define SEND_BUFFER_BYTES 16384

static struct connection *first_argument(const struct sockets *sockets, const struct task *task)
{
    return connections_at(sockets, task, (int32_t)task->call.first);
}

static bool is_descriptor(int64_t result)
{
    return result >= 0 && result <= INT32_MAX;
}

static uint64_t descriptor_bit(const struct open_call *call)
{
    return UINT64_C(1) << call->first % 64;
}

static void on_send(struct sockets *sockets, struct task *task, struct connection *connection)
{
    if (!connection || connection->role == SOCKET_LISTENING)
        return;
    if (connection->datagrams.is_unconnected && !sockets_thread(sockets, task->id)->is_routed)
        return;
    const bool connects =
        connection->role == SOCKET_CALLING && connection->outgoing.state == CALL_STATE_CONNECTING;
    wait_reasons_settle(sockets, task, connects || connection->found_full ? connection : NULL);
    if (connection->role == SOCKET_SERVED)
        requests_on_send(sockets, task, connection);
    else if (connection->role == SOCKET_CALLING)
        peer_calls_on_send(sockets, task, connection);
    sockets_thread(sockets, task->id)->expects = endpoints_reason(sockets, connection);
}

static void on_send_return(struct sockets *sockets, const struct task *task, int64_t result)
{
    const bool splices = task->call.action == ACTION_SPLICE;
    struct connection *connection =
        splices ? connections_at(sockets, task, task->call.other) : first_argument(sockets, task);
    const uint64_t bytes = (uint64_t)MAX(result, 0);
    if (connection) {
        connection->bytes_sent += bytes;
        connection->found_full = result == -EAGAIN || connection->bytes_sent >= SEND_BUFFER_BYTES;
    }
    if (connection && connection->transport == TRANSPORT_UDP)
        datagrams_on_sent(sockets, task, connection, result);
    else if (connection && connection->role == SOCKET_CALLING)
        peer_calls_on_sent(sockets, task, connection, bytes);
    requests_on_sent(sockets, task, bytes);
}

static void on_read(struct sockets *sockets, const struct task *task, struct connection *connection)
{
    if (connection && connection->role == SOCKET_SERVED)
        requests_on_read(task, connection);
    else if (connection && connection->role == SOCKET_CALLING)
        peer_calls_on_read(sockets, task, connection);
}

static void on_data(struct sockets *sockets, struct task *task, struct connection *connection)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    thread->awaits_datagram = 0;
    if (connection && datagrams_take_unasked(sockets, task, connection))
        connection = NULL;
    wait_reasons_settle(sockets, task, connection);
    thread->expects = 0;
    thread->turned_away = sockets->now;
    thread->descriptors_read |= descriptor_bit(&task->call);
    if (connection) {
        connection->bytes_sent = 0;
        connection->found_full = false;
    }
    if (connection && connection->role == SOCKET_SERVED) {
        requests_on_data(sockets, task, connection);
        if (thread->named_at)
            named_reads_on_data(sockets, task, connection);
    } else if (connection && connection->role == SOCKET_CALLING) {
        peer_calls_on_answer(sockets, task, connection);
    } else {
        /* Reading a file does not turn a thread from the answer that it has just read. */
        if (thread->last_input != INPUT_ANSWER)
            thread->last_input = INPUT_OTHER;
        thread->other_input = true;
        if (connection)
            sockets_take_unread(sockets, connection);
    }
}

static void on_no_data(struct sockets *sockets, struct task *task, struct connection *connection,
                       int64_t result)
{
    if (!connection || call_was_interrupted(result))
        return;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    connection->found_empty = true;
    if (result == -EAGAIN)
        datagrams_on_time_out(sockets, task);
    else
        wait_reasons_settle(sockets, task, connection);
    if (connection->role == SOCKET_SERVED) {
        thread->expects = endpoints_reason(sockets, connection);
        thread->found_empty = connection->id;
        if (result == -EAGAIN)
            requests_on_nothing_to_read(connection);
        else
            requests_on_hang_up(sockets, connection);
    } else if (connection->role == SOCKET_CALLING && result != -EAGAIN) {
        peer_calls_on_hang_up(sockets, task, connection);
    }
    /* Whatever arrived before the read was not new data. */
    if (connection->unread.time < thread->call_began)
        sockets_take_unread(sockets, connection);
}

/* TCP says which socket each read is from. If it has not, the descriptor has been closed unseen, or
 * else a layer above TCP had taken the data already. Kernel TLS takes a whole record at the first
 * read of it, or as it arrives, and MPTCP takes everything as it arrives. */
static bool survives_silent_read(const struct sockets *sockets, struct connection *connection)
{
    if (!connection->local_port || !sockets->ties_reads)
        return true;
    const bool is_in_mid_message = connection->key && !connection->bytes_sent;
    const bool has_data = connection->unread.time || is_in_mid_message;
    connection->is_layered |= has_data && connection->checked >= sockets->trusted_from;
    return connection->is_layered;
}

static void on_read_return(struct sockets *sockets, struct task *task, int64_t result)
{
    struct connection *connection = first_argument(sockets, task);
    if (connection && connection->role == SOCKET_LISTENING)
        connection = NULL;
    const bool was_dealt_with = sockets_thread(sockets, task->id)->received;
    if (result <= 0) {
        if (!was_dealt_with)
            on_no_data(sockets, task, connection, result);
        return;
    }
    if (!was_dealt_with) {
        if (connection && !survives_silent_read(sockets, connection)) {
            connections_bind(sockets, task, (int32_t)task->call.first, NULL);
            connection = NULL;
        }
        on_data(sockets, task, connection);
    }
    if (connection && connection->role == SOCKET_SERVED)
        requests_on_bytes_read(connection, (uint64_t)result);
}

static void on_accept_return(struct sockets *sockets, struct task *task, int64_t result)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (is_descriptor(result))
        roles_on_accept(sockets, task, (int32_t)result);
    const struct connection *listener = first_argument(sockets, task);
    wait_reasons_settle(sockets, task, listener);
    thread->expects = endpoints_reason(sockets, listener);
    thread->serves_many = true;
}

/* A program may call connect again to learn how the first call went. */
static void on_connect(struct sockets *sockets, struct task *task)
{
    struct connection *connection = first_argument(sockets, task);
    if (connection && connection->role == SOCKET_CALLING &&
        connection->outgoing.state == CALL_STATE_CONNECTING)
        return;
    pauses_on_connect(sockets, task);
    connection = connections_open(sockets, task, (int32_t)task->call.first, SOCKET_CALLING);
    sockets_thread(sockets, task->id)->sends_on =
        (struct sending_socket){.connection = connection->id};
    peer_calls_on_connect(sockets, task, connection);
}

static void on_connect_return(struct sockets *sockets, const struct task *task, int64_t result)
{
    struct connection *connection = first_argument(sockets, task);
    if (!connection || connection->role != SOCKET_CALLING)
        return;
    peer_calls_on_connected(sockets, task, connection, result);
    if (result == -EINPROGRESS)
        sockets_thread(sockets, task->id)->expects = endpoints_reason(sockets, connection);
}

static void on_poll(struct sockets *sockets, struct task *task, struct socket_thread *thread)
{
    wait_reasons_defer(sockets, task);
    thread->round++;
    thread->polled = sockets->now;
    thread->last_looked = thread->woken;
    thread->woken = 0;
    thread->last_input = INPUT_NONE;
    thread->other_input = false;
    thread->released = thread->released ? thread->released : sockets->now;
}

static void on_poll_return(struct sockets *sockets, struct task *task, int64_t result)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    thread->woken = thread->woken ? thread->woken : sockets->now;
    if (result == 0) {
        datagrams_on_time_out(sockets, task);
        thread->last_input = INPUT_TIME_OUT;
    }
    if (result <= 0)
        wait_reasons_defer(sockets, task);
}

static bool may_use_socket(const struct open_call *call)
{
    return (call->name && call->action) || call_polls(call);
}

static struct sending_socket sending_socket(const struct sockets *sockets, const struct task *task,
                                            const struct socket_thread *thread)
{
    const struct open_call *call = &task->call;
    const bool may_send =
        call->action == ACTION_SEND || call->action == ACTION_CLOSE || call->family == CALL_SEND;
    const struct connection *connection = NULL;
    if (call->action == ACTION_SPLICE)
        connection = connections_at(sockets, task, call->other);
    else if (may_send)
        connection = first_argument(sockets, task);
    if (connection && connection->role != SOCKET_LISTENING)
        return (struct sending_socket){.connection = connection->id,
                                       .local_port = connection->local_port,
                                       .remote_port = connection->remote_port};
    return (struct sending_socket){.was_read =
                                       may_send && thread->descriptors_read & descriptor_bit(call)};
}

void sockets_on_call(struct sockets *sockets, struct task *task, const struct event *event)
{
    const struct open_call *call = &task->call;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    thread->sends_on = sending_socket(sockets, task, thread);
    if (call->action == ACTION_CLOSE)
        thread->descriptors_read &= ~descriptor_bit(call);
    if (!call_polls(call))
        thread->found_empty = 0;
    if (!may_use_socket(call))
        return;
    sockets->now = event->time;
    thread->call_began = sockets->now;
    thread->received = thread->is_routed = false;
    thread->delivered = 0;
    thread->answering = (struct request_ref){0};
    if (call_polls(call))
        on_poll(sockets, task, thread);
    else if (call->action != ACTION_RECEIVE)
        thread->awaits_datagram = 0;
    if (call->action == ACTION_RECEIVE || call->action == ACTION_SPLICE)
        on_read(sockets, task, first_argument(sockets, task));
    if (call->action == ACTION_SEND)
        on_send(sockets, task, first_argument(sockets, task));
    else if (call->action == ACTION_SPLICE)
        on_send(sockets, task, connections_at(sockets, task, call->other));
    else if (call->action == ACTION_CONNECT)
        on_connect(sockets, task);
    else if (call->action == ACTION_CLOSE)
        connections_bind(sockets, task, (int32_t)call->first, NULL);
}

static void on_descriptors_changed(struct sockets *sockets, const struct task *task, int32_t result)
{
    const struct open_call *call = &task->call;
    const bool asks_for_copy = call->other == F_DUPFD || call->other == F_DUPFD_CLOEXEC;
    if (call->action == ACTION_DUPLICATE || (call->action == ACTION_CONTROL && asks_for_copy))
        connections_bind(sockets, task, result, first_argument(sockets, task));
    else if (call->action == ACTION_REPLACE)
        connections_bind(sockets, task, result, connections_at(sockets, task, call->other));
    else if (call->action == ACTION_CLOSE_RANGE)
        connections_close_range(sockets, task, (uint32_t)call->first, (uint32_t)call->other);
}

void sockets_on_return(struct sockets *sockets, struct task *task, const struct event *event)
{
    const enum call_action action = task->call.action;
    const int64_t result = event->call.result;
    const bool began_in_trace = event->call.name == task->call.name && task->call.has_arguments;
    sockets->now = event->time;
    if (!began_in_trace && event->call.action == ACTION_ACCEPT && is_descriptor(result))
        connections_open(sockets, task, (int32_t)result, SOCKET_SERVED)->listener_descriptor = -1;
    if (!began_in_trace || !may_use_socket(&task->call))
        return;
    if (call_polls(&task->call)) {
        on_poll_return(sockets, task, result);
        return;
    }
    if (action == ACTION_RECEIVE || action == ACTION_SPLICE)
        on_read_return(sockets, task, result);
    if (action == ACTION_SEND || action == ACTION_SPLICE)
        on_send_return(sockets, task, result);
    else if (action == ACTION_ACCEPT)
        on_accept_return(sockets, task, result);
    else if (action == ACTION_CONNECT)
        on_connect_return(sockets, task, result);
    else if (is_descriptor(result))
        on_descriptors_changed(sockets, task, (int32_t)result);
    /* A wait inside this call was for its descriptor, whichever socket the thread uses next. */
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (thread->undecided >= thread->call_began)
        wait_reasons_settle(sockets, task, NULL);
}

void sockets_on_sleep(struct sockets *sockets, struct task *task)
{
    wait_reasons_on_sleep(sockets, task);
}

void sockets_on_wake(struct sockets *sockets, struct task *task, const struct event *waking,
                     nanos time)
{
    if (waking)
        network_on_wake(sockets, waking);
    wait_reasons_on_wake(sockets, task, waking, time);
}

static void on_fork(struct sockets *sockets, const struct task *parent, int32_t tid)
{
    const struct task *child = tasks_find(sockets->tasks, tid);
    if (!child)
        return;
    connections_inherit(sockets, parent, child);
    endpoints_inherit_network(sockets, parent, child);
}

void sockets_on_process(struct sockets *sockets, const struct task *task, const struct event *event)
{
    const process_id process = tasks_thread(sockets->tasks, task)->process;
    if (process && event->process.network)
        endpoints_note_network(sockets, process, event->process.network);
}

bool sockets_sent_what_wakes(struct sockets *sockets, const struct task *task,
                             const struct event *waking)
{
    return arrivals_were_sent_by(sockets, task, waking);
}

void sockets_observe(struct sockets *sockets, const struct task *task, const struct event *event)
{
    sockets->now = event->time;
    if (event->kind == EVENT_WAKING && task->call.name && task->call.action == ACTION_SEND) {
        if (event->context != CONTEXT_HARDIRQ && arrivals_were_sent_by(sockets, task, event))
            sockets_thread(sockets, task->id)->delivered = event->time;
    } else if (event->kind == EVENT_FORK) {
        on_fork(sockets, task, event->task.ref.tid);
    } else if (event->kind == EVENT_EXEC) {
        connections_on_exec(sockets, task);
    } else if (event->kind == EVENT_EXIT) {
        connections_on_exit(sockets, task);
    }
}

static void on_received(struct sockets *sockets, struct task *task,
                        const struct socket_facts *facts)
{
    const enum call_action action = task->call.name ? task->call.action : ACTION_NONE;
    const bool is_datagram = facts->transport == TRANSPORT_UDP;
    sockets->ties_reads |= !facts->is_unix && !is_datagram;
    if (action != ACTION_RECEIVE && action != ACTION_SPLICE)
        return;
    struct connection *connection = first_argument(sockets, task);
    if (!is_datagram)
        connection = roles_on_received(sockets, task, (int32_t)task->call.first, facts);
    else if (connection && connection->transport != TRANSPORT_UDP)
        connection = NULL;
    sockets_thread(sockets, task->id)->received = true;
    on_data(sockets, task, connection);
}

void sockets_take(struct sockets *sockets, const struct event *event)
{
    sockets->now = event->time;
    struct task *task = tasks_find_if_real(sockets->tasks, event->tid);
    if (event->kind == EVENT_ARRIVAL)
        arrivals_take(sockets, event);
    else if (task && event_is_route(event))
        on_send(sockets, task, datagrams_on_route(sockets, task, &event->socket));
    else if (task && event->kind == EVENT_SOCKET)
        roles_describe(sockets, task, &event->socket);
    else if (task && !context_is_interrupt(event->context))
        on_received(sockets, task, &event->socket);
    const bool is_of_call =
        task && task->call.name && event->kind != EVENT_ARRIVAL &&
        (task->call.action == ACTION_RECEIVE || task->call.action == ACTION_CONNECT);
    struct connection *used =
        is_of_call && event->socket.handle ? first_argument(sockets, task) : NULL;
    if (used)
        used->handle = event->socket.handle;
}

void sockets_take_network(struct sockets *sockets, const struct event *event)
{
    sockets->now = event->time;
    if (event->kind == EVENT_TCP)
        network_take(sockets, event);
    else
        listeners_take(sockets, tasks_find_if_real(sockets->tasks, event->tid), &event->listener);
}

void sockets_on_loss(struct sockets *sockets, nanos from, nanos until)
{
    sockets->trusted_from = MAX(sockets->trusted_from, MAX(from + 1, until));
}

void sockets_on_detail_end(struct sockets *sockets, nanos time)
{
    sockets->now = time;
    sockets->trusted_from = NANOS_MAX;
    VEC_EACH (each, &sockets->connections) {
        if (*each && (*each)->role == SOCKET_SERVED)
            requests_close(sockets, *each, SEQUEL_UNKNOWN);
        else if (*each && (*each)->role == SOCKET_CALLING)
            limits_on_call_end(sockets, *each);
    }
}

void sockets_on_detail_start(struct sockets *sockets, nanos time)
{
    sockets->trusted_from = sockets->detail_began = time;
}

endpoint_id sockets_service_of_count(struct sockets *sockets, const struct event *event)
{
    const struct task *task = event->pid > 0 ? tasks_find_last(sockets->tasks, event->pid) : NULL;
    return endpoints_of_count(sockets, task, &event->counted);
}

struct sockets *sockets_new(const struct thread_tracks *tracks, struct stack_hints *stack_hints)
{
    struct sockets *sockets = mem_alloc(1, sizeof *sockets);
    sockets->tracks = tracks;
    sockets->stack_hints = stack_hints;
    sockets->tasks = tracks->tasks;
    sockets->trace = tracks->tasks->trace;
    VEC_PUSH(&sockets->connections, NULL);
    return sockets;
}

void sockets_finish(struct sockets *sockets, nanos end)
{
    sockets->now = end;
    for (thread_id id = 1; id < trace_thread_limit(sockets->trace); id++)
        if (!trace_thread(sockets->trace, id)->exited)
            wait_reasons_finish(sockets, sockets->tasks->all.items[id]);
    closings_finish(sockets);
    unanswered_finish(sockets);
    listeners_finish(sockets);
}

void sockets_free(struct sockets *sockets)
{
    VEC_EACH (thread, &sockets->threads) {
        if (*thread) {
            chains_forget_answers(*thread);
            VEC_FREE(&(*thread)->answers);
            free((*thread)->pauses.failures);
        }
        free(*thread);
    }
    VEC_FREE(&sockets->threads);
    VEC_FREE(&sockets->last_arrivals);
    unmatched_free(sockets);
    network_free(sockets);
    ledger_free(sockets);
    map_free(&sockets->unanswered_lengths);
    map_free(&sockets->idle_stacks);
    connections_free(sockets);
    endpoints_free(sockets);
    VEC_FREE(&sockets->peer_uses);
    map_free(&sockets->peer_uses_by_key);
    free(sockets);
}
