#include "explain/walk/why.h"

#include "explain/causes/job_walk.h"
#include "explain/jobs/jobs.h"
#include "explain/thresholds.h"
#include "explain/walk/handoffs.h"
#include "present/wording/words.h"

#define STEPS_KEPT 200000

struct explainer {
    const struct analysis *analysis;
    struct why *why;
    bool keeps_steps;
    struct slice pending; /* a step, which earlier pieces of it may yet lengthen */
    struct cause pending_cause;
    struct map total_by_kind;
    struct map samples_by_site;
};

/* The task that first took the CPU is often a kernel thread that kept it for microseconds. Nobody
 * is named where the CPU was mostly idle or unseen. */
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
        if (sum > most) {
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

static void add_to_total(struct explainer *explainer, struct slice *step, const struct cause *cause)
{
    const struct analysis *analysis = explainer->analysis;
    const thread_id family = analysis->families[step->thread].first;
    struct why *why = explainer->why;
    const bool blocking = step->state == BEHAVIOUR_BLOCKING;
    const uint32_t parts[] = {step->state,
                              step->reason,
                              trace_object(analysis->trace, step->object)->name,
                              step->object ? 0 : analysis->families[step->rival].first,
                              blocking ? step->call : 0,
                              blocking ? step->ended_by : 0,
                              cause->through == THROUGH_REQUEST};
    const uint64_t kind = map_hash(parts, sizeof parts);
    uint32_t number = map_get(&explainer->total_by_kind, family, kind);
    if (!number) {
        VEC_PUSH(&why->totals, (struct why_total){.step = *step, .cause = *cause});
        number = (uint32_t)why->totals.count;
        map_put(&explainer->total_by_kind, family, kind, number);
    }
    struct why_total *total = &why->totals.items[number - 1];
    total->time += step->end - step->start;
    total->count++;
    total->of_many |= step->thread != total->step.thread;
    why->time += step->end - step->start;
    const stack_id stack = step->stack ? step->stack : total->step.stack;
    if (step->end - step->start > total->step.end - total->step.start) {
        total->step = *step;
        total->cause = *cause;
    }
    total->step.stack = total->step.stack ? total->step.stack : stack;
    if (step->state <= BEHAVIOUR_IMPACT && trace_thread(analysis->trace, step->thread)->samples)
        place_by_samples(explainer, number, step);
}

/* A step says its reason itself, so that it can be worded alone. */
static reason_id reason_of(const struct analysis *analysis, const struct cause *cause)
{
    struct trace *trace = store_trace(analysis->store);
    return reasons_add(
        &trace->reasons,
        (struct reason){cause->reason, false,
                        cause->subject ? names_intern(&trace->names, cause->subject) : 0,
                        cause->detail ? names_intern(&trace->names, cause->detail) : 0});
}

static void add_pending(struct explainer *explainer)
{
    struct why *why = explainer->why;
    struct slice step = explainer->pending;
    if (!step.thread)
        return;
    explainer->pending.thread = 0;
    step.reason = reason_of(explainer->analysis, &explainer->pending_cause);
    if (step.state == BEHAVIOUR_PREEMPTED && step.end - step.start >= RIVALS_LOOKUP_MIN)
        step.rival = main_rival(explainer->analysis, &step);
    add_to_total(explainer, &step, &explainer->pending_cause);
    if (why->steps.count < STEPS_KEPT && explainer->keeps_steps)
        VEC_PUSH(&why->steps, step);
    else
        why->omitted++;
}

static void take_step(void *receiver, const struct slice *step, struct cause *cause)
{
    struct explainer *explainer = receiver;
    struct slice *pending = &explainer->pending;
    if (pending->thread == step->thread && pending->state == step->state &&
        pending->object == step->object && pending->start == step->end &&
        pending->reason == step->reason && pending->rival == step->rival &&
        (explainer->pending_cause.through == THROUGH_REQUEST) ==
            (cause->through == THROUGH_REQUEST)) {
        pending->start = pending->since = step->start;
        return;
    }
    add_pending(explainer);
    *pending = *step;
    explainer->pending_cause = *cause;
}

static void take_wait(void *receiver, const struct slice *wait, bool followed)
{
    struct explainer *explainer = receiver;
    explainer->why->inferred += followed && wait->flags & SLICE_INFERRED;
}

static int by_time_taken(const void *left, const void *right)
{
    const struct why_total *a = left;
    const struct why_total *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : slice_by_start(&a->step, &b->step);
}

static void explain(struct explainer *explainer, const struct job *job)
{
    job_walk(explainer->analysis, job, (struct job_walk_sink){take_step, take_wait, explainer});
    add_pending(explainer);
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
    *why = (struct why){.stall = *stall, .job = job_of_stall(analysis, stall)};
    struct explainer explainer = {.analysis = analysis, .why = why, .keeps_steps = true};
    explain(&explainer, &why->job);
    finish(&explainer);
}

void why_explain_waits(const struct analysis *analysis, object_id object, struct why *why)
{
    *why = (struct why){0};
    struct explainer explainer = {.analysis = analysis, .why = why};
    struct handoffs handoffs;
    handoffs_find(analysis, object, &handoffs);
    VEC_EACH (handoff, &handoffs.ranked) {
        const struct job wait = job_on_thread(JOB_RUN, handoff->wait.thread,
                                              MAX(handoff->wait.start, analysis->totals.start),
                                              MIN(handoff->wait.end, analysis->totals.end));
        if (why->omitted < STEPS_KEPT &&
            (object || object_is_lock(trace_object(analysis->trace, handoff->wait.object))))
            explain(&explainer, &wait);
    }
    VEC_FREE(&handoffs.ranked);
    finish(&explainer);
}

stack_id why_waiter_stack(const struct analysis *analysis, const struct why *why)
{
    const struct stall *stall = &why->stall;
    struct slice wait = {0};
    if (stall->kind <= STALL_WAIT)
        store_slice_at(analysis->store, track_of_thread(stall->thread), stall->start, &wait);
    if (wait.stack || !why->totals.count)
        return wait.stack;
    const struct why_total *top = why->totals.items;
    return top->cause.waiter.thread ? top->cause.waiter.stack
           : top->step.state == BEHAVIOUR_BLOCKING && top->cause.through == THROUGH_NOTHING
               ? top->step.stack
               : 0;
}

struct label why_verdict(const struct analysis *analysis, const struct why *why)
{
    if (!why->totals.count)
        return label("nothing is known of it");
    const struct why_total *top = why->totals.items;
    const struct label times =
        top->count > 1 ? label(" (%lld times)", (long long)top->count) : (struct label){0};
    /* Where a thread waits for its clients tells nothing: the cause is theirs. */
    const stack_id place = REASON_KINDS[top->cause.reason].for_work ? 0 : top->step.stack;
    return label(
        "%s of it: %s%s %s%s%s", label_percent(top->time, why->stall.end - why->stall.start).text,
        top->cause.through == THROUGH_REQUEST ? "queued while " : "",
        (top->of_many ? words_family : words_thread)(analysis, top->step.thread).text,
        words_step(analysis, &top->step).text, times.text, words_at_site(analysis, place).text);
}

void why_free(struct why *why)
{
    VEC_FREE(&why->totals);
    VEC_FREE(&why->steps);
}
