#include "explain/why/why.h"

#include "explain/causes/causes.h"
#include "explain/jobs/jobs.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"
#include "explain/walk/handoffs.h"
#include "explain/walk/rivals.h"

#define STEPS_KEPT 200000

struct explainer {
    const struct analysis *analysis;
    struct why *why;
    struct slice pending; /* a step, which earlier pieces of it may yet lengthen */
    struct cause pending_cause;
};

/* The stack of the last sample in a running step; or 0. */
static stack_id last_sample(const struct analysis *analysis, const struct slice *step)
{
    struct slice sample = {.end = step->start};
    stack_id stack = 0;
    const struct track track = {TRACK_SAMPLES, step->thread};
    while (store_slice_after(analysis->store, track, sample.end, &sample) &&
           sample.start < step->end)
        stack = sample.stack;
    return stack;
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
    if (why->steps.count == STEPS_KEPT) {
        why->omitted++;
        return;
    }
    const struct analysis *analysis = explainer->analysis;
    step.reason = reason_of(analysis, &explainer->pending_cause);
    if (step.state == BEHAVIOUR_PREEMPTED)
        step.rival = rivals_main(analysis, &step);
    if (explainer->pending_cause.what == WHAT_RUNNING &&
        trace_thread(analysis->trace, step.thread)->samples)
        step.stack = last_sample(analysis, &step);
    VEC_PUSH(&why->steps, step);
}

static bool is_earlier_piece(const struct explainer *explainer, const struct slice *step,
                             const struct cause *cause)
{
    const struct slice *pending = &explainer->pending;
    const struct cause *pending_cause = &explainer->pending_cause;
    const bool does_the_same = pending->thread == step->thread && pending->state == step->state &&
                               pending->object == step->object && pending->rival == step->rival;
    const bool is_queued_alike =
        (pending_cause->through == THROUGH_REQUEST) == (cause->through == THROUGH_REQUEST);
    return does_the_same && is_queued_alike && pending_cause->reason == cause->reason;
}

static void take_step(void *receiver, const struct slice *step, struct cause *cause)
{
    struct explainer *explainer = receiver;
    struct slice *pending = &explainer->pending;
    if (is_earlier_piece(explainer, step, cause)) {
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

/* A place stands for the whole stack that it was found in. */
static stack_id whole_stack(const struct analysis *analysis, stack_id place, stack_id stack)
{
    return sites_place(analysis, stack) == place ? stack : place;
}

/* A wait that is retried says who held its lock only in its last part. */
static void take_ending(const struct analysis *analysis, struct slice *step)
{
    struct slice part;
    if (!store_slice_at(analysis->store, track_of_thread(step->thread), step->start, &part))
        return;
    const struct slice last = whole_waits_last_part(analysis, step->thread, &part);
    if (last.holder && last.object == step->object) {
        step->holder = last.holder;
        step->ended_by = last.ended_by;
        step->flags = last.flags;
    }
}

static struct why_total total_of(const struct analysis *analysis, const struct cause *cause,
                                 const struct cause_sum *sum)
{
    struct why_total total = {*cause, sum->step,
                              whole_stack(analysis, cause->waiter.stack, sum->waiter_stack)};
    const bool is_of_one_thread = !(cause->flags & (CAUSE_MANY_THREADS | CAUSE_MANY_FAMILIES));
    total.step.thread = is_of_one_thread ? cause->culprit.thread : sum->step.thread;
    total.step.stack = whole_stack(analysis, cause->culprit.stack, sum->step.stack);
    total.step.reason = reason_of(analysis, cause);
    total.step.rival = cause->rival;
    if (total.step.state == BEHAVIOUR_BLOCKING && total.step.object)
        take_ending(analysis, &total.step);
    return total;
}

static void add_totals(struct cause_gatherer *gatherer, struct why *why)
{
    struct causes placed = {0};
    struct causes causes = {0};
    causes_finish(gatherer, &placed);
    causes_add_up(gatherer->analysis, &placed, BY_FAMILY, &causes);
    VEC_EACH (cause, &causes)
        VEC_PUSH(&why->totals,
                 total_of(gatherer->analysis, cause, &gatherer->sums.all.items[cause->sum - 1]));
    why->time = gatherer->time;
    causes_free_gatherer(gatherer);
    VEC_FREE(&placed);
    VEC_FREE(&causes);
}

void why_explain(const struct analysis *analysis, const struct stall *stall, struct why *why)
{
    struct kept_job kept = {0};
    job_of_stall(analysis, stall, &kept);
    *why = (struct why){*stall, kept.job, .segments = kept.segments};
    struct explainer explainer = {analysis, .why = why};
    const struct job_walk_sink observer = {take_step, take_wait, &explainer};
    struct cause_gatherer gatherer = {analysis, &FILTER_EMPTY, .observer = &observer};
    causes_add_job(&gatherer, &why->job, (struct job_norm){0});
    add_pending(&explainer);
    VEC_SORT(&why->steps, slice_by_start);
    add_totals(&gatherer, why);
}

void why_explain_waits(const struct analysis *analysis, object_id object, struct why *why)
{
    *why = (struct why){0};
    struct cause_gatherer gatherer = {analysis, .filter = &FILTER_EMPTY};
    struct handoffs handoffs;
    handoffs_find(analysis, object, &handoffs);
    VEC_EACH (handoff, &handoffs.ranked) {
        const struct slice *slice = &handoff->wait;
        const bool is_known =
            object || object_is_lock(trace_object(analysis->trace, slice->object));
        /* Only the last part of such a wait has the waker that shows it to be for a lock. */
        const bool acts_as_lock =
            !is_known && slice->waker && sites_is_lock(analysis, slice->thread, slice);
        const nanos start =
            acts_as_lock ? whole_waits_first_began(analysis, slice->thread, slice) : slice->start;
        const struct job wait = job_on_thread(job_kind_of_stretch(analysis), slice->thread,
                                              MAX(start, analysis->totals.start),
                                              MIN(slice->end, analysis->totals.end));
        if ((is_known || acts_as_lock) && wait.start < wait.end)
            causes_add_job(&gatherer, &wait, (struct job_norm){0});
    }
    VEC_FREE(&handoffs.ranked);
    add_totals(&gatherer, why);
}

stack_id why_waiter_stack(const struct analysis *analysis, const struct why *why)
{
    const struct stall *stall = &why->stall;
    struct slice wait = {0};
    if (stall_is_wait(stall->kind))
        store_slice_at(analysis->store, track_of_thread(stall->thread), stall->start, &wait);
    if (wait.stack || !why->totals.count)
        return wait.stack;
    const struct why_total *top = why->totals.items;
    if (top->cause.waiter.thread)
        return top->waiter_stack;
    const bool is_own_wait =
        top->step.state == BEHAVIOUR_BLOCKING && top->cause.through == THROUGH_NOTHING;
    return is_own_wait ? top->step.stack : 0;
}

void why_free(struct why *why)
{
    VEC_FREE(&why->totals);
    VEC_FREE(&why->steps);
    VEC_FREE(&why->segments);
}
