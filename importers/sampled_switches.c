#include "importers/sampled_switches.h"

/* Fewer may be the edges of a trace, or a loss. */
#define GAPS_MIN 4
/* A wake-up may find a thread that is still on its way to sleep, which then either switches out
 * this soon or stays awake. Threads that race so are seldom silent for long before it. */
#define RACE_MAX (100 * MICROSECOND)
#define SILENCE_MIN (500 * MICROSECOND)

/* A turn is a thread's stay on a CPU. It is broken if the switch at either end is missing. */
struct history {
    uint32_t whole_turns, broken_turns;
    uint32_t wakings, sleepless_wakings; /* no switch-out goes with those */
    bool leaves;                         /* some switch is from the thread */
    bool is_off_cpu;
    nanos last_awake; /* its last event or wake-up; 0 before the first */
    nanos last_sleepless;
};

struct census {
    VEC(struct history) threads;
    struct map by_tid;
    bool traces_idle;
    struct cpu_view {
        int32_t current;  /* TID_IDLE also where it is unknown */
        bool traces_idle; /* without that, a turn's first switch is missing by design */
    } cpus[CPU_LIMIT];
};

static struct history *history_of(struct census *census, int32_t tid)
{
    return MAP_ITEM(&census->by_tid, 0, (uint64_t)tid, &census->threads, (struct history){0});
}

static bool is_whole_switch(const struct event *event)
{
    return event->kind == EVENT_SWITCH && event->sched_switch.prev.tid != TID_UNKNOWN &&
           event->sched_switch.next.tid != TID_UNKNOWN;
}

static void note_switch(struct census *census, const struct event *event)
{
    const int32_t prev = event->sched_switch.prev.tid;
    struct history *history = history_of(census, prev);
    census->traces_idle |= prev == TID_IDLE;
    history->leaves = history->is_off_cpu = true;
    if (history->last_sleepless && event->time - history->last_sleepless < RACE_MAX)
        history->sleepless_wakings--;
    history->last_sleepless = 0;
    if (event->cpu >= CPU_LIMIT)
        return;
    struct cpu_view *cpu = &census->cpus[event->cpu];
    if (prev != TID_IDLE) {
        history->whole_turns += cpu->current == prev;
        history->broken_turns += cpu->current != prev && cpu->traces_idle;
    }
    if (cpu->current != prev && cpu->current != TID_IDLE)
        history_of(census, cpu->current)->broken_turns++;
    cpu->traces_idle |= prev == TID_IDLE;
    cpu->current = event->sched_switch.next.tid;
}

static void note_awake(struct history *history, nanos time)
{
    history->is_off_cpu = false;
    history->last_awake = time;
}

static void note_waking(struct history *history, nanos time)
{
    history->wakings++;
    if (!history->is_off_cpu && history->last_awake && time - history->last_awake > SILENCE_MIN) {
        history->sleepless_wakings++;
        history->last_sleepless = time;
    }
    note_awake(history, time);
}

/* A recording of one process, or one with a filter, has broken turns too. But those are of other
 * programs' threads, and its own have nearly all of theirs whole. Thinning spares no thread. */
static bool breaks_all_turns(const struct census *census)
{
    uint64_t broken = 0;
    uint64_t all = 0;
    uint64_t of_sound_threads = 0;
    VEC_EACH (history, &census->threads) {
        if (!history->leaves && !census->traces_idle)
            continue;
        const uint64_t turns = (uint64_t)history->whole_turns + history->broken_turns;
        broken += history->broken_turns;
        all += turns;
        const uint64_t gaps = (uint64_t)history->broken_turns + history->sleepless_wakings;
        of_sound_threads += gaps * 10 <= history->whole_turns ? turns : 0;
    }
    return broken >= GAPS_MIN && of_sound_threads * 4 < all;
}

/* A recording of one process has few turns, but it has every switch-out of its threads. */
static bool lacks_own_sleeps(const struct census *census)
{
    uint64_t wakings = 0;
    uint64_t sleepless = 0;
    VEC_EACH (history, &census->threads) {
        wakings += history->leaves ? history->wakings : 0;
        sleepless += history->leaves ? history->sleepless_wakings : 0;
    }
    return !census->traces_idle && sleepless >= GAPS_MIN && sleepless * 5 > wakings;
}

bool sampled_switches_show_in(const struct events *events)
{
    struct census *census = mem_alloc(1, sizeof *census);
    VEC_EACH (event, events) {
        if (event->kind == EVENT_LOST && event->cpu < CPU_LIMIT)
            census->cpus[event->cpu] = (struct cpu_view){0};
        else if (is_whole_switch(event))
            note_switch(census, event);
        else if (event->kind != EVENT_SWITCH && event_is_first_hand(event->kind))
            note_awake(history_of(census, event->tid), event->time);
        if (event->kind == EVENT_WAKING)
            note_waking(history_of(census, event->task.ref.tid), event->time);
    }
    const bool is_thinned = breaks_all_turns(census) || lacks_own_sleeps(census);
    VEC_FREE(&census->threads);
    map_free(&census->by_tid);
    free(census);
    return is_thinned;
}

bool sampled_switches_reduce(struct event *event)
{
    if (!is_whole_switch(event))
        return event->kind == EVENT_SWITCH || event->kind == EVENT_SAMPLE ||
               event->kind == EVENT_SWITCH_SAMPLE || event->kind == EVENT_LOST;
    event->kind = EVENT_SWITCH_SAMPLE;
    event->pid = event->tid == event->sched_switch.prev.tid ? event->pid : TID_UNKNOWN;
    event->tid = event->sched_switch.prev.tid;
    event->name = event->sched_switch.prev.name;
    return event->tid > TID_IDLE;
}
