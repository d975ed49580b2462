#include "importers/go/rows.h"

#include <string.h>

#define ROWS_APART_MAX 20000

struct goroutine *go_rows_find(const struct go_rows *rows, uint64_t id)
{
    const uint32_t number = map_get(&rows->by_id, 0, id);
    return number ? &rows->alive.items[number - 1] : NULL;
}

static void name_row(struct go_rows *rows, const struct goroutine *goroutine)
{
    struct trace *trace = rows->sites.trace;
    const char *entry = names_text(&trace->names, goroutine->entry);
    /* The import path is long, and ends in the package's name. A type's arguments may have others.
     */
    const char *slash = memrchr(entry, '/', strcspn(entry, "(["));
    entry = slash ? slash + 1 : entry;
    const struct label name = label("%s%s%s", goroutine->shares_row ? "goroutines" : "goroutine",
                                    *entry ? " " : "", entry);
    trace->threads.items[goroutine->row].name = names_intern(&trace->names, name.text);
}

void go_rows_learn(struct go_rows *rows, struct goroutine *goroutine, stack_id stack)
{
    if (goroutine->entry || !stack)
        return;
    const struct go_site site = go_sites_find(&rows->sites, stack);
    goroutine->entry = site.entry;
    goroutine->entry_frame = site.entry_frame;
    goroutine->service = site.service;
    goroutine->is_runtimes = site.is_runtimes;
    name_row(rows, goroutine);
}

static thread_id take_free_row(struct go_rows *rows, name_id entry)
{
    const thread_id row = map_get(&rows->first_free, 0, entry);
    const thread_id next = map_get(&rows->next_free, 0, row);
    map_remove(&rows->next_free, 0, row);
    if (next)
        map_put(&rows->first_free, 0, entry, next);
    else
        map_remove(&rows->first_free, 0, entry);
    return row;
}

struct goroutine *go_rows_add(struct go_rows *rows, uint64_t id, stack_id stack, bool *is_reused)
{
    struct trace *trace = rows->sites.trace;
    const name_id entry = go_sites_find(&rows->sites, stack).entry;
    struct goroutine goroutine = {id, .shares_row = trace->threads.count > ROWS_APART_MAX};
    goroutine.row = goroutine.shares_row ? take_free_row(rows, entry) : 0;
    *is_reused = goroutine.row;
    if (!goroutine.row) {
        goroutine.row = trace_thread_limit(trace);
        VEC_PUSH(&trace->threads,
                 (struct thread){.tid = (int32_t)(id & INT32_MAX), .process = rows->sites.process});
    }
    if (id == GO_MAIN_GOROUTINE)
        trace->processes.items[rows->sites.process].main = goroutine.row;
    if (!stack)
        name_row(rows, &goroutine);
    go_rows_learn(rows, &goroutine, stack);
    VEC_PUSH(&rows->alive, goroutine);
    map_put(&rows->by_id, 0, id, (uint32_t)rows->alive.count);
    return VEC_LAST(&rows->alive);
}

void go_rows_end(struct go_rows *rows, struct goroutine *goroutine)
{
    const uint64_t id = goroutine->id;
    go_rows_end_request(rows, goroutine, 0);
    for (; goroutine->regions; goroutine->regions--)
        go_rows_event(rows, goroutine, EVENT_SPAN)->span.step = SPAN_END;
    if (goroutine->shares_row) {
        const thread_id next = map_get(&rows->first_free, 0, goroutine->entry);
        go_rows_block(rows, goroutine, go_sites_idle(&rows->sites), 0);
        if (next)
            map_put(&rows->next_free, 0, goroutine->row, next);
        map_put(&rows->first_free, 0, goroutine->entry, goroutine->row);
    } else {
        go_rows_state(rows, goroutine, VERB_EXIT);
    }
    *goroutine = rows->alive.items[--rows->alive.count];
    map_put(&rows->by_id, 0, goroutine->id, (uint32_t)(goroutine - rows->alive.items) + 1);
    map_remove(&rows->by_id, 0, id);
}

struct event *go_rows_event(struct go_rows *rows, const struct goroutine *goroutine,
                            enum event_kind kind)
{
    return events_add(&rows->events, kind, rows->now, stated_tid(goroutine->row));
}

struct event *go_rows_state(struct go_rows *rows, const struct goroutine *goroutine, enum verb verb)
{
    struct event *event = go_rows_event(rows, goroutine, EVENT_STATED);
    event->stated = (struct stated){.since = rows->now, .verb = verb};
    return event;
}

void go_rows_block(struct go_rows *rows, struct goroutine *goroutine, struct go_wait wait,
                   stack_id stack)
{
    struct event *event = go_rows_state(rows, goroutine, VERB_BLOCK);
    event->stack = stack;
    event->stated.object = wait.object;
    event->stated.reason = wait.reason;
    event->stated.call = wait.call;
    goroutine->awaited = wait.kind;
}

static endpoint_id service_of(struct go_rows *rows, enum go_service service)
{
    static const char *const NAMES[GO_SERVICE_COUNT] = {
        [GO_SERVICE_HTTP] = "HTTP", [GO_SERVICE_HTTP2] = "HTTP/2", [GO_SERVICE_GRPC] = "gRPC"};
    struct trace *trace = rows->sites.trace;
    if (!rows->services[service]) {
        rows->services[service] = (endpoint_id)trace->endpoints.count;
        VEC_PUSH(&trace->endpoints, (struct endpoint){names_intern(&trace->names, NAMES[service]),
                                                      .process = rows->sites.process});
    }
    return rows->services[service];
}

static void add_part(struct go_rows *rows, thread_id row, struct stated_request part)
{
    events_add(&rows->events, EVENT_STATED_REQUEST, rows->now, (int32_t)row)->request = part;
}

void go_rows_end_request(struct go_rows *rows, struct goroutine *goroutine, uint8_t flags)
{
    const nanos asked = goroutine->asked;
    /* What is read and then reaches no handler is the end of the connection. */
    const bool is_request =
        goroutine->service != GO_SERVICE_HTTP || goroutine->phase != GO_PHASE_READING;
    goroutine->asked = 0;
    if (!asked || asked >= rows->now || !is_request)
        return;
    add_part(rows, goroutine->row,
             (struct stated_request){asked, rows->now,
                                     .connection = (int64_t)(goroutine->id & NANOS_MAX),
                                     .endpoint = service_of(rows, goroutine->service),
                                     .part = PART_WHOLE, .flags = flags});
    add_part(rows, goroutine->row, (struct stated_request){asked, rows->now, .part = PART_READ});
}

void go_rows_free(struct go_rows *rows)
{
    go_sites_free(&rows->sites);
    VEC_FREE(&rows->events);
    VEC_FREE(&rows->alive);
    map_free(&rows->by_id);
    map_free(&rows->first_free);
    map_free(&rows->next_free);
}
