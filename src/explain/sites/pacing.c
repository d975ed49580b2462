/* Programs wait for a deadline in many calls: a sleep, a timerfd, a poll or a futex with a time
 * limit, a timer's signal. Few show the deadline, so a loop is known by the times of its waits. */
#include "explain/sites/pacing.h"

#include "explain/sites/sites.h"
#include "explain/sites/ticks.h"
#include "explain/thresholds.h"

/* A loop whose rounds take this percentage of its period does more than look. */
#define WORKING_PERCENT 10
/* A round may overrun by this percentage, which is within the error of the period. */
#define OVERRUN_PERCENT 5
/* With fewer naps in a period, they are too coarse to show a schedule. */
#define NAPS_A_PERIOD_MIN 3
/* A sleep with this percentage of a paced run is there to let the loop run. */
#define TIMING_SLEEP_SHARE 25
#define PACING_LOOKS 7
#define PACING_LINKS_MAX 6
#define KEY_OF_FUTEXES UINT32_MAX

enum pause_kind {
    PAUSE_IN_ROUND,
    PAUSE_PACING, /* the loop's own wait, which its timer ended */
    PAUSE_IDLE,   /* that wait with another end, or one for other work */
    PAUSE_UNSEEN,
};

struct pause {
    nanos start, end;
    object_id object;
    uint32_t way;   /* equal for waits in the same way; 0 for one that cannot pace */
    stack_id stack; /* without the kernel's frames */
    uint64_t line;  /* the program's innermost, whoever called that; 0 if unknown */
    bool by_timer, is_for_work;
    enum pause_kind kind;
    nanos ran_before; /* since the last pause */
};

struct pauses {
    struct pause *items;
    size_t count, capacity;
};

bool pacing_is_ended_by_timer(const struct object *object, const struct slice *wait)
{
    const bool sleeps_out = object->kind == OBJECT_SLEEP && wait->ended_by != WAKE_UNFINISHED;
    /* A sound card's or a display's interrupt is a timer too. */
    const bool by_clock = wait->ended_by == WAKE_TIMER || wait->ended_by == WAKE_INTERRUPT;
    return sleeps_out || by_clock || wait->flags & SLICE_TIMED_OUT;
}

static struct pause pause_of(const struct analysis *analysis, thread_id thread,
                             const struct slice *wait)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    const struct stack_info *info = sites_stack_info(analysis, wait->stack);
    const enum reason_kind reason = sites_reason(analysis, wait).kind;
    const struct frame *site =
        info->site ? stacks_frame(&analysis->trace->stacks, info->site) : NULL;
    const bool has_other_reason = reason && !REASON_KINDS[reason].for_work;
    const bool may_pace = !object_is_lock(object) && !has_other_reason && reason != REASON_UNSEEN &&
                          !(wait->flags & SLICE_UNINTERRUPTIBLE);
    /* A loop may wait at a new futex in each round. */
    const uint32_t way = object_is_futex(object) ? KEY_OF_FUTEXES : wait->object;
    return (struct pause){wait->start,
                          wait->end,
                          wait->object,
                          may_pace ? way : 0,
                          info->user,
                          site ? (uint64_t)site->function << 32 | site->line : 0,
                          pacing_is_ended_by_timer(object, wait),
                          .is_for_work = sites_is_for_work(analysis, thread, wait)};
}

/* Each part of a wait counts, since short rounds between timed futex waits pass for retries. */
static struct pauses read_pauses(const struct analysis *analysis, thread_id thread)
{
    struct pauses pauses = {0};
    nanos ran = 0;
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    for (const struct slice *slice = cursor_seek(&cursor, -1); slice;
         slice = cursor_next(&cursor)) {
        if (slice->state == STATE_WAITING) {
            VEC_PUSH(&pauses, pause_of(analysis, thread, slice));
            VEC_LAST(&pauses)->ran_before = ran;
            ran = 0;
        } else if (slice->state == STATE_RUNNING) {
            ran += slice->end - slice->start;
        } else if (slice->state == STATE_UNKNOWN) {
            VEC_PUSH(&pauses, (struct pause){slice->start, slice->end, .kind = PAUSE_UNSEEN});
        }
    }
    cursor_close(&cursor);
    return pauses;
}

/* Chooses, among the keys that are frequent, the one with the most time. */
struct election {
    VEC(struct candidate {
        uint32_t key;
        int64_t count;
        nanos time;
    })
    all;
    struct map by_key;
};

static void election_add(struct election *election, uint32_t key, const struct pause *pause)
{
    if (!key)
        return;
    struct candidate *candidate =
        MAP_ITEM(&election->by_key, 0, key, &election->all, (struct candidate){.key = key});
    candidate->count++;
    candidate->time += pause->end - pause->start;
}

static uint32_t election_finish(struct election *election)
{
    struct candidate best = {0};
    int64_t most = 0;
    VEC_EACH (candidate, &election->all)
        most = MAX(most, candidate->count);
    VEC_EACH (candidate, &election->all)
        if (candidate->count * 2 >= most && candidate->time > best.time)
            best = *candidate;
    VEC_FREE(&election->all);
    map_free(&election->by_key);
    return best.key;
}

/* How and where the loop waits for its timer. */
struct habit {
    uint32_t way;
    stack_id stack;
    uint64_t line;
};

static struct habit find_habit(const struct pauses *pauses)
{
    struct election ways = {0};
    struct election stacks = {0};
    struct habit habit = {0};
    VEC_EACH (pause, pauses)
        election_add(&ways, pause->by_timer ? pause->way : 0, pause);
    habit.way = election_finish(&ways);
    VEC_EACH (pause, pauses)
        election_add(&stacks, pause->by_timer && pause->way == habit.way ? pause->stack : 0, pause);
    habit.stack = election_finish(&stacks);
    VEC_EACH (pause, pauses)
        habit.line = pause->stack == habit.stack ? pause->line : habit.line;
    return habit;
}

static void mark_pacing(struct pauses *pauses, struct habit habit)
{
    VEC_EACH (pause, pauses) {
        const bool is_elsewhere = pause->line && habit.line && pause->line != habit.line;
        if (habit.way && pause->way == habit.way && !is_elsewhere)
            pause->kind = pause->by_timer ? PAUSE_PACING : PAUSE_IDLE;
    }
}

/* The moments at which the timer ended the loop's waits. */
static struct lengths ticks_of(const struct pauses *pauses)
{
    struct lengths ticks = {0};
    VEC_EACH (pause, pauses)
        if (pause->kind == PAUSE_PACING)
            VEC_PUSH(&ticks, pause->end);
    return ticks;
}

/* No deadline is much more than a period away. A longer sleep is the loop taking a break, unless
 * its stack shows that a round's own code slept. */
static void review_long_sleeps(struct pauses *pauses, struct habit habit, nanos nap,
                               struct paced_loop *loop)
{
    VEC_EACH (pause, pauses) {
        const nanos length = pause->end - pause->start;
        if (pause->kind != PAUSE_PACING || length <= (loop->period + nap) / 2 * 3)
            continue;
        const bool is_elsewhere = pause->stack && habit.stack && pause->stack != habit.stack;
        pause->kind = is_elsewhere ? PAUSE_IN_ROUND : PAUSE_IDLE;
        if (is_elsewhere)
            continue;
        loop->long_sleeps++;
        loop->longest_sleep = MAX(loop->longest_sleep, length);
    }
}

/* A missing switch hides a thread for a moment, which is too short to hide the end of a round. */
static bool is_glitch(const struct pause *pause, nanos period)
{
    return pause->kind == PAUSE_UNSEEN && pause->end - pause->start < period / 4;
}

static void find_rounds(const struct pauses *pauses, struct paced_loop *loop)
{
    const struct pause *last = NULL;
    struct lengths lengths = {0};
    loop->rounds.count = 0;
    VEC_EACH (pause, pauses) {
        if (is_glitch(pause, loop->period))
            continue;
        /* A player that waits for its next frame is late, while other loops may have no work. */
        if (pause->kind == PAUSE_IN_ROUND && (!pause->is_for_work || loop->has_deadlines))
            continue;
        const bool is_paced = last && last->kind == PAUSE_PACING && pause->kind == PAUSE_PACING;
        if (last && pause->kind != PAUSE_UNSEEN)
            VEC_PUSH(&loop->rounds, (struct paced_round){last->end, pause->start,
                                                         is_paced ? pause->end - pause->start : 0});
        if (is_paced)
            VEC_PUSH(&lengths, pause->start - last->end);
        const bool has_begun = lengths.count || pause->kind == PAUSE_PACING;
        last =
            has_begun && (pause->kind == PAUSE_PACING || pause->kind == PAUSE_IDLE) ? pause : NULL;
    }
    loop->typical = lengths_percentile(&lengths, 50);
    VEC_FREE(&lengths);
}

enum sleeps {
    SLEEPS_NOT_SHOWN, /* the rounds are too even */
    SLEEPS_FIXED,
    SLEEPS_FOR_THE_REST,
};

/* A game that sleeps for what is left of the frame follows a longer round with a sleep that is so
 * much shorter. */
static enum sleeps judge_sleeps(const struct paced_loop *loop)
{
    struct lengths sleeps = {0};
    int64_t unusual = 0;
    int64_t made_up = 0;
    VEC_EACH (round, &loop->rounds)
        if (round->sleep)
            VEC_PUSH(&sleeps, round->sleep);
    const nanos usual_sleep = lengths_percentile(&sleeps, 50);
    VEC_FREE(&sleeps);
    VEC_EACH (round, &loop->rounds) {
        const nanos excess = round->end - round->start - loop->typical;
        if (!round->sleep || llabs(excess) < TIMER_JITTER || excess >= usual_sleep)
            continue;
        unusual++;
        made_up += llabs(round->sleep - usual_sleep + excess) <= llabs(excess) / 2;
    }
    if (made_up * 2 > unusual)
        return made_up >= HABIT_WAITS_MIN ? SLEEPS_FOR_THE_REST : SLEEPS_NOT_SHOWN;
    /* The odd round that is preempted between its look at the clock and its sleep proves nothing.
     */
    const bool is_usual = unusual * UNUSUAL_TIMES >= (int64_t)loop->rounds.count;
    return is_usual && made_up * 4 <= unusual ? SLEEPS_FIXED : SLEEPS_NOT_SHOWN;
}

/* An event loop that others mostly wake only has a timer among its other work. */
static bool is_mostly_paced(const struct paced_loop *loop)
{
    size_t paced = 0;
    VEC_EACH (round, &loop->rounds)
        paced += round->sleep != 0;
    return paced >= LOOP_ROUNDS_MIN && paced * 2 > loop->rounds.count;
}

/* `nap` is 0, or the length of the naps that the pauses were joined from. */
static void measure_loop(struct pauses *pauses, struct habit habit, nanos nap,
                         struct paced_loop *loop)
{
    struct lengths ticks = ticks_of(pauses);
    loop->period = ticks_period(&ticks, nap);
    if (loop->period) {
        review_long_sleeps(pauses, habit, nap, loop);
        /* The rounds that would show deadlines are found as if there were some. */
        loop->has_deadlines = true;
        find_rounds(pauses, loop);
        const enum sleeps sleeps = nap ? SLEEPS_NOT_SHOWN : judge_sleeps(loop);
        loop->has_deadlines = sleeps == SLEEPS_NOT_SHOWN
                                  ? ticks_keep_schedule(&ticks, loop->period, nap)
                                  : sleeps == SLEEPS_FOR_THE_REST;
    }
    if (loop->period && !loop->has_deadlines)
        find_rounds(pauses, loop);
    if (!loop->has_deadlines && !is_mostly_paced(loop))
        paced_loop_free(loop);
    VEC_FREE(&ticks);
}

/* Makes one pause of the naps between which the thread only looked at the clock. */
static struct pauses join_naps(const struct pauses *pauses, nanos *nap)
{
    struct lengths naps = {0};
    struct lengths runs = {0};
    struct pauses joined = {0};
    VEC_EACH (pause, pauses) {
        if (pause->kind != PAUSE_PACING)
            continue;
        VEC_PUSH(&naps, pause->end - pause->start);
        VEC_PUSH(&runs, pause->ran_before);
    }
    /* Most naps are followed by a look, and by no work. */
    const nanos look_max =
        CLAMP(2 * lengths_percentile(&runs, 50), EMPTY_ROUND_MAX, 3 * EMPTY_ROUND_MAX);
    *nap = lengths_percentile(&naps, 50);
    VEC_EACH (pause, pauses) {
        const bool follows_nap = joined.count && VEC_LAST(&joined)->kind == PAUSE_PACING;
        if (follows_nap && pause->kind == PAUSE_PACING && pause->ran_before < look_max)
            VEC_LAST(&joined)->end = pause->end;
        else
            VEC_PUSH(&joined, *pause);
    }
    VEC_FREE(&naps);
    VEC_FREE(&runs);
    return joined;
}

/* Otherwise the naps may be a poll for their work. */
static bool are_others_mostly_idle(const struct analysis *analysis, thread_id thread)
{
    const struct program *program = &analysis->program;
    nanos running = 0;
    VEC_EACH (other, &program->threads)
        running += *other != thread ? trace_thread(analysis->trace, *other)->running : 0;
    return running < (program->end - program->start) / 2;
}

/* ffmpeg -re and many games reach a deadline in short naps, and look at the clock after each. */
static void look_beyond_naps(const struct analysis *analysis, const struct pauses *pauses,
                             struct habit habit, struct paced_loop *loop)
{
    nanos nap = 0;
    struct pauses joined = join_naps(pauses, &nap);
    struct paced_loop longer = {.thread = loop->thread};
    if (joined.count < pauses->count)
        measure_loop(&joined, habit, nap, &longer);
    VEC_FREE(&joined);
    const bool is_paced = longer.has_deadlines && longer.period >= nap * NAPS_A_PERIOD_MIN &&
                          are_others_mostly_idle(analysis, loop->thread);
    paced_loop_free(is_paced ? loop : &longer);
    if (is_paced)
        *loop = longer;
}

struct paced_loop paced_loop_find(const struct analysis *analysis, thread_id thread)
{
    struct paced_loop loop = {.thread = thread};
    struct pauses pauses = read_pauses(analysis, thread);
    const struct habit habit = find_habit(&pauses);
    mark_pacing(&pauses, habit);
    measure_loop(&pauses, habit, 0, &loop);
    if (!loop.has_deadlines)
        look_beyond_naps(analysis, &pauses, habit, &loop);
    VEC_EACH (pause, &pauses)
        if (loop.period && pause->kind == PAUSE_PACING)
            map_put(&loop.places, 0, sites_place_key(pause->stack, pause->object), 1);
    VEC_FREE(&pauses);
    return loop;
}

void paced_loop_free(struct paced_loop *loop)
{
    VEC_FREE(&loop->rounds);
    map_free(&loop->places);
    *loop = (struct paced_loop){.thread = loop->thread};
}

bool paced_loop_keeps_time(const struct paced_loop *loop)
{
    return loop->has_deadlines ||
           (loop->period && loop->typical >= loop->period / 100 * WORKING_PERCENT);
}

bool paced_round_is_late(const struct paced_loop *loop, const struct paced_round *round)
{
    const nanos length = round->end - round->start;
    if (loop->has_deadlines)
        return length > loop->period + loop->period / 100 * OVERRUN_PERCENT;
    /* With no deadline to miss, a round is late only if anyone would notice. */
    if (paced_loop_keeps_time(loop))
        return length - loop->typical >= MAX(loop->period, LATE_MIN);
    return length >= MAX(loop->period * (LATE_TIMES - 1), LATE_MIN);
}

static bool is_timed_wait(const struct analysis *analysis, const struct slice *wait)
{
    return analysis->sites.has_pacing && wait->state == STATE_WAITING &&
           pacing_is_ended_by_timer(trace_object(analysis->trace, wait->object), wait);
}

bool pacing_is_wait_for_deadline(const struct analysis *analysis, thread_id thread,
                                 const struct slice *wait)
{
    return is_timed_wait(analysis, wait) && sites_role(analysis, thread, wait) == SITE_PACING;
}

bool pacing_times_the_run(const struct analysis *analysis, thread_id thread,
                          const struct slice *wait)
{
    const nanos run = analysis->program.end - analysis->program.start;
    return is_timed_wait(analysis, wait) && !analysis->sites.has_timer[thread] &&
           wait->end - wait->start >= run / 100 * TIMING_SLEEP_SHARE;
}

static bool leads_to_pacing(const struct analysis *analysis, thread_id thread, nanos time)
{
    struct slice wait;
    for (int links = 0; thread && links < PACING_LINKS_MAX; links++, thread = wait.waker) {
        if (!store_slice_at(analysis->store, track_of_thread(thread), time, &wait) ||
            wait.state != STATE_WAITING)
            return false;
        if (pacing_is_wait_for_deadline(analysis, thread, &wait) ||
            (!links && pacing_times_the_run(analysis, thread, &wait)))
            return true;
        if (object_is_lock(trace_object(analysis->trace, wait.object)))
            return false;
    }
    return false;
}

bool pacing_explains_wait(const struct analysis *analysis, thread_id thread, nanos start, nanos end)
{
    const nanos step = (end - start) / PACING_LOOKS;
    int paced = 0;
    for (int look = 0; analysis->sites.has_pacing && look < PACING_LOOKS; look++)
        paced += leads_to_pacing(analysis, thread, start + step * look + step / 2);
    return paced > PACING_LOOKS / 2;
}
