/* Decides which tasks are read in a poll. Reading one costs tens of microseconds, so where the
 * budget does not reach to all, they are read in this order:
 *
 *     1. those that others wait for
 *     2. those that have stayed in one wait since the poll before, as a slow request does
 *     3. those that have only just moved, most of which will have moved again by the next poll
 *     4. in turns, the quiet ones: those that were there at the start, or have long stood still */
#include "record/python/asyncio_watch.h"

#include "record/python/asyncio_heads.h"
#include "record/python/asyncio_holders.h"
#include "record/python/asyncio_loops.h"
#include "record/python/asyncio_notes.h"

/* So much work can be saved up. Work that can be done without leaves the reserve alone, which is
 * for bursts of slow requests. Polls slow down as that runs low. */
#define BURST (40 * MILLISECOND)
#define RESERVE (30 * MILLISECOND)
#define RESERVE_LOW (10 * MILLISECOND)
#define SLOWED_GAP_MAX (30 * MILLISECOND)
#define SCAN_BURST (4 * MILLISECOND)
/* Listing and sweeping each get one part in this many of the budget. */
#define SCAN_PARTS 4
/* The recorder's buffers are not emptied during a poll. */
#define POLL_TIME_MAX (2 * MILLISECOND)
/* While little is saved up, a wait's evidence is read again when it has grown by this part. */
#define CHECKS_EACH_DOUBLING 4
#define QUIET_CHECK_GAP (250 * MILLISECOND)
/* In a crowd, the checks of one task are further apart by this much for each other task. */
#define QUIET_CHECK_GAP_EACH MILLISECOND
#define QUIET_TURNS_EACH_POLL 128
/* Tasks are searched thoroughly for this long after a holder was hard to find. */
#define THOROUGH_FOR (2 * SECOND)
/* So many that have only just moved are read in any poll in which a holder is sought. */
#define HOLDERS_SOUGHT_EACH_POLL 4

struct examination {
    struct poll poll;
    nanos deadline;       /* on the clock of the wall */
    nanos spare_deadline; /* for the work that can be done without */
    enum thoroughness thoroughness;
    bool is_frugal; /* nothing is spare */
};

struct asyncio_watch *asyncio_watch_new(void)
{
    return mem_alloc(1, sizeof(struct asyncio_watch));
}

static void read_task(const struct examination *examination, struct watched_task *task)
{
    const struct poll *poll = &examination->poll;
    struct asyncio_watch *watch = poll->watch;
    const bool was_read = task->knowledge != TASK_IS_UNREAD;
    struct reading reading = task->reading;
    reading_take(&watch->reader, task->address, examination->thoroughness, &watch->chain, &reading);
    task->reading.evidence = reading.evidence;
    const bool is_another =
        task->reading.facts.identity && task->reading.facts.identity != reading.facts.identity;
    const bool has_moved = reading.step != task->reading.step ||
                           reading.position != task->reading.position || is_another;
    if (was_read && has_moved) {
        notes_of_move(poll, task, task->checked_at);
        loops_of_task(poll, task)->has_moved = true;
    }
    if (is_another || reading.step == TASK_END)
        notes_of_end(poll, task);
    task->reading = reading;
    task->checked_at = poll->now;
    if (reading.step != TASK_UNSEEN)
        task->knowledge = reading.step == TASK_END ? TASK_IS_GONE : TASK_IS_READ;
    /* What it does now may have begun only after the last look at its head. */
    else if (task->since < poll->now)
        notes_of_move(poll, task, poll->now);
    notes_of_state(poll, task, false);
}

static void examine(const struct examination *examination, struct watched_task *task)
{
    const struct poll *poll = &examination->poll;
    const struct reading *reading = &task->reading;
    if (task->checked_at == poll->now || !task->head.coroutine)
        return;
    const bool lacks_holds = reading->depth && reading->thoroughness < examination->thoroughness;
    const struct python_memory *memory = &poll->watch->reader.python->objects.memory;
    const bool may_skim = examination->is_frugal && !task->is_wanted && !reading->holds.count;
    task->is_wanted = false;
    if (task->knowledge == TASK_IS_UNREAD || lacks_holds ||
        !(may_skim ? chain_ends_hold : chain_evidence_holds)(memory, &reading->evidence)) {
        read_task(examination, task);
        return;
    }
    task->checked_at = poll->now;
    if (reading->step == TASK_READY || reading->step == TASK_RUN)
        loops_of_task(poll, task)->lags |= loops_of_task(poll, task)->tid != 0;
}

static bool is_urgent(const struct poll *poll, const struct watched_task *task)
{
    (void)poll;
    return task->is_wanted;
}

static bool is_due(const struct poll *poll, const struct watched_task *task)
{
    if (task->knowledge == TASK_IS_UNREAD)
        return task->since <= poll->watch->polled_at;
    const bool is_about_to_move = task->knowledge == TASK_IS_READ && !task_waits(task);
    return is_about_to_move ||
           (poll->now - task->checked_at) * CHECKS_EACH_DOUBLING >= poll->now - task->since;
}

static bool is_unread(const struct poll *poll, const struct watched_task *task)
{
    (void)poll;
    return task->knowledge == TASK_IS_UNREAD;
}

static bool is_recent(const struct poll *poll, const struct watched_task *task)
{
    return poll->now - task->since < SECOND || task_waits_for_holder(task) ||
           poll->now - task->checked_at >= QUIET_CHECK_GAP;
}

static void examine_active(const struct examination *examination,
                           bool (*is_chosen)(const struct poll *, const struct watched_task *),
                           nanos deadline, size_t count_max)
{
    const struct poll *poll = &examination->poll;
    struct watched_tasks *active = &poll->watch->active;
    /* A poll that runs out of time must not leave out the same tasks each time. */
    const size_t first = map_scramble((uint64_t)poll->now) % (active->count + 1);
    for (size_t i = 0, count = active->count; i < count && count_max; i++) {
        struct watched_task *task = active->items[(first + i) % count];
        if (task->checked_at == poll->now || !task->head.coroutine || !is_chosen(poll, task))
            continue;
        if (nanos_now() >= deadline)
            return;
        examine(examination, task);
        count_max--;
    }
}

static void examine_quiet(const struct examination *examination, nanos deadline, size_t count_max)
{
    const struct poll *poll = &examination->poll;
    struct asyncio_watch *watch = poll->watch;
    const nanos gap = MAX(QUIET_CHECK_GAP, (nanos)watch->all.count * QUIET_CHECK_GAP_EACH);
    for (size_t turns = MIN(watch->all.count, QUIET_TURNS_EACH_POLL); turns && count_max; turns--) {
        struct watched_task *task = watch->all.items[watch->cursor % watch->all.count];
        const bool is_its_turn =
            task->knowledge == TASK_IS_UNREAD || poll->now - task->checked_at >= gap;
        if (!task->is_active && is_its_turn) {
            if (nanos_now() >= deadline)
                return;
            const nanos since = task->since;
            examine(examination, task);
            if (task->since != since || task->is_told || task->reading.holds.count)
                task_activate(watch, task);
            count_max--;
        }
        watch->cursor++;
    }
}

static enum thoroughness thoroughness_of(const struct poll *poll)
{
    const struct asyncio_watch *watch = poll->watch;
    if (!watch->contended_at || poll->now - watch->contended_at >= THOROUGH_FOR)
        return THOROUGH_FOR_NONE;
    return watch->has_several_contentions ? THOROUGH_FOR_ALL : THOROUGH_UNLESS_WAITER;
}

static void examine_tasks(const struct poll *poll, nanos spare)
{
    const nanos began = nanos_now();
    const struct examination examination = {*poll, began + POLL_TIME_MAX,
                                            began + MIN(spare, POLL_TIME_MAX),
                                            thoroughness_of(poll), spare < 0};
    examine_active(&examination, is_urgent, examination.deadline, SIZE_MAX);
    examine_active(&examination, is_due, examination.deadline, SIZE_MAX);
    if (poll->watch->lacks_holder)
        examine_active(&examination, is_unread, examination.deadline, HOLDERS_SOUGHT_EACH_POLL);
    examine_quiet(&examination, examination.deadline, 1);
    examine_active(&examination, is_unread, examination.spare_deadline, SIZE_MAX);
    examine_active(&examination, is_recent, examination.spare_deadline, SIZE_MAX);
    examine_quiet(&examination, examination.spare_deadline, SIZE_MAX);
}

bool asyncio_budget_allows(const struct asyncio_budget *budget, nanos now)
{
    return now >= budget->poll_due && !allowance_is_spent(budget->all, now);
}

/* It is negative once the reserve is in use. */
static nanos spare_time(const struct asyncio_budget *budget, nanos now)
{
    return MIN((now - budget->all.paid_until) / budget->share, BURST) - RESERVE;
}

static void charge(struct allowance *allowance, int32_t share, nanos burst, nanos now, nanos began)
{
    allowance_charge(allowance, (struct allowance_terms){share, burst}, now,
                     nanos_own_cpu_time() - began);
}

static void read_heads(const struct poll *poll, struct asyncio_budget *budget, bool is_charged)
{
    struct asyncio_watch *watch = poll->watch;
    const int32_t share = budget->share * SCAN_PARTS;
    const bool has_few = watch->all.count <= FEW_TASKS;
    const bool has_rings = watch->reader.task.links;
    if (!has_rings && !allowance_is_spent(budget->listing, poll->now)) {
        const nanos began = nanos_own_cpu_time();
        heads_list_set(poll);
        if (is_charged)
            charge(&budget->listing, share, SCAN_BURST, poll->now, began);
    }
    /* A few sweeps are saved up for the times when a holder may be among the quiet tasks. */
    const nanos kept_back = watch->lacks_holder ? 0 : SCAN_BURST * share;
    if (has_few || allowance_is_spent(budget->sweeping, poll->now - kept_back)) {
        heads_read(poll, has_few);
    } else {
        const nanos began = nanos_own_cpu_time();
        heads_read(poll, true);
        if (is_charged)
            charge(&budget->sweeping, share, SCAN_BURST, poll->now, began);
    }
    if (has_rings)
        heads_follow_rings(poll);
}

static bool has_tasks(const struct poll *poll, struct asyncio_budget *budget)
{
    struct registry *registry = &poll->watch->registry;
    if (!registry->is_found && poll->now >= registry->search_due) {
        const nanos began = nanos_own_cpu_time();
        registry_find(registry, &poll->watch->reader, poll->process->interpreter, poll->now);
        charge(&budget->all, budget->share, BURST, poll->now, began);
    }
    return registry->is_found;
}

void asyncio_watch_poll(struct asyncio_watch *watch, const struct asyncio_process *process,
                        struct asyncio_budget *budget, struct events *out)
{
    const struct poll poll = {watch, process, out, nanos_now()};
    watch->reader.python = process->reader;
    if (!has_tasks(&poll, budget))
        return;
    /* The tasks that are there at the start are listed once, which must not hold up later polls. */
    const bool is_charged = watch->listed_at;
    if (!is_charged)
        read_heads(&poll, budget, false);
    const nanos began = nanos_own_cpu_time();
    if (is_charged)
        read_heads(&poll, budget, true);
    const nanos spare = spare_time(budget, poll.now);
    const nanos examined_from = nanos_own_cpu_time();
    examine_tasks(&poll, spare);
    holders_name(&poll);
    loops_judge(&poll);
    heads_retire(&poll);
    watch->polled_at = poll.now;
    charge(&budget->all, budget->share, BURST, poll.now, began);
    /* With nothing saved up, each sweep would leave a gap in the polls. So they slow down sooner.
     */
    const nanos gap = 2 * (nanos_own_cpu_time() - examined_from) * budget->share;
    if (spare + RESERVE < RESERVE_LOW)
        budget->poll_due = poll.now + MIN(gap, SLOWED_GAP_MAX);
}

void asyncio_watch_restate(struct asyncio_watch *watch, const struct asyncio_process *process,
                           nanos since, struct events *out)
{
    watch->reader.python = process->reader;
    notes_restate(&(struct poll){watch, process, out, since});
}

void asyncio_watch_forget(struct asyncio_watch *watch)
{
    chain_reader_forget(&watch->reader);
    watch->task_type = 0;
}

void asyncio_watch_free(struct asyncio_watch *watch)
{
    chain_reader_forget(&watch->reader);
    registry_free(&watch->registry);
    chain_free(&watch->chain);
    heads_free(watch);
    loops_free(watch);
    VEC_FREE(&watch->claims);
    map_free(&watch->claim_by_socket);
    free(watch);
}
