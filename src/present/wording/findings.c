#include "present/wording/findings.h"

#include <ctype.h>

#include "explain/causes/causes.h"
#include "explain/totals/cpu_budget.h"
#include "present/wording/advice.h"
#include "present/wording/network.h"
#include "present/wording/tasks.h"
#include "present/wording/words.h"

/* How sentences speak of each kind of job. */
static const struct job_words {
    const char *subject; /* with the ending of its verb */
    const char *ending;
    const char *all_time;
} JOB_WORDS[JOB_KIND_COUNT] = {
    [JOB_REQUEST] = {"Requests", "", "all request time"},
    [JOB_SPAN] = {"Spans", "", "all the spans' time"},
    [JOB_RUN] = {"The run", "s", "the run"},
    [JOB_CYCLE] = {"Threads", "", "the time in which they have work"},
};

static bool has_streams(const struct diagnosis *diagnosis)
{
    VEC_EACH (total, &diagnosis->services)
        if (total->streams && diagnosis->lead == JOB_REQUEST)
            return true;
    return false;
}

static const char *all_time_of(const struct diagnosis *diagnosis)
{
    return has_streams(diagnosis) ? "the request time that was seen (quick streams are not)"
                                  : JOB_WORDS[diagnosis->lead].all_time;
}

/* The label whose fact gives the headline, for each kind of fact that can. */
static const enum finding_kind HEADLINE_OF[FACT_KIND_COUNT] = {
    [FACT_HELD_CROSSWISE] = FINDING_DEADLOCK,
    [FACT_HOLDER_EXITED] = FINDING_DEADLOCK,
    [FACT_STUCK] = FINDING_DEADLOCK,
    [FACT_STUCK_TASK] = FINDING_DEADLOCK,
    [FACT_INVERSION] = FINDING_INVERSION,
    [FACT_LATE_ROUND] = FINDING_MISSED_PERIOD,
    [FACT_STRAGGLER] = FINDING_IMBALANCE,
    [FACT_EMPTY_ROUNDS] = FINDING_POLLING,
    [FACT_TINY_TASKS] = FINDING_OVERHEAD,
    [FACT_TINY_THREADS] = FINDING_OVERHEAD,
    [FACT_SPIN_SAMPLES] = FINDING_SPINNING,
    [FACT_EMPTY_WAKES] = FINDING_SPINNING,
    [FACT_DEMAND] = FINDING_KIND_COUNT,
    [FACT_BUSY_POOL] = FINDING_KIND_COUNT,
    [FACT_HARMLESS_LOCK] = FINDING_HARMLESS,
    [FACT_AWAITED_FUTURES] = FINDING_SERIAL,
    [FACT_LIMIT] = FINDING_LIMIT,
    [FACT_SERIES] = FINDING_MANY_CALLS,
    [FACT_HANDLER] = FINDING_KIND_COUNT,
    [FACT_FULL_POOL] = FINDING_FULL_POOL,
    [FACT_POOL_QUEUE] = FINDING_FULL_POOL,
    [FACT_NETWORK_WAITS] = FINDING_KIND_COUNT,
    [FACT_ROUND_TRIP] = FINDING_KIND_COUNT,
    [FACT_NEW_CONNECTIONS] = FINDING_KIND_COUNT,
    [FACT_LISTEN_QUEUE] = FINDING_KIND_COUNT,
    [FACT_OVERFLOWS] = FINDING_NETWORK,
    [FACT_LOCK_CALLS] = FINDING_CONTENTION,
    [FACT_HERD] = FINDING_HERD,
    [FACT_HANDING_OVER] = FINDING_OVERHEAD,
    [FACT_ALL_WORK] = FINDING_OVERSUBSCRIPTION,
    [FACT_STAGE] = FINDING_SERIAL,
    [FACT_OVERSLEPT] = FINDING_KIND_COUNT,
    [FACT_PUNCTUAL] = FINDING_KIND_COUNT,
    [FACT_ONE_AT_A_TIME] = FINDING_SERIAL,
    [FACT_DEPENDENT_JOBS] = FINDING_SERIAL,
    [FACT_LONG_JOB] = FINDING_SERIAL,
};

static void add_plain_headline(const struct analysis *analysis, const struct finding *finding,
                               struct buffer *out)
{
    static const char *const FOR_WHAT[WHAT_COUNT] = {
        [WHAT_UNKNOWN] = "for something that is not seen",
        [WHAT_SLEEP] = "for a time-out",
        [WHAT_PEER] = "for another program",
        [WHAT_DISK] = "for the disk",
        [WHAT_MEMORY] = "for memory",
        [WHAT_KERNEL_LOCK] = "for a kernel lock",
        [WHAT_CPU] = "for a CPU",
        [WHAT_QUOTA] = "for the CPU quota",
        [WHAT_COLLECTOR] = "for the garbage collector",
    };
    const struct job_words *jobs = &JOB_WORDS[analysis->diagnosis.lead];
    const struct cause *top = finding->causes;
    const enum cause_what what = top->reason ? REASON_KINDS[top->reason].what : top->what;
    buffer_printf(out, "%s ", jobs->subject);
    if (what == WHAT_UNKNOWN && tasks_headline_object(analysis, top))
        buffer_printf(out, "wait%s %s", jobs->ending, tasks_headline_object(analysis, top));
    else if (top->reason == REASON_PEER && top->subject)
        buffer_printf(out, "wait%s for %s", jobs->ending, top->subject);
    else if (top->reason == REASON_DNS)
        buffer_printf(out, "wait%s for DNS", jobs->ending);
    else if (top->reason == REASON_CLIENT)
        buffer_printf(out, "wait%s for a slow client", jobs->ending);
    else if (REASON_KINDS[top->reason].label == FINDING_SUSPEND)
        buffer_printf(out, "stand%s still, %s", jobs->ending,
                      top->reason == REASON_SUSPEND ? "with the machine suspended"
                                                    : "with the program stopped");
    else if (what == WHAT_KERNEL || top->reason == REASON_COMPACTION ||
             reason_is_of_served_file(top->reason))
        buffer_printf(out, "wait%s %s", jobs->ending, REASON_KINDS[top->reason].phrase);
    else if (what == WHAT_RUNNING)
        buffer_printf(out, "spend%s %s time %s", jobs->ending, *jobs->ending ? "its" : "their",
                      top->reason == REASON_SPIN ? "spinning"
                      : top->reason              ? REASON_KINDS[top->reason].phrase
                                                 : "running code");
    else if (trace_object(analysis->trace, top->culprit.object)->kind == OBJECT_SLEEP)
        buffer_printf(out, "%s held up by a sleep", *jobs->ending ? "is" : "are");
    else if (top->what == WHAT_UNKNOWN && finding_kind_of(finding) == FINDING_IO)
        buffer_printf(out, "wait%s in the kernel, probably for a device or a lock", jobs->ending);
    else if (top->what == WHAT_QUOTA && !top->subject)
        buffer_printf(out, "probably wait%s for a CPU quota", jobs->ending);
    else if (top->what == WHAT_PEER && top->culprit.object)
        buffer_printf(out, "wait%s %s", jobs->ending,
                      words_object(analysis, top->culprit.object).text);
    else
        buffer_printf(out, "wait%s %s", jobs->ending, FOR_WHAT[what]);
}

static void add_headline(const struct analysis *analysis, const struct finding *finding,
                         struct buffer *out)
{
    const struct job_words *jobs = &JOB_WORDS[analysis->diagnosis.lead];
    const struct cause *top = finding->causes;
    const struct cause *lock = finding_lock_cause(finding);
    const enum finding_kind kind = finding_kind_of(finding);
    const bool names_lock =
        lock && object_is_lock(trace_object(analysis->trace, lock->waiter.object));
    if (kind == FINDING_HARMLESS && cause_is_recorder(analysis, top)) {
        buffer_printf(out, "The recording itself took CPU time from the program");
    } else if (kind == FINDING_HARMLESS) {
        buffer_printf(out, "%s paces itself", words_party(analysis, top->culprit).text);
    } else if (kind == FINDING_SERIAL && analysis->program.threads.count == 1) {
        buffer_printf(out, "%s has a single thread, so it uses only one of %u CPUs",
                      trace_thread_name(analysis->trace, top->culprit.thread),
                      analysis->program.key.cpus);
    } else if (kind == FINDING_SERIAL && top->flags & (CAUSE_MANY_THREADS | CAUSE_MANY_FAMILIES)) {
        buffer_printf(out, "Threads run one at a time, on one of %u CPUs",
                      analysis->program.key.cpus);
    } else if (kind == FINDING_SERIAL) {
        words_add_culprit(out, analysis, top);
        buffer_printf(out, " is the only thread running, on one of %u CPUs",
                      analysis->program.key.cpus);
    } else if (lock == top && (kind == FINDING_CONTENTION || kind == FINDING_TIMEOUT)) {
        const char *for_what = tasks_headline_object(analysis, lock);
        if (names_lock && analysis->diagnosis.lead == JOB_RUN)
            buffer_printf(out, "%s holds up the run",
                          words_object_name(analysis, lock->waiter.object));
        else
            buffer_printf(out, "%s wait%s %s", jobs->subject, jobs->ending,
                          for_what ? for_what : "for a lock");
    } else if (top->what == WHAT_NETWORK) {
        buffer_printf(out, "%s wait%s ", jobs->subject, jobs->ending);
        network_add_headline(out, top);
    } else if (kind == FINDING_QUEUEING ||
               (top->through == THROUGH_REQUEST && kind == FINDING_IO)) {
        buffer_printf(out, "Requests queue behind other work");
    } else {
        add_plain_headline(analysis, finding, out);
    }
}

static void add_size(const struct analysis *analysis, const struct finding *finding,
                     struct buffer *out)
{
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    const bool is_share_of_jobs = finding->cost <= finding->time;
    if (!is_share_of_jobs || finding_has(finding, FINDING_DEADLOCK)) {
        buffer_printf(out, "%s", nanos_span(finding->cost).text);
        return;
    }
    if (diagnosis->lead == JOB_RUN) {
        buffer_printf(out, "%s, %s of the run", nanos_span(finding->cost).text,
                      label_percent(finding->cost, diagnosis->time).text);
        return;
    }
    if (diagnosis->lead == JOB_CYCLE || !finding->each)
        buffer_printf(out, "%s in all", nanos_span(finding->time).text);
    else
        buffer_printf(
            out, "%s lost %s%s",
            label_count((uint64_t)finding->jobs, diagnosis->lead == JOB_SPAN ? "span" : "request")
                .text,
            nanos_span(finding->each).text, finding->jobs > 1 ? " each" : "");
    if (diagnosis->lead != JOB_CYCLE && finding->worst_delay / 2 > finding->each)
        buffer_printf(out, " (the worst %s)", nanos_span(finding->worst_delay).text);
    /* The share is that of the whole cause, of which the jobs just counted may have only a part. */
    const bool has_lesser_delays =
        diagnosis->lead != JOB_CYCLE && finding->each &&
        finding->time - finding->each * finding->jobs > finding->time / 100 * PART_SHARE_MIN;
    buffer_printf(out, "%s %s of %s", has_lesser_delays ? "; with smaller losses," : ",",
                  label_percent(finding->time, diagnosis->time).text, all_time_of(diagnosis));
    if (!has_streams(diagnosis) && finding->slow_time > diagnosis->slow_time / 100 * LARGE_SHARE)
        buffer_printf(out,
                      diagnosis->lead == JOB_CYCLE ? " and %s of their slowest pieces of work"
                                                   : " and %s of the slow ones'",
                      label_percent(finding->slow_time, diagnosis->slow_time).text);
}

void finding_words_make(const struct analysis *analysis, size_t number, struct finding_words *words)
{
    const struct finding *finding = &analysis->diagnosis.findings.items[number];
    const enum finding_kind kind = finding_kind_of(finding);
    *words = (struct finding_words){0};
    bool has_own_headline = false;
    VEC_EACH (fact, &analysis->diagnosis.facts) {
        if (fact->finding == number + 1 && HEADLINE_OF[fact->kind] == kind) {
            finding_words_add_fact(analysis, fact, !has_own_headline, words);
            has_own_headline = true;
        }
    }
    words->advice = advice_for(analysis, finding, has_own_headline);
    if (!has_own_headline)
        add_headline(analysis, finding, &words->headline);
    if (kind == FINDING_NETWORK && !finding->cause_count)
        buffer_printf(&words->size, "a client whose SYN is dropped tries again only after a "
                                    "second, which no request here shows");
    else if (finding->time || kind != FINDING_HARMLESS)
        add_size(analysis, finding, &words->size);
    /* The facts of these kinds already say all that their causes would. */
    if (kind != FINDING_DEADLOCK && kind != FINDING_POLLING && kind != FINDING_LIMIT &&
        kind != FINDING_HERD && !(has_own_headline && kind == FINDING_OVERHEAD))
        finding_words_add_causes(analysis, finding, has_own_headline, words);
    VEC_EACH (fact, &analysis->diagnosis.facts)
        if (fact->finding == number + 1 && HEADLINE_OF[fact->kind] != kind)
            finding_words_add_fact(analysis, fact, false, words);
    /* The holder of a task says by itself whether it is inferred. */
    if (finding->inferred && kind == FINDING_DEADLOCK &&
        trace_is_task(analysis->trace, finding->worst.thread))
        buffer_printf(finding_words_begin_fact(words, "note", 0), "the holders are inferred");
    else if (finding->inferred && !trace_is_task(analysis->trace, finding->causes->waiter.thread))
        buffer_printf(finding_words_begin_fact(words, "note", 0), "%s",
                      kind == FINDING_QUOTA || kind == FINDING_NETWORK ||
                              (finding->causes->reason && !finding->causes->waiter.thread)
                          ? "this is inferred from the order and timing of events"
                          : "this rests on inferred wakers");
}

void finding_words_free(struct finding_words *words)
{
    VEC_EACH (fact, &words->facts)
        VEC_FREE(&fact->text);
    VEC_FREE(&words->facts);
    VEC_FREE(&words->headline);
    VEC_FREE(&words->size);
}

char *finding_text(const struct analysis *analysis, size_t number)
{
    struct finding_words words;
    struct buffer out = {0};
    const char *label = "";
    finding_words_make(analysis, number, &words);
    buffer_printf(&out, "%s%s%s", buffer_text(&words.headline), words.size.count ? ": " : "",
                  buffer_text(&words.size));
    VEC_EACH (fact, &words.facts) {
        if (strcmp(fact->label, label) == 0)
            buffer_printf(&out, "; %s", buffer_text(&fact->text));
        else
            buffer_printf(&out, ". %c%s: %s", toupper(*fact->label), fact->label + 1,
                          buffer_text(&fact->text));
        label = fact->label;
    }
    buffer_printf(&out, ".");
    finding_words_free(&words);
    return buffer_take(&out);
}

static const char *why_unknown(const struct analysis *analysis, const struct cause *cause)
{
    const bool has_tasks = analysis->program.timelines.count > analysis->program.threads.count;
    if (has_tasks && (cause->reason == REASON_UNSEEN || cause->flags & CAUSE_SET_ASIDE))
        return "the tasks were not in sight then, or waited only briefly";
    if (cause->reason == REASON_UNSEEN)
        return "the runtime's own tasks wait unseen";
    if (cause->flags & CAUSE_SET_ASIDE)
        return "their threads went idle with the work unfinished, and what for is not seen";
    if (tasks_is_awaited_by_task(analysis, cause) && cause->culprit.object)
        return "who held up those waits is not known";
    if (!cause->culprit.object && trace_is_task(analysis->trace, cause->culprit.thread))
        return "the tasks were not in sight then";
    if (!cause->culprit.object)
        return analysis_lacks_detail(analysis) ? "no detail was kept of it, which --full changes"
                                               : "events are missing";
    if (trace_object(analysis->trace, cause->culprit.object)->kind == OBJECT_UNKNOWN)
        return "the trace shows neither the calls that waited nor what ended them";
    if (analysis->trace->counters[COUNTER_UNFLAGGED_WAKERS])
        return "what ended those waits is not seen, and the trace has no interrupt flags";
    return "what ended those waits is not seen";
}

struct label finding_unknown_text(const struct analysis *analysis)
{
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    const struct cause *cause = NULL;
    VEC_EACH (each, &diagnosis->causes)
        if (!cause && each->what == WHAT_UNKNOWN)
            cause = each;
    const bool is_deadlocked =
        diagnosis->findings.count && finding_has(diagnosis->findings.items, FINDING_DEADLOCK);
    const struct usage usage = analysis->totals.usage;
    /* Cycles are found only where threads are in sight, so the rest is not in their time. */
    if (diagnosis->lead == JOB_CYCLE && trace_has_states(analysis->trace) &&
        !analysis_lacks_detail(analysis) &&
        usage.unknown > usage.lived / 100 * COMPLETE_UNKNOWN_SHARE)
        return label(
            "What the threads did is unknown for %s of their time, because events are missing.",
            label_percent(usage.unknown, usage.lived).text);
    if (diagnosis_is_complete(diagnosis) || !cause || is_deadlocked)
        return (struct label){0};
    return label("The cause of %s of %s is unknown: %s.",
                 label_percent(diagnosis->unknown_time, diagnosis->time).text,
                 all_time_of(diagnosis), why_unknown(analysis, cause));
}

static bool has_untimed_service(const struct diagnosis *diagnosis)
{
    VEC_EACH (total, &diagnosis->services)
        if (total->unframed && !total->requests)
            return true;
    return false;
}

char *finding_none_text(const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    const uint32_t cpus = analysis->program.key.cpus;
    const nanos window = analysis_detailed_time(analysis);
    const nanos full =
        totals_level(totals, LEVEL_FULL, cpus) + totals_level(totals, LEVEL_OVER, cpus);
    const struct label unknown = finding_unknown_text(analysis);
    struct buffer out = {0};
    nanos for_cpu = 0;
    VEC_EACH (cause, &analysis->diagnosis.causes)
        for_cpu += cause->what == WHAT_CPU && !(cause->flags & CAUSE_WAKING) ? cause->time : 0;
    if (*unknown.text)
        buffer_printf(&out, "No finding, but that is no all-clear. %s", unknown.text);
    else if (has_untimed_service(&analysis->diagnosis))
        buffer_printf(&out, "No finding, but that is no all-clear: some requests cannot be timed.");
    else if (cpu_budget_unseen_kernel(analysis) > totals->usage.running / 2 &&
             analysis->diagnosis.lead == JOB_RUN)
        buffer_printf(
            &out,
            "No finding, but that is no all-clear: %s of the running is in the kernel, which only "
            "root can sample.",
            label_percent(cpu_budget_unseen_kernel(analysis), totals->usage.running).text);
    else if (!analysis->diagnosis.jobs)
        buffer_printf(&out, "There are no %s here to explain.",
                      JOB_KIND_PLURALS[analysis->diagnosis.lead]);
    else if (full > window / 100 * SATURATED_SHARE && analysis->diagnosis.lead != JOB_RUN)
        buffer_printf(&out, "No one wait stands out, but all %u CPUs are busy for %s of the time.",
                      cpus, label_percent(full, window).text);
    else if (for_cpu > analysis->diagnosis.time / 2 && for_cpu >= HICCUP_MAX)
        buffer_printf(&out, "No one wait stands out, but %s of %s is short waits for a CPU.",
                      label_percent(for_cpu, analysis->diagnosis.time).text,
                      JOB_WORDS[analysis->diagnosis.lead].all_time);
    else if (analysis->trace->counters[COUNTER_LOSSES])
        buffer_printf(&out, "No finding in what was kept, but events were lost.");
    else if (analysis_lacks_detail(analysis) && !analysis->trace->request_counts.count)
        buffer_printf(&out, "Nothing stands out in the %s of the time that has detail.",
                      label_percent(window, totals->end - totals->start).text);
    else
        buffer_printf(&out, "Nothing stands out.");
    return buffer_take(&out);
}
