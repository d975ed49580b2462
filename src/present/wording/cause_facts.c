/* The lines of a finding that tell its causes: who waited, who held the lock, and what they did. */
#include "explain/causes/causes.h"
#include "explain/totals/cpu_budget.h"
#include "present/wording/findings.h"
#include "present/wording/tasks.h"
#include "present/wording/words.h"

static void add_waiter(const struct analysis *analysis, const struct cause *cause,
                       struct finding_words *words)
{
    const struct object *object = trace_object(analysis->trace, cause->waiter.object);
    struct buffer *out = finding_words_begin_fact(words, "waiting", cause->waiter.stack);
    buffer_printf(out, "%s", words_party(analysis, cause->waiter).text);
    /* A lock that is named for this very line would only repeat it. */
    const bool is_telling = object_is_lock(object) || object->of_tasks || !cause->waiter.stack;
    if (is_telling) {
        buffer_printf(out, ", ");
        words_add_object(out, analysis, cause->waiter.object);
    }
    words_add_at(out, analysis, cause->waiter.stack);
    if (cause->reason == REASON_POLLED_LOCK)
        buffer_printf(out, "; it polls for the lock, and sleeps between tries");
    if (cause_is_through_lock(cause) && !object_is_lock(object))
        buffer_printf(out, object_is_futex(object) && !analysis->sites.serves[cause->waiter.thread]
                               ? "; these threads seem to take turns at one lock"
                               : " (a lock, to judge by who ends the wait)");
}

/* Where the function that waits has no name, its trail ends somewhere short of the wait, and may
 * hold only layers that pass a call on. So the callers of those are told too. */
static void add_callers(const struct analysis *analysis, stack_id place,
                        struct finding_words *words)
{
    const struct trace *trace = analysis->trace;
    stack_id frames[TRAIL_FRAMES];
    if (trail_frames(analysis, place, frames) < TRAIL_FRAMES ||
        stacks_has_symbol(&trace->stacks, &trace->names, place))
        return;
    const stack_id caller =
        sites_stack_info(analysis, stacks_frame(&trace->stacks, frames[TRAIL_FRAMES - 1])->caller)
            ->site;
    if (!trail_frames(analysis, caller, frames) || sites_is_wrapper(analysis, frames[0]) ||
        !stacks_has_symbol(&trace->stacks, &trace->names, frames[0]))
        return;
    struct buffer *out = finding_words_begin_fact(words, "callers", frames[0]);
    buffer_printf(out, "such as ");
    words_add_trail(out, analysis, frames[0]);
}

/* A finding's cause has the place of its longest waits. One holder may stop others elsewhere, as
 * when the first in a queue waits for the holder and the rest wait for the first. */
static void add_other_waiter(const struct analysis *analysis, const struct cause *cause,
                             struct finding_words *words)
{
    const struct cause_key key = cause_key_of(analysis, cause, BY_PLACE);
    VEC_EACH (other, &analysis->diagnosis.causes) {
        if (other->time < cause->time / 100 * LARGE_SHARE)
            return;
        const struct cause_key other_key = cause_key_of(analysis, other, BY_PLACE);
        const bool come_alike = cause->through == other->through && other->waiter.thread;
        const bool have_one_culprit = other->culprit.thread == cause->culprit.thread &&
                                      other->what == cause->what && other->reason == cause->reason;
        const bool waits_elsewhere =
            other_key.waiter_place && other_key.waiter_place != key.waiter_place;
        if (come_alike && have_one_culprit && waits_elsewhere) {
            struct buffer *out = finding_words_begin_fact(words, "also", other->waiter.stack);
            buffer_printf(out, "%s", words_party(analysis, other->waiter).text);
            words_add_at(out, analysis, other->waiter.stack);
            return;
        }
    }
}

/* `thread` held the lock in the cause's worst case. */
static void add_one_holder(const struct analysis *analysis, const struct cause *cause,
                           thread_id thread, struct buffer *out)
{
    words_add_thread(out, analysis, thread, stall_middle(&cause->worst));
    const char *certainty = tasks_certainty(analysis, cause);
    if (cause->flags & CAUSE_MANY_HOLDERS)
        buffer_printf(out, *certainty ? " among others" : " (among others)");
    buffer_printf(out, "%s", certainty);
}

/* The culprit is the holder itself, or else the thread that carries it or is to. */
static void add_task_holder(const struct analysis *analysis, const struct cause *cause,
                            struct buffer *out)
{
    const struct party *holder = &cause->holder;
    const bool is_carried = trace_is_task(analysis->trace, holder->thread) &&
                            !trace_is_task(analysis->trace, cause->culprit.thread);
    add_one_holder(analysis, cause, holder->thread, out);
    buffer_printf(out, ", %s ", is_carried ? "whose thread" : "which");
    words_add_doing(out, analysis, cause);
    if (holder->stack && (!cause->culprit.stack || is_carried)) {
        buffer_printf(out, "; it has it at ");
        words_add_trail(out, analysis, holder->stack);
    }
}

static void add_holder(const struct analysis *analysis, const struct cause *cause,
                       struct buffer *out)
{
    const struct party *holder = &cause->holder;
    const bool is_of_tasks = tasks_is_awaited_by_task(analysis, cause);
    const char *unknown_holder = is_of_tasks ? "not known" : "a thread that was not seen";
    /* A sum of many such waits may have its waiter and its culprit from different ones. */
    const bool is_own_wait = is_of_tasks || cause->waiter.thread == cause->culprit.thread;
    if (is_own_wait && cause->waiter.object == cause->culprit.object) {
        if (holder->thread)
            add_one_holder(analysis, cause, holder->thread, out);
        if (holder->thread && !analysis->program.members[holder->thread])
            buffer_printf(out, ", outside the program");
        buffer_printf(out, "%s%s", holder->thread ? "" : unknown_holder,
                      cause->flags & CAUSE_UNFINISHED ? ", to the end of the trace" : "");
        return;
    }
    if (is_of_tasks && holder->thread && !holder->object) {
        add_task_holder(analysis, cause, out);
        return;
    }
    if (holder->object) {
        add_one_holder(analysis, cause, holder->thread, out);
        buffer_printf(out, ", which waits ");
        words_add_object(out, analysis, holder->object);
        words_add_at(out, analysis, holder->stack);
        buffer_printf(out, ", while ");
    }
    /* Many processes may have held it, but the one that held it longest is the one to look at. */
    if (!holder->object && cause->worst_time > cause->time / UNUSUAL_TIMES &&
        trace_pid(analysis->trace, cause->culprit.thread) !=
            trace_pid(analysis->trace, cause->waiter.thread))
        add_one_holder(analysis, cause, cause->culprit.thread, out);
    else
        words_add_culprit(out, analysis, cause);
    buffer_printf(out, holder->object ? " " : ", which ");
    words_add_doing(out, analysis, cause);
    if (!holder->object && holder->stack && !cause->culprit.stack) {
        buffer_printf(out, ", and releases it at ");
        words_add_trail(out, analysis, holder->stack);
    }
}

static void add_cause(const struct analysis *analysis, const struct finding *finding,
                      const struct cause *cause, struct finding_words *words)
{
    static const char *const LABELS[THROUGH_COUNT] = {"cause", "held by", "cause", "behind"};
    const enum through through =
        cause->flags & CAUSE_ALSO_QUEUED && finding_kind_of(finding) == FINDING_QUEUEING
            ? THROUGH_REQUEST
            : cause->through;
    struct buffer *out = finding_words_begin_fact(
        words, LABELS[through], cause->culprit.stack ? cause->culprit.stack : cause->holder.stack);
    if (cause->peer)
        buffer_printf(out, "in %s, ", cause->peer);
    if (cause_is_through_lock(cause)) {
        add_holder(analysis, cause, out);
    } else {
        words_add_culprit(out, analysis, cause);
        buffer_printf(out, "%s", tasks_certainty(analysis, cause));
        buffer_printf(out, through == THROUGH_REQUEST ? ", which " : " ");
        words_add_doing(out, analysis, cause);
    }

    if (cause->time < finding->time / 100 * 95)
        buffer_printf(out, " (%s of it)", label_percent(cause->time, finding->time).text);
}

static bool is_told(const struct finding *finding, size_t number)
{
    const struct cause *cause = &finding->causes[number];
    const nanos least = finding->time / 100 * PART_SHARE_MIN;
    return number == 0 || cause->time >= least ||
           (cause == finding_lock_cause(finding) && finding_has(finding, FINDING_CONTENTION) &&
            !reason_is_overhead(finding->causes->reason));
}

void finding_words_add_causes(const struct analysis *analysis, const struct finding *finding,
                              bool has_own_headline, struct finding_words *words)
{
    uint64_t waiter_told = 0;
    bool scaled = false;
    for (size_t i = 0; i < finding->cause_count; i++) {
        const struct cause *cause = &finding->causes[i];
        const struct cause_key key = cause_key_of(analysis, cause, BY_PLACE);
        const uint64_t waiter = key.waiter_place ? key.waiter_place : key.waiter_object;
        if (!is_told(finding, i))
            continue;
        const bool is_of_lock = cause_is_through_lock(cause);
        const bool has_new_waiter = cause->waiter.thread && waiter != waiter_told;
        const bool is_told_as_queue =
            has_own_headline && finding_kind_of(finding) == FINDING_SERIAL;
        const bool holds_up_anybody = cause->what == WHAT_CPU || cause->flags & CAUSE_PACING;
        const bool waiter_matters = is_of_lock || (!holds_up_anybody && !is_told_as_queue);
        const bool may_lead = !i || (is_of_lock && !cause_is_through_lock(finding->causes));
        if (has_new_waiter && waiter_matters && may_lead) {
            add_waiter(analysis, cause, words);
            add_callers(analysis, cause->waiter.stack, words);
            add_other_waiter(analysis, cause, words);
            waiter_told = waiter;
        }
        add_cause(analysis, finding, cause, words);
        scaled |= cause->flags & CAUSE_SCALED;
    }
    const struct cause *top = finding->causes;
    if (top->flags & CAUSE_ALSO_QUEUED && finding_kind_of(finding) == FINDING_IO)
        buffer_printf(finding_words_begin_fact(words, "queue", 0),
                      "other requests queue behind those that wait");
    if (scaled && analysis->trace->counters[COUNTER_RATIONED_STACKS])
        buffer_printf(
            finding_words_begin_fact(words, "note", 0),
            "only some waits have a stack; the rest count for the places of similar waits");
    if (top->what == WHAT_UNKNOWN && analysis->trace->counters[COUNTER_UNFLAGGED_WAKERS] &&
        trace_object(analysis->trace, top->culprit.object)->kind == OBJECT_UNINTERRUPTIBLE)
        buffer_printf(finding_words_begin_fact(words, "note", 0),
                      "without interrupt flags, a kernel lock held by one of its own threads looks "
                      "the same as the disk");
}
