/* A source that polls sees a wait end, and not who ended it. What else happened between the same
 * two polls often tells. From the strongest:
 *
 *   1. The one task that has been seen to end waits at that place finished something, as a worker
 *      does that answers through a channel.
 *   2. A task that the waiter had created came to its end, as for a WaitGroup or a gather.
 *   3. Another task finished something that had taken most of the wait.
 *   4. Another task ran for most of the wait, as the slow stage of a pipeline does.
 *
 * A program ends as soon as its main task's last wait does, so no poll sees that. It is then taken
 * to have waited for whichever child was at work to the last.
 *
 * A server always has tasks that finish and run for other requests, so only the first two hold
 * there.
 */
#include "track/tasks/finishes.h"

#include "model/own_frames.h"
#include "track/tasks/histories.h"

/* These bound the time of one search. */
#define FINISHES_EXAMINED_MAX 256
#define SEVERAL_WAKERS UINT32_MAX
#define SAMPLES_EXAMINED_MAX 64
/* From the end of its last task, a process is gone within this. */
#define EXIT_MAX (10 * MILLISECOND)

static int by_time(const void *left, const void *right)
{
    const struct finish *a = left;
    const struct finish *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->task, b->task);
}

/* Whether the task ended it by itself, and so may then have woken another. */
static bool is_own_doing(const struct stretch *stretch)
{
    const bool awaits_outside = stretch_waits_for(stretch, TASK_WAIT_TIMER) ||
                                stretch_waits_for(stretch, TASK_WAIT_NETWORK);
    return stretch->step == TASK_RUN || awaits_outside;
}

void finishes_list(const struct task_log *log, struct finishes *finishes)
{
    for (history_id id = 1; id < log->histories.count; id++) {
        const struct history *history = history_at(log, id);
        if (history->is_exact || !history->stretches.count)
            continue;
        if (history->ended)
            VEC_PUSH(finishes, (struct finish){VEC_LAST(&history->stretches)->end,
                                               history->stretches.items->start, id, true});
        for (size_t i = 0; !process_of(log, id)->serves && i + 1 < history->stretches.count; i++) {
            const struct stretch *stretch = &history->stretches.items[i];
            if (is_own_doing(stretch))
                VEC_PUSH(finishes, (struct finish){stretch->end, stretch->start, id, false});
        }
    }
    VEC_SORT(finishes, by_time);
}

void finishes_note_waker(struct finishes *finishes, stack_id place, history_id waker)
{
    const history_id known = map_get(&finishes->usual_wakers, 0, place);
    if (place && waker)
        map_put(&finishes->usual_wakers, 0, place,
                !known || known == waker ? waker : SEVERAL_WAKERS);
}

void finishes_free(struct finishes *finishes)
{
    VEC_FREE(finishes);
    map_free(&finishes->usual_wakers);
}

struct search {
    const struct task_log *log;
    history_id waiter;
    nanos start, end, slack;
    enum task_wait wait;
};

static bool is_sibling(const struct search *search, history_id other)
{
    return other && other != search->waiter &&
           history_at(search->log, other)->process ==
               history_at(search->log, search->waiter)->process;
}

/* A child that watches a context or a connection ends because its parent has gone on, and not the
 * other way round. net/http and database/sql start one for each request. */
static bool may_be_awaited(const struct search *search, const struct history *child)
{
    const struct stretch *last = VEC_LAST(&child->stretches);
    if (search->wait == TASK_WAIT_GROUP || search->wait == TASK_WAIT_JOIN)
        return !stretch_is_idle(last);
    const bool may_bring_result = search->wait == TASK_WAIT_RECEIVE ||
                                  search->wait == TASK_WAIT_SELECT ||
                                  search->wait == TASK_WAIT_FUTURE;
    const bool only_watches = stretch_is_idle(last) || stretch_waits_for(last, TASK_WAIT_SELECT) ||
                              stretch_waits_for(last, TASK_WAIT_RECEIVE);
    return may_bring_result && !only_watches;
}

/* Higher is likelier, and 0 rules it out. */
static int strength_of(const struct search *search, const struct finish *finish)
{
    const struct history *other = history_at(search->log, finish->task);
    if (!is_sibling(search, finish->task) || finish->since >= search->end)
        return 0;
    if (finish->is_end && !may_be_awaited(search, other))
        return 0;
    if (finish->is_end && other->creator == search->waiter)
        return 2;
    const bool took_most = finish->since <= search->start + (search->end - search->start) / 2;
    return took_most && !process_of(search->log, search->waiter)->serves;
}

static const struct finish *find_finish(const struct search *search,
                                        const struct finishes *finishes)
{
    const size_t first = VEC_COUNT_UP_TO(finishes, time, search->end - search->slack - 1);
    const struct finish *best = NULL;
    int best_strength = 0;
    for (size_t i = first; i < MIN(finishes->count, first + FINISHES_EXAMINED_MAX); i++) {
        const struct finish *finish = &finishes->items[i];
        if (finish->time > search->end + search->slack)
            break;
        const int strength = strength_of(search, finish);
        const bool is_longer = best && strength == best_strength && finish->since < best->since;
        if (strength > best_strength || is_longer) {
            best = finish;
            best_strength = strength;
        }
    }
    return best;
}

/* Whether it changed its state when the wait ended, or was running then. */
static bool is_usual_waker_at_work(const struct search *search, history_id usual)
{
    if (usual == SEVERAL_WAKERS || !is_sibling(search, usual))
        return false;
    const struct stretch *last =
        history_stretch_at(history_at(search->log, usual), search->end - 1);
    return last && last->step != TASK_UNSEEN && !stretch_is_idle(last) &&
           (last->step == TASK_RUN || last->end <= search->end + search->slack);
}

/* The task that has samples for most of the wait; or 0. */
static history_id find_runner(const struct search *search)
{
    const struct task_log *log = search->log;
    const size_t first = VEC_COUNT_UP_TO(&log->samples, time, search->start - 1);
    const size_t end = VEC_COUNT_UP_TO(&log->samples, time, search->end - 1);
    const size_t step = (end - first) / SAMPLES_EXAMINED_MAX + 1;
    history_id best = 0;
    nanos most = (search->end - search->start) / 2;
    for (size_t i = first; i < end; i += step) {
        const history_id task = log->samples.items[i].task;
        nanos time = 0;
        for (size_t other = i; is_sibling(search, task) && other < end; other += step)
            if (log->samples.items[other].task == task)
                time += MIN(log->samples.items[other].weight, SECOND) * (nanos)step;
        if (time > most) {
            best = task;
            most = time;
        }
    }
    return best;
}

/* Running says more than any wait, and a wait that began late more than a watchdog's long sleep. */
static nanos claim_at_exit(const struct stretch *last)
{
    if (last->step == TASK_RUN || last->step == TASK_READY)
        return last->start + (last->step == TASK_RUN ? NANOS_MAX : NANOS_MAX / 2);
    return is_own_doing(last) && !stretch_is_idle(last) ? last->start : 0;
}

/* The child that was at work when the process exited; or 0. If another had long been stuck, a
 * watchdog may have ended the process. */
static history_id find_last_at_work(const struct search *search)
{
    const struct task_log *log = search->log;
    const nanos middle = search->start + (search->end - search->start) / 2;
    history_id best = 0;
    nanos best_claim = 0;
    bool is_any_stuck = false;
    const bool has_runner = find_runner(search);
    for (history_id id = 1; id < log->histories.count; id++) {
        const struct history *child = history_at(log, id);
        const bool is_child = child->creator == search->waiter || !child->creator;
        if (!is_sibling(search, id) || !is_child || !child->stretches.count)
            continue;
        const struct stretch *last = VEC_LAST(&child->stretches);
        if (last->end < search->end - EXIT_MAX)
            continue;
        if ((stretch_waits_for_lock(last) || stretch_waits_for(last, TASK_WAIT_SEND)) &&
            last->start < middle)
            return 0;
        is_any_stuck |= stretch_waits_for_task(last) && last->start < middle;
        /* The runtime's own task that waits for signals is in one system call all along. */
        const bool is_in_call = last->step == TASK_RUN && last->start < middle && !has_runner;
        const bool is_users =
            child->creation_stack &&
            stacks_is_users(&log->trace->stacks, &log->trace->names, child->creation_stack);
        const nanos claim = is_in_call && !is_users ? 0 : claim_at_exit(last);
        best = claim > best_claim ? id : best;
        best_claim = MAX(best_claim, claim);
    }
    return best_claim < middle && is_any_stuck ? 0 : best;
}

struct wait_part finishes_infer_waker(const struct task_log *log, const struct finishes *finishes,
                                      history_id task, const struct stretch *wait, nanos end)
{
    const struct history *history = history_at(log, task);
    const struct search search = {
        log, task, wait->start, end, history_slack_at_end(history, wait), wait->wait};
    struct wait_part part = {wait->start, .end = end};
    if (history->is_exact)
        return part;
    const bool was_ended = end < wait->end || !history_is_cut_short(history, wait);
    const struct finish *finish = was_ended ? find_finish(&search, finishes) : NULL;
    const struct runtime_process *process = process_of(log, task);
    const history_id usual = map_get(&finishes->usual_wakers, 0, wait->stack);
    if (was_ended && is_usual_waker_at_work(&search, usual))
        part.holder.task = usual;
    else if (finish)
        part.holder.task = finish->task;
    else if (!was_ended && history->is_main && process->has_exited && !process->serves)
        part.holder.task = find_last_at_work(&search);
    if (!part.holder.task && !process->serves)
        part.holder.task = find_runner(&search);
    const struct stretches *others = &history_at(log, part.holder.task)->stretches;
    if (!others->count || others->items->start >= end)
        return (struct wait_part){wait->start, .end = end};
    part.start = MAX(wait->start, others->items->start);
    part.is_inferred = true;
    return part;
}
