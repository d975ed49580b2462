/* Trace Event JSON, for ui.perfetto.dev. It is written an event at a time, since it can be vast. */
#include <inttypes.h>

#include "analysis/totals/lanes.h"
#include "analysis/totals/spans.h"
#include "analysis/wording/words.h"
#include "report/json.h"
#include "report/report.h"

/* Beyond any real pid or tid. */
#define PATH_PID (1 << 23)
#define REQUESTS_PID (PATH_PID + 1)
#define FIRST_OWN_TID (PATH_PID + 1)

struct writer {
    FILE *out;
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
    const int32_t tid = trace_thread(trace, thread)->tid;
    return (struct where){trace_pid(trace, thread) ? trace_pid(trace, thread) : tid, tid};
}

/* Times are spelled here, in exact microseconds. As doubles they would lose their last digits on a
 * machine that has been up for some days. */
static void put_time(const struct writer *writer, const char *key, nanos time)
{
    fprintf(writer->out, "\"%s\":%" PRId64 ".%03" PRId64 ",", key, time / MICROSECOND,
            time % MICROSECOND);
}

struct event {
    const char *phase;
    struct where where;
    const char *name;
    nanos time;
    nanos length; /* of a slice, whose phase is "X" */
};

/* Takes `more`, which holds the event's other members. */
static void put(struct writer *writer, struct event event, json_t *more)
{
    json_t *object =
        mem_check(json_pack("{s:s, s:i, s:i, s:o}", "ph", event.phase, "pid", event.where.pid,
                            "tid", event.where.tid, "name", report_json_string(event.name)));
    json_object_update_new(object, mem_check(more));
    fputs(writer->written++ ? ",\n{" : "\n{", writer->out);
    put_time(writer, "ts", MAX(event.time, 0));
    if (*event.phase == 'X')
        put_time(writer, "dur", event.length);
    json_dumpf(object, writer->out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
    fputc('}', writer->out);
    json_decref(object);
}

static void put_name(struct writer *writer, const char *what, struct where where, const char *name)
{
    put(writer, (struct event){"M", where, what, 0, 0},
        json_pack("{s:{s:o}}", "args", "name", report_json_string(name)));
}

/* Clips it to the window. */
static void put_slice(struct writer *writer, struct where where, const char *category,
                      const char *name, nanos start, nanos end, json_t *args)
{
    const struct totals *totals = &writer->analysis->totals;
    put(writer,
        (struct event){"X", where, name, MAX(start, totals->start),
                       nanos_overlap(start, end, totals->start, totals->end)},
        json_pack("{s:s, s:o}", "cat", category, "args", args));
}

static json_t *state_args(const struct analysis *analysis, const struct slice *slice)
{
    json_t *args = slice->state == STATE_WAITING
                       ? json_pack("{s:o, s:o}", "ended",
                                   report_json_string(words_ending(analysis, slice).text), "site",
                                   report_json_string(words_site(analysis, slice->stack).text))
                       : json_object();
    const enum reason_kind reason = reasons_get(&analysis->trace->reasons, slice->reason).kind;
    if (reason)
        json_object_set_new(args, "reason", json_string(REASON_KINDS[reason].name));
    return args;
}

static void write_state(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    (void)time;
    struct writer *writer = context;
    const struct analysis *analysis = writer->analysis;
    const bool waits = slice->state == STATE_WAITING;
    if (waits && !filter_has_object(&analysis->filter, slice->object))
        return;
    put_slice(writer, where_of(writer, thread), STATE_NAMES[slice->state],
              waits ? trace_object_name(analysis->trace, slice->object) : STATE_NAMES[slice->state],
              slice->start, slice->end, state_args(analysis, slice));
    if (!waits || !analysis->program.members[slice->waker] ||
        !filter_has_thread(&analysis->filter, slice->waker) || slice->end >= analysis->totals.end)
        return;
    writer->flows++;
    put(writer, (struct event){"s", where_of(writer, slice->waker), "wake-up", slice->end - 1, 0},
        json_pack("{s:s, s:I}", "cat", "wake-up", "id", (json_int_t)writer->flows));
    put(writer, (struct event){"f", where_of(writer, thread), "wake-up", slice->end + 1, 0},
        json_pack("{s:s, s:I, s:s}", "cat", "wake-up", "id", (json_int_t)writer->flows, "bp", "e"));
}

static void write_step(void *context, thread_id unused, const struct slice *step, nanos time)
{
    (void)unused, (void)time;
    struct writer *writer = context;
    const struct analysis *analysis = writer->analysis;
    if (filter_has_thread(&analysis->filter, step->thread) &&
        filter_has_object(&analysis->filter, step->object))
        put_slice(writer, (struct where){PATH_PID, PATH_PID}, "path",
                  label("%s %s", words_thread(analysis, step->thread).text,
                        words_step(analysis, step).text)
                      .text,
                  step->start, step->end,
                  json_pack("{s:s}", "behaviour", BEHAVIOUR_NAMES[step->state]));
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
    if (span->kind == LANE_COUNTER)
        put(writer, (struct event){"C", where, name.text, span->start, 0},
            json_pack("{s:{s:I}}", "args", "value", (json_int_t)span->value));
    else
        put_slice(writer, where, "span", name.text, span->start, span->end, json_object());
}

static json_t *request_args(const struct analysis *analysis, const struct job *job)
{
    json_t *calls = mem_check(json_array());
    for (const struct peer_call *call = job->calls; call < job->calls + job->call_count; call++)
        json_array_append_new(
            calls, json_pack("{s:o, s:I, s:I, s:b}", "peer",
                             report_json_string(words_endpoint(analysis, call->peer)), "after_ns",
                             (json_int_t)(call->start - job->start), "duration_ns",
                             (json_int_t)(call->end - call->start), "inferred", call->inferred));
    return json_pack("{s:o, s:I, s:I, s:b, s:o}", "thread",
                     report_json_string(words_thread(analysis, job->thread).text), "connection",
                     (json_int_t)job->number, "queued_ns", (json_int_t)(job->taken - job->start),
                     "unfinished", job->flags & JOB_UNFINISHED, "calls", calls);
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
    put_slice(writer,
              own_track(writer, REQUESTS_PID, 0, (uint64_t)job->service << 32 | lane, service),
              "request", service, job->start, job->end, request_args(analysis, job));
}

void report_chrome(FILE *out, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    struct writer writer = {.out = out, .analysis = analysis};
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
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
    fputs("\n]}\n", out);
}
