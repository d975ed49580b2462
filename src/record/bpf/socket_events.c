#include "record/bpf/socket_events.h"

#include <errno.h>
#include <sys/syscall.h>

#include <string.h>

enum context context_of_record(enum record_context context)
{
    if (context == RECORD_IN_TASK)
        return CONTEXT_TASK;
    return context == RECORD_IN_SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_HARDIRQ;
}

/* The key of a TCP socket is the one that its tracepoints would give it. */
static struct socket_facts identity_of(const struct known_socket *socket)
{
    return (struct socket_facts){
        .key = kernel_tcp_key(socket->id, socket->local_port, socket->remote_port),
        .local_port = socket->local_port,
        .remote_port = socket->remote_port,
        .is_unix = !socket->local_port && !socket->remote_port};
}

static struct socket_facts facts_of(const struct known_socket *socket)
{
    struct socket_facts facts = identity_of(socket);
    facts.local_host = socket->local_host;
    facts.remote_host = socket->remote_host;
    facts.handle = socket_handle(socket->address);
    return facts;
}

static struct event *add(const struct shown_calls *calls, enum event_kind kind,
                         const struct entry *entry)
{
    struct event *event =
        events_add(calls->out, kind, (nanos)entry->record.time, entry->record.tid);
    event->cpu = entry->cpu;
    event->context = CONTEXT_TASK;
    return event;
}

static void see_call(struct shown_calls *calls, struct thread_state *thread,
                     const struct record *record)
{
    const struct record_arguments arguments = {.first = (uint32_t)record->socket.descriptor,
                                               .third = (uint32_t)record->socket.other};
    if (thread)
        shown_calls_see(calls, thread, (nanos)record->time, record->call, arguments);
}

static bool sends(struct call_identity call)
{
    return call.action == ACTION_SEND || call.action == ACTION_SPLICE;
}

/* Data arrives inside the call that sends it, if that is on this machine. */
static void on_arrival(struct shown_calls *calls, struct thread_state *thread,
                       struct known_socket *socket, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const struct call_identity call = shown_calls_identity(calls, record->call);
    if (record->socket.context != RECORD_IN_HARDIRQ && (sends(call) || call.family == CALL_SEND))
        see_call(calls, thread, record);
    struct event *event = add(calls, EVENT_ARRIVAL, entry);
    event->context = context_of_record(record->socket.context);
    event->socket = identity_of(socket);
    if (event->socket.is_unix) {
        socket->told_arrival = event->time;
        return;
    }
    event->socket.host_digest = kernel_host_digest(record->socket.segment.host);
    if (record->kind == RECORD_ESTABLISHED) {
        event->socket.key = 0;
        event->socket.establishes = true;
        return;
    }
    event->socket.length = record->socket.segment.length;
    event->socket.sent = record->socket.segment.sent;
    event->socket.round_trip_ms =
        (uint16_t)MIN(record->socket.segment.round_trip_us / 1000, UINT16_MAX);
    socket->told_arrival = event->time;
}

static struct tcp_facts *add_step(const struct shown_calls *calls, enum tcp_step step,
                                  const struct known_socket *socket, const struct entry *entry)
{
    struct event *event = add(calls, EVENT_TCP, entry);
    event->context = context_of_record(entry->record.socket.context);
    event->tcp = (struct tcp_facts){.handle = socket_handle(socket->address),
                                    .local_port = entry->record.socket.local_port,
                                    .remote_port = entry->record.socket.remote_port,
                                    .step = step};
    return &event->tcp;
}

static void on_ack(const struct shown_calls *calls, const struct known_socket *socket,
                   const struct entry *entry)
{
    const struct record_socket *ack = &entry->record.socket;
    struct tcp_facts *facts = add_step(calls, TCP_STEP_ACK, socket, entry);
    facts->key = identity_of(socket).key;
    facts->sent = ack->segment.sent;
    facts->acknowledged = ack->segment.acknowledged;
    facts->window = ack->segment.window;
    facts->round_trip_us = ack->segment.round_trip_us;
    facts->congestion_window = ack->segment.congestion_window;
    facts->is_loopback = ack->segment.is_loopback;
}

/* No event may be older than its batch, so an earlier arrival is told with its age. */
static void tell_past_arrival(const struct shown_calls *calls, struct known_socket *socket,
                              nanos arrived)
{
    if (!arrived || socket->told_arrival)
        return;
    const nanos age_us = (MAX(calls->since - arrived, 0) + MICROSECOND - 1) / MICROSECOND;
    struct event *event =
        events_add(calls->out, EVENT_ARRIVAL, MAX(arrived, calls->since), TID_UNKNOWN);
    event->socket = identity_of(socket);
    event->socket.age_us = (uint32_t)MIN(age_us, UINT32_MAX);
    socket->told_arrival = arrived;
}

/* The tracker follows descriptors by the calls that make them. It is told of those that it missed.
 * It knows an older TCP socket from /proc, or by its addresses. */
static void tell_descriptor(struct shown_calls *calls, struct thread_state *thread,
                            struct known_socket *socket, nanos time, int32_t descriptor)
{
    const bool needs_telling = !socket->is_told && (socket->was_missed || !calls->are_traced);
    socket->is_told = true;
    if (!needs_telling || socket->role == SOCKET_UNKNOWN || (!socket->is_unix && !socket->is_new))
        return;
    if (socket->role == SOCKET_SERVED && !socket->is_unix) {
        const bool is_inside_call =
            thread->call.number != NO_CALL && thread->call.identity.action != ACTION_ACCEPT &&
            (calls->are_traced || action_moves_data(thread->call.identity.action));
        if (!is_inside_call)
            shown_calls_infer_accept(calls, thread, time, descriptor);
        return;
    }
    struct event *event = shown_calls_add(calls, thread, EVENT_SOCKET, time);
    event->socket = facts_of(socket);
    event->socket.key = socket->inode;
    event->socket.role = socket->role;
    event->socket.descriptor = descriptor;
}

static void add_transfer(const struct shown_calls *calls, enum event_kind kind,
                         const struct known_socket *socket, const struct entry *entry)
{
    struct event *event = add(calls, kind, entry);
    event->socket = facts_of(socket);
    event->socket.role = socket->role;
    event->socket.length = (uint16_t)CLAMP(entry->bytes, 0, UINT16_MAX);
    event->socket.bytes =
        kind == EVENT_SENT && entry->bytes > UINT16_MAX ? (uint32_t)entry->bytes : 0;
}

/* A read that finds nothing fires no hook. But a server that reads again before it has answered,
 * and had taken all before, has waited for more. That is how HTTP/2 gives itself away. */
static void infer_empty_read(struct shown_calls *calls, const struct known_socket *socket,
                             nanos arrived)
{
    const nanos time = socket->told_empty + 1;
    if (calls->are_traced || socket->role != SOCKET_SERVED || time <= calls->since ||
        arrived <= time)
        return;
    struct thread_state reader = {socket->told_reader, .cpu = socket->told_cpu,
                                  .call.number = NO_CALL};
    const struct record_arguments descriptor = {.first = (uint32_t)socket->told_descriptor};
    shown_calls_see(calls, &reader, time, SYS_read, descriptor);
    shown_calls_end(calls, &reader, time, -EAGAIN);
}

static void on_read(struct shown_calls *calls, struct thread_state *thread,
                    struct known_socket *socket, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const nanos time = (nanos)record->time;
    const enum call_action action = shown_calls_identity(calls, record->call).action;
    const bool is_by_call = thread && (action == ACTION_RECEIVE || action == ACTION_SPLICE);
    const nanos arrived = entry->bytes > 0 ? (nanos)record->socket.arrived : 0;
    tell_past_arrival(calls, socket, arrived);
    socket->told_arrival = 0;
    socket->has_no_calls = !is_by_call;
    if (is_by_call) {
        infer_empty_read(calls, socket, arrived);
        socket->told_empty = !socket->is_unix && !record->socket.unread ? time : 0;
        socket->told_cpu = thread->cpu;
        socket->told_reader = thread->tid;
        socket->told_pid = thread->pid;
        socket->told_descriptor = record->socket.descriptor;
        tell_descriptor(calls, thread, socket, time, record->socket.descriptor);
        shown_calls_infer_poll(calls, thread, time, arrived);
        see_call(calls, thread, record);
    }
    if (entry->bytes > 0)
        add_transfer(calls, EVENT_RECEIVED, socket, entry);
    if (is_by_call)
        shown_calls_end(calls, thread, time, entry->bytes);
}

static void on_sent(struct shown_calls *calls, struct thread_state *thread,
                    struct known_socket *socket, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const struct call_identity call = shown_calls_identity(calls, record->call);
    socket->told_empty = 0;
    const bool is_by_call = sends(call) && !(entry->is_inferred && socket->has_no_calls);
    if (!is_by_call) {
        if (entry->bytes > 0)
            add_transfer(calls, EVENT_SENT, socket, entry);
        return;
    }
    if (!thread)
        return;
    struct record send = *record;
    int32_t *descriptor =
        call.action == ACTION_SPLICE ? &send.socket.other : &send.socket.descriptor;
    /* The tracker has not seen the descriptor being duplicated. */
    const bool shares_descriptors =
        socket->told_reader == thread->tid || (socket->told_pid && socket->told_pid == thread->pid);
    if (shares_descriptors)
        *descriptor = socket->told_descriptor;
    tell_descriptor(calls, thread, socket, (nanos)record->time, *descriptor);
    see_call(calls, thread, &send);
    shown_calls_end(calls, thread, (nanos)record->time, entry->bytes);
}

static void on_opening(struct shown_calls *calls, struct thread_state *thread,
                       struct known_socket *socket, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const bool listens = record->kind == RECORD_LISTENING;
    socket->is_told = true;
    /* A socket that listens without being bound has no port yet. */
    if (listens && !record->socket.local_port)
        return;
    see_call(calls, thread, record);
    add(calls, EVENT_SOCKET, entry)->socket =
        (struct socket_facts){.local_host = socket->local_host,
                              .remote_host = socket->remote_host,
                              .local_port = record->socket.local_port,
                              .remote_port = record->socket.remote_port,
                              .descriptor = DESCRIPTOR_OF_CALL,
                              .role = listens ? SOCKET_LISTENING : SOCKET_CALLING,
                              .handle = socket_handle(socket->address)};
}

static void on_closing(struct shown_calls *calls, struct thread_state *thread,
                       const struct known_socket *socket, const struct entry *entry)
{
    const struct record *record = &entry->record;
    static const enum tcp_step STEPS[] = {[RECORD_CONNECT_FAILED] = TCP_STEP_CONNECT_FAILED,
                                          [RECORD_FIN_QUEUED] = TCP_STEP_FIN_QUEUED,
                                          [RECORD_FIN_ANSWERED] = TCP_STEP_FIN_ANSWERED};
    const enum record_closing closing = record->socket.closing % COUNT_OF(STEPS);
    const bool is_in_close = record->socket.context == RECORD_IN_TASK &&
                             shown_calls_identity(calls, record->call).action == ACTION_CLOSE;
    if (is_in_close && thread && entry->bytes) {
        const struct record_arguments descriptor = {.first = (uint32_t)record->socket.descriptor};
        shown_calls_see(calls, thread, (nanos)record->time, SYS_read, descriptor);
        shown_calls_end(calls, thread, (nanos)record->time, 0);
    }
    if (is_in_close)
        see_call(calls, thread, record);
    /* The close that follows a last shutdown has no hook. Node's next UDP socket, which gets the
     * same descriptor, would seem to go on with the answer. */
    const bool is_shut_down = record->socket.context == RECORD_IN_TASK &&
                              record->call == SYS_shutdown && closing == RECORD_CLOSED;
    if (is_shut_down && thread)
        shown_calls_see(calls, thread, (nanos)record->time, SYS_close,
                        (struct record_arguments){.first = (uint32_t)record->socket.descriptor});
    if (closing != RECORD_CLOSED)
        add_step(calls, STEPS[closing], socket, entry);
    if (socket->has_no_calls || socket->is_unix)
        add(calls, EVENT_CLOSED, entry)->socket = facts_of(socket);
}

/* A traced call says all of this by itself. */
void socket_events_add_datagram(struct shown_calls *calls, struct thread_state *thread,
                                const struct entry *entry)
{
    const struct record *record = &entry->record;
    if (calls->are_traced)
        return;
    shown_calls_end_unseen(calls, thread);
    struct in6_addr host;
    memcpy(&host, record->datagram.remote, sizeof host);
    add(calls, record->kind == RECORD_DATAGRAM_SENT ? EVENT_SENT : EVENT_RECEIVED, entry)->socket =
        (struct socket_facts){.remote_host = kernel_host_name(calls->names, &host),
                              .local_port = record->datagram.local_port,
                              .remote_port = record->datagram.remote_port,
                              .transport = TRANSPORT_UDP,
                              .length = (uint16_t)MIN(record->datagram.length, UINT16_MAX),
                              .handle = socket_handle(record->datagram.address)};
}

void socket_events_add(struct shown_calls *calls, struct thread_state *thread,
                       struct known_socket *socket, const struct entry *entry)
{
    switch (entry->record.kind) {
    case RECORD_ESTABLISHED:
        socket->was_missed = !calls->are_traced;
        on_arrival(calls, thread, socket, entry);
        break;
    case RECORD_ARRIVAL:
        on_arrival(calls, thread, socket, entry);
        break;
    case RECORD_ACK:
        if (calls->sees_acks)
            on_ack(calls, socket, entry);
        break;
    case RECORD_CONNECTED:
        add_step(calls, TCP_STEP_CONNECTED, socket, entry);
        break;
    case RECORD_TCP_READ:
    case RECORD_RECEIVED:
        on_read(calls, thread, socket, entry);
        break;
    case RECORD_SENT:
        on_sent(calls, thread, socket, entry);
        break;
    case RECORD_CONNECTING:
    case RECORD_LISTENING:
        on_opening(calls, thread, socket, entry);
        break;
    case RECORD_CLOSING:
        on_closing(calls, thread, socket, entry);
        break;
    case RECORD_LOOK:
        /* An inferred one is dated at the late departure of an answer. */
        if (!entry->is_inferred)
            tell_past_arrival(calls, socket, (nanos)entry->record.socket.arrived);
        else if (!calls->sees_acks)
            add_step(calls, TCP_STEP_LEFT, socket, entry);
        break;
    default:
        break;
    }
}

void socket_events_skip(struct known_socket *socket)
{
    socket->was_missed = true;
    socket->told_empty = 0;
    socket->told_arrival = 0;
}
