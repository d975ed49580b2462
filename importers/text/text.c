/* Traces as text, from tracefs, trace-cmd report or perf script.
 *
 * Some things about a file show only after lines that depend on them: how states are spelled,
 * whose system-call numbers these are, whether tids are a container's. So the head is read twice,
 * first only to learn that dialect. */
#include "base/ordered_work.h"
#include "importers/importer.h"
#include "importers/repeats.h"
#include "importers/sampled_switches.h"
#include "importers/scan.h"
#include "importers/text/chain.h"
#include "importers/text/lines.h"
#include "importers/text/remark.h"
#include "importers/text/respell.h"
#include "importers/text/unread.h"

#define LINE_MAX_BYTES ((size_t)1 << 18)
#define PERF_FORMAT "perf script"
#define BATCH_EVENTS 2048
/* tracefs prints a stack as a later event, so this many stay behind to receive theirs. */
#define EVENTS_HELD 128

struct reader {
    struct trace *trace;
    struct event_sink sink;
    struct chain chain;
    const struct dialect *dialect;
    bool has_header;
    bool has_switch;
    bool thins_switches; /* by its header */
    bool in_thread_table;
    struct map pids;    /* by tid, from that table */
    const char *advice; /* for the first scheduler event that was not understood */
    uint64_t advice_line;
    uint32_t files;  /* that trace-cmd reported at once */
    bool in_message; /* after trace_printk, whose text may run on */
    bool stopped;
    uint64_t lines; /* before the batch in hand */
    /* Events are numbered from 1; 0 stands for one that was ignored. */
    uint64_t sent;
    uint64_t chain_owner;
    uint32_t last_moment; /* of the last line that had a prefix */
    uint64_t last_on_cpu[CPU_LIMIT];
    name_id source_on_cpu[CPU_LIMIT]; /* of that event */
    size_t count;
    struct event events[BATCH_EVENTS];
};

struct source {
    struct reader *reader;
    struct input *input;
    struct error *error;
    bool failed, too_long;
    struct buffer rest; /* the unfinished line that the last batch ended with */
    struct line_batch batches[ORDERED_WORK_SLOTS_MAX];
    struct id_map names[ORDERED_WORK_SLOTS_MAX]; /* from each batch's to the trace's */
};

static void send_events(struct reader *reader, size_t keep)
{
    const size_t count = reader->count - keep;
    if (reader->sink.take && !reader->stopped)
        reader->stopped = !reader->sink.take(reader->sink.receiver, reader->events, count);
    memmove(reader->events, reader->events + count, keep * sizeof *reader->events);
    reader->sent += count;
    reader->count = keep;
}

static struct event *next_event(struct reader *reader)
{
    if (reader->count == BATCH_EVENTS)
        send_events(reader, EVENTS_HELD);
    return &reader->events[reader->count];
}

static void finish_chain(struct reader *reader)
{
    if (reader->chain.frames.count && reader->chain_owner > reader->sent) {
        struct event *owner = &reader->events[reader->chain_owner - reader->sent - 1];
        owner->stack = chain_finish(&reader->chain, &reader->trace->stacks, owner->stack);
    }
    reader->chain.frames.count = 0;
}

static void count_unreadable(struct reader *reader, const char *text, const struct text_line *line)
{
    int64_t *counters = reader->trace->counters;
    const uint64_t number = reader->lines + line->number + 1;
    if (line->holds_event && !reader->advice) {
        reader->advice = unread_advice(text + line->start);
        reader->advice_line = number;
    }
    /* Most lines of these two are no events at all. */
    if (!line->holds_event && (reader->dialect->is_page || reader->dialect->is_graph))
        return;
    if (counters[COUNTER_UNREADABLE_LINES]++ == 0)
        counters[COUNTER_FIRST_UNREADABLE_LINE] = (int64_t)number;
}

static void take_event_line(struct reader *reader, const char *text, const struct text_line *line)
{
    uint64_t *last = &reader->last_on_cpu[line->cpu % CPU_LIMIT];
    if (line->verdict == VERDICT_EVENT)
        *last = reader->sent + ++reader->count;
    else if (line->verdict != VERDICT_STACK)
        *last = 0;
    reader->chain_owner = *last;
    reader->in_message = line->runs_on;
    if (line->verdict == VERDICT_UNREADABLE) {
        count_unreadable(reader, text, line);
    } else if (reader->trace->counters[COUNTER_EVENTS]++ == 0) {
        reader->trace->counters[COUNTER_UNITLESS_CLOCK] = line->unitless;
        reader->trace->format =
            names_intern(&reader->trace->names, line->from_perf ? PERF_FORMAT : "ftrace text");
    }
}

static void apply_remark(struct reader *reader, const struct remark *remark)
{
    int64_t *counters = reader->trace->counters;
    reader->files += remark->opens_file;
    reader->in_thread_table = remark->opens_threads;
    reader->thins_switches |= remark->thins_switches;
    if (remark->cpus)
        counters[COUNTER_HEADER_CPUS] = remark->cpus;
    if (remark->opens_trace && counters[COUNTER_EVENTS] == 0) {
        reader->has_header = true;
        counters[COUNTER_UNREADABLE_LINES] = counters[COUNTER_FIRST_UNREADABLE_LINE] = 0;
    }
    if (remark->lost) {
        finish_chain(reader);
        *next_event(reader) = (struct event){
            .kind = EVENT_LOST,
            .cpu = remark->cpu,
            .lost = {.count = remark->lost_count, .overwritten = remark->overwritten}};
        reader->count++;
    }
}

static void take_other_line(struct reader *reader, char *text, const struct text_line *line)
{
    struct remark remark;
    int32_t pid = 0;
    int32_t tid = 0;
    reader->in_thread_table =
        reader->in_thread_table && remark_parse_thread(text + line->start, &pid, &tid);
    if (reader->in_thread_table)
        map_put(&reader->pids, 0, (uint64_t)tid, (uint32_t)pid);
    else if (!line->holds_event && remark_parse(text + line->start, &remark))
        apply_remark(reader, &remark);
    else if (line->holds_event ||
             (!reader->in_message && !chain_add_line(&reader->chain, &reader->trace->names,
                                                     text + line->start, text + line->end)))
        count_unreadable(reader, text, line);
}

/* Several files may be a host and its guests, whose CPUs and tids have the same numbers. */
static bool is_of_other_file(const struct reader *reader, name_id source)
{
    const char *file = reader->dialect->file.text;
    if (!*file)
        return false;
    const char *name = names_text(&reader->trace->names, source);
    return strncmp(name, file, strlen(file)) != 0 ||
           (name[strlen(file)] && name[strlen(file)] != ':');
}

static bool is_copy(const struct reader *reader, const struct event *event, name_id source)
{
    const size_t cpu = event->cpu % CPU_LIMIT;
    return source != reader->source_on_cpu[cpu] && reader->last_on_cpu[cpu] > reader->sent &&
           event_repeats(&reader->events[reader->last_on_cpu[cpu] - reader->sent - 1], event);
}

/* With perf record -e '{A,B}:S', each record of A holds B's count too. perf script prints that as a
 * line of its own, which looks like a sample of B. */
static bool is_count_of_group(const struct reader *reader, const struct text_line *line,
                              const struct event *event)
{
    const bool is_sample = event->kind == EVENT_SAMPLE || event->kind == EVENT_SWITCH_SAMPLE;
    return is_sample && line->moment == reader->last_moment;
}

/* Puts the event in the next free place. False if it is to be left out. */
static bool place_event(struct reader *reader, const struct event *event, name_id source)
{
    struct event *copy = next_event(reader);
    *copy = *event;
    if (is_copy(reader, event, source))
        return false;
    reader->source_on_cpu[event->cpu % CPU_LIMIT] = source;
    reader->has_switch |= event->kind == EVENT_SWITCH || event->kind == EVENT_SWITCH_SAMPLE;
    if (reader->pids.count && event->pid <= 0)
        copy->pid = (int32_t)map_get(&reader->pids, 0, (uint64_t)event->tid);
    return true;
}

static void take_lines(struct reader *reader, struct line_batch *batch, struct id_map *names)
{
    id_map_follow_names(names, &batch->names, &reader->trace->names);
    VEC_EACH (parsed, &batch->events)
        event_translate_names(parsed, names);
    const struct event *event = batch->events.items;
    VEC_EACH (line, &batch->lines) {
        if (!line->has_prefix) {
            take_other_line(reader, batch->text, line);
            continue;
        }
        finish_chain(reader);
        const struct event *own = line->verdict == VERDICT_EVENT ? event++ : NULL;
        const name_id source = names->items[line->source];
        if (is_of_other_file(reader, source)) {
            reader->trace->counters[COUNTER_OTHER_FILES_EVENTS]++;
            reader->chain_owner = 0;
        } else if (own && is_count_of_group(reader, line, own)) {
            reader->chain_owner = 0;
        } else if (!own || place_event(reader, own, source)) {
            take_event_line(reader, batch->text, line);
        }
        reader->last_moment = line->moment;
    }
    reader->lines += batch->line_count;
}

static struct reader *reader_new(const struct dialect *dialect, struct trace *trace,
                                 struct event_sink sink)
{
    struct reader *reader = mem_alloc(1, sizeof *reader);
    reader->dialect = dialect;
    reader->trace = trace;
    reader->sink = sink;
    return reader;
}

static void reader_free(struct reader *reader)
{
    VEC_FREE(&reader->chain.frames);
    map_free(&reader->pids);
    free(reader);
}

/* What must be known before any line can be read. */
static struct dialect glance_at(const struct input *input)
{
    const char *head = input->head.items;
    const char *start = head + strspn(head, "\xef\xbb\xbf \t\r\n");
    return (struct dialect){.line_end = input_line_end(input),
                            .head_bytes = input->head.count,
                            .is_page = strncasecmp(start, "<!DOCTYPE html", 14) == 0 ||
                                       strncasecmp(start, "<html", 5) == 0,
                            .is_graph = strstr(head, "# tracer: function_graph") ||
                                        strstr(head, "|  /* sched_"),
                            .has_hard_spaces = strstr(head, HARD_SPACE),
                            .is_coloured = respell_is_coloured(head)};
}

/* The file of which the batch has the most lines. */
static struct label commonest_file(const struct line_batch *batch)
{
    uint32_t *counts = mem_alloc(batch->names.texts.count + 1, sizeof *counts);
    name_id best = 0;
    VEC_EACH (line, &batch->lines)
        if (line->source && ++counts[line->source] > counts[best])
            best = line->source;
    free(counts);
    const char *name = names_text(&batch->names, best);
    return label("%.*s", (int)strcspn(name, ":"), name);
}

/* perf script sorts its lines, so times that start at 0 and often step back are differences. */
static bool has_deltas(const struct events *events)
{
    size_t steps_back = 0;
    for (size_t i = 1; i < events->count; i++)
        steps_back += events->items[i].time < events->items[i - 1].time;
    return steps_back * 5 > events->count && events->items->time < SECOND;
}

static struct dialect learn_dialect(const struct input *input)
{
    const struct buffer *head = &input->head;
    struct dialect dialect = glance_at(input);
    struct trace scratch;
    struct abi_votes votes = {0};
    struct id_map names = {0};
    struct line_batch batch;
    trace_init(&scratch);
    struct reader *reader = reader_new(&dialect, &scratch, (struct event_sink){0});
    line_batch_init(&batch, head->count, &dialect, &votes);
    memcpy(batch.text, head->items, batch.length = head->count);
    line_batch_parse(&batch);
    take_lines(reader, &batch, &names);
    dialect.is_trace = reader->has_header || reader->advice ||
                       (dialect.is_page && strcasestr(head->items, "trace")) ||
                       scratch.counters[COUNTER_EVENTS] > 0;
    const bool is_from_perf = strcmp(names_text(&scratch.names, scratch.format), PERF_FORMAT) == 0;
    dialect.has_sampled_switches =
        is_from_perf && (reader->thins_switches || batch.payload.thins_switches ||
                         sampled_switches_show_in(&batch.events));
    dialect.traces_switches = batch.payload.traces_switches && !dialect.has_sampled_switches;
    dialect.shifted_states = batch.payload.shifted_states;
    dialect.has_bare_cpus = batch.bare_cpus > batch.agreeing_tids + batch.differing_tids;
    /* Where the prefix has true tids, hardly any differs. */
    dialect.foreign_tids = batch.lacks_tids || (!dialect.has_bare_cpus &&
                                                batch.differing_tids * 20 > batch.agreeing_tids);
    dialect.has_deltas = is_from_perf && has_deltas(&batch.events);
    dialect.file = reader->files > 1 ? commonest_file(&batch) : dialect.file;
    dialect.abi = abi_winner(&votes);
    line_batch_free(&batch);
    VEC_FREE(&names);
    reader_free(reader);
    trace_free(&scratch);
    return dialect;
}

static bool recognise(const struct input *input)
{
    return learn_dialect(input).is_trace;
}

static bool fill_batch(void *context, size_t slot)
{
    struct source *source = context;
    struct line_batch *batch = &source->batches[slot];
    const size_t rest = source->rest.count;
    size_t got = 0;
    memcpy(batch->text, buffer_text(&source->rest), rest);
    source->failed =
        !input_read(source->input, batch->text + rest, LINE_MAX_BYTES - rest, &got, source->error);
    const char *last = memrchr(batch->text, batch->dialect.line_end, rest + got);
    const bool full = rest + got == LINE_MAX_BYTES;
    batch->length = full && last ? (size_t)(last + 1 - batch->text) : rest + got;
    source->rest.count = 0;
    buffer_add(&source->rest, batch->text + batch->length, rest + got - batch->length);
    source->too_long = full && !last && !batch->dialect.is_page;
    return batch->length && !source->failed && !source->too_long;
}

static void parse_batch(void *context, size_t slot)
{
    line_batch_parse(&((struct source *)context)->batches[slot]);
}

static bool take_batch(void *context, size_t slot)
{
    struct source *source = context;
    take_lines(source->reader, &source->batches[slot], &source->names[slot]);
    return !source->reader->stopped;
}

/* A file that gave no switch is told why, if its form is to blame. */
static bool check_understood(const struct reader *reader, struct error *error)
{
    const int64_t *counters = reader->trace->counters;
    if (reader->has_switch)
        return true;
    if (reader->advice)
        return FAIL(error, "line %llu holds a scheduler event that cannot be read: %s",
                    (unsigned long long)reader->advice_line, reader->advice);
    return counters[COUNTER_EVENTS] || !counters[COUNTER_UNREADABLE_LINES] ||
           FAIL(error,
                "no line from %lld on can be read; if tracefs wrote them, turn its options raw, "
                "hex and bin off",
                (long long)counters[COUNTER_FIRST_UNREADABLE_LINE]);
}

static bool read_text(struct input *input, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    const struct dialect dialect = learn_dialect(input);
    if (dialect.has_deltas)
        return FAIL(error, "its times are differences; run perf script without --deltatime");
    trace->counters[COUNTER_SAMPLED_SWITCHES] = dialect.has_sampled_switches;
    trace->counters[COUNTER_UNKNOWN_ABI] = dialect.abi == ABI_UNKNOWN;
    const size_t slots = parallel_width() > 1 ? parallel_width() + 1 : 1;
    struct reader *reader = reader_new(&dialect, trace, sink);
    struct source *source = mem_alloc(1, sizeof *source);
    *source = (struct source){reader, input, .error = error};
    for (size_t slot = 0; slot < slots; slot++)
        line_batch_init(&source->batches[slot], LINE_MAX_BYTES, &dialect, NULL);
    ordered_work_run(&(struct ordered_work_steps){fill_batch, parse_batch, take_batch}, source,
                     slots);
    finish_chain(reader);
    send_events(reader, 0);
    const bool done =
        !source->failed && !reader->stopped &&
        (source->too_long || check_understood(reader, error)) &&
        (!source->too_long ||
         FAIL(error, "line %llu is longer than the limit of %zu KiB; is the file damaged?",
              (unsigned long long)reader->lines + 1, LINE_MAX_BYTES >> 10));
    for (size_t slot = 0; slot < slots; slot++) {
        trace->counters[COUNTER_UNTIMED_SAMPLES] |= source->batches[slot].payload.untimed_samples;
        line_batch_free(&source->batches[slot]);
        VEC_FREE(&source->names[slot]);
    }
    VEC_FREE(&source->rest);
    free(source);
    reader_free(reader);
    return done;
}

const struct importer TEXT_IMPORTER = {recognise, read_text, .states_facts = false};
