/* Traces as text, from tracefs, trace-cmd report or perf script.
 *
 * Some things about a file show only after lines that depend on them: how states are spelled,
 * whose system-call numbers these are, whether tids are a container's. So the head is read twice,
 * first only to learn that dialect. */
#include "importers/importer.h"
#include "importers/text/chain.h"
#include "importers/text/payload.h"
#include "importers/text/remark.h"
#include "importers/text/scan.h"

#define LINE_MAX_BYTES ((size_t)1 << 18)
#define BATCH_EVENTS 2048
/* tracefs prints a stack as a later event, so this many stay behind to receive theirs. */
#define EVENTS_HELD 128

struct dialect {
    bool is_trace;
    bool is_page; /* systrace HTML: whatever is no event is the page */
    bool traces_switches;
    char line_end;
    bool shifted_states;
    bool foreign_tids; /* perf in a pid namespace: the prefix's tids are not the payload's */
    enum call_abi abi;
};

struct reader {
    struct trace *trace;
    struct event_sink sink;
    struct payload_parser payload;
    struct chain chain;
    bool foreign_tids;
    bool has_header;
    bool is_page;
    bool in_message; /* after trace_printk, whose text may run on */
    char line_end;
    bool stopped;
    uint64_t line;
    uint64_t agreeing_tids, differing_tids;
    /* Events are numbered from 1; 0 stands for one that was ignored. */
    uint64_t sent;
    uint64_t chain_owner;
    uint64_t last_on_cpu[CPU_LIMIT];
    size_t count;
    struct event batch[BATCH_EVENTS];
};

static void send_events(struct reader *reader, size_t keep)
{
    const size_t count = reader->count - keep;
    if (reader->sink.take && !reader->stopped)
        reader->stopped = !reader->sink.take(reader->sink.receiver, reader->batch, count);
    memmove(reader->batch, reader->batch + count, keep * sizeof *reader->batch);
    reader->sent += count;
    reader->count = keep;
}

static struct event *next_event(struct reader *reader)
{
    if (reader->count == BATCH_EVENTS)
        send_events(reader, EVENTS_HELD);
    return &reader->batch[reader->count];
}

static void finish_chain(struct reader *reader)
{
    if (reader->chain.frames.count && reader->chain_owner > reader->sent) {
        struct event *owner = &reader->batch[reader->chain_owner - reader->sent - 1];
        owner->stack = chain_finish(&reader->chain, &reader->trace->stacks, owner->stack);
    }
    reader->chain.frames.count = 0;
}

static void count_unreadable(struct reader *reader)
{
    int64_t *counters = reader->trace->counters;
    if (!reader->is_page && counters[COUNTER_UNREADABLE_LINES]++ == 0)
        counters[COUNTER_FIRST_UNREADABLE_LINE] = (int64_t)reader->line;
}

static void identify_task(struct reader *reader, const struct prefix *prefix, struct event *event)
{
    if (event->kind == EVENT_SWITCH &&
        (event->swap.prev.tid == TID_UNKNOWN || event->swap.next.tid == TID_UNKNOWN)) {
        event->swap.prev.name = event->swap.next.name =
            names_add(&reader->trace->names, prefix->name, prefix->name_length);
        return;
    }
    if (event->kind == EVENT_SWITCH && prefix->from_perf && prefix->tid != TID_UNKNOWN) {
        if (prefix->tid != event->swap.prev.tid)
            reader->differing_tids++;
        else if (prefix->tid != TID_IDLE)
            reader->agreeing_tids++;
    }
    if (reader->foreign_tids)
        event->tid = event->pid = TID_UNKNOWN;
    else if (event->kind != EVENT_SWITCH && !memmem(prefix->name, prefix->name_length, ":  ", 3))
        event->name = names_add(&reader->trace->names, prefix->name, prefix->name_length);
}

static void read_event(struct reader *reader, const struct prefix *prefix, const char *end)
{
    finish_chain(reader);
    struct event *event = next_event(reader);
    *event = (struct event){.time = prefix->time,
                            .tid = prefix->tid,
                            .pid = prefix->pid,
                            .cpu = prefix->cpu,
                            .context = prefix->context};
    uint64_t *last = &reader->last_on_cpu[prefix->cpu % CPU_LIMIT];
    const enum verdict verdict = payload_parse(&reader->payload, prefix, end, event);
    if (verdict == VERDICT_EVENT) {
        identify_task(reader, prefix, event);
        *last = reader->sent + ++reader->count;
    } else if (verdict != VERDICT_STACK) {
        *last = 0;
    }
    reader->chain_owner = *last;
    reader->in_message = verdict == VERDICT_IGNORED && starts_with(prefix->rest, "bprint:");
    if (verdict == VERDICT_UNREADABLE) {
        count_unreadable(reader);
    } else if (reader->trace->counters[COUNTER_EVENTS]++ == 0) {
        reader->trace->counters[COUNTER_UNITLESS_CLOCK] = prefix->unitless;
        reader->trace->format =
            names_intern(&reader->trace->names, prefix->from_perf ? "perf script" : "ftrace text");
    }
}

static void apply_remark(struct reader *reader, const struct remark *remark)
{
    int64_t *counters = reader->trace->counters;
    if (remark->cpus)
        counters[COUNTER_HEADER_CPUS] = remark->cpus;
    counters[COUNTER_LOST_EVENTS] += (int64_t)LESSER(remark->overwritten, UINT32_MAX);
    if (remark->opens_trace && counters[COUNTER_EVENTS] == 0) {
        reader->has_header = true;
        counters[COUNTER_UNREADABLE_LINES] = counters[COUNTER_FIRST_UNREADABLE_LINE] = 0;
    }
    if (remark->lost) {
        finish_chain(reader);
        *next_event(reader) = (struct event){
            .kind = EVENT_LOST, .cpu = remark->cpu, .lost = {.count = remark->lost_count}};
        reader->count++;
    }
}

static void read_line(struct reader *reader, char *line, char *end)
{
    while (end > line && (is_blank(end[-1]) || end[-1] == '\r'))
        end--;
    if (reader->is_page && end - line >= 3 &&
        starts_with(end - 3, "\\n\\")) /* inside a script's string */
        end -= 3;
    *end = '\0';
    if (reader->line++ == 0 && starts_with(line, "\xef\xbb\xbf"))
        line += 3;
    if (line == end)
        return;
    struct prefix prefix;
    struct remark remark;
    if (!starts_with(line, "# ") && prefix_parse(line, &prefix))
        read_event(reader, &prefix, end);
    else if (remark_parse(line, &remark))
        apply_remark(reader, &remark);
    else if (!reader->in_message &&
             !chain_add_line(&reader->chain, &reader->trace->names, line, end))
        count_unreadable(reader);
}

/* Returns the length of the unfinished line at the end, having moved it to the front. */
static size_t read_lines(struct reader *reader, char *text, size_t length)
{
    char *line = text;
    for (char *end; (end = memchr(line, reader->line_end, (size_t)(text + length - line)));
         line = end + 1)
        read_line(reader, line, end);
    const size_t rest = (size_t)(text + length - line);
    memmove(text, line, rest);
    return rest;
}

static struct reader *reader_new(struct trace *trace, struct event_sink sink)
{
    struct reader *reader = mem_alloc(1, sizeof *reader);
    reader->trace = trace;
    reader->sink = sink;
    reader->payload.names = &trace->names;
    reader->line_end = '\n';
    return reader;
}

static void reader_free(struct reader *reader)
{
    map_free(&reader->payload.calls.families);
    VEC_FREE(&reader->chain.frames);
    free(reader);
}

static struct dialect learn_dialect(const struct input *input)
{
    struct trace scratch;
    trace_init(&scratch);
    struct abi_votes votes = {0};
    struct reader *reader = reader_new(&scratch, (struct event_sink){0});
    reader->payload.votes = &votes;
    char *text = mem_alloc(input->head.count + LINE_PADDING, 1);
    memcpy(text, input->head.items, input->head.count);
    if (!memchr(text, '\n', input->head.count))
        reader->line_end = '\r';
    text[input->head.count] = reader->line_end;
    read_lines(reader, text, input->head.count + 1);
    const char *start = input->head.items + strspn(input->head.items, "\xef\xbb\xbf \t\r\n");
    const bool is_page =
        strncasecmp(start, "<!DOCTYPE html", 14) == 0 || strncasecmp(start, "<html", 5) == 0;
    const struct dialect dialect = {
        .is_page = is_page,
        .traces_switches = reader->payload.traces_switches,
        .line_end = reader->line_end,
        .is_trace = reader->has_header || (is_page && strcasestr(start, "trace")) ||
                    scratch.counters[COUNTER_EVENTS] > 0,
        .shifted_states = reader->payload.shifted_states,
        .foreign_tids = reader->differing_tids > reader->agreeing_tids,
        .abi = abi_winner(&votes),
    };
    free(text);
    reader_free(reader);
    trace_free(&scratch);
    return dialect;
}

static bool recognise(const struct input *input)
{
    return learn_dialect(input).is_trace;
}

static bool read_all(struct reader *reader, struct input *input, char *text, struct error *error)
{
    size_t rest = 0;
    for (size_t got = 1; got && !reader->stopped;) {
        if (rest == LINE_MAX_BYTES && reader->is_page)
            rest = 0;
        if (rest == LINE_MAX_BYTES)
            return FAIL(error,
                        "line %llu is longer than the limit of %zu KiB; is the file damaged?",
                        (unsigned long long)reader->line + 1, LINE_MAX_BYTES >> 10);
        if (!input_read(input, text + rest, LINE_MAX_BYTES - rest, &got, error))
            return false;
        rest = read_lines(reader, text, rest + got);
    }
    read_line(reader, text, text + rest);
    finish_chain(reader);
    send_events(reader, 0);
    return !reader->stopped;
}

static bool read_text(struct input *input, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    const struct dialect dialect = learn_dialect(input);
    struct reader *reader = reader_new(trace, sink);
    reader->payload.shifted_states = dialect.shifted_states;
    reader->payload.calls.abi = dialect.abi;
    reader->foreign_tids = dialect.foreign_tids;
    reader->payload.traces_switches = dialect.traces_switches;
    reader->is_page = dialect.is_page;
    reader->line_end = dialect.line_end;
    char *text = mem_alloc(LINE_MAX_BYTES + LINE_PADDING, 1);
    const bool done = read_all(reader, input, text, error);
    trace->counters[COUNTER_UNTIMED_SAMPLES] = reader->payload.untimed_samples;
    free(text);
    reader_free(reader);
    return done;
}

const struct importer TEXT_IMPORTER = {recognise, read_text, .states_facts = false};
