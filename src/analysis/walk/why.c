#include "analysis/walk/why.h"

#include "analysis/walk/handoffs.h"
#include "analysis/walk/walk.h"
#include "analysis/wording/words.h"

#define STEPS_KEPT 200000
/* Below this, who held the CPU longest is not worth looking up. */
#define LONG_PREEMPTION (200 * MICROSECOND)

struct explainer {
    const struct analysis *analysis;
    struct why *why;
    bool by_family;
    struct map total_by_kind;
    struct map samples_by_site;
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
        const uint32_t sum =
            (uint32_t)MIN(map_get(&micros, 0, turn->thread) + time / MICROSECOND + 1, UINT32_MAX);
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

/* A running step is where most of its total's samples fell. */
static void place_by_samples(struct explainer *explainer, uint32_t number, struct slice *step)
{
    const struct analysis *analysis = explainer->analysis;
    struct why_total *total = &explainer->why->totals.items[number - 1];
    struct slice sample = {.end = step->start};
    while (store_slice_after(analysis->store, (struct track){TRACK_SAMPLES, step->thread},
                             sample.end, &sample) &&
           sample.start < step->end) {
        const uint64_t site =
            stacks_site_key(&analysis->trace->stacks, &analysis->trace->names, sample.stack);
        const uint32_t count = map_get(&explainer->samples_by_site, number, site) + 1;
        map_put(&explainer->samples_by_site, number, site, count);
        if (site && count > total->site_samples) {
            total->site_samples = count;
            total->step.stack = sample.stack;
        }
        step->stack = sample.stack;
    }
}

static void add_to_total(struct explainer *explainer, struct slice *step)
{
    const struct analysis *analysis = explainer->analysis;
    const thread_id who =
        explainer->by_family ? analysis->families[step->thread].first : step->thread;
    struct why *why = explainer->why;
    const bool blocking = step->state == BEHAVIOUR_BLOCKING;
    const uint64_t kind =
        (uint64_t)(step->object ? step->object : step->rival) << 32 |
        (blocking ? (uint32_t)step->call << 16 | (uint32_t)step->ended_by << 8 : 0) | step->state;
    uint32_t number = map_get(&explainer->total_by_kind, who, kind);
    if (!number) {
        VEC_PUSH(&why->totals, (struct why_total){.step = *step});
        number = (uint32_t)why->totals.count;
        map_put(&explainer->total_by_kind, who, kind, number);
    }
    struct why_total *total = &why->totals.items[number - 1];
    total->time += step->end - step->start;
    total->count++;
    total->of_many |= step->thread != total->step.thread;
    why->time += step->end - step->start;
    const stack_id stack = step->stack ? step->stack : total->step.stack;
    if (step->end - step->start > total->step.end - total->step.start) {
        total->step = *step;
        total->step.stack = stack;
    }
    if (step->state <= BEHAVIOUR_IMPACT && trace_thread(analysis->trace, step->thread)->samples)
        place_by_samples(explainer, number, step);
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
    if (why->steps.count < STEPS_KEPT && !explainer->by_family)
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

static void explain(struct explainer *explainer, thread_id thread, nanos from, nanos to)
{
    const struct walk walk = {
        .thread = thread, .from = from, .to = to, .any_process = true, .detailed = true};
    walk_back(explainer->analysis, &walk, (struct slice_sink){take, explainer});
}

static void finish(struct explainer *explainer)
{
    map_free(&explainer->total_by_kind);
    map_free(&explainer->samples_by_site);
    VEC_SORT(&explainer->why->steps, slice_by_start);
    VEC_SORT(&explainer->why->totals, by_time_taken);
}

void why_explain(const struct analysis *analysis, const struct stall *stall, struct why *why)
{
    *why = (struct why){.stall = *stall};
    struct explainer explainer = {.analysis = analysis, .why = why};
    explain(&explainer, stall->thread, stall->start, stall->end);
    finish(&explainer);
}

void why_explain_waits(const struct analysis *analysis, object_id object, struct why *why)
{
    *why = (struct why){0};
    struct explainer explainer = {.analysis = analysis, .why = why, .by_family = true};
    struct handoffs handoffs;
    handoffs_find(analysis, object, &handoffs);
    VEC_EACH (handoff, &handoffs.ranked)
        if (why->omitted < STEPS_KEPT &&
            (object || object_is_lock(trace_object(analysis->trace, handoff->wait.object))))
            explain(&explainer, handoff->wait.thread,
                    MAX(handoff->wait.start, analysis->totals.start),
                    MIN(handoff->wait.end, analysis->totals.end));
    VEC_FREE(&handoffs.ranked);
    finish(&explainer);
}

struct label why_verdict(const struct analysis *analysis, const struct why *why)
{
    if (!why->totals.count)
        return label("nothing is known of it");
    const struct why_total *top = why->totals.items;
    const struct label times =
        top->count > 1 ? label(" (%lld times)", (long long)top->count) : (struct label){0};
    return label(
        "%s of it: %s %s%s%s", label_percent(top->time, why->stall.end - why->stall.start).text,
        words_thread(analysis, top->step.thread).text, words_step(analysis, &top->step).text,
        times.text, words_at_site(analysis, top->step.stack).text);
}

void why_free(struct why *why)
{
    VEC_FREE(&why->totals);
    VEC_FREE(&why->steps);
}
