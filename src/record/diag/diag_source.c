/* What the kernel keeps about TCP sockets and no tracepoint tells: a listener's backlog and drops,
 * and a connection's least round trip. It asks about the sockets that the other sources mention,
 * and costs the program nothing. */
#include <arpa/inet.h>

#include "record/allowance.h"
#include "record/diag/inet_diag.h"
#include "record/diag/listeners.h"
#include "record/source.h"

#define TERMS ((struct allowance_terms){.share = 500, .burst = 20 * MILLISECOND})
#define LOOK_EVERY (100 * MILLISECOND)
/* A round trip hardly changes, but a recording that begins afresh must learn it again. */
#define MEASURE_EVERY SECOND
#define MEASURED_MAX 32

struct diag_source {
    struct names *names;
    struct listeners listeners;
    struct allowance looking, measuring;
    nanos look_due, measured_since;
    struct map measured; /* a set, since then: remote hosts, and the lower port of a connection */
};

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    (void)opening;
    struct diag_source *source = mem_alloc(1, sizeof *source);
    source->names = &context->trace->names;
    source->listeners = (struct listeners){source->names, .target = context->target};
    return source;
}

static bool parse_host(const struct names *names, name_id name, struct in6_addr *host)
{
    const char *text = names_text(names, name);
    return inet_pton(AF_INET6, text, host) == 1 ||
           inet_pton(AF_INET6, label("::ffff:%s", text).text, host) == 1;
}

/* The answer is dated at the read, when the tracker surely knows the connection. */
static void measure(const struct diag_source *source, struct event read, struct events *out)
{
    const struct socket_facts *facts = &read.socket;
    struct diag_connection connection = {.local_port = facts->local_port,
                                         .remote_port = facts->remote_port};
    struct inet_diag diag;
    if (!parse_host(source->names, facts->local_host, &connection.local) ||
        !parse_host(source->names, facts->remote_host, &connection.remote) ||
        !inet_diag_open(&diag, read.tid))
        return;
    const uint32_t round_trip = inet_diag_round_trip(&diag, &connection);
    inet_diag_close(&diag);
    if (round_trip)
        events_add(out, EVENT_TCP, read.time + 1, read.tid)->tcp =
            (struct tcp_facts){.key = facts->key,
                               .round_trip_us = round_trip,
                               .local_port = facts->local_port,
                               .remote_port = facts->remote_port,
                               .step = TCP_STEP_ROUND_TRIP};
}

static void measure_if_new(struct diag_source *source, struct event read, struct events *out)
{
    const uint16_t port = MIN(read.socket.local_port, read.socket.remote_port);
    if (!port || source->measured.count >= MEASURED_MAX ||
        map_get(&source->measured, read.socket.remote_host, port))
        return;
    map_put(&source->measured, read.socket.remote_host, port, true);
    const nanos began = nanos_now();
    if (allowance_is_spent(source->measuring, began))
        return;
    measure(source, read, out);
    allowance_charge(&source->measuring, TERMS, began, nanos_now() - began);
}

static void look_if_due(struct diag_source *source, struct events *out)
{
    const nanos began = nanos_now();
    const bool is_due = began >= source->look_due || source->listeners.has_new_port;
    if (!is_due || allowance_is_spent(source->looking, began))
        return;
    const nanos used = nanos_own_cpu_time();
    listeners_look(&source->listeners, out);
    allowance_charge(&source->looking, TERMS, began, nanos_own_cpu_time() - used);
    source->look_due = began + LOOK_EVERY;
}

static void read_round(void *state, struct round *round)
{
    struct diag_source *source = state;
    struct events *events = round->events;
    if (round->until - source->measured_since >= MEASURE_EVERY) {
        map_free(&source->measured);
        source->measured_since = round->until;
    }
    for (size_t i = 0, count = events->count; i < count; i++) {
        const struct event *event = &events->items[i];
        const bool listens = event->kind == EVENT_SOCKET && event->socket.role == SOCKET_LISTENING;
        if (listens && event->socket.local_port)
            listeners_add(&source->listeners, event->tid, event->socket.local_port);
        else if (event->kind == EVENT_RECEIVED)
            measure_if_new(source, *event, events);
    }
    if (!round->is_quiet)
        look_if_due(source, events);
}

static void restate(void *state, nanos since, struct events *out)
{
    struct diag_source *source = state;
    (void)since;
    (void)out;
    listeners_restate(&source->listeners);
}

static void finish(void *state, struct events *out)
{
    struct diag_source *source = state;
    listeners_look(&source->listeners, out);
    source->look_due = NANOS_MAX;
}

static void close_source(void *state)
{
    struct diag_source *source = state;
    listeners_free(&source->listeners);
    map_free(&source->measured);
    free(source);
}

const struct source DIAG_SOURCE = {
    .gives = CAPABILITY_LISTENERS,
    .open = open_source,
    .start = read_round,
    .read = read_round,
    .restate = restate,
    .finish = finish,
    .close = close_source,
};
