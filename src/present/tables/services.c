/* The tables of what the program serves, of whom it calls, and of its handlers. */
#include <string.h>

#include "explain/jobs/handlers.h"
#include "present/tables/cells.h"
#include "present/wording/services.h"

static struct cell program_at(const struct table *table, endpoint_id endpoint)
{
    const struct trace *trace = table->analysis->trace;
    return thread_name(table, trace_endpoint_main(trace, endpoint));
}

static struct cell figure(int64_t value, bool is_known)
{
    return (struct cell){.number = value, .absent = !is_known};
}

static const struct column SERVICE_COLUMNS[] = {
    {"name", "service", CELL_TEXT, 0},
    {"program", "program", CELL_TEXT, 1},
    {"requests", "requests", CELL_NUMBER, 0},
    {"p50_ns", "median", CELL_SPAN, 0},
    {"p99_ns", "p99", CELL_SPAN, 0},
    {"max_ns", "max", CELL_SPAN, 0},
    {"time_ns", "total", CELL_SPAN, 2},
    {"blurred", NULL, CELL_NUMBER, 0},
    {"arrivals_unseen", NULL, CELL_NUMBER, 0},
    {"standing", "standing", CELL_NUMBER, 3},
    {"unframed", "unframed", CELL_NUMBER, 3},
    {"requests_in_detail", NULL, CELL_NUMBER, 0},
    {"requests_estimated", "estimated", CELL_NUMBER, 1},
    {"round_trip_ns", NULL, CELL_SPAN, 0},
    {"backlog", NULL, CELL_NUMBER, 0},
};

static void fill_service(const struct table *table, size_t index, struct row *row)
{
    const struct service_total *total = &table->analysis->diagnosis.services.items[index];
    const bool is_timed = total->requests > 0;
    struct cell *cell = row->cells;
    *cell++ = text(words_endpoint(table->analysis, total->service));
    *cell++ = program_at(table, total->service);
    *cell++ = figure(total->requests, !total->is_estimate && (is_timed || !total->unframed));
    *cell++ = figure(total->p50, is_timed);
    *cell++ = figure(total->p99, is_timed);
    *cell++ = figure(total->max, is_timed && !total->is_estimate);
    *cell++ = figure(total->time, is_timed);
    *cell++ = number(total->blurred);
    *cell++ = number(total->arrivals_unseen);
    *cell++ = (struct cell){.number = total->standing, .says_little = !total->standing};
    *cell++ = (struct cell){.number = total->unframed, .says_little = !total->unframed};
    *cell++ = number(total->seen);
    *cell++ = (struct cell){.number = services_round(total),
                            .absent = !total->is_estimate,
                            .says_little = !total->is_estimate};
    const struct endpoint *endpoint = trace_endpoint(table->analysis->trace, total->service);
    *cell++ = figure(endpoint->client_round_trip, endpoint->client_round_trip > 0);
    *cell = figure(endpoint->backlog, endpoint->backlog || endpoint->backlog_limit);
}

struct table table_of_services(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, SERVICE_COLUMNS, fill_service, "No requests were seen.");
    (void)about;
    return (struct table){&TYPE, analysis, .count = analysis->diagnosis.services.count};
}

static const struct column PEER_COLUMNS[] = {
    {"name", "peer", CELL_TEXT, 0},     {"program", "program", CELL_TEXT, 1},
    {"calls", "calls", CELL_NUMBER, 0}, {"p50_ns", "median", CELL_SPAN, 0},
    {"p99_ns", "p99", CELL_SPAN, 0},    {"max_ns", "max", CELL_SPAN, 0},
    {"time_ns", "total", CELL_SPAN, 2}, {"round_trip_ns", "round trip", CELL_SPAN, 3},
};

static void fill_peer(const struct table *table, size_t index, struct row *row)
{
    const struct peer_total *total = &table->analysis->diagnosis.peers.items[index];
    struct cell *cell = row->cells;
    *cell++ = text(words_endpoint(table->analysis, total->peer));
    *cell++ = program_at(table, total->peer);
    *cell++ = number(total->calls);
    *cell++ = number(total->p50);
    *cell++ = number(total->p99);
    *cell++ = number(total->max);
    *cell++ = number(total->time);
    const nanos round_trip = trace_endpoint(table->analysis->trace, total->peer)->round_trip;
    *cell = figure(round_trip, round_trip > 0);
}

struct table table_of_peers(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, PEER_COLUMNS, fill_peer, "No request was seen to call a peer.");
    (void)about;
    return (struct table){&TYPE, analysis, .count = analysis->diagnosis.peers.count};
}

static const struct column HANDLER_COLUMNS[] = {
    {"name", "handler", CELL_TEXT, 0},  {"requests", "requests", CELL_NUMBER, 0},
    {"p50_ns", "median", CELL_SPAN, 0}, {"p99_ns", "p99", CELL_SPAN, 0},
    {"max_ns", "max", CELL_SPAN, 0},    {"time_ns", "total", CELL_SPAN, 2},
    {"file", "file", CELL_TEXT, 3},     {"service", "service", CELL_TEXT, 3},
};

static void fill_handler(const struct table *table, size_t index, struct row *row)
{
    const struct trace *trace = table->analysis->trace;
    const struct handler_total *total = &table->analysis->diagnosis.handlers.items[index];
    const struct stall *slowest = &total->slowest;
    const name_id file = total->handler ? stacks_frame(&trace->stacks, total->handler)->file : 0;
    struct cell *cell = row->cells;
    *cell++ = total->handler ? kept(row, handlers_name(trace, total->handler)) : text("(not seen)");
    *cell++ = number(total->requests);
    *cell++ = optional(total->p50);
    *cell++ = optional(total->p99);
    *cell++ = number(total->max);
    *cell++ = number(total->time);
    *cell++ = text(basename(names_text(&trace->names, file)));
    *cell = text(total->service ? words_endpoint(table->analysis, total->service) : "");
    cell->says_little = table->analysis->diagnosis.services.count == 1;
    if (slowest->thread)
        row->link = link_to_moment(slowest->thread, 0, slowest->start, slowest->end);
}

struct table table_of_handlers(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, HANDLER_COLUMNS, fill_handler,
               "No stack shows a framework calling a handler. record --names names the requests of "
               "HTTP/1, redis, PostgreSQL and MySQL.");
    (void)about;
    return (struct table){&TYPE, analysis, .count = analysis->diagnosis.handlers.count};
}
