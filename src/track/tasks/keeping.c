#include "track/tasks/keeping.h"

#include "track/tasks/histories.h"

/* The longest jobs come first, and the rest keep the evidence of their threads alone. */
#define TASKS_KEPT_MAX ((size_t)100000)
/* A program with no requests that can be timed has all its work for a job. So many of the tasks
 * that do most of that are kept, if each has at least one part in BUSY_ONE_IN of the trace's time.
 */
#define BUSY_TASKS_MAX ((size_t)256)
#define BUSY_ONE_IN 100
/* A wait for a lock that lasts this long and never ends may be part of a deadlock. */
#define STUCK_MIN (50 * MILLISECOND)
#define HUNG_MIN (500 * MILLISECOND)
#define STUCK_EACH_PLACE_MAX 4
#define STUCK_PLACES_MAX 64

/* A time in which a task matters. */
struct need {
    history_id task;
    nanos from, to;
    nanos weight;
};

struct needs {
    struct need *items;
    size_t count, capacity;
};

struct keeper {
    struct task_log *log;
    const struct holders *holders;
    struct needs open;
    struct wait_parts parts;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct need *a = left;
    const struct need *b = right;
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->task, b->task);
}

/* False if there is no room for it. */
static bool keep(struct task_log *log, struct need need)
{
    struct history *history = history_at(log, need.task);
    const size_t next_id = trace_thread_limit(log->trace) + log->kept.count;
    if (!history->kept_as) {
        if (log->kept.count == TASKS_KEPT_MAX || next_id >= THREADS_MAX)
            return false;
        history->kept_as = (thread_id)next_id;
        history->needed_from = need.from;
        VEC_PUSH(&log->kept, need.task);
    }
    history->needed_from = MIN(history->needed_from, need.from);
    history->needed_to = MAX(history->needed_to, need.to);
    return true;
}

static void keep_with_holders(struct keeper *keeper, struct need first)
{
    VEC_PUSH(&keeper->open, first);
    while (keeper->open.count) {
        const struct need need = keeper->open.items[--keeper->open.count];
        if (!keep(keeper->log, need))
            continue;
        EACH_STRETCH (wait, history_at(keeper->log, need.task), need.from, need.to) {
            if (wait->is_followed || !stretch_waits_for_task(wait))
                continue;
            wait->is_followed = true;
            holders_divide(keeper->holders, need.task, wait, &keeper->parts);
            VEC_EACH (part, &keeper->parts)
                if (part->holder.task)
                    VEC_PUSH(&keeper->open,
                             (struct need){part->holder.task, part->start, .to = part->end});
        }
    }
}

static void keep_heaviest(struct keeper *keeper, struct needs *needs, size_t most)
{
    VEC_SORT(needs, heaviest_first);
    for (size_t i = 0; i < MIN(needs->count, most); i++)
        keep_with_holders(keeper, needs->items[i]);
    VEC_FREE(needs);
}

static struct need whole_life(const struct task_log *log, history_id task, nanos weight)
{
    const struct stretches *stretches = &history_at(log, task)->stretches;
    return (struct need){task, stretches->items->start, VEC_LAST(stretches)->end, weight};
}

/* A server's tasks run for quick requests too, so there only the waits for locks count. */
static nanos busy_time(const struct history *history, bool serves)
{
    nanos time = 0;
    VEC_EACH (stretch, &history->stretches) {
        const bool is_active = stretch->step == TASK_RUN || stretch->step == TASK_READY;
        const bool is_at_work = (is_active && !serves) || stretch_waits_for_lock(stretch);
        time += is_at_work ? stretch->end - stretch->start : 0;
    }
    return time;
}

static void keep_runs(struct keeper *keeper)
{
    const struct task_log *log = keeper->log;
    const nanos length = log->trace->counters[COUNTER_END] - log->trace->counters[COUNTER_START];
    struct needs busy = {0};
    for (history_id id = 1; id < log->histories.count; id++) {
        const struct history *history = history_at(log, id);
        const struct runtime_process *process = process_of(log, id);
        const bool has_jobs = process->timed_lead > 0 || process->has_streams;
        if (has_jobs || !history->stretches.count)
            continue;
        const nanos time = busy_time(history, process->serves);
        if (history->is_main && !process->serves)
            keep_with_holders(keeper, whole_life(log, id, 0));
        else if (time && time >= length / BUSY_ONE_IN)
            VEC_PUSH(&busy, whole_life(log, id, time));
    }
    keep_heaviest(keeper, &busy, BUSY_TASKS_MAX);
}

/* The processes whose main task ends in a long wait for another, and so may hang. The caller frees
 * this. */
static bool *find_hung_runs(const struct task_log *log)
{
    bool *is_hung = mem_alloc(log->processes.count, sizeof *is_hung);
    for (history_id id = 1; id < log->histories.count; id++) {
        const struct history *history = history_at(log, id);
        const struct stretch *wait = history->is_main ? history_last_wait(history) : NULL;
        is_hung[history->process] |= wait && stretch_waits_for_task(wait) &&
                                     wait->end - wait->start >= HUNG_MIN &&
                                     !process_of(log, id)->serves;
    }
    return is_hung;
}

/* Of a crowd that is stuck at one place, the first few stand for all. */
static void keep_stuck(struct keeper *keeper)
{
    const struct task_log *log = keeper->log;
    struct needs stuck = {0};
    struct map at_place = {0};
    bool *is_hung = find_hung_runs(log);
    for (history_id id = 1; id < log->histories.count; id++) {
        const struct history *history = history_at(log, id);
        const struct stretch *wait = history_last_wait(history);
        if (!wait || stretch_waits_for(wait, TASK_WAIT_IDLE))
            continue;
        const bool is_locked_out =
            stretch_waits_for_lock(wait) && wait->end - wait->start >= STUCK_MIN;
        if (is_locked_out || is_hung[history->process])
            VEC_PUSH(&stuck, (struct need){id, wait->start, wait->end, wait->end - wait->start});
    }
    VEC_SORT(&stuck, heaviest_first);
    VEC_EACH (need, &stuck) {
        const stack_id place = history_last_wait(history_at(log, need->task))->stack;
        const uint32_t count = map_get(&at_place, 0, place);
        map_put(&at_place, 0, place, count + 1);
        if (count < STUCK_EACH_PLACE_MAX && at_place.count <= STUCK_PLACES_MAX)
            keep_with_holders(keeper, *need);
    }
    VEC_FREE(&stuck);
    map_free(&at_place);
    free(is_hung);
}

void keeping_choose(struct task_log *log, const struct holders *holders)
{
    struct keeper keeper = {log, .holders = holders};
    struct needs requests = {0};
    VEC_EACH (request, &log->requests)
        if (request->task)
            VEC_PUSH(&requests, (struct need){request->task, request->from, request->to,
                                              request->to - request->from});
    keep_stuck(&keeper);
    keep_heaviest(&keeper, &requests, SIZE_MAX);
    keep_runs(&keeper);
    VEC_FREE(&keeper.open);
    VEC_FREE(&keeper.parts);
}
