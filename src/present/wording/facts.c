/* The words for what each label found. Adding a kind of fact is one function and one row. */
#include "present/wording/findings.h"

#include "explain/sites/pools.h"
#include "explain/sites/sites.h"
#include "explain/thresholds.h"
#include "present/wording/network.h"
#include "present/wording/tasks.h"
#include "present/wording/words.h"

struct wording {
    const struct analysis *analysis;
    const struct fact *fact;
    struct buffer *headline; /* a scratch one, unless this fact gives the finding's */
    struct buffer *text;
    const char *who, *other;
    const char *object;
};

/* `party` waits for a lock that `other` holds. */
static void held_crosswise(const struct wording *w)
{
    buffer_printf(w->headline, "Deadlock: %ss wait for each other's locks",
                  tasks_noun(w->analysis, w->fact->party.thread));
    buffer_printf(w->text, "%s waits for %s, held by %s", w->who, w->object, w->other);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

static void holder_exited(const struct wording *w)
{
    buffer_printf(w->headline, "Deadlock: a lock was never released");
    buffer_printf(w->text, "%s waits for %s, whose holder %s has exited", w->who, w->object,
                  w->other);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

static void stuck(const struct wording *w)
{
    buffer_printf(w->headline,
                  "Probable deadlock: %ss end up waiting for different locks, "
                  "whose holders were not seen",
                  tasks_noun(w->analysis, w->fact->party.thread));
    buffer_printf(w->text, "%s waits %s for %s, and never gets it", w->who,
                  nanos_span(w->fact->time).text, w->object);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

/* `party` has waited for `time`, to send if `count` is set; `other` holds the object, if it is
 * known. */
static void stuck_task(const struct wording *w)
{
    buffer_printf(w->headline, "Probable deadlock: %ss wait for each other, and none goes on",
                  tasks_noun(w->analysis, w->fact->party.thread));
    buffer_printf(w->text, "%s waits %s ", w->who, nanos_span(w->fact->time).text);
    if (w->fact->count)
        buffer_printf(w->text, "to send on %s", w->object);
    else
        words_add_object(w->text, w->analysis, w->fact->party.object);
    if (w->fact->other)
        buffer_printf(w->text, ", held by %s", w->other);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

/* `party` waits, `other` holds the lock, and `third` has the CPU for `other_time`. */
static void inversion(const struct wording *w)
{
    const struct trace *trace = w->analysis->trace;
    const struct fact *fact = w->fact;
    buffer_printf(w->headline, "%s waits for a thread of lower priority", w->who);
    buffer_printf(w->text,
                  "%s (priority %d) waited %s for %s, whose holder %s (%d) was kept off the CPU "
                  "by %s (%d) for %s",
                  w->who, trace_thread(trace, fact->party.thread)->priority,
                  nanos_span(fact->time).text, w->object, w->other,
                  trace_thread(trace, fact->other)->priority,
                  words_thread(w->analysis, fact->third).text,
                  trace_thread(trace, fact->third)->priority, nanos_span(fact->other_time).text);
}

/* `other_time` is the period, and `count` rounds were late, the longest for `time`. */
static void late_round(const struct wording *w)
{
    buffer_printf(w->headline, "%s's loop is held up", w->who);
    buffer_printf(w->text, "%s runs every %s, but ", w->who, nanos_span(w->fact->other_time).text);
    if (w->fact->count > 1)
        buffer_printf(w->text, "was late %lld times, and ", (long long)w->fact->count);
    buffer_printf(w->text, "once took %s", nanos_span(w->fact->time).text);
    const int64_t periods = w->fact->time / MAX(w->fact->other_time, 1);
    if (periods > 1)
        buffer_printf(w->text, " (%lld periods)", (long long)periods);
}

/* `other_time` is the period, and `time` a typical round. */
static void punctual(const struct wording *w)
{
    buffer_printf(w->text, "all %s kept their period of %s; a typical one took %s",
                  label_count((uint64_t)w->fact->count, "round").text,
                  nanos_span(w->fact->other_time).text, nanos_span(w->fact->time).text);
}

/* `other_time` is the period, and `time` the longest of `count` sleeps. */
static void overslept(const struct wording *w)
{
    const struct trace *trace = w->analysis->trace;
    buffer_printf(w->text, "it runs every %s, but %s lasted longer, up to %s",
                  nanos_span(w->fact->other_time).text,
                  label_count((uint64_t)w->fact->count, "sleep").text,
                  nanos_span(w->fact->time).text);
    if (trace_is_recording(trace) && !trace_saw(trace, CAPABILITY_WAKERS))
        buffer_printf(w->text, "; record with sudo to see if it was waiting for a CPU");
}

static struct label launcher_name(const struct wording *w, thread_id thread)
{
    return words_process(w->analysis, trace_thread(w->analysis->trace, thread)->process);
}

/* `party` is the launcher. Of its `count` jobs, `other` ran longest, for `other_time`. */
static void one_at_a_time(const struct wording *w)
{
    const struct label launcher = launcher_name(w, w->fact->party.thread);
    const bool depend = w->fact->kind == FACT_DEPENDENT_JOBS;
    buffer_printf(w->headline, "%s %s one job at a time%s", launcher.text,
                  depend ? "has only" : "starts", depend ? " for much of the run" : "");
    buffer_printf(w->text,
                  "%s ran %lld jobs one after another, for %s in all; the longest, %s, "
                  "took %s",
                  launcher.text, (long long)w->fact->count, nanos_span(w->fact->time).text,
                  w->other, nanos_span(w->fact->other_time).text);
    if (depend)
        buffer_printf(w->text,
                      "; it runs others side by side, so these probably depend on each other");
}

/* `party` ran alone for `time`, and `other` launched it `other_time` into the run. */
static void long_job(const struct wording *w)
{
    const struct thread *job = trace_thread(w->analysis->trace, w->fact->party.thread);
    buffer_printf(w->headline, "%s runs alone, on one of %u CPUs", w->who,
                  w->analysis->program.key.cpus);
    buffer_printf(w->text,
                  "%s started it %s into the run; it took %s, and for %s of that no "
                  "other job ran",
                  launcher_name(w, w->fact->other).text, nanos_span(w->fact->other_time).text,
                  nanos_span(job->end - job->start).text, nanos_span(w->fact->time).text);
}

/* `other` is one of `count` siblings, which ran `other_time` as a median. */
static void straggler(const struct wording *w)
{
    buffer_printf(w->headline, "%s is the straggler", w->who);
    buffer_printf(w->text, "%s ran %s, where ", w->who, nanos_span(w->fact->time).text);
    if (w->fact->count == 1)
        buffer_printf(w->text, "%s, which started with it, ran ", w->other);
    else
        buffer_printf(
            w->text, "%s started with it, such as %s, ran about ",
            label_count((uint64_t)w->fact->count, tasks_noun(w->analysis, w->fact->other)).text,
            w->other);
    buffer_printf(w->text, "%s", nanos_span(w->fact->other_time).text);
}

/* `other_time` is its running time, where that and no delay is what is at stake. */
static void empty_rounds(const struct wording *w)
{
    buffer_printf(w->headline, "%s sleeps and looks again, over and over", w->who);
    buffer_printf(w->text, "%s sleeps %lld times for about %s and does next to nothing in between",
                  w->who, (long long)w->fact->count, nanos_span(w->fact->time).text);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
    if (w->fact->other_time)
        buffer_printf(w->text, "; that keeps a CPU busy for %s",
                      nanos_span(w->fact->other_time).text);
}

static void tiny_tasks(const struct wording *w)
{
    buffer_printf(w->headline, "Work is handed over in pieces that are too small");
    buffer_printf(w->text,
                  "the critical path changes threads %lld times, mostly through %s, and runs only "
                  "%s in between; handing over takes %s",
                  (long long)w->fact->count, w->object, nanos_span(w->fact->time).text,
                  nanos_span(w->fact->other_time).text);
}

static void tiny_threads(const struct wording *w)
{
    buffer_printf(w->headline, "Threads are created for too little work");
    buffer_printf(w->text,
                  "%lld threads were created to run less than %s each, which is about what "
                  "creating one costs",
                  (long long)w->fact->count, nanos_span(w->fact->time).text);
}

/* `other_time` is the time of all the samples. */
static void spin_samples(const struct wording *w)
{
    buffer_printf(w->headline, "Threads spin instead of working");
    buffer_printf(w->text, "%s of the CPU time (%s) is spinning and not work, most of it by %s",
                  label_percent(w->fact->time, w->fact->other_time).text,
                  nanos_span(w->fact->time).text,
                  words_family(w->analysis, w->fact->party.thread).text);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

static void empty_wakes(const struct wording *w)
{
    buffer_printf(w->headline, "It looks parallel, and may not be");
    buffer_printf(w->text,
                  "%s made %lld futex wakes that woke nobody, while %s ran %s and hardly slept; "
                  "that is how a thread looks that spins, waiting for a straggler",
                  w->other, (long long)w->fact->count, w->who, nanos_span(w->fact->time).text);
}

static void demand(const struct wording *w)
{
    buffer_printf(w->text, "up to %lld threads want the %s", (long long)w->fact->count,
                  label_count(w->analysis->program.key.cpus, "CPU").text);
}

static void busy_pool(const struct wording *w)
{
    buffer_printf(w->text, "at the worst of it, none of the %lld threads of %s was free",
                  (long long)w->fact->count, words_family(w->analysis, w->fact->party.thread).text);
}

/* `party` is one of its `count` threads. */
static void full_pool(const struct wording *w)
{
    const struct pool *pool = pools_of_thread(w->analysis, w->fact->party.thread);
    buffer_printf(w->headline, "%s is full", pool ? pool->rule->name : "A pool");
    buffer_printf(w->text, "it has %s, and none was free to take a new task",
                  label_count((uint64_t)w->fact->count, "thread").text);
}

/* `count` threads were at work. Of the `other_time` that requests lost, `time` was surely queueing.
 */
static void pool_queue(const struct wording *w)
{
    buffer_printf(w->headline, "Requests queue for a pool of threads");
    buffer_printf(w->text,
                  "%lld threads of %s work at a time, and at least %s of what requests lost is "
                  "time in the queue, behind the tasks of others",
                  (long long)w->fact->count, words_family(w->analysis, w->fact->party.thread).text,
                  label_percent(w->fact->time, w->fact->other_time).text);
}

/* `other_time` is how long it held up the path. */
static void harmless_lock(const struct wording *w)
{
    buffer_printf(w->headline, "%s is harmless here", w->object);
    buffer_printf(w->text, "threads waited %s for it, and the critical path %s%s",
                  nanos_span(w->fact->time).text, w->fact->other_time ? "only " : "not at all",
                  w->fact->other_time ? nanos_span(w->fact->other_time).text : "");
}

static void awaited_futures(const struct wording *w)
{
    buffer_printf(w->headline, "Tasks run one at a time");
    buffer_printf(w->text, "%lld times a task ran alone while its future was awaited",
                  (long long)w->fact->count);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

/* `count` is the ceiling, and `other_time` what a call takes on average, if that is known. */
static void limit(const struct wording *w)
{
    const struct finding *finding = &w->analysis->diagnosis.findings.items[w->fact->finding - 1];
    const char *peer = words_endpoint(w->analysis, w->fact->peer);
    buffer_printf(w->headline, "Requests wait their turn to call %s", peer);
    buffer_printf(w->text, "at most %s at a time to %s, while ",
                  label_count((uint64_t)w->fact->count, "call").text, peer);
    /* As many calls as the ceiling were open throughout, so the ratio of the times is the queue's.
     */
    const nanos in_calls = w->fact->other_time ? finding->time - w->fact->time : 0;
    const double queued =
        in_calls ? (double)w->fact->time / (double)in_calls * (double)w->fact->count : 0;
    if (queued >= 2)
        buffer_printf(w->text, "about %.0f requests queue behind them", queued);
    else
        buffer_printf(w->text, "other requests queue behind them");
    if (w->fact->other_time)
        buffer_printf(w->text, "; the peer itself answers in %s on average",
                      nanos_span(w->fact->other_time).text);
    for (const struct cause *cause = finding->causes;
         cause < finding->causes + finding->cause_count; cause++) {
        const bool is_far_slower = cause->worst_time / UNUSUAL_TIMES > w->fact->other_time;
        if (w->fact->other_time && !(cause->flags & CAUSE_AT_LIMIT) && is_far_slower) {
            buffer_printf(w->text, ", but took %s for one request",
                          nanos_span(cause->worst_time).text);
            return;
        }
    }
}

/* `time` is that from one call to the next. */
static void series(const struct wording *w)
{
    buffer_printf(w->headline, "Requests make many small calls");
    buffer_printf(w->text, "%lld calls one after another to %s, %s apart",
                  (long long)w->fact->count, words_endpoint(w->analysis, w->fact->peer),
                  nanos_span(w->fact->time).text);
    if (w->fact->party.stack) {
        buffer_printf(w->text, ", from ");
        words_add_trail(w->text, w->analysis, w->fact->party.stack);
    }
}

/* Its requests lost `time`, of the `other_time` that those of any handler did. */
static void handler(const struct wording *w)
{
    const struct trace *trace = w->analysis->trace;
    buffer_printf(w->text, "%s",
                  stacks_describe(&trace->stacks, &trace->names, w->fact->party.stack).text);
    if (w->fact->time < w->fact->other_time / 100 * 95)
        buffer_printf(w->text, ", for %s of it",
                      label_percent(w->fact->time, w->fact->other_time).text);
}

static void of_network(const struct wording *w)
{
    network_add_fact(w->text, w->analysis, w->fact);
}

static void overflows(const struct wording *w)
{
    buffer_printf(w->headline, "The listen queue of %s overflows, and drops connections",
                  words_endpoint(w->analysis, w->fact->peer));
    of_network(w);
}

/* `time` is the overhead's, and `other_time` all that the program ran. */
static void add_cpu_share(const struct wording *w)
{
    buffer_printf(w->text, "%s of the CPU time (%s)",
                  label_percent(w->fact->time, w->fact->other_time).text,
                  nanos_span(w->fact->time).text);
}

/* `count` is how often threads slept for the lock, if that is known. */
static void lock_calls(const struct wording *w)
{
    buffer_printf(w->headline, "Threads fight over %s", *w->object ? w->object : "a lock");
    add_cpu_share(w);
    buffer_printf(w->text, " goes to locking and unlocking");
    words_add_at(w->text, w->analysis, w->fact->party.stack);
    if (w->fact->count)
        buffer_printf(w->text, "; threads sleep for the lock %s",
                      label_count((uint64_t)w->fact->count, "time").text);
}

/* `party` wakes `count` threads at a time, if that is known. Of `other_time` wakes, `time` were in
 * vain. */
static void herd(const struct wording *w)
{
    buffer_printf(w->headline, "A thundering herd: many threads are woken for little work");
    buffer_printf(w->text, "%s wakes %s at once through %s",
                  words_family(w->analysis, w->fact->party.thread).text,
                  w->fact->count ? label_count((uint64_t)w->fact->count, "thread").text
                                 : "all waiters",
                  w->object);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
    buffer_printf(w->text, "; %s of them wait there again after running less than %s",
                  label_percent(w->fact->time, w->fact->other_time).text,
                  nanos_span(TINY_TASK).text);
}

static void handing_over(const struct wording *w)
{
    buffer_printf(w->headline, "Handing tasks over takes much of the time");
    add_cpu_share(w);
    buffer_printf(w->text, " goes to handing over, waking and switching");
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

/* `time` is its own work, of the `other_time` that its CPUs had. */
static void all_work(const struct wording *w)
{
    buffer_printf(w->headline, "The run keeps its CPUs full with its own work");
    buffer_printf(w->text, "its own code has %s of the CPUs",
                  label_percent(w->fact->time, w->fact->other_time).text);
    if (w->fact->party.stack) {
        buffer_printf(w->text, ", most of all ");
        words_add_trail(w->text, w->analysis, w->fact->party.stack);
    }
}

/* `party` is one of the threads that waited for `other`, `count` times and for `time` in all. */
static void stage(const struct wording *w)
{
    buffer_printf(w->headline, "%s is a serial stage, which the others wait for", w->other);
    buffer_printf(w->text, "%s waited for it %s",
                  words_party(w->analysis, (struct party){.thread = w->fact->party.thread}).text,
                  label_count((uint64_t)w->fact->count, "time").text);
    if (!w->fact->party.stack)
        buffer_printf(w->text, ", on %s", w->object);
    words_add_at(w->text, w->analysis, w->fact->party.stack);
}

static const struct fact_wording {
    const char *label;
    void (*add)(const struct wording *wording);
} WORDINGS[FACT_KIND_COUNT] = {
    [FACT_HELD_CROSSWISE] = {"waiting", held_crosswise},
    [FACT_HOLDER_EXITED] = {"waiting", holder_exited},
    [FACT_STUCK] = {"waiting", stuck},
    [FACT_STUCK_TASK] = {"waiting", stuck_task},
    [FACT_INVERSION] = {"priority", inversion},
    [FACT_LATE_ROUND] = {"period", late_round},
    [FACT_OVERSLEPT] = {"period", overslept},
    [FACT_PUNCTUAL] = {"period", punctual},
    [FACT_ONE_AT_A_TIME] = {"jobs", one_at_a_time},
    [FACT_DEPENDENT_JOBS] = {"jobs", one_at_a_time},
    [FACT_LONG_JOB] = {"job", long_job},
    [FACT_AWAITED_FUTURES] = {"futures", awaited_futures},
    [FACT_LIMIT] = {"limit", limit},
    [FACT_SERIES] = {"calls", series},
    [FACT_HANDLER] = {"handler", handler},
    [FACT_STRAGGLER] = {"shares", straggler},
    [FACT_EMPTY_ROUNDS] = {"polling", empty_rounds},
    [FACT_TINY_TASKS] = {"pieces", tiny_tasks},
    [FACT_TINY_THREADS] = {"pieces", tiny_threads},
    [FACT_SPIN_SAMPLES] = {"samples", spin_samples},
    [FACT_EMPTY_WAKES] = {"sign", empty_wakes},
    [FACT_DEMAND] = {"demand", demand},
    [FACT_BUSY_POOL] = {"pool", busy_pool},
    [FACT_FULL_POOL] = {"pool", full_pool},
    [FACT_POOL_QUEUE] = {"pool", pool_queue},
    [FACT_HARMLESS_LOCK] = {"cost", harmless_lock},
    [FACT_NETWORK_WAITS] = {"network", of_network},
    [FACT_ROUND_TRIP] = {"network", of_network},
    [FACT_NEW_CONNECTIONS] = {"connects", of_network},
    [FACT_LISTEN_QUEUE] = {"listener", of_network},
    [FACT_OVERFLOWS] = {"listener", overflows},
    [FACT_LOCK_CALLS] = {"samples", lock_calls},
    [FACT_HERD] = {"wakes", herd},
    [FACT_HANDING_OVER] = {"samples", handing_over},
    [FACT_ALL_WORK] = {"samples", all_work},
    [FACT_STAGE] = {"queue", stage},
};

struct buffer *finding_words_begin_fact(struct finding_words *words, const char *label,
                                        stack_id stack)
{
    VEC_PUSH(&words->facts, (struct worded_fact){label, .stack = stack});
    return &VEC_LAST(&words->facts)->text;
}

void finding_words_add_fact(const struct analysis *analysis, const struct fact *fact,
                            bool is_headline, struct finding_words *words)
{
    struct buffer unused = {0};
    const struct label who = words_thread(analysis, fact->party.thread);
    const struct label other = words_thread(analysis, fact->other);
    WORDINGS[fact->kind].add(&(struct wording){
        analysis, fact, is_headline ? &words->headline : &unused,
        finding_words_begin_fact(words, WORDINGS[fact->kind].label, fact->party.stack), who.text,
        other.text, words_object_name(analysis, fact->party.object)});
    VEC_FREE(&unused);
}
