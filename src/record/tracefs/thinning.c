#include "record/tracefs/thinning.h"

#define STORM_NOTES_A_SECOND 100000
/* Tracing one kind of call this often takes a few hundredths of a CPU. */
#define QUICK_CALLS_A_SECOND 50000
/* A program that sleeps now and then is left as it is, since the first sleep would lose its file.
 */
#define SLEEPLESS_ROUNDS_MIN 2

/* Futex calls are two thirds of what tracing costs a program that does little but hand off. While
 * that lasts, and the library's notes say the same, they are not traced. */
static void thin_futexes(struct thinning *thinning, struct ftrace *ftrace,
                         struct thinning_round round)
{
    const double rate = (double)round.futex_notes * SECOND / (double)MAX(round.length, 1);
    uint64_t calls = 0;
    if (thinning->in_storm ? rate > STORM_NOTES_A_SECOND / 2.0 : rate < STORM_NOTES_A_SECOND)
        return;
    VEC_EACH (event, round.events)
        calls += event->kind == EVENT_CALL && event->call.family == CALL_FUTEX;
    if (thinning->in_storm || round.futex_notes * 10 >= calls * 9) {
        thinning->in_storm = !thinning->in_storm;
        ftrace_switch_call(ftrace, "futex", !thinning->in_storm);
    }
}

void thinning_observe(struct thinning *thinning, const struct events *events)
{
    int32_t last = TID_UNKNOWN;
    for (size_t i = 0; i < events->count && !thinning->uses_sockets; i++) {
        const struct event *event = &events->items[i];
        /* A read from a Unix socket says nothing, since pairs of sockets are read too. */
        thinning->uses_sockets = event->kind == EVENT_SOCKET ||
                                 (event->kind == EVENT_RECEIVED && !event->socket.is_unix);
        if ((event->kind == EVENT_CALL || event->kind == EVENT_FOUND) && event->tid != last)
            map_put(&thinning->threads, 0, (uint64_t)(last = event->tid), 1);
        else if (event->kind == EVENT_FORK)
            map_put(&thinning->threads, 0, (uint64_t)event->task.ref.tid, 1);
        else if (event->kind == EVENT_EXIT)
            map_remove(&thinning->threads, 0, (uint64_t)event->tid);
    }
}

static bool has_sleep(const struct thinning *thinning, const struct events *events)
{
    VEC_EACH (event, events)
        if (event->kind == EVENT_SWITCH && event->sched_switch.leaving != LEAVING_RUNNABLE &&
            map_get(&thinning->threads, 0, (uint64_t)event->sched_switch.prev.tid))
            return true;
    return false;
}

/* The others change descriptors or wake threads, which matters even where nobody sleeps. */
static bool matters_only_asleep(const struct event *event)
{
    const enum call_family family = event->call.family;
    return (event->call.action == ACTION_NONE || action_moves_data(event->call.action)) &&
           (family == CALL_OTHER || family == CALL_READ || family == CALL_WRITE ||
            family == CALL_FILE || family == CALL_POLL || family == CALL_EPOLL);
}

static void stop_tracing_frequent_calls(struct thinning *thinning, struct ftrace *ftrace,
                                        struct thinning_round round)
{
    const nanos least = MAX(round.length, MILLISECOND) / (SECOND / QUICK_CALLS_A_SECOND);
    const size_t first = thinning->untraced.count;
    struct map counts = {0};
    VEC_EACH (event, round.events) {
        if (event->kind != EVENT_CALL || !matters_only_asleep(event))
            continue;
        const uint32_t count = map_get(&counts, 0, event->call.name) + 1;
        map_put(&counts, 0, event->call.name, count);
        if (count == least)
            VEC_PUSH(&thinning->untraced, event->call.name);
    }
    map_free(&counts);
    for (size_t i = first; i < thinning->untraced.count; i++) {
        const name_id name = thinning->untraced.items[i];
        ftrace_switch_call(ftrace, names_text(&thinning->trace->names, name), false);
        events_add(round.events, EVENT_UNTRACED, nanos_now(), TID_UNKNOWN)->call.name = name;
    }
}

/* A loop of tiny reads or writes that never sleeps has no wait for its calls to explain. Requests
 * are found from such calls, so a program with sockets keeps them all. */
static void thin_quick_calls(struct thinning *thinning, struct ftrace *ftrace,
                             struct thinning_round round)
{
    if (thinning->untraced.count)
        thinning->trace->counters[COUNTER_THINNED_TIME] += round.length;
    if (thinning->uses_sockets || has_sleep(thinning, round.events)) {
        thinning->sleepless_rounds = 0;
        VEC_EACH (name, &thinning->untraced)
            ftrace_switch_call(ftrace, names_text(&thinning->trace->names, *name), true);
        thinning->untraced.count = 0;
    } else if (++thinning->sleepless_rounds >= SLEEPLESS_ROUNDS_MIN) {
        thinning->sleepless_rounds = 0;
        stop_tracing_frequent_calls(thinning, ftrace, round);
    }
}

void thinning_update(struct thinning *thinning, struct ftrace *ftrace, struct thinning_round round)
{
    thinning_observe(thinning, round.events);
    thin_futexes(thinning, ftrace, round);
    thin_quick_calls(thinning, ftrace, round);
}

void thinning_free(struct thinning *thinning)
{
    map_free(&thinning->threads);
    VEC_FREE(&thinning->untraced);
}
