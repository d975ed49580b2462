/* Trace Event JSON, for ui.perfetto.dev. It is written an event at a time, since it can be vast. */
#include "analysis/wording/words.h"
#include "report/json.h"
#include "report/report.h"

/* Beyond any real pid or tid. */
#define PATH_PID (1 << 23)
#define FIRST_LANE_TID (1 << 23)

struct writer {
    FILE *out;
    const struct analysis *analysis;
    int64_t written, flows;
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

static json_t *event(const char *phase, struct where where, const char *name, nanos time)
{
    return mem_check(json_pack("{s:s, s:i, s:i, s:o, s:f}", "ph", phase, "pid", where.pid, "tid",
                               where.tid, "name", report_json_string(name), "ts",
                               (double)time / MICROSECOND));
}

static void put(struct writer *writer, json_t *object, json_t *more)
{
    json_object_update_new(object, mem_check(more));
    fputs(writer->written++ ? ",\n" : "\n", writer->out);
    json_dumpf(object, writer->out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(object);
}

static void put_name(struct writer *writer, const char *what, struct where where, const char *name)
{
    put(writer, event("M", where, what, 0),
        json_pack("{s:{s:o}}", "args", "name", report_json_string(name)));
}

static void put_slice(struct writer *writer, struct where where, const char *category,
                      const char *name, const struct slice *slice, nanos time, json_t *args)
{
    put(writer, event("X", where, name, MAX(slice->start, writer->analysis->totals.start)),
        json_pack("{s:s, s:f, s:o}", "cat", category, "dur", (double)time / MICROSECOND, "args",
                  args));
}

static void write_state(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct writer *writer = context;
    const struct analysis *analysis = writer->analysis;
    const bool waits = slice->state == STATE_WAITING;
    if (waits && !filter_has_object(&analysis->filter, slice->object))
        return;
    put_slice(writer, where_of(writer, thread), STATE_NAMES[slice->state],
              waits ? trace_object_name(analysis->trace, slice->object) : STATE_NAMES[slice->state],
              slice, time,
              waits ? json_pack("{s:o, s:o}", "ended",
                                report_json_string(words_ending(analysis, slice).text), "site",
                                report_json_string(words_site(analysis, slice->stack).text))
                    : json_object());
    if (!waits || !analysis->program.members[slice->waker] ||
        !filter_has_thread(&analysis->filter, slice->waker) || slice->end >= analysis->totals.end)
        return;
    writer->flows++;
    put(writer, event("s", where_of(writer, slice->waker), "wake-up", slice->end - 1),
        json_pack("{s:s, s:I}", "cat", "wake-up", "id", (json_int_t)writer->flows));
    put(writer, event("f", where_of(writer, thread), "wake-up", slice->end + 1),
        json_pack("{s:s, s:I, s:s}", "cat", "wake-up", "id", (json_int_t)writer->flows, "bp", "e"));
}

static void write_step(void *context, thread_id unused, const struct slice *step, nanos time)
{
    (void)unused;
    struct writer *writer = context;
    const struct analysis *analysis = writer->analysis;
    if (filter_has_thread(&analysis->filter, step->thread) &&
        filter_has_object(&analysis->filter, step->object))
        put_slice(writer, (struct where){PATH_PID, PATH_PID}, "path",
                  label("%s %s", words_thread(analysis, step->thread).text,
                        words_step(analysis, step).text)
                      .text,
                  step, time, json_pack("{s:s}", "behaviour", BEHAVIOUR_NAMES[step->state]));
}

/* Spans get tracks of their own, since they do not nest within states. */
static void write_span(void *context, uint32_t id, const struct slice *span, nanos time)
{
    struct writer *writer = context;
    const struct trace *trace = writer->analysis->trace;
    const struct lane *lane = &trace->lanes.items[id];
    const struct where where = {where_of(writer, lane->thread).pid, FIRST_LANE_TID + (int32_t)id};
    const struct label name = stacks_function(&trace->stacks, &trace->names, span->stack);
    if (lane->kind == LANE_COUNTER)
        put(writer, event("C", where, name.text, span->start),
            json_pack("{s:{s:I}}", "args", "value", (json_int_t)span->value));
    else
        put_slice(writer, where, "span", name.text, span, time, json_object());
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
    for (uint32_t id = 1; id < trace->lanes.count; id++) {
        const thread_id thread = trace->lanes.items[id].thread;
        if (!analysis->program.members[thread] || !filter_has_thread(&analysis->filter, thread))
            continue;
        put_name(&writer, "thread_name",
                 (struct where){where_of(&writer, thread).pid, FIRST_LANE_TID + (int32_t)id},
                 label("%s: spans", trace_thread_name(trace, thread)).text);
        scan_track(analysis, (struct track){TRACK_SPANS, id}, write_span, &writer);
    }
    fputs("\n]}\n", out);
}
