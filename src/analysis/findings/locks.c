/* Findings about locks. */
#include <string.h>

#include "analysis/findings/findings.h"
#include "analysis/walk/whole_waits.h"

#define LOCKS_EXAMINED 3
#define STALLS_EXAMINED 10
#define TURNS_MIN 5
#define STUCK_MIN (50 * MILLISECOND)
#define RARE_STALL_MIN (10 * MILLISECOND)

static const char *name_of(const struct inquiry *inquiry, object_id object)
{
    return trace_object_name(inquiry->analysis->trace, object);
}

/* The wait that it was in when the trace or its process ended. */
static bool last_wait(const struct analysis *analysis, thread_id thread, struct slice *wait)
{
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    const struct slice *slice = cursor_seek_or_last(&cursor, NANOS_MAX);
    for (int back = 0; slice && back < 8 && slice->end - slice->since < STUCK_MIN; back++)
        slice = cursor_previous(&cursor);
    const bool stuck = slice && slice->state == STATE_WAITING && !slice->waker &&
                       slice->ended_by != WAKE_TIMER && slice->end - slice->since >= STUCK_MIN;
    if (stuck)
        *wait = *slice;
    wait->thread = thread;
    cursor_close(&cursor);
    return stuck;
}

static void report_circle(struct inquiry *inquiry, struct slice wait, size_t count)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct link link = link_to_wait(wait.thread, &wait);
    struct label text = label("Deadlock:");
    for (thread_id thread = wait.thread; count--; thread = wait.holder) {
        store_slice_at(analysis->store, track_of_thread(thread),
                       link.from + (link.to - link.from) / 10 * 9, &wait);
        inquiry->blamed[wait.object] = true;
        text = label("%s %s waits for %s, held by %s%s", text.text,
                     words_thread(analysis, thread).text, name_of(inquiry, wait.object),
                     words_thread(analysis, wait.holder).text, count ? ";" : "");
    }
    inquiry_add(inquiry, FINDING_DEADLOCK, link.to - link.from, link, false,
                label("%s, for %s", text.text, nanos_span(link.to - link.from).text));
}

static void judge_orphan(struct inquiry *inquiry, const struct slice *wait)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct thread *holder = trace_thread(analysis->trace, wait->holder);
    if (!holder->exited || holder->end > wait->end - STUCK_MIN)
        return;
    inquiry->blamed[wait->object] = true;
    inquiry_add(
        inquiry, FINDING_DEADLOCK, wait->end - wait->since, link_to_wait(wait->thread, wait), false,
        label("Deadlock: %s waits for %s, whose holder %s has exited, for %s",
              words_thread(analysis, wait->thread).text, name_of(inquiry, wait->object),
              words_thread(analysis, wait->holder).text, nanos_span(wait->end - wait->since).text));
}

void find_deadlock(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    struct slice stuck[2] = {0};
    size_t on_locks = 0;
    bool others_could_hold = !filter_is_empty(&analysis->filter);
    VEC_EACH (total, &analysis->totals.threads) {
        struct slice wait = {0};
        const bool waits =
            total->states[STATE_WAITING] >= STUCK_MIN && last_wait(analysis, total->thread, &wait);
        const struct object *object = trace_object(analysis->trace, wait.object);
        if (!waits || !object_is_lock(object)) {
            others_could_hold |=
                !object_is_join(object) && trace_thread(analysis->trace, total->thread)->end >
                                               analysis->program.end - STUCK_MIN;
            continue;
        }
        const size_t count = whole_waits_circle(analysis, total->thread,
                                                wait.since + (wait.end - wait.since) / 10 * 9);
        if (count && !inquiry->blamed[wait.object])
            report_circle(inquiry, wait, count);
        else if (!inquiry->blamed[wait.object])
            judge_orphan(inquiry, &wait);
        stuck[on_locks++ % 2] = wait;
    }
    /* With nobody else left to hold them, two locks can only be held crosswise. */
    if (on_locks != 2 || others_could_hold || stuck[0].object == stuck[1].object ||
        inquiry_stake(inquiry, FINDING_DEADLOCK))
        return;
    const nanos length = nanos_overlap(stuck[0].since, stuck[0].end, stuck[1].since, stuck[1].end);
    inquiry->blamed[stuck[0].object] = inquiry->blamed[stuck[1].object] = length >= STUCK_MIN;
    if (length >= STUCK_MIN)
        inquiry_add(
            inquiry, FINDING_DEADLOCK, length, link_to_wait(stuck[0].thread, &stuck[0]), false,
            label("Deadlock, by inference: for %s %s waits for %s and %s for %s, and no other "
                  "thread is left to hold either",
                  nanos_span(length).text, words_thread(analysis, stuck[0].thread).text,
                  name_of(inquiry, stuck[0].object), words_thread(analysis, stuck[1].thread).text,
                  name_of(inquiry, stuck[1].object)));
}

static bool report_inversion(struct inquiry *inquiry, const struct why *why,
                             const struct why_total *total)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct thread *threads = analysis->trace->threads.items;
    const struct stall *stall = &why->stall;
    const int high = threads[stall->thread].priority;
    const int middle = threads[total->step.rival].priority;
    const int low = threads[total->step.thread].priority;
    if (total->step.state != BEHAVIOUR_PREEMPTED || !total->step.rival ||
        !(high <= middle && middle < low) || total->time < STAKE_MIN || total->time < why->time / 4)
        return false;
    inquiry->blamed[stall->object] = true;
    inquiry_add(
        inquiry, FINDING_INVERSION, why->time,
        link_to_moment(stall->thread, stall->object, stall->start, stall->end), why->inferred,
        label("%s (priority %d) waited %s for %s, whose holder %s (%d) was kept off the CPU by %s "
              "(%d) for %s",
              words_thread(analysis, stall->thread).text, high, nanos_span(why->time).text,
              name_of(inquiry, stall->object), words_thread(analysis, total->step.thread).text, low,
              words_thread(analysis, total->step.rival).text, middle,
              nanos_span(total->time).text));
    return true;
}

void find_inversion(struct inquiry *inquiry)
{
    const struct stalls *stalls = &inquiry->analysis->stalls;
    bool found = false;
    for (size_t i = 0, examined = 0;
         i < stalls->ranked.count && examined < STALLS_EXAMINED && !found; i++) {
        if (stalls->ranked.items[i].kind != STALL_LOCK)
            continue;
        struct why why;
        examined++;
        why_explain(inquiry->analysis, &stalls->ranked.items[i], &why);
        VEC_EACH (total, &why.totals)
            found = found || report_inversion(inquiry, &why, total);
        why_free(&why);
    }
}

/* "; for 97% of the waiting, teller-* runs with it held, at work (a.c:3)" */
static struct label holders_doing(const struct analysis *analysis, object_id object)
{
    struct why why;
    struct label text = {0};
    why_explain_waits(analysis, object, &why);
    const struct why_total *top = why.totals.items;
    /* I/O or a sleep under the lock is the thing to know, even where it is not the most. */
    VEC_EACH (total, &why.totals)
        top = total->step.state == BEHAVIOUR_BLOCKING && top->step.state != BEHAVIOUR_BLOCKING &&
                      total->time >= why.time / 5
                  ? total
                  : top;
    if (top)
        text = label("; for %s of the waiting, %s %s%s", label_percent(top->time, why.time).text,
                     words_family(analysis, top->step.thread).text,
                     top->step.state == BEHAVIOUR_IMPACT && top->step.object == object
                         ? "runs with it held"
                         : words_step(analysis, &top->step).text,
                     words_at_site(analysis, top->step.stack).text);
    why_free(&why);
    return text;
}

/* A server's path is mostly waiting for work, so there a lock shows in its rare long waits. */
static nanos rare_stalls(const struct analysis *analysis, object_id object,
                         const struct stall **worst)
{
    nanos sum = 0;
    VEC_EACH (stall, &analysis->stalls.ranked) {
        const nanos length = stall->end - stall->start;
        if (stall->kind == STALL_LOCK && stall->object == object && length >= RARE_STALL_MIN) {
            *worst = sum ? *worst : stall;
            sum = MIN(sum + length, NANOS_MAX);
        }
    }
    return sum;
}

static void judge_lock(struct inquiry *inquiry, const struct object_total *total)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct stall *worst = NULL;
    const nanos stalled =
        analysis->program.exits ? 0 : rare_stalls(analysis, total->object, &worst);
    const bool holds_up = inquiry_matters(inquiry, total->held_up, 5);
    struct slice wait = {.stack = total->stack};
    if (worst && !holds_up)
        store_slice_at(analysis->store, track_of_thread(worst->thread), worst->start, &wait);
    const struct link link = {.target = TO_OBJECT,
                              .object = total->object,
                              .stack = wait.stack ? wait.stack : total->stack};
    const struct label site = words_site(analysis, link.stack);
    const char *name = name_of(inquiry, total->object);
    const struct label lock = *site.text && !strstr(name, site.text)
                                  ? label("%s, taken in %s,", name, site.text)
                                  : label("%s", name);
    if (holds_up)
        inquiry_add(inquiry, FINDING_CONTENTION, total->held_up, link, total->inferred,
                    label("%s holds up the critical path for %s%s", lock.text,
                          inquiry_share(inquiry, total->held_up).text,
                          holders_doing(analysis, total->object).text));
    else if (worst)
        inquiry_add(inquiry, FINDING_CONTENTION, MIN(stalled, inquiry->window), link,
                    analysis->trace->counters[COUNTER_CAPTURE_LEVEL] > CAPTURE_KERNEL,
                    label("%s stalls %s for up to %s%s", lock.text,
                          words_family(analysis, worst->thread).text,
                          nanos_span(worst->end - worst->start).text,
                          holders_doing(analysis, total->object).text));
    else if (analysis->program.exits && inquiry_matters(inquiry, total->wait, 20) &&
             total->held_up < inquiry->window / 100)
        inquiry_add(inquiry, FINDING_HARMLESS, total->wait, link, false,
                    label("%s is harmless here: threads waited %s for it, and the critical path %s",
                          name, nanos_span(total->wait).text,
                          total->held_up ? label("only %s", nanos_span(total->held_up).text).text
                                         : "not at all"));
}

void find_contention(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    const size_t before = inquiry->findings->count;
    VEC_EACH (total, &analysis->totals.objects)
        if (inquiry->findings->count - before < LOCKS_EXAMINED && total->wait >= STAKE_MIN &&
            !inquiry->blamed[total->object] &&
            object_is_lock(trace_object(analysis->trace, total->object)))
            judge_lock(inquiry, total);
}

static bool has_inferred_wakers(const struct analysis *analysis, object_id object)
{
    VEC_EACH (total, &analysis->totals.objects)
        if (total->object == object)
            return total->inferred;
    return false;
}

/* A runtime's own lock shows as no mutex: CPython's is a condition, and the JVM parks each thread
 * on a word of its own. What shows is a family whose members run by turns, each woken by another.
 */
void find_turn_taking(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    struct tally families = {0};
    VEC_EACH (total, &analysis->totals.threads) {
        const struct conduct *conduct = &inquiry->conduct[total->thread];
        if (conduct->peer_waits < TURNS_MIN || !conduct->peer_wait.object)
            continue;
        struct sum *sum = tally_add(&families, 0, analysis->families[total->thread].first,
                                    conduct->peer_time, conduct->peer_wait);
        sum->parts[0] += total->states[STATE_RUNNING];
        sum->parts[1] += total->path;
        sum->parts[2] = MAX(sum->parts[2], (nanos)conduct->caused_time);
        sum->parts[3] += conduct->peer_waits;
        sum->parts[4] += total->states[STATE_RUNNING] + total->states[STATE_WOKEN] +
                         total->states[STATE_PREEMPTED] + conduct->peer_time;
    }
    struct table table = tally_table(&families, NULL, analysis, false);
    for (size_t i = 0;
         i < MIN(table.count, LOCKS_EXAMINED) && !inquiry_stake(inquiry, FINDING_OVERHEAD) &&
         !inquiry_stake(inquiry, FINDING_IMBALANCE);
         i++) {
        const struct sum *sum = sum_at(&table, i);
        const struct object *object = trace_object(analysis->trace, sum->link.object);
        /* Idle workers also wait much, but are all woken by one, or by no peer at all. */
        const bool mutual =
            sum->count > 1 && sum->parts[2] < sum->time / 4 * 3 && sum->parts[3] >= 20;
        const nanos stake =
            (nanos)((double)sum->parts[1] * (double)sum->time / (double)MAX(sum->parts[4], 1));
        /* Under one lock they cannot run side by side for long. */
        const bool by_turns = sum->parts[0] < inquiry->window / 2 * 3;
        if (mutual && by_turns && object->kind != OBJECT_BARRIER && sum->time > sum->parts[0] / 2 &&
            inquiry_matters(inquiry, stake, 5))
            inquiry_add(
                inquiry, FINDING_CONTENTION, stake, sum->link,
                has_inferred_wakers(analysis, sum->link.object),
                label("%lld threads of %s seem to take turns at one lock, such as a monitor or an "
                      "interpreter's: they ran %s, and waited %s for each other, as on %s",
                      (long long)sum->count, words_family(analysis, sum->link.thread).text,
                      nanos_span(sum->parts[0]).text, nanos_span(sum->time).text,
                      name_of(inquiry, sum->link.object)));
    }
    table_free(&table);
}
