/* Threads repeat themselves: most lines differ from an earlier one only in their time. So what the
 * text on each side of the time meant is remembered, and most lines are compared, not parsed. */
#include "importers/text/lines.h"

#include <stddef.h>

#include "importers/quick_slot.h"
#include "importers/sampled_switches.h"
#include "importers/scan.h"
#include "importers/text/respell.h"
#include "importers/text/unread.h"

#define SLOTS_MAX 8192
#define USUAL_LINE_BYTES 128
#define TASK_BYTES_HASHED 40
#define LINES_AHEAD 4
#define CACHE_LINE_BYTES 64

/* What stands before the time. */
struct known_task {
    uint8_t length;
    char text[71];
    struct prefix prefix;
    name_id name, source;
};

struct known_payload {
    struct event event;
    uint8_t length;
    bool from_perf;
    char text[190];
};

struct memo {
    size_t colon; /* after the last line's time */
    size_t slots; /* a power of two */
    struct known_second second;
    struct known_task *tasks;
    struct known_payload *payloads;
};

/* A line, and where the memo would have it if its time stands where the last line's did. */
struct preview {
    char *start, *end;
    size_t before; /* the length of what stands before the time; 0 if the time is elsewhere */
    nanos time;
    struct known_task *task;
    const char *rest; /* NULL if `before` is 0, and then there is no task or payload */
    struct known_payload *payload;
};

/* What tells tasks apart stands last: the tid, the CPU and the flags. */
static inline struct known_task *task_slot(const struct memo *memo, const char *line, size_t before)
{
    const size_t slot = before > TASK_BYTES_HASHED ? quick_slot(line + before - TASK_BYTES_HASHED,
                                                                TASK_BYTES_HASHED, memo->slots)
                                                   : quick_slot(line, before, memo->slots);
    return &memo->tasks[slot];
}

static bool parse_prefix(const struct dialect *dialect, const char *line, struct prefix *prefix)
{
    if (dialect->is_graph)
        return prefix_parse_graph(line, prefix);
    return prefix_parse(line, prefix) && (!dialect->has_bare_cpus || prefix_take_bare_cpu(prefix));
}

/* trace-cmd puts the name of an instance or a file in front of the task's, which it pads. */
static void name_task(struct line_batch *batch, const struct prefix *prefix,
                      struct known_task *known)
{
    const char *colon =
        prefix->from_perf ? NULL : memmem(prefix->name, prefix->name_length, ":  ", 3);
    known->source =
        colon ? names_add(&batch->names, prefix->name, (size_t)(colon - prefix->name)) : 0;
    known->name = colon ? 0 : names_add(&batch->names, prefix->name, prefix->name_length);
}

static const struct known_task *read_prefix(struct line_batch *batch, const struct preview *preview,
                                            struct prefix *prefix)
{
    struct memo *memo = batch->memo;
    const char *line = preview->start;
    struct known_task *known = preview->task;
    if (known && known->length == preview->before &&
        memcmp(known->text, line, known->length) == 0) {
        *prefix = known->prefix;
        prefix->time = preview->time;
        prefix->rest = preview->rest;
        return known;
    }
    if (starts_with(line, "# ") || !parse_prefix(&batch->dialect, line, prefix))
        return NULL;
    memo->colon = prefix->colon;
    nanos time = 0;
    const size_t before = prefix_time_at(line, memo->colon, &memo->second, &time);
    known = task_slot(memo, line, before);
    known->length = before <= sizeof known->text ? (uint8_t)before : 0;
    memcpy(known->text, line, known->length);
    known->prefix = *prefix;
    name_task(batch, prefix, known);
    batch->lacks_tids |= prefix->lacks_tid;
    return known;
}

static bool is_half_switch(const struct event *event)
{
    return event->kind == EVENT_SWITCH && (event->sched_switch.prev.tid == TID_UNKNOWN ||
                                           event->sched_switch.next.tid == TID_UNKNOWN);
}

static inline void place_event(struct event *event, const struct prefix *prefix)
{
    event->time = prefix->time;
    event->tid = prefix->tid;
    event->pid = prefix->pid;
    event->cpu = prefix->cpu;
    event->context = prefix->context;
}

static inline struct known_payload *payload_slot(const struct memo *memo, const char *start,
                                                 const char *end)
{
    return &memo->payloads[quick_slot(start, (size_t)(end - start), memo->slots)];
}

static enum verdict read_payload(struct line_batch *batch, const struct prefix *prefix,
                                 const char *end, struct known_payload *known, struct event *event)
{
    const size_t length = (size_t)(end - prefix->rest);
    const bool same = length && known->length == length && known->from_perf == prefix->from_perf &&
                      memcmp(known->text, prefix->rest, length) == 0;
    *event = same ? known->event : (struct event){0};
    place_event(event, prefix);
    const enum verdict verdict =
        same ? VERDICT_EVENT : payload_parse(&batch->payload, prefix, end, event);
    if (!same && verdict == VERDICT_EVENT && event_is_scheduling(event->kind) &&
        !is_half_switch(event) && length <= sizeof known->text && !batch->payload.votes) {
        known->event = *event;
        known->length = (uint8_t)length;
        known->from_perf = prefix->from_perf;
        memcpy(known->text, prefix->rest, length);
    }
    return verdict;
}

/* Only while the dialect is learnt, since only then does the prefix's name point into this line. */
static bool has_bare_cpu(const struct line_batch *batch, const struct prefix *prefix,
                         const struct event *event)
{
    struct prefix other = *prefix;
    return batch->payload.votes && prefix_take_bare_cpu(&other) &&
           other.tid == event->sched_switch.prev.tid;
}

static void identify_task(struct line_batch *batch, const struct known_task *task,
                          const struct prefix *prefix, struct event *event)
{
    if (is_half_switch(event)) {
        event->sched_switch.prev.name = event->sched_switch.next.name = task->name;
        return;
    }
    if (event->kind == EVENT_SWITCH && task->prefix.from_perf && task->prefix.tid != TID_UNKNOWN) {
        if (task->prefix.tid != event->sched_switch.prev.tid && has_bare_cpu(batch, prefix, event))
            batch->bare_cpus++;
        else if (task->prefix.tid != event->sched_switch.prev.tid)
            batch->differing_tids++;
        else if (task->prefix.tid != TID_IDLE)
            batch->agreeing_tids++;
    }
    if (batch->dialect.foreign_tids)
        event->tid = event->pid = TID_UNKNOWN;
    else if (event->kind != EVENT_SWITCH)
        event->name = task->name;
}

/* Terminates the line before whatever follows its payload, and returns its new end. */
static char *trim(const struct dialect *dialect, char *start, char *end)
{
    *end = '\0';
    if (dialect->is_coloured)
        end = respell_without_colour(start);
    if (dialect->has_hard_spaces)
        end = respell_without_hard_spaces(start);
    while (end > start && (is_blank(end[-1]) || end[-1] == '\r'))
        end--;
    if (end - start >= 3 &&
        ((dialect->is_page && starts_with(end - 3, "\\n\\")) || /* in a script's string */
         (dialect->is_graph && starts_with(end - 3, " */"))))
        end -= 3;
    *end = '\0';
    return end;
}

/* Gives a line that was not understood a second chance. */
static enum verdict reread_payload(struct line_batch *batch, const struct prefix *prefix, char *end,
                                   struct event *event)
{
    char *payload = end - (end - prefix->rest);
    const char *shortened = respell_payload(payload, end);
    return shortened == end ? VERDICT_UNREADABLE
                            : read_payload(batch, prefix, shortened,
                                           payload_slot(batch->memo, payload, shortened), event);
}

static void parse_event(struct line_batch *batch, const struct known_task *task,
                        const struct prefix *prefix, const struct preview *preview)
{
    char *end = preview->end;
    struct known_payload *known = preview->payload && prefix->rest == preview->rest
                                      ? preview->payload
                                      : payload_slot(batch->memo, prefix->rest, end);
    VEC_RESERVE(&batch->events, batch->events.count + 1);
    struct text_line *line = VEC_LAST(&batch->lines);
    struct event *event = &batch->events.items[batch->events.count];
    line->verdict = read_payload(batch, prefix, end, known, event);
    if (line->verdict == VERDICT_UNREADABLE)
        line->verdict = reread_payload(batch, prefix, end, event);
    line->moment = (uint32_t)prefix->time + (uint32_t)prefix->tid * 7919;
    line->cpu = prefix->cpu;
    line->source = task->source;
    line->has_prefix = true;
    line->from_perf = prefix->from_perf;
    line->unitless = prefix->unitless;
    if (line->verdict != VERDICT_EVENT || event->kind == EVENT_SAMPLE) {
        line->runs_on = starts_with(prefix->rest, "bprint:");
        line->holds_event = !line->runs_on && unread_holds_event(prefix->rest);
        line->verdict = line->holds_event ? VERDICT_UNREADABLE : line->verdict;
    } else if (batch->dialect.foreign_tids && is_half_switch(event)) {
        line->verdict = VERDICT_IGNORED; /* a container's tids would make each thread two */
    }
    if (line->verdict != VERDICT_EVENT)
        return;
    identify_task(batch, task, prefix, event);
    /* The kernel wakes a thread with interrupts off, so its flags are never all dots. Perfetto's
     * converter prints those in place of the flags that it lacks. */
    if (prefix->has_blank_flags && (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP))
        event->context = CONTEXT_UNKNOWN;
    if (batch->dialect.has_sampled_switches && !sampled_switches_reduce(event))
        line->verdict = VERDICT_IGNORED;
    else
        batch->events.count++;
}

static inline void prefetch(const void *start, size_t size)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
}

/* Looks at the line that begins at `*at`, and moves that to the next. */
static inline void preview_line(struct line_batch *batch, char **at, struct preview *preview)
{
    struct memo *memo = batch->memo;
    char *const last = batch->text + batch->length;
    char *start = *at;
    char *end = memchr(start, batch->dialect.line_end, (size_t)(last - start));
    end = end ? end : last;
    *at = end + 1;
    end = trim(&batch->dialect, start, end);
    if (starts_with(start, "\xef\xbb\xbf"))
        start += 3;
    *preview = (struct preview){start, .end = end};
    if (end - start > (ptrdiff_t)memo->colon)
        preview->before = prefix_time_at(start, memo->colon, &memo->second, &preview->time);
    if (!preview->before)
        return;
    preview->task = task_slot(memo, start, preview->before);
    preview->rest = skip_blanks(start + memo->colon + 1);
    preview->payload = payload_slot(memo, preview->rest, end);
    prefetch(preview->task, sizeof *preview->task);
    prefetch(preview->payload, offsetof(struct known_payload, text) + USUAL_LINE_BYTES);
}

static void parse_line(struct line_batch *batch, const struct preview *preview)
{
    const char *start = preview->start;
    if (start >= preview->end)
        return;
    VEC_PUSH(&batch->lines, (struct text_line){batch->line_count, (uint32_t)(start - batch->text),
                                               .end = (uint32_t)(preview->end - batch->text)});
    struct prefix prefix;
    const struct known_task *task = read_prefix(batch, preview, &prefix);
    if (task)
        parse_event(batch, task, &prefix, preview);
    else if (*start != '\t') /* a frame */
        VEC_LAST(&batch->lines)->holds_event = unread_holds_event(start);
}

/* The memo is too large for the processor's nearer caches. So each line is looked at a little
 * before its turn, and its part of the memo arrives meanwhile. */
void line_batch_parse(struct line_batch *batch)
{
    struct preview previews[LINES_AHEAD];
    char *at = batch->text;
    batch->lines.count = batch->events.count = 0;
    batch->line_count = 0;
    for (uint32_t previewed = 0;; batch->line_count++) {
        while (previewed < batch->line_count + LINES_AHEAD && at < batch->text + batch->length)
            preview_line(batch, &at, &previews[previewed++ % LINES_AHEAD]);
        if (batch->line_count == previewed)
            return;
        parse_line(batch, &previews[batch->line_count % LINES_AHEAD]);
    }
}

static struct memo *memo_new(size_t text_bytes)
{
    struct memo *memo = mem_alloc(1, sizeof *memo);
    for (memo->slots = 1; memo->slots < MIN(text_bytes / USUAL_LINE_BYTES, SLOTS_MAX);)
        memo->slots *= 2;
    memo->tasks = mem_alloc(memo->slots, sizeof *memo->tasks);
    memo->payloads = mem_alloc(memo->slots, sizeof *memo->payloads);
    return memo;
}

void line_batch_init(struct line_batch *batch, size_t room, const struct dialect *dialect,
                     struct abi_votes *votes)
{
    *batch = (struct line_batch){.text = mem_alloc(room + LINE_PADDING, 1),
                                 .dialect = *dialect,
                                 .memo = memo_new(dialect->head_bytes),
                                 .payload = {.names = &batch->names,
                                             .calls = {.abi = dialect->abi},
                                             .votes = votes,
                                             .shifted_states = dialect->shifted_states,
                                             .traces_switches = dialect->traces_switches}};
}

void line_batch_free(struct line_batch *batch)
{
    free(batch->text);
    free(batch->memo->tasks);
    free(batch->memo->payloads);
    free(batch->memo);
    VEC_FREE(&batch->lines);
    VEC_FREE(&batch->events);
    names_free(&batch->names);
    call_namer_free(&batch->payload.calls);
}
