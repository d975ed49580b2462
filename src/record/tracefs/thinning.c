/* The rates here are for the whole program and not for each CPU, because one thread of the recorder
 * reads the events of them all. */
#include "record/tracefs/thinning.h"

#define STORM_NOTES_A_SECOND 100000
/* Tracing one kind of call this often takes a few hundredths of a CPU. */
#define QUICK_CALLS_A_SECOND 50000
/* A program that sleeps now and then is left as it is, since the first sleep would lose its file.
 */
#define SLEEPLESS_ROUNDS_MIN 2

static bool notes_cover_futex_calls(struct thinning_round round)
{
    uint64_t calls = 0;
    VEC_EACH (event, round.events)
        calls += event->kind == EVENT_CALL && event->call.family == CALL_FUTEX;
    return round.futex_notes * 10 >= calls * 9;
}

/* Futex calls are two thirds of what tracing costs a program that does little but hand off. While
 * that lasts, and the library's notes say the same, they are not traced. */
static void thin_futexes(struct thinning *thinning, struct thinning_round round)
{
    const double rate = (double)round.futex_notes * SECOND / (double)MAX(round.length, 1);
    const bool was_in_storm = thinning->in_storm;
    if (was_in_storm)
        thinning->in_storm = rate > STORM_NOTES_A_SECOND / 2.0;
    else
        thinning->in_storm = rate >= STORM_NOTES_A_SECOND && notes_cover_futex_calls(round);
    if (thinning->in_storm == was_in_storm)
        return;
    const name_id futex = names_intern(&thinning->trace->names, "futex");
    VEC_PUSH(&thinning->changes,
             (struct call_change){futex, .is_traced = !thinning->in_storm, .is_noted = true});
}

/* A read from a Unix socket says nothing, since pairs of sockets are read too. */
static bool shows_socket(const struct event *event)
{
    return event->kind == EVENT_SOCKET || (event->kind == EVENT_RECEIVED && !event->socket.is_unix);
}

static void learn_threads_and_sockets(struct thinning *thinning, const struct events *events)
{
    int32_t last_caller = TID_UNKNOWN;
    for (size_t i = 0; i < events->count && !thinning->uses_sockets; i++) {
        const struct event *event = &events->items[i];
        const bool is_in_call = event->kind == EVENT_CALL || event->kind == EVENT_FOUND;
        thinning->uses_sockets = shows_socket(event);
        if (is_in_call && event->tid != last_caller) {
            last_caller = event->tid;
            map_put(&thinning->threads, 0, (uint64_t)event->tid, 1);
        } else if (event->kind == EVENT_FORK) {
            map_put(&thinning->threads, 0, (uint64_t)event->task.ref.tid, 1);
        } else if (event->kind == EVENT_EXIT) {
            map_remove(&thinning->threads, 0, (uint64_t)event->tid);
        }
    }
}

static bool has_sleep(const struct thinning *thinning, const struct events *events)
{
    VEC_EACH (event, events) {
        const bool is_sleep =
            event->kind == EVENT_SWITCH && event->sched_switch.leaving != LEAVING_RUNNABLE;
        if (is_sleep && map_get(&thinning->threads, 0, (uint64_t)event->sched_switch.prev.tid))
            return true;
    }
    return false;
}

/* The others change descriptors or wake threads, which matters even where nobody sleeps. */
static bool matters_only_asleep(const struct event *event)
{
    switch (event->call.family) {
    case CALL_OTHER:
    case CALL_READ:
    case CALL_WRITE:
    case CALL_FILE:
    case CALL_POLL:
    case CALL_EPOLL:
        return event->call.action == ACTION_NONE || action_moves_data(event->call.action);
    default:
        return false;
    }
}

static bool is_untraced(const struct thinning *thinning, name_id name)
{
    VEC_EACH (untraced, &thinning->untraced)
        if (*untraced == name)
            return true;
    return false;
}

static void stop_tracing_frequent_calls(struct thinning *thinning, struct thinning_round round)
{
    const nanos frequent = MAX(round.length, MILLISECOND) / (SECOND / QUICK_CALLS_A_SECOND);
    struct map counts = {0};
    VEC_EACH (event, round.events) {
        if (event->kind != EVENT_CALL || !matters_only_asleep(event))
            continue;
        const name_id name = event->call.name;
        const uint32_t count = map_get(&counts, 0, name) + 1;
        map_put(&counts, 0, name, count);
        if (count == frequent && !is_untraced(thinning, name)) {
            VEC_PUSH(&thinning->untraced, name);
            VEC_PUSH(&thinning->changes, (struct call_change){name, .is_traced = false});
        }
    }
    map_free(&counts);
}

/* A loop of tiny reads or writes that never sleeps has no wait for its calls to explain. Requests
 * are found from such calls, so a program with sockets keeps them all. */
static void thin_quick_calls(struct thinning *thinning, struct thinning_round round)
{
    if (thinning->untraced.count)
        thinning->trace->counters[COUNTER_THINNED_TIME] += round.length;
    if (thinning->uses_sockets || has_sleep(thinning, round.events)) {
        thinning->sleepless_rounds = 0;
        VEC_EACH (name, &thinning->untraced)
            VEC_PUSH(&thinning->changes, (struct call_change){*name, .is_traced = true});
        thinning->untraced.count = 0;
    } else if (++thinning->sleepless_rounds >= SLEEPLESS_ROUNDS_MIN) {
        thinning->sleepless_rounds = 0;
        stop_tracing_frequent_calls(thinning, round);
    }
}

void thinning_update(struct thinning *thinning, struct thinning_round round)
{
    thinning->changes.count = 0;
    learn_threads_and_sockets(thinning, round.events);
    thin_futexes(thinning, round);
    thin_quick_calls(thinning, round);
}

void thinning_forget_untraced(struct thinning *thinning)
{
    thinning->untraced.count = 0;
    thinning->in_storm = false;
}

void thinning_free(struct thinning *thinning)
{
    map_free(&thinning->threads);
    VEC_FREE(&thinning->untraced);
    VEC_FREE(&thinning->changes);
}
