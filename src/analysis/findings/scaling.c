/* Findings about how work is spread over threads and CPUs. */
#include <string.h>

#include "analysis/findings/findings.h"
#include "analysis/totals/flame.h"

#define EMPTY_WAKES_MIN 100
#define TINY_TASK (50 * MICROSECOND)
#define TINY_THREAD (300 * MICROSECOND)
#define TRANSITIONS_MIN 300
#define THREADS_MIN 100

static struct link link_to_thread(thread_id thread)
{
    return (struct link){.target = TO_THREAD, .thread = thread};
}

static bool names_a_spin(const struct trace *trace, stack_id stack)
{
    static const char *const SIGNS[] = {"spin",
                                        "Spin",
                                        "sched_yield",
                                        "cpu_relax",
                                        "busy_wait",
                                        "gomp_barrier_wait",
                                        "gomp_team_barrier_wait",
                                        "kmp_wait",
                                        "kmp_hyper_barrier"};
    for (int depth = 0; stack && depth < 3; stack = stacks_frame(&trace->stacks, stack)->caller) {
        const struct frame *frame = stacks_frame(&trace->stacks, stack);
        for (size_t i = 0; !frame->in_kernel && i < COUNT_OF(SIGNS); i++)
            if (strstr(names_text(&trace->names, frame->function), SIGNS[i]))
                return true;
        depth += !frame->in_kernel;
    }
    return false;
}

static bool find_sampled_spin(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    struct tally stacks = {0};
    struct tally spins = {0};
    if (analysis->trace->counters[COUNTER_SAMPLES] &&
        !analysis->trace->counters[COUNTER_UNTIMED_SAMPLES])
        flame_gather(analysis, FLAME_CPU, EVERYTHING, &stacks);
    VEC_EACH (sum, &stacks.sums)
        if (names_a_spin(analysis->trace, sum->link.stack))
            tally_add(&spins, 0, sum->scope, sum->time, sum->link);
    struct table all = tally_table(&stacks, NULL, analysis, false);
    struct table table = tally_table(&spins, NULL, analysis, false);
    const bool found =
        table.count && table.whole > all.whole / 8 && inquiry_matters(inquiry, table.whole, 10);
    if (found) {
        struct link link = sum_at(&table, 0)->link;
        link.target = TO_SOURCE;
        inquiry_add(
            inquiry, FINDING_SPINNING, MIN(table.whole, inquiry->window), link, false,
            label("%s of the CPU time (%s) is spinning and not work, most of it by %s in %s",
                  label_percent(table.whole, all.whole).text, nanos_span(table.whole).text,
                  words_family(analysis, link.thread).text,
                  stacks_site(&analysis->trace->stacks, &analysis->trace->names, link.stack)
                      ? words_site(analysis, link.stack).text
                      : "a library"));
    }
    table_free(&all);
    table_free(&table);
    return found;
}

/* One thread keeps waking a futex on which nobody sleeps, while others never stop: they spin there.
 */
void find_spinning(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct thread *threads = analysis->trace->threads.items;
    thread_id waker = 0;
    int64_t waits = 0;
    if (find_sampled_spin(inquiry))
        return;
    VEC_EACH (total, &analysis->totals.threads) {
        waker =
            threads[total->thread].empty_wakes > threads[waker].empty_wakes ? total->thread : waker;
        waits += total->waits;
    }
    const int64_t wakes = threads[waker].empty_wakes;
    VEC_EACH (total, &analysis->totals.threads) {
        const nanos running = total->states[STATE_RUNNING];
        if (wakes < EMPTY_WAKES_MIN || waits > wakes / 4 || total->thread == waker ||
            threads[total->thread].process != threads[waker].process ||
            total->states[STATE_WAITING] > running / 5 || !inquiry_matters(inquiry, running, 30))
            continue;
        inquiry_add(inquiry, FINDING_SPINNING, running / 2, link_to_thread(total->thread), false,
                    label("It looks parallel and may not be: %s made %lld futex wakes that woke "
                          "nobody, while %s ran %s and hardly slept; that is how a thread looks "
                          "that spins, waiting for a straggler",
                          words_thread(analysis, waker).text, (long long)wakes,
                          words_thread(analysis, total->thread).text, nanos_span(running).text));
        return;
    }
}

static void judge_straggler(struct inquiry *inquiry, const struct thread_total *straggler)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct thread *threads = analysis->trace->threads.items;
    const nanos most = straggler->states[STATE_RUNNING];
    VEC(nanos) others = {0};
    nanos locked = 0;
    VEC_EACH (total, &analysis->totals.threads) {
        const struct thread *thread = &threads[total->thread];
        const nanos running = total->states[STATE_RUNNING];
        /* Namesakes that do next to nothing, or start much later, have some other job. */
        if (total != straggler &&
            analysis->families[total->thread].first ==
                analysis->families[straggler->thread].first &&
            thread->process == threads[straggler->thread].process &&
            running > most / (analysis->families[analysis->families[total->thread].first].varied
                                  ? 100
                                  : 8) &&
            llabs(thread->start - threads[straggler->thread].start) < inquiry->window / 4) {
            VEC_PUSH(&others, running);
            locked += inquiry->conduct[total->thread].lock_time;
        }
    }
    VEC_SORT(&others, nanos_ascending);
    const nanos usual = others.count ? others.items[others.count / 2] : most;
    const nanos stake = (most - usual) / (nanos)(others.count + 1) * (nanos)others.count;
    const nanos caused = inquiry->conduct[straggler->thread].caused_time;
    if (most > usual / 10 * 14 && locked < stake && inquiry_matters(inquiry, stake, 10))
        inquiry_add(
            inquiry, FINDING_IMBALANCE, stake, link_to_thread(straggler->thread),
            caused && analysis->trace->counters[COUNTER_CAPTURE_LEVEL] > CAPTURE_KERNEL,
            label("%s is the straggler: it ran %s, where the other %zu of %s ran about %s%s",
                  words_thread(analysis, straggler->thread).text, nanos_span(most).text,
                  others.count, words_family(analysis, straggler->thread).text,
                  nanos_span(usual).text,
                  caused >= STAKE_MIN ? label(" and waited %s for it", nanos_span(caused).text).text
                                      : ""));
    VEC_FREE(&others);
}

void find_imbalance(struct inquiry *inquiry)
{
    const struct totals *totals = &inquiry->analysis->totals;
    for (size_t i = 0; i < MIN(totals->threads.count, 3) && inquiry->analysis->program.exits &&
                       !inquiry_stake(inquiry, FINDING_IMBALANCE);
         i++)
        if (inquiry_matters(inquiry, totals->threads.items[i].path, 25))
            judge_straggler(inquiry, &totals->threads.items[i]);
}

void find_overhead(struct inquiry *inquiry)
{
    const struct totals *totals = &inquiry->analysis->totals;
    const struct object_total *busiest = totals->objects.items;
    int64_t transitions = 0;
    int64_t tiny_threads = 0;
    VEC_EACH (total, &totals->objects) {
        transitions += total->transitions;
        busiest = total->transitions > busiest->transitions ? total : busiest;
    }
    VEC_EACH (total, &totals->threads)
        tiny_threads += total->states[STATE_RUNNING] < TINY_THREAD &&
                        trace_thread(inquiry->analysis->trace, total->thread)->exited;
    const nanos working =
        totals_behaviour(totals, BEHAVIOUR_CRUISE) + totals_behaviour(totals, BEHAVIOUR_IMPACT);
    const nanos handing = totals_behaviour(totals, BEHAVIOUR_OVERHEAD) +
                          totals_behaviour(totals, BEHAVIOUR_PREEMPTED);
    const struct link link =
        busiest ? (struct link){.target = TO_OBJECT, .object = busiest->object} : EVERYTHING;
    if (tiny_threads >= THREADS_MIN && tiny_threads > (int64_t)totals->threads.count / 2 &&
        inquiry_matters(inquiry, MIN(working + handing, tiny_threads * TINY_THREAD), 30))
        inquiry_add(inquiry, FINDING_OVERHEAD, MIN(working + handing, tiny_threads * TINY_THREAD),
                    link, false,
                    label("%lld threads were created to run less than %s each, which is about what "
                          "creating one costs",
                          (long long)tiny_threads, nanos_span(TINY_THREAD).text));
    else if (busiest && transitions >= TRANSITIONS_MIN && working / transitions < TINY_TASK &&
             inquiry_matters(inquiry, working + handing, 50) &&
             inquiry_matters(inquiry, handing, 15))
        inquiry_add(inquiry, FINDING_OVERHEAD, handing, link, busiest->inferred,
                    label("The critical path changes threads %lld times, mostly through %s, and "
                          "runs only %s in between; handing over takes %s",
                          (long long)transitions,
                          trace_object_name(inquiry->analysis->trace, busiest->object),
                          nanos_span(working / transitions).text,
                          inquiry_share(inquiry, handing).text));
}

void find_oversubscription(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    const nanos preempted = totals_behaviour(&analysis->totals, BEHAVIOUR_PREEMPTED);
    if (!inquiry_matters(inquiry, preempted, 25) || inquiry_stake(inquiry, FINDING_OVERHEAD) ||
        inquiry_stake(inquiry, FINDING_INVERSION) > preempted / 2)
        return;
    struct table rivals = table_of_rivals(analysis, EVERYTHING);
    struct tally families = {0};
    for (size_t i = 0; i < rivals.count; i++)
        tally_add(&families, 0, analysis->families[sum_at(&rivals, i)->key].first,
                  sum_at(&rivals, i)->time, sum_at(&rivals, i)->link);
    struct table takers = tally_table(&families, NULL, analysis, false);
    struct label who = {0};
    for (size_t i = 0; i < MIN(takers.count, 3) && sum_at(&takers, i)->time > takers.whole / 10;
         i++) {
        const thread_id taker = (thread_id)sum_at(&takers, i)->key;
        who = label("%s%s%s (%s%s)", who.text, i ? ", " : "; they go to ",
                    taker ? words_family(analysis, taker).text : "unseen tasks",
                    label_percent(sum_at(&takers, i)->time, takers.whole).text,
                    analysis->program.members[taker] ? "" : ", outside the program");
    }
    inquiry_add(
        inquiry, FINDING_OVERSUBSCRIPTION, preempted,
        takers.count ? sum_at(&takers, 0)->link : EVERYTHING, false,
        label("The critical path waits %s for a CPU, with up to %zu threads wanting the %s%s",
              inquiry_share(inquiry, preempted).text, analysis->totals.at_count.count - 1,
              label_count(analysis->program.key.cpus, "CPU").text, who.text));
    table_free(&rivals);
    table_free(&takers);
}

void find_serial(struct inquiry *inquiry)
{
    static const enum finding_kind BETTER[] = {FINDING_CONTENTION, FINDING_IMBALANCE,
                                               FINDING_OVERHEAD, FINDING_INVERSION};
    const struct analysis *analysis = inquiry->analysis;
    const nanos *serial = analysis->totals.path[LEVEL_SERIAL];
    if (analysis->program.key.cpus < 2 || analysis->program.threads.count < 2 ||
        !inquiry_matters(inquiry, serial[BEHAVIOUR_CRUISE] + serial[BEHAVIOUR_IMPACT], 30))
        return;
    struct tally threads = {0};
    for (enum behaviour how = BEHAVIOUR_CRUISE; how <= BEHAVIOUR_IMPACT; how++) {
        struct table part = table_of_path_threads(
            analysis, (struct link){.target = TO_PART, .level = LEVEL_SERIAL, .behaviour = how});
        for (size_t i = 0; i < part.count; i++)
            tally_add(&threads, 0, sum_at(&part, i)->key, sum_at(&part, i)->time,
                      sum_at(&part, i)->link);
        table_free(&part);
    }
    struct table table = tally_table(&threads, NULL, analysis, false);
    const struct sum *top = table.count ? sum_at(&table, 0) : NULL;
    bool explained = !top || !inquiry_matters(inquiry, top->time, 30) || top->time < 4 * STAKE_MIN;
    for (size_t i = 0; i < COUNT_OF(BETTER); i++)
        explained = explained || inquiry_stake(inquiry, BETTER[i]) > top->time / 4;
    if (!explained) {
        struct why why;
        why_explain(analysis,
                    &(struct stall){
                        .start = top->link.from, .end = top->link.to, .thread = top->link.thread},
                    &why);
        const struct label site =
            words_site(analysis, why.totals.count ? why.totals.items->step.stack : 0);
        inquiry_add(inquiry, FINDING_SERIAL, top->time, top->link, false,
                    label("For %s %s is the only thread running, on one of %u CPUs%s%s",
                          inquiry_share(inquiry, top->time).text,
                          words_thread(analysis, top->link.thread).text, analysis->program.key.cpus,
                          *site.text ? ", in " : "", site.text));
        why_free(&why);
    }
    table_free(&table);
}
