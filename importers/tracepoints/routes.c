/* Where datagrams go. UDP has no tracepoint of its own, and a socket may be gone long before /proc
 * could be asked. But the kernel looks up a route as a socket connects, and at each send of one
 * that has not, in the thread that makes the call. */
#include <arpa/inet.h>

#include "importers/scan.h"
#include "importers/tracepoints/table.h"

/* What the kernel gives as the incoming device of traffic that starts on this machine. */
#define LOOPBACK_DEVICE 1

enum route_field {
    FIELD_PROTOCOL,
    FIELD_FROM_DEVICE,
    FIELD_LOCAL_PORT,
    FIELD_REMOTE_PORT,
    FIELD_REMOTE_HOST,
};

static bool is_own_datagram(const struct event *event, int64_t protocol, int64_t from_device)
{
    return protocol == IPPROTO_UDP && from_device == LOOPBACK_DEVICE &&
           !context_is_interrupt(event->context);
}

/* A tunnel looks up a route of its own inside the program's send: VXLAN, Geneve or WireGuard. */
static bool is_tunnel(uint16_t port)
{
    return port == 4789 || port == 8472 || port == 6081 || port == 51820;
}

/* The address has 4 bytes or 16. */
static enum verdict describe(struct names *names, const void *address, size_t size,
                             struct event *event)
{
    struct in6_addr host = {.s6_addr32 = {0, 0, htonl(UINT16_MAX), 0}};
    if ((size != sizeof host && size != sizeof(struct in_addr)) || !event->socket.remote_port ||
        is_tunnel(event->socket.remote_port))
        return VERDICT_IGNORED;
    memcpy(host.s6_addr + sizeof host - size, address, size);
    event->socket.remote_host = kernel_host_name(names, &host);
    event->socket.descriptor = DESCRIPTOR_OF_CALL;
    event->socket.role = SOCKET_CALLING;
    event->socket.transport = TRANSPORT_UDP;
    return VERDICT_EVENT;
}

static enum verdict decode_route(struct fields *fields, struct event *event)
{
    if (!is_own_datagram(event, fields_number(fields, FIELD_PROTOCOL),
                         fields_number(fields, FIELD_FROM_DEVICE)))
        return VERDICT_IGNORED;
    event->socket.local_port = (uint16_t)fields_number(fields, FIELD_LOCAL_PORT);
    event->socket.remote_port = (uint16_t)fields_number(fields, FIELD_REMOTE_PORT);
    uint8_t address[sizeof(struct in6_addr)];
    const size_t size = fields_array(fields, FIELD_REMOTE_HOST, address, sizeof address);
    return describe(fields->names, address, size, event);
}

/* "10.0.0.1/53", or the same with an IPv6 address. */
static bool scan_end(const char **at, struct label *host, uint16_t *port)
{
    const size_t length = strcspn(*at, "/ ");
    int64_t number = 0;
    *host = label("%.*s", (int)MIN(length, INET6_ADDRSTRLEN), *at);
    *at += length;
    const bool has_port = scan_word(at, "/") && scan_decimal(at, &number);
    *port = (uint16_t)number;
    return has_port;
}

/* "table 254 oif 0 iif 1 proto 17 0.0.0.0/40000 -> 10.0.0.1/53 tos 0 ...". Kernels before 4.18
 * print no ports, and trace-cmd report -R prints the fields by name. */
static enum verdict scan_route(struct fields *fields, struct event *event)
{
    const char *at = strstr(fields->at, " iif ");
    int64_t device = 0;
    int64_t protocol = 0;
    struct label host;
    if (!at)
        return decode_route(fields, event);
    const bool is_whole = scan_word(&at, " iif ") && scan_decimal(&at, &device) &&
                          scan_word(&at, " proto ") && scan_decimal(&at, &protocol) &&
                          scan_word(&at, " ") && scan_end(&at, &host, &event->socket.local_port) &&
                          scan_word(&at, " -> ") &&
                          scan_end(&at, &host, &event->socket.remote_port);
    if (!is_whole || !is_own_datagram(event, protocol, device))
        return VERDICT_IGNORED;
    struct in6_addr address;
    const bool is_v6 = strchr(host.text, ':');
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, host.text, &address) != 1)
        return VERDICT_UNREADABLE;
    return describe(fields->names, &address, is_v6 ? sizeof address : sizeof(struct in_addr),
                    event);
}

/* The ports leave out a server's answers, which may be very many. */
#define ROUTE_ROW(system, tracepoint)                                                              \
    {                                                                                              \
        system, tracepoint, EVENT_SOCKET, RECORDED_ALWAYS,                                         \
            .filter = "proto == 17 && iif == 1 && (dport < 1024 || sport >= 32768)",               \
            .decode = decode_route, .scan = scan_route,                                            \
            .fields = {{.name = "proto"},                                                          \
                       {.name = "iif"},                                                            \
                       {.name = "sport"},                                                          \
                       {.name = "dport"},                                                          \
                       {.name = "dst"}},                                                           \
    }

const struct tracepoint ROUTE_TRACEPOINTS[] = {
    ROUTE_ROW("fib", "fib_table_lookup"),
    ROUTE_ROW("fib6", "fib6_table_lookup"),
    {0},
};
