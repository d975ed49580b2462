#include "analysis/why.h"

#include "analysis/spells.h"
#include "analysis/walk.h"
#include "analysis/words.h"

#define STEPS_KEPT 200000
/* Below this, who held the CPU longest is not worth looking up. */
#define LONG_PREEMPTION (200 * MICROSECOND)

bool why_stall_at(const struct analysis *analysis, thread_id thread, nanos time,
                  struct stall *stall)
{
    struct slice slice;
    if (!store_slice_at(analysis->store, track_of_thread(thread), time, &slice) ||
        slice.state == STATE_RUNNING || slice.state == STATE_UNKNOWN)
        return false;
    *stall = (struct stall){
        .start = slice.since, .end = slice.end, .thread = thread, .kind = STALL_RUNNABLE};
    if (slice.state == STATE_WAITING) {
        stall->end = spells_last_part(analysis, thread, &slice).end;
        stall->object = slice.object;
        stall->kind =
            object_is_lock(&analysis->trace->objects.items[slice.object]) ? STALL_LOCK : STALL_WAIT;
    }
    return true;
}

struct longest {
    const struct filter *filter;
    struct slice wait;
    thread_id thread, scanning;
};

static void note_longest(void *context, const struct slice *spell)
{
    struct longest *longest = context;
    if (spell->state == STATE_WAITING && filter_has_object(longest->filter, spell->object) &&
        spell->end > longest->filter->from && spell->since < longest->filter->to &&
        spell->end - spell->since > longest->wait.end - longest->wait.since) {
        longest->wait = *spell;
        longest->thread = longest->scanning;
    }
}

static bool choose_plain_wait(const struct analysis *analysis, const nanos *at, struct stall *stall)
{
    struct longest longest = {.filter = &analysis->filter};
    VEC_EACH (thread, &analysis->program.threads) {
        if (!filter_has_thread(&analysis->filter, *thread))
            continue;
        longest.scanning = *thread;
        if (!at)
            spells_scan(analysis, *thread, note_longest, &longest);
        else if (why_stall_at(analysis, *thread, *at, stall) &&
                 filter_has_object(&analysis->filter, stall->object))
            return true;
    }
    return longest.thread && why_stall_at(analysis, longest.thread, longest.wait.start, stall);
}

static bool choose_from(const struct stalls *stalls, const nanos *at, struct stall *stall)
{
    VEC_EACH (candidate, &stalls->ranked) {
        if (!at || (candidate->start <= *at && *at < candidate->end)) {
            *stall = *candidate;
            return true;
        }
    }
    return false;
}

bool why_choose(const struct analysis *analysis, const nanos *at, struct stall *stall)
{
    bool found = choose_from(&analysis->stalls, at, stall);
    if (!found && at && analysis->stalls.found > (int64_t)analysis->stalls.ranked.count) {
        struct filter moment = analysis->filter;
        struct stalls then;
        moment.from = *at;
        moment.to = *at + 1;
        stalls_find(analysis, &moment, &then);
        found = choose_from(&then, at, stall);
        VEC_FREE(&then.ranked);
    }
    return found || (analysis->filter.threads && choose_plain_wait(analysis, at, stall));
}

struct explainer {
    const struct analysis *analysis;
    struct why *why;
    struct map total_by_kind;
};

/* The task that first took the CPU is often a kernel thread that kept it for microseconds. */
static thread_id main_rival(const struct analysis *analysis, const struct slice *step)
{
    struct map micros = {0};
    thread_id rival = step->rival;
    uint32_t most = 0;
    struct cursor cursor = CURSOR(analysis->store, (struct track){TRACK_CPU, step->cpu});
    for (const struct slice *turn = cursor_seek(&cursor, step->start);
         turn && turn->start < step->end; turn = cursor_next(&cursor)) {
        const nanos time = nanos_overlap(turn->start, turn->end, step->start, step->end);
        const uint32_t sum = (uint32_t)LESSER(
            map_get(&micros, 0, turn->thread) + time / MICROSECOND + 1, UINT32_MAX);
        map_put(&micros, 0, turn->thread, sum);
        if (turn->thread && sum > most) {
            most = sum;
            rival = turn->thread;
        }
    }
    cursor_close(&cursor);
    map_free(&micros);
    return rival;
}

static void add_to_total(struct explainer *explainer, const struct slice *step)
{
    struct why *why = explainer->why;
    const bool blocking = step->state == BEHAVIOUR_BLOCKING;
    const uint64_t kind = (uint64_t)(step->object ? step->object : step->rival) << 32 |
                          (blocking ? (uint32_t)step->call << 16 | (uint32_t)step->cause << 8 : 0) |
                          step->state;
    uint32_t number = map_get(&explainer->total_by_kind, step->thread, kind);
    if (!number) {
        VEC_PUSH(&why->totals, (struct why_total){.step = *step});
        number = (uint32_t)why->totals.count;
        map_put(&explainer->total_by_kind, step->thread, kind, number);
    }
    struct why_total *total = &why->totals.items[number - 1];
    total->time += step->end - step->start;
    total->count++;
    if (step->end - step->start > total->step.end - total->step.start)
        total->step = *step;
}

static void take(void *receiver, struct track track, const struct slice *slice)
{
    struct explainer *explainer = receiver;
    struct why *why = explainer->why;
    if (track.kind == TRACK_CROSSINGS) {
        why->inferred += slice->waker && slice->flags & SLICE_INFERRED;
        return;
    }
    struct slice step = *slice;
    if (step.state == BEHAVIOUR_PREEMPTED && step.end - step.start >= LONG_PREEMPTION)
        step.rival = main_rival(explainer->analysis, &step);
    add_to_total(explainer, &step);
    if (why->steps.count < STEPS_KEPT)
        VEC_PUSH(&why->steps, step);
    else
        why->omitted++;
}

static int by_time_taken(const void *left, const void *right)
{
    const struct why_total *a = left;
    const struct why_total *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : slice_by_start(&a->step, &b->step);
}

void why_explain(const struct analysis *analysis, const struct stall *stall, struct why *why)
{
    *why = (struct why){.stall = *stall};
    struct explainer explainer = {.analysis = analysis, .why = why};
    const struct walk walk = {.thread = stall->thread,
                              .from = stall->start,
                              .to = stall->end,
                              .any_process = true,
                              .detailed = true};
    walk_back(analysis, &walk, (struct slice_sink){take, &explainer});
    map_free(&explainer.total_by_kind);
    VEC_SORT(&why->steps, slice_by_start);
    VEC_SORT(&why->totals, by_time_taken);
}

struct label why_verdict(const struct analysis *analysis, const struct why *why)
{
    if (!why->totals.count)
        return label("nothing is known of it");
    const struct why_total *top = why->totals.items;
    const struct label times =
        top->count > 1 ? label(" (%lld times)", (long long)top->count) : (struct label){0};
    return label("%s of it: %s %s%s",
                 label_percent(top->time, why->stall.end - why->stall.start).text,
                 words_thread(analysis, top->step.thread).text,
                 words_step(analysis, &top->step).text, times.text);
}

void why_free(struct why *why)
{
    VEC_FREE(&why->totals);
    VEC_FREE(&why->steps);
}
