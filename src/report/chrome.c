/* Trace Event JSON, for ui.perfetto.dev. It is written an event at a time, since it can be vast. */
#include "explain/totals/lanes.h"
#include "explain/totals/spans.h"
#include "present/wording/words.h"
#include "report/json_stream.h"
#include "report/report.h"

/* Beyond any real pid or tid. */
#define PATH_PID (1 << 23)
#define REQUESTS_PID (PATH_PID + 1)
#define FIRST_OWN_TID (PATH_PID + 1)
#define FIRST_TASK_TID (1 << 30)

struct writer {
    struct json_stream *json;
    const struct analysis *analysis;
    int64_t written, flows, requests;
    struct map tracks; /* by thread and lane; those of requests are under thread 0 */
    struct lanes request_lanes;
};

struct where {
    int32_t pid, tid;
};

static struct where where_of(const struct writer *writer, thread_id thread)
{
    const struct trace *trace = writer->analysis->trace;
    const int32_t tid = trace_is_task(trace, thread) ? FIRST_TASK_TID + (int32_t)thread
                                                     : trace_thread(trace, thread)->tid;
    return (struct where){trace_pid(trace, thread) ? trace_pid(trace, thread) : tid, tid};
}

/* Each of these writes the syntax that comes `before` the value too. */
static inline void put_text(const struct writer *writer, const char *before, const char *text)
{
    json_stream_syntax(writer->json, before);
    json_stream_text(writer->json, text);
}

static inline void put_number(const struct writer *writer, const char *before, int64_t number)
{
    json_stream_syntax(writer->json, before);
    json_stream_integer(writer->json, number);
}

static inline void put_bool(const struct writer *writer, const char *before, bool value)
{
    json_stream_syntax(writer->json, before);
    json_stream_syntax(writer->json, value ? "true" : "false");
}

/* In exact microseconds. As a double it would lose its last digits on a machine that has been up
 * for some days. */
static inline void put_time(const struct writer *writer, const char *before, nanos time)
{
    json_stream_syntax(writer->json, before);
    json_stream_thousandths(writer->json, (uint64_t)MAX(time, 0));
}

struct event {
    const char *phase;
    struct where where;
    const char *name;
    nanos time;
    nanos length; /* of a slice, whose phase is "X" */
};

/* The caller adds the event's other members, and its closing brace. */
static void begin_event(struct writer *writer, struct event event)
{
    if (writer->written++)
        json_stream_syntax(writer->json, ",");
    put_time(writer, "\n{\"ts\":", event.time);
    if (*event.phase == 'X')
        put_time(writer, ",\"dur\":", event.length);
    put_text(writer, ",\"ph\":", event.phase);
    put_number(writer, ",\"pid\":", event.where.pid);
    put_number(writer, ",\"tid\":", event.where.tid);
    put_text(writer, ",\"name\":", event.name);
}

/* Closes an event's arguments, and the event. */
static void end_arguments(const struct writer *writer)
{
    json_stream_syntax(writer->json, "}}");
}

static void put_name(struct writer *writer, const char *what, struct where where, const char *name)
{
    begin_event(writer, (struct event){"M", where, what, 0, 0});
    put_text(writer, ",\"args\":{\"name\":", name);
    end_arguments(writer);
}

/* Clips it to the window. The caller adds its arguments, and ends them. */
static void begin_slice(struct writer *writer, struct where where, const char *category,
                        const char *name, nanos start, nanos end)
{
    const struct totals *totals = &writer->analysis->totals;
    begin_event(writer, (struct event){"X", where, name, MAX(start, totals->start),
                                       nanos_overlap(start, end, totals->start, totals->end)});
    put_text(writer, ",\"cat\":", category);
    json_stream_syntax(writer->json, ",\"args\":{");
}

static void put_state_arguments(const struct writer *writer, const struct slice *slice)
{
    const struct analysis *analysis = writer->analysis;
    const bool waits = slice->state == STATE_WAITING;
    const enum reason_kind reason = reasons_get(&analysis->trace->reasons, slice->reason).kind;
    if (waits) {
        put_text(writer, "\"ended\":", words_ending(analysis, slice).text);
        put_text(writer, ",\"site\":", words_site(analysis, slice->stack).text);
    }
    if (reason)
        put_text(writer, waits ? ",\"reason\":" : "\"reason\":", REASON_KINDS[reason].name);
    end_arguments(writer);
}

static void put_flow(struct writer *writer, thread_id waker, thread_id woken, nanos time)
{
    writer->flows++;
    begin_event(writer, (struct event){"s", where_of(writer, waker), "wake-up", time - 1, 0});
    put_number(writer, ",\"cat\":\"wake-up\",\"id\":", writer->flows);
    json_stream_syntax(writer->json, "}");
    begin_event(writer, (struct event){"f", where_of(writer, woken), "wake-up", time + 1, 0});
    put_number(writer, ",\"cat\":\"wake-up\",\"id\":", writer->flows);
    json_stream_syntax(writer->json, ",\"bp\":\"e\"}");
}

static void write_state(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    (void)time;
    struct writer *writer = context;
    const struct analysis *analysis = writer->analysis;
    const bool waits = slice->state == STATE_WAITING;
    if (waits && !filter_has_object(&analysis->filter, slice->object))
        return;
    begin_slice(writer, where_of(writer, thread), STATE_NAMES[slice->state],
                waits ? trace_object_name(analysis->trace, slice->object)
                      : STATE_NAMES[slice->state],
                slice->start, slice->end);
    put_state_arguments(writer, slice);
    if (waits && analysis->program.members[slice->waker] &&
        filter_has_thread(&analysis->filter, slice->waker) && slice->end < analysis->totals.end)
        put_flow(writer, slice->waker, thread, slice->end);
}

static void write_step(void *context, thread_id unused, const struct slice *step, nanos time)
{
    (void)unused, (void)time;
    struct writer *writer = context;
    const struct analysis *analysis = writer->analysis;
    if (!filter_has_thread(&analysis->filter, step->thread) ||
        !filter_has_object(&analysis->filter, step->object))
        return;
    const struct label name =
        label("%s %s", words_thread(analysis, step->thread).text, words_step(analysis, step).text);
    begin_slice(writer, (struct where){PATH_PID, PATH_PID}, "path", name.text, step->start,
                step->end);
    put_text(writer, "\"behaviour\":", BEHAVIOUR_NAMES[step->state]);
    end_arguments(writer);
}

/* Spans and requests get tracks of their own, since they do not nest within states. A track is
 * named when it is first used. */
static struct where own_track(struct writer *writer, int32_t pid, uint32_t group, uint64_t lane,
                              const char *name)
{
    const uint32_t known = map_get(&writer->tracks, group, lane);
    const uint32_t number = known ? known : (uint32_t)writer->tracks.count + 1;
    const struct where where = {pid, FIRST_OWN_TID + (int32_t)number};
    if (!known) {
        map_put(&writer->tracks, group, lane, number);
        put_name(writer, "thread_name", where, name);
    }
    return where;
}

static void write_span(void *context, const struct span *span)
{
    struct writer *writer = context;
    const struct trace *trace = writer->analysis->trace;
    if (!filter_has_thread(&writer->analysis->filter, span->thread))
        return;
    const struct where where =
        own_track(writer, where_of(writer, span->thread).pid, span->thread,
                  (uint64_t)span->kind << 32 | span->depth,
                  label("%s: spans", trace_thread_name(trace, span->thread)).text);
    const struct label name = stacks_function(&trace->stacks, &trace->names, span->name);
    if (span->kind == LANE_COUNTER) {
        begin_event(writer, (struct event){"C", where, name.text, span->start, 0});
        put_number(writer, ",\"args\":{\"value\":", span->value);
    } else {
        begin_slice(writer, where, "span", name.text, span->start, span->end);
    }
    end_arguments(writer);
}

static void put_request_arguments(const struct writer *writer, const struct job *job)
{
    put_text(writer, "\"thread\":", words_thread(writer->analysis, job->thread).text);
    put_number(writer, ",\"connection\":", job->number);
    put_number(writer, ",\"queued_ns\":", job->taken - job->start);
    put_bool(writer, ",\"unfinished\":", job->flags & JOB_UNFINISHED);
    json_stream_syntax(writer->json, ",\"calls\":[");
    VEC_EACH (call, &job->calls) {
        put_text(writer, call == job->calls.items ? "{\"peer\":" : ",{\"peer\":",
                 words_endpoint(writer->analysis, call->peer));
        put_number(writer, ",\"after_ns\":", call->start - job->start);
        put_number(writer, ",\"duration_ns\":", call->end - call->start);
        put_bool(writer, ",\"inferred\":", call->inferred);
        json_stream_syntax(writer->json, "}");
    }
    json_stream_syntax(writer->json, "]");
    end_arguments(writer);
}

static void write_request(void *receiver, const struct job *job)
{
    struct writer *writer = receiver;
    const struct analysis *analysis = writer->analysis;
    if (!analysis->program.members[job->thread] ||
        !filter_has_thread(&analysis->filter, job->thread))
        return;
    const char *service = words_endpoint(analysis, job->service);
    const uint32_t lane = lanes_place(&writer->request_lanes, job->service, job->start, job->end);
    if (!writer->requests++)
        put_name(writer, "process_name", (struct where){REQUESTS_PID, REQUESTS_PID}, "requests");
    begin_slice(writer,
                own_track(writer, REQUESTS_PID, 0, (uint64_t)job->service << 32 | lane, service),
                "request", service, job->start, job->end);
    put_request_arguments(writer, job);
}

void report_chrome(FILE *out, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    struct json_stream json = {.out = out};
    struct writer writer = {.json = &json, .analysis = analysis};
    json_stream_syntax(&json, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    put_name(&writer, "process_name", (struct where){PATH_PID, PATH_PID}, "critical path");
    VEC_EACH (total, &analysis->totals.threads) {
        const struct where where = where_of(&writer, total->thread);
        put_name(&writer, "thread_name", where, trace_thread_name(trace, total->thread));
        if (where.pid == where.tid)
            put_name(&writer, "process_name", where, trace_thread_name(trace, total->thread));
        scan_track(analysis, track_of_thread(total->thread), write_state, &writer);
    }
    scan_track(analysis, PATH_TRACK, write_step, &writer);
    const struct totals *totals = &analysis->totals;
    spans_scan(analysis, totals->start, totals->end, write_span, &writer);
    store_each_job(analysis->store, JOB_REQUEST, totals->start, totals->end,
                   (struct job_sink){write_request, &writer});
    lanes_free(&writer.request_lanes);
    map_free(&writer.tracks);
    json_stream_syntax(&json, "\n]}\n");
    json_stream_flush(&json);
}
