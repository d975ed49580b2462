/* Traces as text, from tracefs, trace-cmd report or perf script.
 *
 * Some things about a file show only after lines that depend on them: how states are spelled,
 * whose system-call numbers these are, whether tids are a container's. So the head is read twice,
 * first only to learn that dialect. */
#include "base/ordered_work.h"
#include "importers/importer.h"
#include "importers/text/chain.h"
#include "importers/text/lines.h"
#include "importers/text/remark.h"
#include "importers/text/scan.h"

#define LINE_MAX_BYTES ((size_t)1 << 18)
#define BATCH_EVENTS 2048
/* tracefs prints a stack as a later event, so this many stay behind to receive theirs. */
#define EVENTS_HELD 128

struct reader {
    struct trace *trace;
    struct event_sink sink;
    struct chain chain;
    bool has_header;
    bool is_page;
    bool in_message; /* after trace_printk, whose text may run on */
    bool stopped;
    uint64_t lines; /* before the batch in hand */
    /* Events are numbered from 1; 0 stands for one that was ignored. */
    uint64_t sent;
    uint64_t chain_owner;
    uint64_t last_on_cpu[CPU_LIMIT];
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

static void count_unreadable(struct reader *reader, const struct text_line *line)
{
    int64_t *counters = reader->trace->counters;
    if (!reader->is_page && counters[COUNTER_UNREADABLE_LINES]++ == 0)
        counters[COUNTER_FIRST_UNREADABLE_LINE] = (int64_t)(reader->lines + line->number + 1);
}

static void take_event_line(struct reader *reader, const struct text_line *line)
{
    uint64_t *last = &reader->last_on_cpu[line->cpu % CPU_LIMIT];
    if (line->verdict == VERDICT_EVENT)
        *last = reader->sent + ++reader->count;
    else if (line->verdict != VERDICT_STACK)
        *last = 0;
    reader->chain_owner = *last;
    reader->in_message = line->runs_on;
    if (line->verdict == VERDICT_UNREADABLE) {
        count_unreadable(reader, line);
    } else if (reader->trace->counters[COUNTER_EVENTS]++ == 0) {
        reader->trace->counters[COUNTER_UNITLESS_CLOCK] = line->unitless;
        reader->trace->format =
            names_intern(&reader->trace->names, line->from_perf ? "perf script" : "ftrace text");
    }
}

static void apply_remark(struct reader *reader, const struct remark *remark)
{
    int64_t *counters = reader->trace->counters;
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
    if (remark_parse(text + line->start, &remark))
        apply_remark(reader, &remark);
    else if (!reader->in_message && !chain_add_line(&reader->chain, &reader->trace->names,
                                                    text + line->start, text + line->end))
        count_unreadable(reader, line);
}

static void take_lines(struct reader *reader, const struct line_batch *batch, struct id_map *names)
{
    if (!names->count)
        VEC_PUSH(names, 0);
    while (names->count <= batch->names.texts.count)
        VEC_PUSH(names, names_intern(&reader->trace->names,
                                     names_text(&batch->names, (name_id)names->count)));
    const struct event *event = batch->events.items;
    VEC_EACH (line, &batch->lines) {
        if (!line->has_prefix) {
            take_other_line(reader, batch->text, line);
            continue;
        }
        finish_chain(reader);
        if (line->verdict == VERDICT_EVENT) {
            struct event *copy = next_event(reader);
            *copy = *event++;
            event_translate_names(copy, names);
        }
        take_event_line(reader, line);
    }
    reader->lines += batch->line_count;
}

static struct reader *reader_new(struct trace *trace, struct event_sink sink)
{
    struct reader *reader = mem_alloc(1, sizeof *reader);
    reader->trace = trace;
    reader->sink = sink;
    return reader;
}

static void reader_free(struct reader *reader)
{
    VEC_FREE(&reader->chain.frames);
    free(reader);
}

static struct dialect learn_dialect(const struct input *input)
{
    const struct buffer *head = &input->head;
    struct dialect dialect = {.line_end = input_line_end(input), .head_bytes = head->count};
    struct trace scratch;
    struct abi_votes votes = {0};
    struct id_map names = {0};
    struct line_batch batch;
    trace_init(&scratch);
    struct reader *reader = reader_new(&scratch, (struct event_sink){0});
    line_batch_init(&batch, head->count, &dialect, &votes);
    memcpy(batch.text, head->items, batch.length = head->count);
    line_batch_parse(&batch);
    take_lines(reader, &batch, &names);
    const char *start = head->items + strspn(head->items, "\xef\xbb\xbf \t\r\n");
    dialect.is_page =
        strncasecmp(start, "<!DOCTYPE html", 14) == 0 || strncasecmp(start, "<html", 5) == 0;
    dialect.is_trace = reader->has_header || (dialect.is_page && strcasestr(start, "trace")) ||
                       scratch.counters[COUNTER_EVENTS] > 0;
    dialect.traces_switches = batch.payload.traces_switches;
    dialect.shifted_states = batch.payload.shifted_states;
    dialect.foreign_tids = batch.differing_tids > batch.agreeing_tids;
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

static bool read_text(struct input *input, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    const struct dialect dialect = learn_dialect(input);
    const size_t slots = parallel_width() > 1 ? parallel_width() + 1 : 1;
    struct reader *reader = reader_new(trace, sink);
    struct source *source = mem_alloc(1, sizeof *source);
    *source = (struct source){reader, input, .error = error};
    reader->is_page = dialect.is_page;
    for (size_t slot = 0; slot < slots; slot++)
        line_batch_init(&source->batches[slot], LINE_MAX_BYTES, &dialect, NULL);
    ordered_work_run(&(struct ordered_work_steps){fill_batch, parse_batch, take_batch}, source,
                     slots);
    finish_chain(reader);
    send_events(reader, 0);
    const bool done =
        !source->failed && !reader->stopped &&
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
