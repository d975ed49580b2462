#include "record/jvm/jvm_holders.h"

#include <string.h>

#include "model/runtimes/patterns.h"

/* The agent may tell of a change this late. */
#define SETTLED_AFTER (300 * MILLISECOND)
/* With looks further apart than this, too much ends at the same moment. */
#define SLACK_MAX (20 * MILLISECOND)
#define WAIT_MIN (10 * MILLISECOND)
#define ENDED_MAX 65536
/* So many others may end with a wait before it is given up. */
#define CANDIDATES_MAX 512
#define OCCASIONS_MAX 65536

struct ended_state {
    nanos start, end;
    nanos start_slack, end_slack;
    uint64_t task, address;
    uint64_t last_awaited; /* the permit that the task has last waited for; or 0 */
    stack_id stack;
    enum task_wait wait; /* TASK_WAIT_OTHER too if it ran */
    bool needs_holder, is_settled;
};

/* A candidate is credible if its place has ended together with the wait's once in so many times. */
#define CREDIBLE_ONE_IN 4

struct candidates {
    const struct ended_state *first, *end;
};

/* How often something has happened. All that happens in one stall counts once. */
struct occasions {
    uint32_t count;
    nanos last;
};

struct choice {
    const struct ended_state *state;
    double likelihood;
    bool has_further_sign;
};

const struct frame *jvm_frame_of(const struct trace *trace, const struct symbols *symbols,
                                 stack_id *stack)
{
    const struct raw_frame *raw = &symbols->raw.items[*stack - 1];
    *stack = raw->caller;
    return stacks_frame(&trace->stacks, (stack_id)raw->location.address);
}

static bool is_for_permit(enum task_wait wait)
{
    return wait == TASK_WAIT_MUTEX || wait == TASK_WAIT_RWMUTEX || wait == TASK_WAIT_SEMAPHORE ||
           wait == TASK_WAIT_POOL;
}

static bool is_for_result(enum task_wait wait)
{
    return wait == TASK_WAIT_FUTURE || wait == TASK_WAIT_GROUP || wait == TASK_WAIT_JOIN;
}

void jvm_holders_note_end(struct jvm_holders *holders, const struct event *state,
                          const struct event *next, uint64_t last_awaited, bool has_holder)
{
    const bool waits = state->note.step == TASK_WAIT;
    struct ended_state ended = {state->note.at,
                                next->note.at,
                                state->note.slack_ms * MILLISECOND,
                                next->note.slack_ms * MILLISECOND,
                                state->note.id,
                                waits && state->note.wait != TASK_WAIT_NETWORK ? state->note.address
                                                                               : 0,
                                last_awaited,
                                state->stack,
                                .wait = waits ? state->note.wait : TASK_WAIT_OTHER};
    const bool is_own = state->note.step == TASK_READY || ended.wait == TASK_WAIT_IDLE;
    ended.needs_holder = !has_holder && ended.stack && ended.end - ended.start >= WAIT_MIN &&
                         (is_for_permit(ended.wait) || is_for_result(ended.wait));
    if (!is_own && ended.end_slack <= SLACK_MAX && holders->ended.count < ENDED_MAX)
        VEC_PUSH(&holders->ended, ended);
}

/* "com.zaxxer.hikari.pool.HikariPool.getConnection" is of the library "com.zaxxer.". */
static size_t library_length(const char *function)
{
    const char *first = strchr(function, '.');
    const char *second = first ? strchr(first + 1, '.') : NULL;
    return second ? (size_t)(second - function) + 1 : 0;
}

/* The frame that asks for the permit, and will go on holding it: the innermost outside the JDK and,
 * for a pool, outside the pool's library. */
static const struct frame *asking_frame(const struct jvm_holders *holders,
                                        const struct ended_state *wait)
{
    const char *library = NULL;
    for (stack_id stack = wait->stack; stack;) {
        const struct frame *frame = jvm_frame_of(holders->trace, holders->symbols, &stack);
        const char *function = names_text(&holders->trace->names, frame->function);
        if (runtime_matches_any(PATTERNS("java.*", "jdk.*", "sun.*"), function))
            continue;
        const bool is_pools =
            wait->wait == TASK_WAIT_POOL &&
            (!library ||
             (library_length(library) && strncmp(function, library, library_length(library)) == 0));
        if (!is_pools)
            return frame;
        library = library ? library : function;
    }
    return NULL;
}

/* Its line in that frame's method, if that is a later one; or 0. */
static uint32_t line_past(const struct jvm_holders *holders, stack_id stack,
                          const struct frame *asking)
{
    while (stack) {
        const struct frame *frame = jvm_frame_of(holders->trace, holders->symbols, &stack);
        if (frame->function == asking->function)
            return frame->line > asking->line ? frame->line : 0;
    }
    return 0;
}

static bool lasted_through(const struct ended_state *candidate, const struct ended_state *wait)
{
    return 2 * (candidate->end - candidate->start) >= wait->end - wait->start;
}

/* `waiting` is the frame that has asked for something, or NULL to count all of the state's ends. */
static uint32_t count_end(struct jvm_holders *holders, const struct frame *waiting,
                          const struct ended_state *state)
{
    const uint64_t key = waiting ? (uint64_t)waiting->function << 32 | waiting->line : 0;
    if (holders->occasions.count == OCCASIONS_MAX) {
        holders->occasions.count = 0;
        map_free(&holders->occasions_by_places);
    }
    struct occasions *occasions = MAP_ITEM(&holders->occasions_by_places, state->stack, key,
                                           &holders->occasions, (struct occasions){0});
    if (state->end > occasions->last + SLACK_MAX)
        *occasions = (struct occasions){occasions->count + 1, state->end};
    return occasions->count;
}

/* A thread may be further on in the method because it has given the permit back already. The holder
 * is at an earlier line than such a one, so only the earliest line that was ever found counts. */
static bool is_first_line(struct jvm_holders *holders, const struct frame *asking, uint32_t line)
{
    const uint32_t first = map_get(&holders->first_lines, asking->function, asking->line);
    if (!first || line < first)
        map_put(&holders->first_lines, asking->function, asking->line, line);
    return line == first;
}

/* A result comes from a thread that was started for it, and so after the waiter. */
static bool may_have_ended(const struct ended_state *wait, const struct ended_state *other)
{
    if (other->task == wait->task || (other->address && other->address == wait->address))
        return false;
    const nanos slack = other->start_slack + wait->start_slack + 2 * MILLISECOND;
    return is_for_permit(wait->wait) || (other->task > wait->task && !is_for_result(other->wait) &&
                                         other->start + slack >= wait->start);
}

static bool ends_nearer(const struct ended_state *wait, const struct ended_state *a,
                        const struct ended_state *b)
{
    return llabs(a->end - wait->end) < llabs(b->end - wait->end);
}

/* Whenever a holder stops waiting, so does a waiter. A bystander does so only by chance. */
static struct choice weigh(struct jvm_holders *holders, const struct ended_state *wait,
                           const struct frame *asking, const struct ended_state *other)
{
    const uint32_t ends = count_end(holders, NULL, other);
    const uint32_t meetings = count_end(holders, asking, other);
    const double share = (double)meetings / MAX(ends, 1);
    if (is_for_result(wait->wait)) {
        const bool began_together =
            llabs(other->start - wait->start) <= wait->start_slack + 2 * MILLISECOND;
        return (struct choice){other, began_together ? CREDIBLE_ONE_IN * share : share, true};
    }
    const bool is_past = line_past(holders, other->stack, asking);
    return (struct choice){other, is_past ? 2 * share : share, is_past || meetings > 1};
}

/* Of those that lasted through the wait, the one whose place is twice as likely as any other's. */
static const struct ended_state *choose_lasting(struct jvm_holders *holders,
                                                const struct ended_state *wait,
                                                const struct frame *asking, struct candidates all)
{
    struct choice leader = {0};
    double rival = 0;
    for (const struct ended_state *other = all.first; other < all.end; other++) {
        if (!may_have_ended(wait, other) || !lasted_through(other, wait))
            continue;
        const struct choice choice = weigh(holders, wait, asking, other);
        if (leader.state && other->stack == leader.state->stack) {
            leader = ends_nearer(wait, other, leader.state) ? choice : leader;
        } else {
            rival = MAX(rival, MIN(choice.likelihood, leader.likelihood));
            leader = choice.likelihood > leader.likelihood ? choice : leader;
        }
    }
    const bool is_credible = leader.likelihood * CREDIBLE_ONE_IN > 1 && leader.has_further_sign;
    return is_credible && leader.likelihood >= 2 * rival ? leader.state : NULL;
}

/* In a queue of short holds, none lasts through a wait, and each holder was in the queue too. */
static const struct ended_state *choose_brief(struct jvm_holders *holders,
                                              const struct ended_state *wait,
                                              const struct frame *asking, struct candidates all)
{
    const struct ended_state *best = NULL;
    uint32_t best_line = UINT32_MAX;
    for (const struct ended_state *other = all.first; other < all.end; other++) {
        const uint32_t line =
            may_have_ended(wait, other) ? line_past(holders, other->stack, asking) : 0;
        const bool is_better =
            line == best_line && best ? ends_nearer(wait, other, best) : line < best_line;
        if (line && is_better && wait->address && other->last_awaited == wait->address) {
            best = other;
            best_line = line;
        }
    }
    return best && is_first_line(holders, asking, best_line) ? best : NULL;
}

static void infer_holder(struct jvm_holders *holders, const struct ended_state *wait,
                         struct event *event, struct events *out)
{
    /* The look may have fallen between the holder's change and the waiter's. */
    const nanos reach = MAX(wait->end_slack, 3 * MILLISECOND);
    const size_t first = VEC_COUNT_UP_TO(&holders->ended, end, wait->end - 2 * reach - MILLISECOND);
    const size_t end = VEC_COUNT_UP_TO(&holders->ended, end, wait->end + reach);
    const struct candidates all = {holders->ended.items + first, holders->ended.items + end};
    const struct frame *asking = asking_frame(holders, wait);
    if (!asking || end - first > CANDIDATES_MAX)
        return;
    const struct ended_state *holder = choose_lasting(holders, wait, asking, all);
    if (!holder && is_for_permit(wait->wait))
        holder = choose_brief(holders, wait, asking, all);
    if (!holder)
        return;
    event->note.id = wait->task;
    event->note.other = holder->task;
    event->note.at = CLAMP(holder->start, wait->start, wait->end - 1);
    VEC_PUSH(out, *event);
}

static int by_end(const void *left, const void *right)
{
    const struct ended_state *a = left;
    const struct ended_state *b = right;
    return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->task, b->task);
}

void jvm_holders_infer(struct jvm_holders *holders, int32_t pid, nanos now, bool is_last,
                       struct events *out)
{
    const nanos settled = is_last ? NANOS_MAX : now - SETTLED_AFTER;
    struct event event = {.time = now, .pid = pid, .cpu = CPU_UNKNOWN, .kind = EVENT_TASK};
    event.note = (struct task_note){.step = TASK_HOLDER, .flags = TASK_INFERRED};
    VEC_SORT(&holders->ended, by_end);
    VEC_EACH (state, &holders->ended) {
        if (state->is_settled || state->end > settled)
            continue;
        state->is_settled = true;
        if (state->end - state->start >= WAIT_MIN / 2)
            count_end(holders, NULL, state);
        if (state->needs_holder)
            infer_holder(holders, state, &event, out);
    }
    const size_t old = VEC_COUNT_UP_TO(&holders->ended, end, settled - 3 * SLACK_MAX);
    holders->ended.count -= old;
    if (old)
        memmove(holders->ended.items, holders->ended.items + old,
                holders->ended.count * sizeof *holders->ended.items);
}

void jvm_holders_free(struct jvm_holders *holders)
{
    VEC_FREE(&holders->ended);
    VEC_FREE(&holders->occasions);
    map_free(&holders->occasions_by_places);
    map_free(&holders->first_lines);
}
