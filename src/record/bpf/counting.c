/* counted_request.h has the states of a request.
 *
 * A send is known from its own hook. Where that is too dear or missing, it is known afterwards: the
 * next record of the socket shows that more has been written, and when that left. A socket that has
 * no next record soon is looked at.
 *
 * Invariant: a socket is in `watched` exactly when its `is_watched` is set. */
#include "record/bpf/counting.h"

#include <sys/syscall.h>

#include "base/invariant.h"

/* A request is slow if it takes this long, and so many times as long as is usual for its service.
 */
#define SLOW_MIN (10 * MILLISECOND)
#define SLOW_FACTOR 4
/* Each urgency needs a request that is this many times as long as the one below does. */
#define URGENCY_FACTOR 4
/* A connection that has been slow this often, or for this long, may be waiting by design. */
#define HABIT_REQUESTS 8
#define HABIT_TIME (15 * SECOND)
#define LOOK_AFTER (4 * MILLISECOND)
/* To look at a socket takes a few tenths of a microsecond. Those that seem idle take turns. */
#define IDLE_LOOKS_A_ROUND 128
#define IDLE_LOOK_EVERY (60 * MILLISECOND)
/* Every socket is tended this often. */
#define TENDING_TIME (250 * MILLISECOND)

static uint32_t service_of(struct counting *counting, struct known_socket *socket)
{
    if (!socket->service) {
        const struct service_address address = {socket->network, socket->local_host,
                                                socket->local_port};
        socket->service = histograms_service(&counting->histograms, address);
    }
    return socket->service;
}

static nanos slow_length(struct counting *counting, struct known_socket *socket)
{
    if (counting->stall)
        return counting->stall;
    const nanos usual = histograms_usual(&counting->histograms, service_of(counting, socket));
    return MAX(SLOW_MIN, SLOW_FACTOR * usual);
}

/* Where only long stalls are wanted, one must be suspected before its start leaves the backlog. */
static void want_if_slow(struct counting *counting, struct known_socket *socket, nanos start,
                         nanos end)
{
    const nanos length = end - start;
    const nanos slow = MIN(slow_length(counting, socket), BACKLOG_TIME * 3 / 4);
    if (length < slow)
        return;
    const bool is_usual = socket->slow_requests >= HABIT_REQUESTS && length < 2 * socket->longest;
    enum urgency urgency = URGENCY_HIGH;
    if (is_usual || length > HABIT_TIME)
        urgency = URGENCY_LOW;
    else if (!counting->stall && length < MIN(URGENCY_FACTOR * URGENCY_FACTOR * slow, BACKLOG_TIME))
        urgency = length < URGENCY_FACTOR * slow ? URGENCY_LOW : URGENCY_MEDIUM;
    counting->has_stall |= urgency == URGENCY_HIGH && length >= counting->stall;
    backlog_want(counting->backlog, start, end, urgency);
}

static void end_request(struct counting *counting, struct known_socket *socket)
{
    const struct counted_request request = socket->request;
    socket->request = (struct counted_request){.reader = request.reader};
    if (!request.end)
        return;
    const nanos length = request.end - request.start;
    /* Quick requests wear the habit off, so that a pool's connection never has it. */
    if (length >= slow_length(counting, socket))
        socket->slow_requests = MIN(socket->slow_requests + 1, 2 * HABIT_REQUESTS);
    else if (socket->slow_requests)
        socket->slow_requests--;
    socket->longest = MAX(socket->longest, length);
    histograms_count(&counting->histograms, service_of(counting, socket), socket->pid, request.name,
                     length);
}

static void watch(struct counting *counting, struct known_socket *socket)
{
    if (socket->is_watched)
        return;
    socket->is_watched = true;
    VEC_PUSH(&counting->watched, (uint32_t)(socket - counting->sockets->all.items) + 1);
}

static void on_send(struct counting *counting, struct known_socket *socket, nanos time,
                    uint32_t bytes)
{
    struct counted_request *request = &socket->request;
    if (counted_request_is_complete(request, time))
        end_request(counting, socket);
    if (!request->start)
        return;
    if (!request->end)
        request->name = request_names_claim(counting->names, socket->inode);
    counted_request_on_send(request, time, bytes);
    want_if_slow(counting, socket, request->start, request->end);
}

/* The socket's own time is of no use if the data has not yet left. */
static nanos departure(const struct known_socket *socket, const struct record *record)
{
    const nanos sent = (nanos)record->socket.sent;
    if (socket->is_unix || sent < socket->last_read - MICROSECOND)
        return (nanos)record->time;
    return CLAMP(sent, socket->last_read, (nanos)record->time);
}

/* An answer ends when it has left, which TCP may have put off since the send. */
static void note_late_departure(struct counting *counting, struct known_socket *socket,
                                const struct entry *entry)
{
    const struct record *record = &entry->record;
    const nanos left = (nanos)record->socket.sent;
    const nanos next_request = (nanos)record->socket.arrived;
    const bool may_be_next_ones_ack = record->kind == RECORD_TCP_READ || record->socket.unread;
    if (!socket->request.end || left <= socket->request.end || left > (nanos)record->time ||
        (may_be_next_ones_ack && left >= next_request))
        return;
    if (left - socket->request.end >= PAUSE_MIN) {
        struct entry look = {
            {.time = (uint64_t)left, .kind = RECORD_LOOK, .socket = record->socket},
            .socket = entry->socket,
            .is_inferred = true};
        backlog_add_late(counting->backlog, look);
    }
    socket->request.end = left;
    want_if_slow(counting, socket, socket->request.start, left);
}

static void find_unseen_send(struct counting *counting, struct known_socket *socket,
                             const struct entry *entry)
{
    const struct record *record = &entry->record;
    const int32_t bytes = (int32_t)(record->socket.written - socket->written);
    /* A FIN takes one of TCP's numbers, and a look may find that before the close is told. */
    if (bytes == 1 && socket->request.end && record->kind != RECORD_TCP_READ)
        return;
    const bool has_sent = socket->has_written_number && bytes > 0 && !socket->is_closed;
    /* A look may catch a send between its writing and its leaving. */
    const bool is_leaving = (nanos)record->socket.sent < socket->last_read - MICROSECOND;
    if (has_sent && is_leaving && record->kind == RECORD_LOOK)
        return;
    socket->written = record->socket.written;
    socket->has_written_number = true;
    if (!has_sent) {
        note_late_departure(counting, socket, entry);
        return;
    }
    const nanos time = is_leaving ? socket->last_read : departure(socket, record);
    const struct entry send = {{.time = (uint64_t)time,
                                .tid = socket->request.reader,
                                .call = SYS_write,
                                .kind = RECORD_SENT,
                                .socket.descriptor = socket->descriptor},
                               .socket = entry->socket,
                               .bytes = bytes,
                               .is_inferred = true};
    backlog_add_late(counting->backlog, send);
    on_send(counting, socket, time, (uint32_t)bytes);
}

/* Once the program has read all, what it reads next cannot have come before. A time that says so
 * is wrong, and to believe it would make the client's pause a slow request. */
static void note_unread(struct known_socket *socket, nanos arrived, nanos now)
{
    if (!socket->has_unread)
        socket->arrived = arrived < socket->last_read ? now : MIN(arrived, now);
    socket->has_unread = true;
}

static void on_read(struct counting *counting, struct known_socket *socket, struct entry *entry)
{
    struct record *record = &entry->record;
    const nanos now = (nanos)record->time;
    if (socket->role == SOCKET_SERVED) {
        if (counted_request_is_followed(&socket->request, socket->arrived - socket->last_read)) {
            end_request(counting, socket);
            socket->request.start = socket->arrived;
            watch(counting, socket);
        }
        socket->request.bytes_read += (uint32_t)entry->bytes;
    }
    counting->uses.calls_peers |= socket->role == SOCKET_CALLING;
    /* What was left over from the last read has had its arrival. */
    record->socket.arrived = socket->arrived > socket->last_read ? (uint64_t)socket->arrived : 0;
    socket->request.reader = record->tid;
    socket->descriptor = record->socket.descriptor;
    socket->last_read = now;
}

static void on_tcp_read(struct counting *counting, struct known_socket *socket, struct entry *entry)
{
    const struct record *record = &entry->record;
    const int32_t bytes = (int32_t)(record->socket.read - socket->read);
    socket->request.reader = socket->request.reader ? socket->request.reader : record->tid;
    socket->descriptor = record->socket.descriptor;
    find_unseen_send(counting, socket, entry);
    const bool saw_arrival = socket->last_segment > socket->last_read;
    note_unread(socket, saw_arrival ? socket->last_segment : (nanos)record->socket.arrived,
                (nanos)record->time);
    /* A peek takes nothing, and how much an older socket's first read took is unknown. */
    entry->bytes = socket->has_read_number ? MAX(bytes, 1) : 1;
    socket->read = record->socket.read;
    socket->has_read_number = true;
    on_read(counting, socket, entry);
    socket->has_unread = record->socket.unread > 0;
}

static void on_unix_read(struct counting *counting, struct known_socket *socket,
                         struct entry *entry)
{
    entry->bytes = entry->record.socket.length;
    if (entry->bytes <= 0) {
        socket->has_unread = false;
        return;
    }
    counting->uses.uses_unix |= socket->role != SOCKET_UNKNOWN;
    const bool saw_arrival = socket->has_unread;
    const bool is_rest = socket->request.start && !socket->request.end;
    note_unread(socket, is_rest ? socket->last_read : (nanos)entry->record.time,
                (nanos)entry->record.time);
    on_read(counting, socket, entry);
    if (!saw_arrival)
        entry->record.socket.arrived = 0;
    socket->has_unread = false;
}

/* TCP may repeat a segment, which then leaves nothing to read. */
static void on_arrival(struct counting *counting, struct known_socket *socket,
                       const struct record *record)
{
    const nanos now = (nanos)record->time;
    if (record->socket.remote_port) {
        socket->last_segment = now;
        return;
    }
    note_unread(socket, now, now);
    if (socket->role == SOCKET_SERVED)
        watch(counting, socket);
}

static void on_sent(struct counting *counting, struct known_socket *socket, struct entry *entry)
{
    const struct record *record = &entry->record;
    entry->bytes = record->socket.length;
    socket->written = record->socket.written;
    socket->has_written_number = !socket->is_unix;
    socket->descriptor = record->socket.descriptor;
    if (entry->bytes <= 0 || socket->role == SOCKET_UNKNOWN)
        return;
    counting->uses.calls_peers |= socket->role == SOCKET_CALLING;
    counting->uses.answers += socket->request.start != 0;
    counting->uses.handed_over += socket->request.start && socket->request.reader != record->tid;
    on_send(counting, socket, departure(socket, record), (uint32_t)entry->bytes);
}

static void on_look(struct counting *counting, struct known_socket *socket, struct entry *entry)
{
    struct record *record = &entry->record;
    /* It is out of date if the program has used the socket meanwhile. */
    const bool is_current = socket->heard < (nanos)record->time;
    /* A send that is under way would be taken for one that its hook had missed. */
    const bool may_be_sending = counting->sees_sends && record->socket.written != socket->written;
    if (is_current && !may_be_sending)
        find_unseen_send(counting, socket, entry);
    /* The end of the stream counts as one byte, and a read in progress has no record yet. */
    const bool has_data = is_current && record->socket.unread > 1 &&
                          (!socket->has_read_number || record->socket.read == socket->read);
    if (has_data && socket->role == SOCKET_SERVED) {
        note_unread(socket, (nanos)record->socket.arrived, (nanos)record->time);
        watch(counting, socket);
    }
    const bool is_untold = has_data && socket->has_unread && socket->arrived > socket->last_read;
    record->socket.arrived = is_untold ? (uint64_t)socket->arrived : 0;
}

static void on_closing(struct counting *counting, struct known_socket *socket, struct entry *entry)
{
    struct counted_request *request = &socket->request;
    if (entry->record.socket.remote_port)
        find_unseen_send(counting, socket, entry);
    const bool was_kept_open = socket->longest || !socket->is_new;
    if (was_kept_open)
        counted_request_drop_farewell(request);
    /* The end of the stream takes one of TCP's numbers, and to read it fires no hook. */
    const bool has_read_end =
        socket->has_read_number && entry->record.socket.read == socket->read + 1;
    if (counted_request_is_echo(request, socket->last_read) && socket->longest && !has_read_end)
        request->end = 0;
    entry->bytes = has_read_end && !socket->is_closed;
    end_request(counting, socket);
    socket->is_closed = true;
    socket->has_unread = false;
}

void counting_take(struct counting *counting, struct entry *entry)
{
    const struct record *record = &entry->record;
    struct known_socket *socket = known_sockets_take(counting->sockets, entry);
    if (counting->names)
        request_names_advance(counting->names, (nanos)record->time);
    switch (record->kind) {
    case RECORD_ARRIVAL:
        on_arrival(counting, socket, record);
        break;
    case RECORD_TCP_READ:
        on_tcp_read(counting, socket, entry);
        break;
    case RECORD_RECEIVED:
        on_unix_read(counting, socket, entry);
        break;
    case RECORD_SENT:
        on_sent(counting, socket, entry);
        break;
    case RECORD_CONNECTING:
        counting->uses.calls_peers = true;
        socket->request.reader = record->tid;
        socket->descriptor = record->socket.descriptor;
        break;
    case RECORD_ESTABLISHED:
    case RECORD_CONNECTED:
        socket->read = record->socket.read;
        socket->written = record->socket.written;
        socket->has_read_number = true;
        socket->has_written_number = record->kind == RECORD_CONNECTED;
        break;
    case RECORD_LOOK:
        on_look(counting, socket, entry);
        break;
    case RECORD_CLOSING:
        on_closing(counting, socket, entry);
        break;
    default:
        break;
    }
}

static bool can_be_looked_at(const struct known_socket *socket)
{
    return socket->id && socket->address && !socket->is_unix && !socket->is_closed &&
           socket->role != SOCKET_LISTENING;
}

static void add_look(struct known_socket *socket, nanos now, struct looks *looks)
{
    socket->looked = now;
    VEC_PUSH(looks, (struct socket_to_look_at){socket->id, socket->address});
}

/* A Unix socket may have been closed after a message that gets no answer, such as MySQL's QUIT.
 * The longer one has waited, the less often it is looked at. */
static void add_unix_looks(struct counting *counting, nanos now, bool is_last, struct looks *looks)
{
    VEC_EACH (number, &counting->watched) {
        struct known_socket *socket = known_sockets_at(counting->sockets, *number);
        const nanos pause = MAX(LOOK_AFTER, socket->looked - socket->heard);
        const bool is_due = is_last || now - MAX(socket->heard, socket->looked) >= pause;
        if (socket->is_unix && socket->address && !socket->request.end && is_due)
            add_look(socket, now, looks);
    }
}

void counting_choose_looks(struct counting *counting, nanos now, uint32_t hooks, bool is_last,
                           struct looks *looks)
{
    const struct known_sockets *sockets = counting->sockets;
    counting->sees_sends = hooks & HOOK_SENDS;
    add_unix_looks(counting, now, is_last, looks);
    if (hooks & HOOK_SENDS && hooks & HOOK_CALLS)
        return;
    VEC_EACH (number, &counting->watched) {
        struct known_socket *socket = known_sockets_at(sockets, *number);
        const bool may_be_answered = !(hooks & HOOK_SENDS) && !socket->request.end;
        if (may_be_answered && can_be_looked_at(socket) && now - socket->heard >= LOOK_AFTER)
            add_look(socket, now, looks);
    }
    const size_t turns = is_last ? sockets->all.count : MIN(sockets->all.count, IDLE_LOOKS_A_ROUND);
    for (size_t turn = 0; turn < turns; turn++) {
        counting->next_to_look_at = counting->next_to_look_at % sockets->all.count + 1;
        struct known_socket *socket = known_sockets_at(sockets, counting->next_to_look_at);
        const bool is_silent = now - MAX(socket->heard, socket->looked) >= IDLE_LOOK_EVERY;
        if (can_be_looked_at(socket) && (is_silent || is_last))
            add_look(socket, now, looks);
    }
}

/* 0 if nothing is known to wait there. */
static nanos waiting_since(const struct known_socket *socket)
{
    if (socket->request.start && !socket->request.end)
        return socket->request.start;
    return socket->has_unread ? socket->arrived : 0;
}

static void review_watched(struct counting *counting, nanos now)
{
    size_t kept = 0;
    VEC_EACH (number, &counting->watched) {
        struct known_socket *socket = known_sockets_at(counting->sockets, *number);
        const nanos since = waiting_since(socket);
        INVARIANT(socket->is_watched);
        /* What is sent to a logger on a Unix socket is never answered. */
        const bool is_given_up = socket->is_unix && now - socket->heard > 4 * HABIT_TIME;
        socket->is_watched = since && !is_given_up;
        if (!socket->is_watched)
            continue;
        want_if_slow(counting, socket, since, now);
        counting->watched.items[kept++] = *number;
    }
    counting->watched.count = kept;
}

void counting_report_open(struct counting *counting, nanos now, struct events *out)
{
    VEC_EACH (number, &counting->watched) {
        struct known_socket *socket = known_sockets_at(counting->sockets, *number);
        const nanos since = waiting_since(socket);
        const bool is_slow = since && now - since >= slow_length(counting, socket);
        /* A message to a logger on a Unix socket looks as if it waited for ever. */
        if (is_slow && !socket->is_unix && socket->slow_requests < HABIT_REQUESTS)
            histograms_report_open(&counting->histograms, service_of(counting, socket), since, now,
                                   out);
    }
}

static void tend_sockets(struct counting *counting, nanos now, nanos length)
{
    const size_t count = counting->sockets->all.count;
    const size_t turns = MIN(count * (size_t)length / TENDING_TIME + 1, count);
    for (size_t turn = 0; turn < turns; turn++) {
        counting->next_to_tend = counting->next_to_tend % count + 1;
        struct known_socket *socket = known_sockets_at(counting->sockets, counting->next_to_tend);
        if (socket->id && counted_request_is_complete(&socket->request, now))
            end_request(counting, socket);
        if (!socket->request.end)
            known_sockets_forget_if_stale(counting->sockets, counting->next_to_tend, now);
    }
}

void counting_end_round(struct counting *counting, nanos now, nanos length)
{
    review_watched(counting, now);
    tend_sockets(counting, now, length);
}

void counting_on_loss(struct counting *counting)
{
    counting_finish(counting);
    VEC_EACH (socket, &counting->sockets->all)
        socket->has_unread = false;
    known_sockets_doubt_all(counting->sockets);
}

void counting_finish(struct counting *counting)
{
    VEC_EACH (socket, &counting->sockets->all)
        if (socket->id)
            end_request(counting, socket);
}

void counting_free(struct counting *counting)
{
    histograms_free(&counting->histograms);
    VEC_FREE(&counting->watched);
}
