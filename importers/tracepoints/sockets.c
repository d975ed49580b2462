/* What sockets do. These records hold addresses and lengths, and never what was sent. */
#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "importers/scan.h"
#include "importers/tracepoints/table.h"

/* Older C libraries lack IPPROTO_MPTCP. */
#define PROTOCOL_MPTCP 262

/* All rows of this file keep a field of one meaning at one index. */
enum socket_field {
    FIELD_KEY,
    FIELD_ADDRESS,
    FIELD_LOCAL_PORT,
    FIELD_REMOTE_PORT,
    FIELD_LOCAL_HOST,
    FIELD_REMOTE_HOST,
    FIELD_LOCAL_IPV4,
    FIELD_REMOTE_IPV4,
    FIELD_LENGTH,
    FIELD_FAMILY,
    FIELD_PROTOCOL,
    FIELD_STATE,
    FIELD_OLD_STATE,
    FIELD_SENT,
    FIELD_ACKNOWLEDGED,
    FIELD_WINDOW,
    FIELD_CONGESTION_WINDOW,
    FIELD_ROUND_TRIP,
};

static bool read_ipv4_host(const struct fields *fields, size_t field, struct in6_addr *host)
{
    const size_t ipv4 = field == FIELD_LOCAL_HOST ? FIELD_LOCAL_IPV4 : FIELD_REMOTE_IPV4;
    host->s6_addr32[2] = htonl(UINT16_MAX);
    return fields_number(fields, FIELD_FAMILY) != AF_INET6 &&
           fields_array(fields, ipv4, (uint8_t *)&host->s6_addr32[3], sizeof(struct in_addr)) ==
               sizeof(struct in_addr);
}

/* trace-cmd report -R prints nothing for an array that begins with a zero, as most addresses in the
 * IPv6 form do. */
static bool scan_host(const struct fields *fields, size_t field, struct in6_addr *host)
{
    size_t length = 0;
    const char *at = fields_bytes(fields, field, &length);
    if (length)
        return fields_array(fields, field, host->s6_addr, sizeof *host) == sizeof *host ||
               inet_pton(AF_INET6, label("%.*s", (int)MIN(length, INET6_ADDRSTRLEN), at).text,
                         host) == 1;
    return read_ipv4_host(fields, field, host);
}

/* The kernel gives IPv4 addresses in the IPv6 form too, so that one serves for both. Perfetto
 * keeps only the IPv4 form. */
static bool read_host(const struct fields *fields, size_t field, struct in6_addr *host)
{
    if (!fields->bytes)
        return scan_host(fields, field, host);
    size_t length = 0;
    const char *value = fields_bytes(fields, field, &length);
    if (!value || length != sizeof *host)
        return read_ipv4_host(fields, field, host);
    memcpy(host, value, sizeof *host);
    return true;
}

static name_id host_in(const struct fields *fields, size_t field)
{
    struct in6_addr host = {0};
    return read_host(fields, field, &host) ? kernel_host_name(fields->names, &host)
                                           : names_intern(fields->names, "*");
}

/* tcp_probe prints its local address as "10.0.0.1:80" or "[::1]:80". */
static uint16_t digest_in_text(const char *text, size_t length)
{
    const char *end = memrchr(text, ':', length);
    if (!end || end - text > INET6_ADDRSTRLEN + 1)
        return 0;
    struct in6_addr host;
    const int size = (int)(end - text);
    const struct label address =
        *text == '[' && size > 2 ? label("%.*s", size - 2, text + 1) : label("::%.*s", size, text);
    return inet_pton(AF_INET6, address.text, &host) == 1 ? kernel_host_digest(host.s6_addr32[3])
                                                         : 0;
}

/* Its record holds a sockaddr_in or a sockaddr_in6, with room for the larger. */
static uint16_t digest_in_probe(const struct fields *fields, size_t field)
{
    size_t length = 0;
    const char *value = fields_bytes(fields, field, &length);
    if (!fields->bytes)
        return length ? digest_in_text(value, length) : 0;
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    if (length != sizeof address)
        return 0;
    memcpy(&address, value, sizeof address);
    const uint16_t family = address.v4.sin_family;
    const bool is_v4 = (fields->swapped ? __builtin_bswap16(family) : family) == AF_INET;
    return kernel_host_digest(is_v4 ? address.v4.sin_addr.s_addr
                                    : address.v6.sin6_addr.s6_addr32[3]);
}

/* tcp_probe prints a port only as the end of an address. */
static uint16_t port_in(const struct fields *fields, size_t port, size_t address)
{
    if (fields_has(fields, port))
        return (uint16_t)fields_number(fields, port);
    size_t length = 0;
    const char *value = fields_bytes(fields, address, &length);
    const char *colon = memrchr(value, ':', length);
    return colon ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0;
}

static bool read_tcp_identity(const struct fields *fields, struct socket_facts *facts)
{
    facts->local_port = port_in(fields, FIELD_LOCAL_PORT, FIELD_LOCAL_HOST);
    facts->remote_port = port_in(fields, FIELD_REMOTE_PORT, FIELD_REMOTE_HOST);
    facts->key =
        kernel_tcp_key(fields_hex(fields, FIELD_KEY), facts->local_port, facts->remote_port);
    return facts->local_port && facts->remote_port;
}

static const struct field_symbol TCP_NAMES[] = {{"TCP_LISTEN", TCP_LISTEN},
                                                {"TCP_SYN_SENT", TCP_SYN_SENT},
                                                {"TCP_SYN_RECV", TCP_SYN_RECV},
                                                {"TCP_ESTABLISHED", TCP_ESTABLISHED},
                                                {"TCP_FIN_WAIT1", TCP_FIN_WAIT1},
                                                {"TCP_LAST_ACK", TCP_LAST_ACK},
                                                {0}};

static uint32_t handle_in(const struct fields *fields)
{
    return socket_handle(fields_hex(fields, FIELD_ADDRESS));
}

/* Makes the event that step of the socket with the record's ports and address. */
static enum verdict make_tcp_step(const struct fields *fields, enum tcp_step step,
                                  struct event *event)
{
    event->kind = EVENT_TCP;
    event->socket = (struct socket_facts){0};
    event->tcp =
        (struct tcp_facts){.handle = handle_in(fields),
                           .local_port = port_in(fields, FIELD_LOCAL_PORT, FIELD_LOCAL_HOST),
                           .remote_port = port_in(fields, FIELD_REMOTE_PORT, FIELD_REMOTE_HOST),
                           .step = step};
    return VERDICT_EVENT;
}

static enum verdict decode_tcp_ack(const struct fields *fields, struct event *event)
{
    const struct socket_facts socket = event->socket;
    if (!fields_has(fields, FIELD_WINDOW))
        return VERDICT_IGNORED;
    make_tcp_step(fields, TCP_STEP_ACK, event);
    struct tcp_facts *facts = &event->tcp;
    facts->key = socket.key;
    facts->sent = socket.sent;
    facts->acknowledged = (uint32_t)fields_number(fields, FIELD_ACKNOWLEDGED);
    facts->window = (uint32_t)fields_number(fields, FIELD_WINDOW);
    facts->round_trip_us = (uint32_t)fields_number(fields, FIELD_ROUND_TRIP);
    facts->congestion_window =
        (uint16_t)MIN((uint32_t)fields_number(fields, FIELD_CONGESTION_WINDOW), UINT16_MAX);
    facts->is_loopback = socket.host_digest == digest_in_probe(fields, FIELD_REMOTE_HOST);
    return VERDICT_EVENT;
}

static enum verdict decode_tcp_arrival(struct fields *fields, struct event *event)
{
    if (!read_tcp_identity(fields, &event->socket))
        return VERDICT_UNREADABLE;
    event->socket.length = (uint16_t)fields_number(fields, FIELD_LENGTH);
    if (!fields_has(fields, FIELD_KEY))
        return VERDICT_IGNORED;
    event->socket.host_digest = digest_in_probe(fields, FIELD_LOCAL_HOST);
    event->socket.sent = (uint32_t)fields_number(fields, FIELD_SENT);
    const uint32_t round_trip_us = (uint32_t)fields_number(fields, FIELD_ROUND_TRIP);
    event->socket.round_trip_ms = (uint16_t)MIN(round_trip_us / 1000, UINT16_MAX);
    return event->socket.length ? VERDICT_EVENT : decode_tcp_ack(fields, event);
}

static enum verdict decode_tcp_resend(struct fields *fields, struct event *event)
{
    const bool connects = fields_symbolic(fields, FIELD_STATE, TCP_NAMES) == TCP_SYN_SENT;
    return make_tcp_step(fields, connects ? TCP_STEP_SYN_RESENT : TCP_STEP_RESENT, event);
}

static enum verdict decode_tcp_read(struct fields *fields, struct event *event)
{
    event->socket.handle = handle_in(fields);
    event->socket.local_host = host_in(fields, FIELD_LOCAL_HOST);
    event->socket.remote_host = host_in(fields, FIELD_REMOTE_HOST);
    return event_if(read_tcp_identity(fields, &event->socket));
}

static const struct field_symbol PROTOCOLS[] = {
    {"IPPROTO_TCP", IPPROTO_TCP}, {"IPPROTO_MPTCP", PROTOCOL_MPTCP}, {0}};

/* track/sockets/layers.c says what this is for. */
static enum verdict decode_mptcp_state(const struct fields *fields, int64_t state,
                                       struct event *event)
{
    event->kind = EVENT_ARRIVAL;
    event->socket.transport = TRANSPORT_MPTCP;
    event->socket.handle = handle_in(fields);
    event->socket.local_host = host_in(fields, FIELD_LOCAL_HOST);
    event->socket.remote_host = host_in(fields, FIELD_REMOTE_HOST);
    const bool is_birth = state == TCP_SYN_SENT || state == TCP_ESTABLISHED;
    return is_birth && event->socket.handle ? VERDICT_EVENT : VERDICT_IGNORED;
}

static enum verdict decode_tcp_state(struct fields *fields, struct event *event)
{
    const int64_t state = fields_symbolic(fields, FIELD_STATE, TCP_NAMES);
    const int64_t old_state = fields_symbolic(fields, FIELD_OLD_STATE, TCP_NAMES);
    struct socket_facts *facts = &event->socket;
    facts->local_port = (uint16_t)fields_number(fields, FIELD_LOCAL_PORT);
    facts->remote_port = (uint16_t)fields_number(fields, FIELD_REMOTE_PORT);
    const int64_t protocol = fields_symbolic(fields, FIELD_PROTOCOL, PROTOCOLS);
    if (protocol == PROTOCOL_MPTCP)
        return decode_mptcp_state(fields, state, event);
    if (protocol != IPPROTO_TCP)
        return VERDICT_IGNORED;
    facts->handle = handle_in(fields);
    if (state == TCP_LAST_ACK) {
        event->kind = EVENT_CLOSED;
        facts->follows_peer = true;
        return facts->handle ? VERDICT_EVENT : VERDICT_IGNORED;
    }
    if (old_state == TCP_SYN_SENT)
        return make_tcp_step(
            fields, state == TCP_ESTABLISHED ? TCP_STEP_CONNECTED : TCP_STEP_CONNECT_FAILED, event);
    if (old_state == TCP_FIN_WAIT1 || state == TCP_FIN_WAIT1)
        return make_tcp_step(
            fields, state == TCP_FIN_WAIT1 ? TCP_STEP_FIN_QUEUED : TCP_STEP_FIN_ANSWERED, event);
    if (state == TCP_ESTABLISHED && old_state == TCP_SYN_RECV) {
        event->kind = EVENT_ARRIVAL;
        facts->establishes = true;
        struct in6_addr host = {0};
        if (read_host(fields, FIELD_LOCAL_HOST, &host))
            facts->host_digest = kernel_host_digest(host.s6_addr32[3]);
        return VERDICT_EVENT;
    }
    /* A socket that listens without being bound has no port yet. */
    if (state != TCP_SYN_SENT && !(state == TCP_LISTEN && facts->local_port))
        return VERDICT_IGNORED;
    facts->descriptor = DESCRIPTOR_OF_CALL;
    facts->role = state == TCP_LISTEN ? SOCKET_LISTENING : SOCKET_CALLING;
    facts->local_host = host_in(fields, FIELD_LOCAL_HOST);
    facts->remote_host = host_in(fields, FIELD_REMOTE_HOST);
    return VERDICT_EVENT;
}

/* The kernel's own text leaves the socket out of an arrival, which is then of no use. */
static enum verdict decode_unix(struct fields *fields, struct event *event)
{
    static const struct field_symbol NAMES[] = {{"AF_UNIX", AF_UNIX}, {0}};
    event->socket.is_unix = true;
    event->socket.key = fields_hex(fields, FIELD_KEY);
    const bool has_data = event->kind == EVENT_ARRIVAL || fields_number(fields, FIELD_LENGTH) > 0;
    return has_data && event->socket.key && fields_symbolic(fields, FIELD_FAMILY, NAMES) == AF_UNIX
               ? VERDICT_EVENT
               : VERDICT_IGNORED;
}

/* Returns whether the socket is one that the tracker follows by its handle. */
static bool read_transfer(const struct fields *fields, struct socket_facts *facts)
{
    static const struct field_symbol FAMILIES[] = {
        {"AF_UNIX", AF_UNIX}, {"AF_INET", AF_INET}, {"AF_INET6", AF_INET6}, {0}};
    const int64_t family = fields_symbolic(fields, FIELD_FAMILY, FAMILIES);
    const int64_t protocol = fields_symbolic(fields, FIELD_PROTOCOL, PROTOCOLS);
    const int32_t length = (int32_t)fields_number(fields, FIELD_LENGTH);
    facts->is_unix = family == AF_UNIX;
    facts->length = (uint16_t)CLAMP(length, 0, UINT16_MAX);
    facts->bytes = length > UINT16_MAX ? (uint32_t)length : 0;
    if (family != AF_INET && family != AF_INET6)
        return false;
    if (protocol != IPPROTO_TCP)
        facts->transport = protocol == IPPROTO_UDP ? TRANSPORT_UDP : TRANSPORT_MPTCP;
    facts->handle = handle_in(fields);
    return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == PROTOCOL_MPTCP;
}

/* The recorder learns from a send on a Unix socket that it needs system calls. */
static enum verdict decode_send(struct fields *fields, struct event *event)
{
    return read_transfer(fields, &event->socket) || event->socket.is_unix ? VERDICT_EVENT
                                                                          : VERDICT_IGNORED;
}

static enum verdict decode_receive(struct fields *fields, struct event *event)
{
    if (read_transfer(fields, &event->socket))
        return event->socket.length && event->socket.handle ? VERDICT_EVENT : VERDICT_IGNORED;
    event->socket = (struct socket_facts){0};
    return decode_unix(fields, event);
}

static enum verdict decode_tcp_end(struct fields *fields, struct event *event)
{
    event->socket.handle = handle_in(fields);
    return event->socket.handle ? VERDICT_EVENT : VERDICT_IGNORED;
}

#define ADDRESS [FIELD_ADDRESS] = {.name = "skaddr"}
#define PORTS [FIELD_LOCAL_PORT] = {.name = "sport"}, [FIELD_REMOTE_PORT] = {.name = "dport"}
#define HOSTS                                                                                      \
    [FIELD_LOCAL_HOST] = {"saddr_v6", "saddrv6"}, [FIELD_REMOTE_HOST] = {"daddr_v6", "daddrv6"},   \
    [FIELD_LOCAL_IPV4] = {.name = "saddr"}, [FIELD_REMOTE_IPV4] = {.name = "daddr"},               \
    [FIELD_FAMILY] = {.name = "family"}

/* Data arrives in whatever task sent it or was interrupted, so a pid filter would hide it. */
const struct tracepoint SOCKET_TRACEPOINTS[] = {
    {"tcp", "tcp_probe", EVENT_ARRIVAL, RECORDED_UNFILTERED, .in_bpf = true,
     .filter = "data_len >= 0", .without_acks = "data_len > 0", .decode = decode_tcp_arrival,
     .fields = {[FIELD_KEY] = {.name = "sock_cookie"},
                PORTS,
                [FIELD_LOCAL_HOST] = {"saddr", "src"},
                [FIELD_REMOTE_HOST] = {"daddr", "dest"},
                [FIELD_LENGTH] = {.name = "data_len"},
                [FIELD_SENT] = {.name = "snd_nxt"},
                [FIELD_ACKNOWLEDGED] = {.name = "snd_una"},
                [FIELD_WINDOW] = {.name = "snd_wnd"},
                [FIELD_CONGESTION_WINDOW] = {.name = "snd_cwnd"},
                [FIELD_ROUND_TRIP] = {.name = "srtt"}}},
    {"tcp", "tcp_retransmit_skb", EVENT_TCP, RECORDED_UNFILTERED, .decode = decode_tcp_resend,
     .fields = {ADDRESS, PORTS, [FIELD_STATE] = {.name = "state"}}},
    {"tcp", "tcp_rcv_space_adjust", EVENT_RECEIVED, RECORDED_ALWAYS, .in_bpf = true,
     .decode = decode_tcp_read,
     .fields = {[FIELD_KEY] = {.name = "sock_cookie"}, ADDRESS, PORTS, HOSTS}},
    {"sock", "sock_send_length", EVENT_SENT, RECORDED_ALWAYS, .in_bpf = true, .stands_in = true,
     .decode = decode_send,
     .fields = {[FIELD_ADDRESS] = {"sk", "sk address"},
                [FIELD_LENGTH] = {"ret", "length"},
                [FIELD_FAMILY] = {.name = "family"},
                [FIELD_PROTOCOL] = {.name = "protocol"}}},
    {"tcp", "tcp_destroy_sock", EVENT_CLOSED, RECORDED_UNFILTERED, .in_bpf = true,
     .stands_in = true, .filter = "dport != 0", .decode = decode_tcp_end, .fields = {ADDRESS}},
    {"sock", "inet_sock_set_state", EVENT_SOCKET, RECORDED_ALWAYS, .in_bpf = true,
     .filter = "newstate == 2 || newstate >= 9", /* TCP_SYN_SENT, TCP_LAST_ACK and TCP_LISTEN */
     .decode = decode_tcp_state,
     .fields = {ADDRESS, PORTS, HOSTS, [FIELD_PROTOCOL] = {.name = "protocol"},
                [FIELD_STATE] = {.name = "newstate"}, [FIELD_OLD_STATE] = {.name = "oldstate"}}},
    /* This row only enables it again. The one above reads its records. */
    {"sock", "inet_sock_set_state", EVENT_ARRIVAL, RECORDED_UNFILTERED, .in_bpf = true,
     /* Out of TCP_SYN_SENT; to TCP_ESTABLISHED from TCP_SYN_RECV, or of MPTCP; and through
      * TCP_FIN_WAIT1. A narrower filter is added with "&&", so it never hides how a connect ends.
      */
     .filter = "oldstate == 2 || ((newstate == 1 && (oldstate == 3 || protocol == 262)) || "
               "oldstate == 4 || newstate == 4)",
     .decode = decode_tcp_state},
    {"sock", "sk_data_ready", EVENT_ARRIVAL, RECORDED_UNFILTERED, .in_bpf = true, .only_unix = true,
     .filter = "family == 1", /* AF_UNIX */
     .decode = decode_unix,
     .fields = {[FIELD_KEY] = {.name = "skaddr"}, [FIELD_FAMILY] = {.name = "family"}}},
    {"sock", "sock_recv_length", EVENT_RECEIVED, RECORDED_ALWAYS, .in_bpf = true,
     .not_for_tcp = true,
     /* AF_UNIX, UDP and MPTCP */
     .filter = "ret > 0 && (family == 1 || protocol == 17 || protocol == 262)",
     .decode = decode_receive,
     .fields = {[FIELD_KEY] = {"sk", "sk address"},
                [FIELD_ADDRESS] = {"sk", "sk address"},
                [FIELD_PROTOCOL] = {.name = "protocol"},
                [FIELD_LENGTH] = {"ret", "length"},
                [FIELD_FAMILY] = {.name = "family"}}},
    {0},
};
