#include "explain/why/playback.h"

#include "explain/sites/whole_waits.h"
#include "explain/totals/tally.h"
#include "explain/walk/rivals.h"

#define MOMENTS_MAX 100000
/* A step of a request is worth a key press if it is at least this fraction of the whole. */
#define STEP_FRACTION 100
/* A thread that handles a signal is woken, runs, and may be preempted once or twice. */
#define SLICES_TO_RESUME 8
#define SIGNALS_FOLLOWED 8
/* A rival gets a row if it had the CPU for this fraction of the stall. */
#define RIVAL_FRACTION 20
#define RIVALS_MAX 8

static const struct thread *thread_of(const struct analysis *analysis, thread_id thread)
{
    return trace_thread(analysis->trace, thread);
}

void playback_threads_of(const struct analysis *analysis, const struct why *why,
                         struct thread_set *involved)
{
    struct map known = {0};
    involved->threads.count = 0;
    VEC_PUSH(&involved->threads, why->stall.thread);
    map_put(&known, 0, why->stall.thread, 1);
    for (size_t i = why->steps.count; i-- > 0;) {
        const thread_id thread = why->steps.items[i].thread;
        if (!map_get(&known, 0, thread) && filter_has_thread(&analysis->filter, thread))
            VEC_PUSH(&involved->threads, thread);
        map_put(&known, 0, thread, 1);
    }
    map_free(&known);
}

/* The turn that somebody has at `time` on the CPU for which the slice waits. */
static bool turn_at(const struct analysis *analysis, const struct slice *slice, nanos time,
                    struct slice *turn)
{
    return state_wants_cpu(slice->state) &&
           store_slice_at(analysis->store, (struct track){TRACK_CPU, slice->cpu}, time, turn);
}

void playback_add_rivals(const struct analysis *analysis, const struct why *why,
                         struct thread_set *involved)
{
    struct tally rivals = {0};
    struct slice turn;
    int turns = 0;
    VEC_EACH (step, &why->steps)
        for (nanos time = step->start; time < step->end && turns < MOMENTS_MAX &&
                                       step->end - step->start >= why->time / STEP_FRACTION &&
                                       playback_turn_ahead(analysis, step->thread, time, &turn);
             time = turn.end, turns++)
            tally_add(&rivals, 0, turn.thread, MIN(turn.end, step->end) - time, EVERYTHING);
    tally_rank(&rivals, false);
    for (size_t i = 0; i < MIN(rivals.sums.count, RIVALS_MAX); i++) {
        const thread_id rival = (thread_id)rivals.sums.items[i].key;
        const bool matters = rivals.sums.items[i].time >= why->time / RIVAL_FRACTION;
        if (rival && matters && !thread_set_has(involved, rival) &&
            filter_has_thread(&analysis->filter, rival))
            VEC_PUSH(&involved->threads, rival);
    }
    tally_free(&rivals);
}

/* The first edge after `time` of a slice that passes the filter; NANOS_MAX if none by `limit`. A
 * wait for a CPU has an edge at each switch of that CPU. */
static nanos next_change(const struct analysis *analysis, struct cursor *cursor, nanos time,
                         nanos limit)
{
    struct slice turn;
    for (const struct slice *slice = cursor_seek(cursor, time); slice && slice->start <= limit;
         slice = cursor_next(cursor)) {
        if (!filter_has_object(&analysis->filter, slice->object))
            continue;
        if (slice->start > time)
            return slice->start;
        return turn_at(analysis, slice, time, &turn) ? MIN(turn.end, slice->end) : slice->end;
    }
    return NANOS_MAX;
}

/* The last before `time`; below 0 if none since `limit`. */
static nanos previous_change(const struct analysis *analysis, struct cursor *cursor, nanos time,
                             nanos limit)
{
    struct slice turn;
    for (const struct slice *slice = cursor_seek_or_last(cursor, time);
         slice && slice->end >= limit; slice = cursor_previous(cursor)) {
        if (slice->start >= time || !filter_has_object(&analysis->filter, slice->object))
            continue;
        if (slice->end < time)
            return slice->end;
        return turn_at(analysis, slice, time - 1, &turn) ? MAX(turn.start, slice->start)
                                                         : slice->start;
    }
    return -1;
}

bool playback_turn_ahead(const struct analysis *analysis, thread_id thread, nanos time,
                         struct slice *turn)
{
    struct slice slice;
    if (!store_slice_at(analysis->store, track_of_thread(thread), time, &slice) ||
        !turn_at(analysis, &slice, time, turn))
        return false;
    turn->cpu = slice.cpu;
    return turn->state != STATE_UNKNOWN && turn->thread != thread;
}

bool playback_step(const struct analysis *analysis, const struct thread_set *involved, bool forward,
                   nanos *time)
{
    nanos best = forward ? NANOS_MAX : -1;
    VEC_EACH (thread, &involved->threads) {
        struct cursor cursor = CURSOR(analysis->store, track_of_thread(*thread));
        const nanos change = forward ? next_change(analysis, &cursor, *time, best)
                                     : previous_change(analysis, &cursor, *time, best);
        best = forward ? MIN(best, change) : MAX(best, change);
        cursor_close(&cursor);
    }
    if (best < analysis->totals.start || best > analysis->totals.end)
        return false;
    *time = best;
    return true;
}

static void add_changes(const struct analysis *analysis, const struct thread_set *involved,
                        const struct stall *stall, struct playback_moments *moments)
{
    VEC_EACH (thread, &involved->threads) {
        struct cursor cursor = CURSOR(analysis->store, track_of_thread(*thread));
        nanos time = stall->start;
        while (moments->times.count < MOMENTS_MAX &&
               (time = next_change(analysis, &cursor, time, stall->end)) < stall->end)
            VEC_PUSH(&moments->times, time);
        cursor_close(&cursor);
    }
}

static void add_switches(const struct analysis *analysis, const struct slice *step,
                         struct playback_moments *moments)
{
    struct slice turn = {.end = step->start};
    while (moments->times.count < MOMENTS_MAX &&
           playback_turn_ahead(analysis, step->thread, turn.end, &turn) && turn.end < step->end)
        VEC_PUSH(&moments->times, turn.end);
}

static void add_steps(const struct analysis *analysis, const struct why *why,
                      struct playback_moments *moments)
{
    VEC_PUSH(&moments->times, why->job.taken);
    VEC_EACH (step, &why->steps) {
        if (step->end - step->start < why->time / STEP_FRACTION)
            continue;
        VEC_PUSH(&moments->times, step->start);
        VEC_PUSH(&moments->times, step->end);
        add_switches(analysis, step, moments);
    }
    VEC_EACH (call, &why->job.calls) {
        VEC_PUSH(&moments->times, call->start);
        VEC_PUSH(&moments->times, call->end);
    }
}

void playback_of_stall(const struct analysis *analysis, const struct thread_set *involved,
                       const struct why *why, struct playback_moments *moments)
{
    moments->times.count = 0;
    VEC_PUSH(&moments->times, why->stall.start);
    VEC_PUSH(&moments->times, why->stall.end);
    if (stall_is_request_or_span(why->stall.kind))
        add_steps(analysis, why, moments);
    else
        add_changes(analysis, involved, &why->stall, moments);
    VEC_SORT(&moments->times, nanos_ascending);
    size_t distinct = 1;
    VEC_EACH (time, &moments->times)
        if (*time != moments->times.items[distinct - 1])
            moments->times.items[distinct++] = *time;
    moments->times.count = distinct;
}

struct link playback_source_of(const struct analysis *analysis, struct link link)
{
    const struct stall stall = why_stall_of(analysis, link);
    struct slice wait;
    if (stall_is_wait(stall.kind) &&
        store_slice_at(analysis->store, track_of_thread(link.thread), link.to - 1, &wait) &&
        wait.state == STATE_WAITING)
        return link_to_wait(link.thread, &wait);
    if (link.stack)
        return link;
    struct why why;
    why_explain(analysis, &stall, &why);
    if (why.totals.count) {
        const struct slice *top = &why.totals.items->step;
        const bool is_own = top->thread == link.thread;
        link = (struct link){link.from,
                             link.to,
                             TO_SOURCE,
                             link.thread,
                             top->thread,
                             .stack = is_own ? top->stack : why_waiter_stack(analysis, &why),
                             .other_stack = is_own ? 0 : top->stack};
    }
    why_free(&why);
    return link;
}

static bool in_chain(const struct wait_chain *chain, thread_id thread)
{
    for (size_t i = 0; i < chain->count; i++)
        if (chain->links[i].thread == thread)
            return true;
    return false;
}

bool playback_path_step(const struct analysis *analysis, nanos time, struct slice *step)
{
    struct slice slice;
    if (!store_slice_at(analysis->store, PATH_TRACK, time, step))
        return false;
    if (!behaviour_is_running(step->state) && analysis->trace->reasons.all.count &&
        store_slice_at(analysis->store, track_of_thread(step->thread), time, &slice))
        step->reason = slice.reason;
    if (step->state == BEHAVIOUR_PREEMPTED &&
        store_slice_at(analysis->store, track_of_thread(step->thread), time, &slice))
        step->rival = rivals_main(analysis, &slice);
    return true;
}

/* The wait that comes next, if that is soon. */
static bool next_wait(const struct analysis *analysis, thread_id thread, const struct slice *wait,
                      struct slice *next)
{
    *next = *wait;
    for (int slices = 0; slices < SLICES_TO_RESUME; slices++)
        if (!store_slice_at(analysis->store, track_of_thread(thread), next->end, next) ||
            next->state == STATE_WAITING)
            break;
    return next->state == STATE_WAITING && next->start > wait->start;
}

struct slice playback_last_part(const struct analysis *analysis, thread_id thread,
                                const struct slice *wait)
{
    struct slice last = whole_waits_last_part(analysis, thread, wait);
    struct slice next;
    for (int parts = 0; parts < SIGNALS_FOLLOWED && last.ended_by == WAKE_UNRESOLVED &&
                        next_wait(analysis, thread, &last, &next) &&
                        whole_waits_first_began(analysis, thread, &next) <= last.start;
         parts++)
        last = next;
    return last;
}

void playback_chain(const struct analysis *analysis, thread_id thread, nanos time,
                    struct wait_chain *chain)
{
    chain->count = 0;
    while (thread && chain->count < CHAIN_MAX && !in_chain(chain, thread)) {
        struct slice *link = &chain->links[chain->count];
        if (!store_slice_at(analysis->store, track_of_thread(thread), time, link))
            break;
        chain->count++;
        link->thread = thread;
        if (link->state != STATE_WAITING)
            break;
        const struct slice last = playback_last_part(analysis, thread, link);
        if (link->ended_by == WAKE_UNRESOLVED) {
            link->ended_by = last.ended_by;
            link->waker = last.waker;
            link->flags = last.flags;
        }
        link->end = last.end;
        thread = link->waker ? link->waker : link->holder;
        if (thread_of(analysis, thread)->in_kernel || thread_of(analysis, thread)->outside_filter)
            break;
    }
}

bool playback_next_woken(const struct analysis *analysis, thread_id thread, nanos time,
                         struct slice *wait)
{
    nanos best = thread_of(analysis, thread)->end + 1;
    bool found = false;
    VEC_EACH (other, &analysis->program.timelines) {
        struct cursor cursor = CURSOR(analysis->store, track_of_thread(*other));
        for (const struct slice *slice = cursor_seek(&cursor, time - 1); slice && slice->end < best;
             slice = cursor_next(&cursor)) {
            if (slice->state == STATE_WAITING && slice->waker == thread) {
                *wait = *slice;
                wait->thread = *other;
                best = slice->end;
                found = true;
            }
        }
        cursor_close(&cursor);
    }
    return found;
}
