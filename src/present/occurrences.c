/* The trace's time is cut into parts that are quick to read. The occurrences that begin in one part
 * are kept, in order. A small trace has a single part, so there they can be counted. */
#include "present/occurrences.h"

#include <string.h>

#include "base/progress.h"
#include "explain/jobs/jobs.h"
#include "explain/totals/spans.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"

#define NAME_CELLS_MAX 48
#define PART_EVENTS 1000000
/* Up to so many objects are all looked at first, to learn whether any wait can match. */
#define OBJECTS_EXAMINED_MAX 100000

struct occurrences {
    const struct analysis *analysis;
    struct label text;
    stack_id *frames; /* by stack id: its innermost frame that matches; or 0 */
    size_t frame_count;
    struct map objects; /* to 1 + whether it matches */
    bool has_frames, may_have_waits;
    int64_t parts;
    nanos part_length;
    nanos from, to; /* of the part that is kept; equal if none is */
    VEC(struct occurrence) kept;
    size_t current;
};

static bool matches(const struct occurrences *occurrences, const char *name)
{
    return strcasestr(name, occurrences->text.text);
}

/* Code without names is shown by its file, as in "[libx264]", and is found by that. The program's
 * own file needs the brackets, or a search for the program would stop at every moment of it. */
static bool frame_matches(const struct occurrences *occurrences, stack_id id)
{
    const struct trace *trace = occurrences->analysis->trace;
    const struct frame *frame = stacks_frame(&trace->stacks, id);
    const char *text = occurrences->text.text;
    if (stacks_has_symbol(&trace->stacks, &trace->names, id) || strstr(text, "0x"))
        return matches(occurrences, names_text(&trace->names, frame->function));
    const char *file = basename(names_text(&trace->names, frame->module));
    if (*text == '[')
        return *file && strncasecmp(file, text + 1, strcspn(text + 1, "]")) == 0;
    return strstr(file, ".so") && matches(occurrences, file);
}

static stack_id matching_frame(const struct occurrences *occurrences, stack_id stack)
{
    return stack <= occurrences->frame_count ? occurrences->frames[stack] : 0;
}

static bool object_is_named(struct occurrences *occurrences, object_id id)
{
    const struct trace *trace = occurrences->analysis->trace;
    if (!map_get(&occurrences->objects, 0, id))
        map_put(&occurrences->objects, 0, id,
                1 + (matches(occurrences, words_object_name(occurrences->analysis, id)) ||
                     object_matches(trace, id, occurrences->text.text)));
    return map_get(&occurrences->objects, 0, id) > 1;
}

static bool subject_matches(const struct occurrences *occurrences, struct reason reason)
{
    return reason.subject &&
           matches(occurrences, names_text(&occurrences->analysis->trace->names, reason.subject));
}

static bool may_name_a_wait(struct occurrences *occurrences)
{
    const struct trace *trace = occurrences->analysis->trace;
    if (occurrences->has_frames || trace_object_limit(trace) > OBJECTS_EXAMINED_MAX)
        return true;
    VEC_EACH (reason, &trace->reasons.all)
        if (subject_matches(occurrences, *reason))
            return true;
    for (object_id id = 1; id < trace_object_limit(trace); id++)
        if (object_is_named(occurrences, id))
            return true;
    return false;
}

struct occurrences *occurrences_open(const struct analysis *analysis, const char *text)
{
    const struct stacks *stacks = &analysis->trace->stacks;
    struct occurrences *occurrences = mem_alloc(1, sizeof *occurrences);
    *occurrences = (struct occurrences){analysis, label("%s", text),
                                        mem_alloc(stacks->frames.count + 1, sizeof(stack_id)),
                                        .frame_count = stacks->frames.count};
    for (stack_id id = 1; id <= stacks->frames.count; id++)
        occurrences->frames[id] = frame_matches(occurrences, id)
                                      ? id
                                      : occurrences->frames[stacks_frame(stacks, id)->caller];
    for (stack_id id = 1; id <= stacks->frames.count; id++)
        occurrences->has_frames |= occurrences->frames[id] != 0;
    occurrences->may_have_waits = may_name_a_wait(occurrences);
    occurrences->parts = 1 + analysis->trace->counters[COUNTER_EVENTS] / PART_EVENTS;
    occurrences->part_length =
        1 + (analysis->totals.end - analysis->totals.start) / occurrences->parts;
    return occurrences;
}

/* One that began before the filter's time counts as beginning with it. */
static void keep(struct occurrences *occurrences, struct occurrence occurrence)
{
    const struct analysis *analysis = occurrences->analysis;
    occurrence.start = MAX(occurrence.start, analysis->totals.start);
    const bool is_in_part = occurrence.start >= occurrences->from &&
                            occurrence.start < occurrences->to && occurrence.start < occurrence.end;
    if (is_in_part && filter_has_thread(&analysis->filter, occurrence.thread))
        VEC_PUSH(&occurrences->kept, occurrence);
}

static void read_waits(struct occurrences *occurrences, thread_id thread)
{
    const struct analysis *analysis = occurrences->analysis;
    const struct trace *trace = analysis->trace;
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    for (const struct slice *wait = cursor_seek(&cursor, occurrences->from);
         wait && wait->start < occurrences->to; wait = cursor_next(&cursor)) {
        if (wait->state != STATE_WAITING || !filter_has_object(&analysis->filter, wait->object))
            continue;
        const stack_id frame = matching_frame(occurrences, wait->stack);
        if (frame || object_is_named(occurrences, wait->object) ||
            subject_matches(occurrences, reasons_get(&trace->reasons, wait->reason)))
            keep(occurrences, (struct occurrence){wait->start, wait->end, thread, frame,
                                                  .kind = OCCURRENCE_WAIT});
    }
    cursor_close(&cursor);
}

/* A sample stands for the time up to the next, unless the thread stopped running meanwhile. */
static nanos length_of_sample(const struct trace *trace, const struct slice *sample)
{
    const bool is_timed = !trace->counters[COUNTER_UNTIMED_SAMPLES] && sample->weight > 0;
    return is_timed ? MIN(sample->weight, SECOND) : MILLISECOND;
}

static void read_samples(struct occurrences *occurrences, thread_id thread)
{
    const struct analysis *analysis = occurrences->analysis;
    struct cursor cursor = CURSOR(analysis->store, (struct track){TRACK_SAMPLES, thread});
    struct occurrence run = {0};
    for (const struct slice *sample = cursor_seek(&cursor, occurrences->from);
         sample && sample->start < occurrences->to; sample = cursor_next(&cursor)) {
        const stack_id frame = matching_frame(occurrences, sample->stack);
        const nanos length = length_of_sample(analysis->trace, sample);
        if (run.thread && (!frame || sample->start > run.end + length)) {
            keep(occurrences, run);
            run.thread = 0;
        }
        if (frame && !run.thread)
            run = (struct occurrence){sample->start, 0, thread, frame, .kind = OCCURRENCE_RUNNING};
        run.end = sample->start + length;
        run.samples++;
    }
    if (run.thread)
        keep(occurrences, run);
    cursor_close(&cursor);
}

/* The frames of a span are its own name and those of the spans around it. */
static void take_span(void *context, const struct span *span)
{
    struct occurrences *occurrences = context;
    if (span->name && matching_frame(occurrences, span->name) == span->name)
        keep(occurrences, (struct occurrence){span->start, span->end, span->thread, span->name,
                                              .kind = OCCURRENCE_SPAN});
}

static void take_request(void *context, const struct job *request)
{
    struct occurrences *occurrences = context;
    if (request->name && matching_frame(occurrences, request->name) &&
        jobs_passes(occurrences->analysis, &occurrences->analysis->filter, request))
        keep(occurrences, (struct occurrence){request->start, request->end, job_timeline(request),
                                              request->name, .kind = OCCURRENCE_REQUEST});
}

static void read_titles(struct occurrences *occurrences)
{
    const struct trace *trace = occurrences->analysis->trace;
    VEC_EACH (title, &trace->titles.all) {
        const struct process *process = trace_process(trace, title->process);
        const bool is_news = title->text != process->arguments &&
                             occurrences->analysis->program.members[process->main];
        if (is_news && matches(occurrences, names_text(&trace->names, title->text)))
            keep(occurrences, (struct occurrence){title->first_seen, title->last_seen + 1,
                                                  process->main, .kind = OCCURRENCE_TITLE});
    }
}

static int in_order(const void *left, const void *right)
{
    const struct occurrence *a = left;
    const struct occurrence *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->thread, b->thread);
}

/* Of those that begin together on one thread, only one can be stepped to. */
static void put_in_order(struct occurrences *occurrences)
{
    size_t count = 0;
    VEC_SORT(&occurrences->kept, in_order);
    VEC_EACH (occurrence, &occurrences->kept)
        if (!count || in_order(occurrence, &occurrences->kept.items[count - 1]) != 0)
            occurrences->kept.items[count++] = *occurrence;
    occurrences->kept.count = count;
}

static bool read_part(struct occurrences *occurrences, int64_t part)
{
    const struct analysis *analysis = occurrences->analysis;
    const nanos from = analysis->totals.start + part * occurrences->part_length;
    if (occurrences->from == from && occurrences->to > from)
        return true;
    occurrences->from = from;
    occurrences->to = MIN(from + occurrences->part_length, analysis->totals.end);
    occurrences->kept.count = 0;
    VEC_EACH (total, &analysis->totals.threads) {
        const struct thread *thread = trace_thread(analysis->trace, total->thread);
        if (!progress_step("Searching", (uint64_t)part, (uint64_t)occurrences->parts)) {
            occurrences->to = from;
            return false;
        }
        if (thread->end < from || thread->start >= occurrences->to)
            continue;
        if (occurrences->may_have_waits)
            read_waits(occurrences, total->thread);
        if (thread->samples && occurrences->has_frames)
            read_samples(occurrences, total->thread);
    }
    if (occurrences->has_frames)
        spans_scan(analysis, from, occurrences->to, take_span, occurrences);
    if (occurrences->has_frames && analysis->trace->counters[COUNTER_NAMED_REQUESTS])
        store_each_job(analysis->store, JOB_REQUEST, from, occurrences->to,
                       (struct job_sink){take_request, occurrences});
    read_titles(occurrences);
    put_in_order(occurrences);
    return true;
}

bool occurrences_step(struct occurrences *occurrences, bool forward, struct occurrence *at)
{
    const nanos offset = at->start - occurrences->analysis->totals.start;
    const int direction = forward ? 1 : -1;
    for (int64_t part = CLAMP(offset / occurrences->part_length, 0, occurrences->parts - 1);
         part >= 0 && part < occurrences->parts && read_part(occurrences, part);
         part += direction) {
        const size_t count = occurrences->kept.count;
        for (size_t i = 0; i < count; i++) {
            occurrences->current = forward ? i : count - 1 - i;
            if (in_order(&occurrences->kept.items[occurrences->current], at) == direction) {
                *at = occurrences->kept.items[occurrences->current];
                return true;
            }
        }
    }
    return false;
}

static struct label words_of(const struct analysis *analysis, const struct occurrence *occurrence)
{
    const struct trace *trace = analysis->trace;
    const struct label length = nanos_span(occurrence->end - occurrence->start);
    const struct label name = shorten_name(
        stacks_function(&trace->stacks, &trace->names, occurrence->frame).text, NAME_CELLS_MAX);
    struct slice wait = {0};
    switch (occurrence->kind) {
    case OCCURRENCE_RUNNING:
        return label("runs in %.100s for %s", name.text,
                     label_count(occurrence->samples, "sample").text);
    case OCCURRENCE_SPAN:
        return label("spends %s in the span %.100s", length.text, name.text);
    case OCCURRENCE_REQUEST:
        return label("takes %s to answer %.100s", length.text, name.text);
    case OCCURRENCE_TITLE:
        return label("has the title \"%.100s\"",
                     trace_process_title(trace, trace_thread(trace, occurrence->thread)->process,
                                         occurrence->start));
    default:
        store_slice_at(analysis->store, track_of_thread(occurrence->thread), occurrence->start,
                       &wait);
        return occurrence->frame ? label("waits %s in %.100s", length.text, name.text)
                                 : label("waits %s %.100s", length.text,
                                         words_wait(analysis, occurrence->thread, &wait).text);
    }
}

struct label occurrences_describe(const struct occurrences *occurrences)
{
    const struct analysis *analysis = occurrences->analysis;
    const struct occurrence *occurrence = &occurrences->kept.items[occurrences->current];
    nanos total = 0;
    VEC_EACH (each, &occurrences->kept)
        total = MIN(total + each->end - each->start, NANOS_MAX);
    const struct label count = occurrences->parts == 1
                                   ? label("%zu of %zu (%s in all): ", occurrences->current + 1,
                                           occurrences->kept.count, nanos_span(total).text)
                                   : (struct label){0};
    return label("%s%s %s", count.text, words_thread(analysis, occurrence->thread).text,
                 words_of(analysis, occurrence).text);
}

const struct occurrence *occurrences_at_hand(const struct occurrences *occurrences, size_t *count)
{
    *count = occurrences->kept.count;
    return occurrences->kept.items;
}

void occurrences_close(struct occurrences *occurrences)
{
    if (!occurrences)
        return;
    free(occurrences->frames);
    map_free(&occurrences->objects);
    VEC_FREE(&occurrences->kept);
    free(occurrences);
}
