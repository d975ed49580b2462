/* The analysis as whywait's own text format, which gives the same analysis again. */
#include <inttypes.h>
#include <string.h>

#include "base/heap.h"
#include "base/progress.h"
#include "base/text.h"
#include "explain/totals/spans.h"
#include "model/event.h"
#include "report/report.h"

struct strand {
    struct cursor cursor;
    const struct slice *slice;
    thread_id thread;
    bool begun, inside; /* of the slice */
};

/* The beginning or the end of an asynchronous span. */
struct span_edge {
    nanos time;
    int64_t number;
    stack_id name;
    thread_id thread;
    enum span_step step;
};

struct writer {
    FILE *out;
    const struct analysis *analysis;
    const struct trace *trace;
    bool *shown; /* by thread id */
    nanos from, to;
    VEC(struct strand) strands;
    struct heap order;
    VEC(struct span_edge) edges; /* in order of time */
    size_t edges_written;
};

static void put_quoted(FILE *out, const char *text)
{
    /* Whatever could trouble a terminal is spelled out. */
    struct buffer safe = {0};
    text_fit(&safe, text, INT32_MAX);
    const bool plain = strcmp(buffer_text(&safe), text) == 0;
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(out,
                *at == '"' || *at == '\\'             ? "\\%c"
                : plain || (*at >= ' ' && *at < 0x7f) ? "%c"
                                                      : "\\x%02x",
                *at);
    fputc('"', out);
    VEC_FREE(&safe);
}

static void put_text(const struct writer *writer, const char *key, name_id name)
{
    if (!name)
        return;
    fprintf(writer->out, " %s=", key);
    put_quoted(writer->out, names_text(&writer->trace->names, name));
}

static void put_request_name(const struct writer *writer, stack_id name)
{
    put_text(writer, "name", name ? stacks_frame(&writer->trace->stacks, name)->function : 0);
}

static void put_number(const struct writer *writer, const char *key, int64_t value)
{
    if (value)
        fprintf(writer->out, " %s=%" PRId64, key, value);
}

static void put_thread(const struct writer *writer, const char *key, thread_id thread)
{
    put_number(writer, key, writer->shown[thread] ? thread : 0);
}

static void put_time(const struct writer *writer, const char *key, nanos time)
{
    fprintf(writer->out, " %s=%s", key, nanos_moment(time, 1).text);
}

static void declare_threads(const struct writer *writer)
{
    const struct trace *trace = writer->trace;
    for (process_id id = 1; id < trace_process_limit(trace); id++) {
        const struct process *process = trace_process(trace, id);
        fprintf(writer->out, "process %u pid=%d", id, process->pid);
        put_number(writer, "parent", process->parent < id ? process->parent : 0);
        put_number(writer, "born", process->born);
        put_number(writer, "cpus", process->cpus);
        put_number(writer, "quota_cpus", process->quota_cpus);
        put_number(writer, "signal", process->ending.signal);
        put_number(writer, "status", process->ending.status);
        put_text(writer, "works_on", process->works_on);
        put_text(writer, "command", process->arguments);
        put_text(writer, "cgroup", process->cgroup);
        put_text(writer, "memory_cgroup", process->memory_limit.cgroup);
        put_text(writer, "memory_limit", process->memory_limit.size);
        fputc('\n', writer->out);
    }
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        if (!writer->shown[id])
            continue;
        const struct process *process = trace_process(trace, thread->process);
        fprintf(writer->out, "thread %u tid=%d main=%d", id, thread->tid,
                process->main == id || process->main_task == id);
        if (thread->kind != THREAD_PLAIN)
            fprintf(writer->out, " kind=\"%s\"", THREAD_KIND_NAMES[thread->kind]);
        put_text(writer, "name", thread->name);
        put_number(writer, "process", thread->process);
        put_thread(writer, "creator", thread->creator);
        put_number(writer, "site", thread->creation_stack);
        put_number(writer, "priority", thread->priority);
        put_text(writer, "affinity", thread->affinity);
        put_number(writer, "kernel", thread->in_kernel);
        put_number(writer, "glimpsed", thread->outside_filter);
        put_number(writer, "inherited", thread->inherited);
        put_number(writer, "traced-calls", thread->calls);
        put_number(writer, "empty-wakes", thread->empty_wakes);
        if (thread->user || thread->system)
            fprintf(writer->out, " user=%" PRId64 "ns system=%" PRId64 "ns", thread->user,
                    thread->system);
        fputc('\n', writer->out);
    }
}

static void declare_rest(const struct writer *writer)
{
    const struct trace *trace = writer->trace;
    for (object_id id = 1; id < trace_object_limit(trace); id++) {
        const struct object *object = trace_object(trace, id);
        if (object->same_as)
            continue;
        fprintf(writer->out, "object %u kind=\"%s\" address=0x%" PRIx64, id,
                OBJECT_KINDS[object->kind].name, object->address);
        put_text(writer, "name", object->name);
        put_number(writer, "process", object->process);
        put_number(writer, "site", object->stack);
        put_number(writer, "made", object->created);
        put_number(writer, "turns", object->released_by_waiters);
        put_number(writer, "of-tasks", object->of_tasks);
        fputc('\n', writer->out);
    }
    const struct program *program = &writer->analysis->program;
    int64_t counters[COUNTER_COUNT];
    memcpy(counters, trace->counters, sizeof counters);
    counters[COUNTER_END] = writer->to;
    counters[COUNTER_SAMPLES] = 0;
    counters[COUNTER_WHOLE_MACHINE] |= counters[COUNTER_RECORDED_PID] != program->pid;
    counters[COUNTER_RECORDED_PID] = program->key.process ? program->pid : 0;
    for (enum counter i = 0; i < COUNTER_COUNT; i++)
        if (counters[i] || i == COUNTER_STATED)
            fprintf(writer->out, "count %s %" PRId64 "\n", COUNTER_NAMES[i], counters[i]);
}

static void declare_endpoints_and_titles(const struct writer *writer)
{
    const struct trace *trace = writer->trace;
    for (endpoint_id id = 1; id < trace->endpoints.count; id++) {
        fprintf(writer->out, "endpoint %u", id);
        const struct endpoint *endpoint = trace_endpoint(trace, id);
        put_text(writer, "name", endpoint->name);
        put_number(writer, "process", endpoint->process);
        if (endpoint->round_trip)
            put_time(writer, "round-trip", endpoint->round_trip);
        if (endpoint->client_round_trip)
            put_time(writer, "client-round-trip", endpoint->client_round_trip);
        put_number(writer, "backlog", endpoint->backlog);
        put_number(writer, "somaxconn", endpoint->backlog_limit);
        fputc('\n', writer->out);
    }
    VEC_EACH (overflow, &trace->overflows) {
        if (overflow->end < writer->from || overflow->start > writer->to)
            continue;
        fprintf(writer->out, "overflow %u", overflow->service);
        put_time(writer, "from", overflow->start);
        put_time(writer, "to", overflow->end);
        put_number(writer, "drops", overflow->drops);
        fputc('\n', writer->out);
    }
    VEC_EACH (title, &trace->titles.all) {
        fprintf(writer->out, "title %u", title->process);
        put_text(writer, "text", title->text);
        put_time(writer, "from", title->first_seen);
        put_time(writer, "to", title->last_seen);
        fputc('\n', writer->out);
    }
}

static void declare_detail_and_counts(const struct writer *writer)
{
    VEC_EACH (stretch, &writer->trace->detail) {
        if (stretch->end <= writer->from || stretch->start >= writer->to)
            continue;
        fprintf(writer->out, "detail %s", DETAIL_LEVEL_NAMES[stretch->level]);
        put_time(writer, "from", stretch->start);
        put_time(writer, "to", stretch->end);
        fputc('\n', writer->out);
    }
    VEC_EACH (count, &writer->trace->request_counts) {
        if (count->end <= writer->from || count->start >= writer->to)
            continue;
        fprintf(writer->out, "counted %u", count->service);
        put_time(writer, "from", count->start);
        put_time(writer, "to", count->end);
        put_time(writer, "least", count->least);
        put_time(writer, "most", count->most);
        put_number(writer, "requests", count->count);
        put_request_name(writer, count->name);
        fputc('\n', writer->out);
    }
}

static void declare_sites(const struct writer *writer)
{
    for (stack_id id = 1; id <= writer->trace->stacks.frames.count; id++) {
        const struct frame *frame = stacks_frame(&writer->trace->stacks, id);
        fprintf(writer->out, "site %u", id);
        put_number(writer, "caller", frame->caller);
        put_text(writer, "function", frame->function);
        put_text(writer, "module", frame->module);
        put_text(writer, "file", frame->file);
        put_number(writer, "line", frame->line);
        put_number(writer, "kernel", frame->in_kernel);
        fputc('\n', writer->out);
    }
}

static void begin_line(const struct writer *writer, nanos time, const char *verb, thread_id thread)
{
    fprintf(writer->out, "%s %s %u", nanos_moment(time, 1).text, verb, thread);
}

static void put_flags(const struct writer *writer, uint8_t flags)
{
    for (unsigned bit = 0; bit < SLICE_FLAG_COUNT; bit++)
        put_number(writer, SLICE_FLAG_NAMES[bit], flags >> bit & 1);
}

static void put_cause(const struct writer *writer, const struct slice *slice)
{
    put_thread(writer, "by", slice->waker);
    if (slice->ended_by && slice->ended_by != WAKE_THREAD)
        fprintf(writer->out, " cause=%s", WAKE_SOURCE_NAMES[slice->ended_by]);
}

static void put_reason(const struct writer *writer, const struct slice *slice)
{
    const struct reason reason = reasons_get(&writer->trace->reasons, slice->reason);
    if (reason.kind == REASON_NONE)
        return;
    fprintf(writer->out, " reason=%s", REASON_KINDS[reason.kind].name);
    put_text(writer, "subject", reason.subject);
    put_text(writer, "detail", reason.detail);
    put_number(writer, "reason-inferred", reason.inferred);
}

static void put_place(const struct writer *writer, const struct slice *slice)
{
    if (slice->cpu != CPU_UNKNOWN)
        fprintf(writer->out, " cpu=%u", slice->cpu);
    put_thread(writer, "behind", slice->rival);
    put_thread(writer, "on", slice->thread);
    put_reason(writer, slice);
}

static void write_state(const struct writer *writer, const struct strand *strand, nanos time)
{
    static const enum verb VERBS[STATE_COUNT] = {VERB_RUN, VERB_READY, VERB_PREEMPT, VERB_BLOCK,
                                                 VERB_UNKNOWN};
    const struct slice *slice = strand->slice;
    begin_line(writer, time,
               VERB_NAMES[slice->ended_by == WAKE_CREATED ? VERB_START : VERBS[slice->state]],
               strand->thread);
    if (slice->state == STATE_WAITING) {
        fprintf(writer->out, " %u", slice->object);
        put_number(writer, "site", slice->stack);
        put_thread(writer, "holder", slice->holder);
        put_number(writer, "limit", slice->limit_ms);
        put_reason(writer, slice);
        put_text(writer, "call", writer->trace->calls.items[slice->call]);
        if (slice->since != slice->start)
            put_time(writer, "since", MAX(slice->since, writer->from));
    } else if (slice->state != STATE_UNKNOWN) {
        put_place(writer, slice);
        put_number(writer, "object", slice->object);
        put_cause(writer, slice);
    } else if (slice_follows_switch_sample(slice)) {
        put_number(writer, "site", slice->stack);
    }
    put_flags(writer, slice->flags);
    fputc('\n', writer->out);
}

/* The waking says all there is to say of the time woken after it. */
static void step_thread(const struct writer *writer, struct strand *strand, nanos time)
{
    const struct slice ended = strand->inside ? *strand->slice : (struct slice){0};
    const struct slice *next = strand->slice =
        strand->inside ? cursor_next(&strand->cursor) : strand->slice;
    const bool wakes = ended.state == STATE_WAITING && ended.ended_by != WAKE_UNFINISHED;
    const bool woken = wakes && next && next->state == STATE_WOKEN &&
                       next->object == ended.object && next->waker == ended.waker;
    strand->inside = true;
    if (wakes) {
        begin_line(writer, time, VERB_NAMES[VERB_WAKE], strand->thread);
        put_cause(writer, &ended);
        put_number(writer, "site", ended.waker_stack);
        if (woken)
            put_place(writer, next);
        fputc('\n', writer->out);
    }
    if (next && !woken)
        write_state(writer, strand, time);
    if (!next && trace_thread(writer->trace, strand->thread)->exited) {
        begin_line(writer, time, VERB_NAMES[VERB_EXIT], strand->thread);
        fputc('\n', writer->out);
    }
}

static void write_edge(const struct writer *writer, struct span_edge edge)
{
    const struct trace *trace = writer->trace;
    begin_line(writer, edge.time, SPAN_STEP_NAMES[edge.step], edge.thread);
    fputc(' ', writer->out);
    put_quoted(writer->out,
               edge.name
                   ? names_text(&trace->names, stacks_frame(&trace->stacks, edge.name)->function)
                   : "");
    fprintf(writer->out, " %" PRId64 "\n", edge.number);
}

static void write_edges_until(struct writer *writer, nanos time)
{
    for (; writer->edges_written < writer->edges.count &&
           writer->edges.items[writer->edges_written].time <= time;
         writer->edges_written++)
        write_edge(writer, writer->edges.items[writer->edges_written]);
}

static void add_edges(void *receiver, const struct job *job)
{
    struct writer *writer = receiver;
    if (!(job->flags & JOB_ASYNC) || !writer->shown[job->first_thread])
        return;
    VEC_PUSH(&writer->edges, (struct span_edge){MAX(job->start, writer->from), job->number,
                                                job->name, job->first_thread, SPAN_ASYNC_BEGIN});
    if (!(job->flags & JOB_UNFINISHED))
        VEC_PUSH(&writer->edges,
                 (struct span_edge){job->end, job->number, job->name,
                                    writer->shown[job->thread] ? job->thread : job->first_thread,
                                    SPAN_ASYNC_END});
}

/* A span ends before the next of the same name and number begins. */
static int by_time(const void *left, const void *right)
{
    const struct span_edge *a = left;
    const struct span_edge *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(b->step, a->step);
}

static void step_span(const struct writer *writer, struct strand *strand, nanos time)
{
    const struct slice *span = strand->slice;
    const bool counter =
        writer->trace->lanes.items[strand->cursor.track.owner].kind == LANE_COUNTER;
    const enum span_step step = counter ? SPAN_COUNTER : strand->inside ? SPAN_END : SPAN_BEGIN;
    if (!strand->inside || (!counter && span->ended_by != WAKE_UNFINISHED))
        write_edge(writer,
                   (struct span_edge){time, span->value, span->stack, strand->thread, step});
    if (strand->inside)
        strand->slice = cursor_next(&strand->cursor);
    strand->inside = !strand->inside;
}

static void step(const struct writer *writer, struct strand *strand, nanos time)
{
    if (strand->cursor.track.kind == TRACK_THREAD) {
        step_thread(writer, strand, time);
    } else if (strand->cursor.track.kind == TRACK_SPANS) {
        step_span(writer, strand, time);
    } else {
        begin_line(writer, time, "sample", strand->thread);
        put_number(writer, "site", strand->slice->stack);
        fprintf(writer->out, " weight=%" PRId64 "\n", strand->slice->weight);
        strand->slice = cursor_next(&strand->cursor);
    }
}

static void add_strand(struct writer *writer, struct track track, thread_id thread)
{
    const nanos start = MAX(trace_thread(writer->trace, thread)->start, writer->from);
    if (!writer->shown[thread])
        return;
    heap_push(&writer->order, start, (uint32_t)writer->strands.count);
    VEC_PUSH(&writer->strands,
             (struct strand){CURSOR(writer->analysis->store, track), .thread = thread});
}

static void write_events(struct writer *writer)
{
    while (writer->order.count && writer->order.items->time <= writer->to && !progress_signal()) {
        const nanos time = writer->order.items->time;
        struct strand *strand = &writer->strands.items[writer->order.items->number];
        write_edges_until(writer, time - 1);
        if (strand->begun)
            step(writer, strand, time);
        else
            strand->slice = cursor_seek(&strand->cursor, writer->from);
        if (!strand->begun && !strand->slice && strand->cursor.track.kind == TRACK_THREAD) {
            begin_line(
                writer, time,
                VERB_NAMES[trace_thread(writer->trace, strand->thread)->exited ? VERB_EXIT
                                                                               : VERB_UNKNOWN],
                strand->thread);
            fputc('\n', writer->out);
        }
        strand->begun = true;
        if (strand->slice) {
            heap_delay_first(&writer->order,
                             MAX(time, strand->inside ? strand->slice->end : strand->slice->start));
        } else {
            cursor_close(&strand->cursor);
            heap_pop(&writer->order);
        }
    }
}

static void write_segment(const struct writer *writer, const struct segment *segment)
{
    if (!writer->shown[segment->thread])
        return;
    begin_line(writer, segment->end, SEGMENT_KIND_NAMES[segment->kind], segment->thread);
    if (segment->kind == SEGMENT_NETWORK) {
        fprintf(writer->out, " %s", NETWORK_WAITS[segment->wait].name);
        put_number(writer, "peer", segment->peer);
    } else if (segment->kind != SEGMENT_WORK && segment->kind != SEGMENT_TASK) {
        fprintf(writer->out, " %u", segment->peer);
    }
    put_time(writer, "start", segment->start);
    put_thread(writer, "answerer", segment->answerer);
    put_number(writer, "site", segment->stack);
    put_number(writer, "count", segment->count);
    if (segment->total_time)
        put_time(writer, "total", segment->total_time);
    put_number(writer, "inferred", segment->inferred);
    put_number(writer, "handshake", segment->is_handshake);
    fputc('\n', writer->out);
}

/* A request's own line tells its first and its last work, unless those were only inferred. */
static const struct segment *work_on_own_line(const struct job *job, thread_id thread, nanos time)
{
    const struct segment *work = job_work_at(job, thread, time);
    return work && !work->inferred && work->kind == SEGMENT_WORK ? work : NULL;
}

/* One that the window cuts is left out, since a part of it would look like a quicker request. */
static void write_request(void *receiver, const struct job *job)
{
    const struct writer *writer = receiver;
    if (!writer->shown[job->thread] || job->start < writer->from || job->end > writer->to)
        return;
    begin_line(writer, job->end, "request", job->thread);
    fprintf(writer->out, " %u", job->service);
    put_time(writer, "start", job->start);
    put_time(writer, "taken", job->taken);
    const struct segment *first = work_on_own_line(job, job->first_thread, job->taken);
    const struct segment *last = work_on_own_line(job, job->thread, job->end - 1);
    const nanos left = first ? first->end : job->taken;
    const nanos resumed = last ? last->start : job->end;
    if (left != job->end)
        put_time(writer, "left", left);
    if (resumed != job->taken)
        put_time(writer, "resumed", resumed);
    if (job->first_thread != job->thread)
        put_thread(writer, "first", job->first_thread);
    put_number(writer, "connection", job->number);
    put_request_name(writer, job->name);
    for (unsigned bit = 0; bit < REQUEST_FLAG_COUNT; bit++)
        put_number(writer, REQUEST_FLAG_NAMES[bit], job->flags >> bit & 1);
    put_number(writer, "uncounted", !!(job->flags & JOB_UNCOUNTED));
    fputc('\n', writer->out);
    VEC_EACH (work, &job->work)
        if (work != first && work != last)
            write_segment(writer, work);
    VEC_EACH (limit, &job->limits)
        write_segment(writer, limit);
    VEC_EACH (call, &job->calls)
        write_segment(writer, call);
    VEC_EACH (wait, &job->network)
        write_segment(writer, wait);
    VEC_EACH (on_task, &job->tasks)
        write_segment(writer, on_task);
}

void report_events(FILE *out, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const struct filter *filter = &analysis->filter;
    struct writer writer = {out,          analysis,
                            trace,        mem_alloc(trace_thread_limit(trace), sizeof(bool)),
                            filter->from, .to = MIN(filter->to, trace->counters[COUNTER_END])};
    for (thread_id id = 1; id < trace_thread_limit(trace); id++)
        writer.shown[id] = !filter->threads && !filter->objects &&
                           trace_thread(trace, id)->start <= writer.to &&
                           trace_thread(trace, id)->end >= writer.from;
    VEC_EACH (total, &analysis->totals.threads)
        writer.shown[total->thread] = true;
    fprintf(out, EVENTS_MAGIC "%d\n", EVENTS_VERSION);
    declare_sites(&writer);
    declare_threads(&writer);
    declare_rest(&writer);
    declare_endpoints_and_titles(&writer);
    declare_detail_and_counts(&writer);
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        add_strand(&writer, track_of_thread(id), id);
        if (trace_thread(trace, id)->samples)
            add_strand(&writer, (struct track){TRACK_SAMPLES, id}, id);
    }
    for (uint32_t id = 1; id < trace->lanes.count; id++)
        if (trace->lanes.items[id].kind != LANE_ASYNC)
            add_strand(&writer, (struct track){TRACK_SPANS, id}, trace->lanes.items[id].thread);
    store_each_job(analysis->store, JOB_SPAN, writer.from, writer.to + 1,
                   (struct job_sink){add_edges, &writer});
    VEC_SORT(&writer.edges, by_time);
    write_events(&writer);
    write_edges_until(&writer, writer.to);
    store_each_job(analysis->store, JOB_REQUEST, writer.from, writer.to + 1,
                   (struct job_sink){write_request, &writer});
    VEC_FREE(&writer.edges);
    VEC_EACH (strand, &writer.strands)
        cursor_close(&strand->cursor);
    VEC_FREE(&writer.strands);
    VEC_FREE(&writer.order);
    free(writer.shown);
}
