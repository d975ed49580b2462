#include <string.h>

#include "base/text.h"
#include "db/jobs.h"
#include "explain/jobs/set_aside.h"
#include "explain/thresholds.h"
#include "present/pages/cpu_budget_bar.h"
#include "present/pages/levels.h"
#include "present/pages/pictures.h"
#include "present/wording/brief.h"
#include "present/wording/clock.h"
#include "present/wording/ending.h"
#include "present/wording/estimates.h"
#include "present/wording/findings.h"
#include "present/wording/others.h"
#include "present/wording/plain.h"
#include "present/wording/recording_cost.h"
#include "present/wording/services.h"
#include "present/wording/tasks.h"
#include "present/wording/words.h"

#define TOP_ROWS 6
#define TOP_FUNCTIONS 15
#define TOP_STALLS 3
#define TOP_SERVICES 3
#define BRIEF_SERVICES_WIDTH 90
#define LOOPBACK "127.0.0.1:"
#define COUNT_ROWS_MAX 13

static void add_stalls(struct page *page, const struct analysis *analysis)
{
    page_add_section(page, "Stalls, worst first", table_of_stalls(analysis, EVERYTHING),
                     TOP_STALLS);
    if (analysis->stalls.ranked.count == 0)
        return;
    struct why why;
    why_explain(analysis, analysis->stalls.ranked.items, &why);
    page_add_text(page, LINE_PLAIN, PAGE_INDENT,
                  label("Why the first? %s.", brief_verdict(analysis, &why).text).text);
    why_free(&why);
}

static struct label from_when(const struct analysis *analysis)
{
    const nanos start = analysis->totals.start;
    const struct label date = clock_date(analysis, start);
    if (*date.text)
        return label(" from %s", date.text);
    /* Other moments count from here, so this one ties them to the trace's own seconds. */
    if (start == analysis->program.start)
        return start ? label(" from %s s", nanos_moment(start, MICROSECOND).text)
                     : (struct label){0};
    return label(" from %s", clock_words(analysis, start, MICROSECOND).text);
}

static void add_opening(struct page *page, const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const struct totals *totals = &analysis->totals;
    const struct filter *filter = &analysis->filter;
    page_add_heading(
        page, label("%s: %s on %s, %s%s", program->name.text, tasks_count_timelines(analysis).text,
                    label_count(program->key.cpus, "CPU").text,
                    nanos_span(totals->end - totals->start).text, from_when(analysis).text)
                  .text);
    page_add_text(page, LINE_WARNING, 0, ending_describe(analysis).text);
    char *others = others_describe(analysis);
    if (others)
        page_add_text(page, LINE_NOTE, 0, others);
    free(others);
    if (filter->threads)
        page_add_text(page, LINE_NOTE, 0, label("Only thread %s.", filter->thread_label.text).text);
    if (filter->objects)
        page_add_text(page, LINE_NOTE, 0, label("Only object %s.", filter->object_label.text).text);
    if (filter->services)
        page_add_text(page, LINE_NOTE, 0,
                      label("Only service %s.", filter->service_label.text).text);
}

static void add_usage(struct page *page, const struct analysis *analysis)
{
    const struct usage usage = analysis->totals.usage;
    const nanos elapsed = analysis_detailed_time(analysis);
    const nanos on_cpu = plain_cpu_time(analysis->trace, usage);
    page_add_text(page, LINE_PLAIN, 0,
                  label("Ran %s%s: %.2f CPUs in use on average.", nanos_span(on_cpu).text,
                        analysis_lacks_detail(analysis)
                            ? label(" in the %s that have detail", nanos_span(elapsed).text).text
                            : plain_cpu_split(usage.user, usage.system).text,
                        (double)on_cpu / (double)MAX(elapsed, 1))
                      .text);
}

/* The text is wrapped beside its label. */
static void add_fact(struct page *page, enum line_style style, const char *name, const char *text,
                     struct link link)
{
    const int indent = 2 * PAGE_INDENT + FACT_LABEL_CELLS + PAGE_INDENT;
    const size_t first = page->lines.count;
    page_add_link(page, style, indent, text, link);
    if (first == page->lines.count)
        return;
    struct line *line = &page->lines.items[first];
    memcpy(line->text + 2 * PAGE_INDENT, name, strlen(name));
    colour_runs_add(&line->runs, 2 * PAGE_INDENT, FACT_LABEL_CELLS, MEANS_LITTLE);
}

static void add_finding(struct page *page, const struct analysis *analysis, size_t number)
{
    const struct finding *finding = &analysis->diagnosis.findings.items[number];
    const bool is_note = finding_has(finding, FINDING_HARMLESS);
    struct finding_words words;
    struct buffer head = {0};
    finding_words_make(analysis, number, &words);
    buffer_printf(&head, "%s", buffer_text(&words.headline));
    if (!is_note)
        buffer_printf(&head, " (%s)", FINDING_KINDS[finding_kind_of(finding)].name);
    const size_t first = page->lines.count;
    page_add_link(page, is_note ? LINE_NOTE : LINE_HEADING, 2 * PAGE_INDENT, head.items,
                  finding_link(finding));
    const struct label rank = label("%2zu", number + 1);
    if (!is_note && first < page->lines.count)
        memcpy(page->lines.items[first].text + 1, rank.text, strlen(rank.text));
    const enum line_style style = is_note ? LINE_NOTE : LINE_PLAIN;
    add_fact(page, style, "size", buffer_text(&words.size), EVERYTHING);
    VEC_EACH (fact, &words.facts)
        add_fact(page, style, fact->label, buffer_text(&fact->text), EVERYTHING);
    add_fact(page, LINE_NOTE, "try", words.advice, EVERYTHING);
    finding_words_free(&words);
    VEC_FREE(&head);
}

static void add_findings(struct page *page, const struct analysis *analysis)
{
    page_add_heading(page, "Findings");
    if (analysis->lacks_diagnosis) {
        page_puts_off(page, "Those under this filter, with their causes and stalls, are still "
                            "being worked out.");
        return;
    }
    const bool any = diagnosis_faults(&analysis->diagnosis);
    if (!any) {
        char *none = finding_none_text(analysis);
        page_add_text(page, LINE_PLAIN, PAGE_INDENT, none);
        free(none);
    }
    for (size_t i = 0; i < analysis->diagnosis.findings.count; i++) {
        if (i)
            page_add_blank(page);
        add_finding(page, analysis, i);
    }
    if (any)
        page_add_text(page, LINE_WARNING, PAGE_INDENT, finding_unknown_text(analysis).text);
    page_add_text(page, LINE_NOTE, PAGE_INDENT, recording_cost_note(analysis).text);
    VEC_EACH (total, &analysis->diagnosis.services)
        page_add_text(page, LINE_NOTE, PAGE_INDENT, services_note(analysis, total).text);
}

static struct label count_requests(const struct analysis *analysis, int64_t requests,
                                   enum request_measure measure)
{
    const nanos length = MAX(analysis->totals.end - analysis->totals.start, 1);
    const double rate = (double)requests * SECOND / (double)length;
    return measure == REQUESTS_A_SECOND ? label("%.*f requests/s", rate < 10, rate)
                                        : label_count((uint64_t)requests, "request");
}

/* The figures leave out requests that have no end, and those may be the worst of all. */
static struct label note_unanswered(const struct analysis *analysis,
                                    const struct service_total *total)
{
    uint64_t count = 0;
    struct job_reader *reader = job_reader_open(analysis->store, JOB_REQUEST,
                                                analysis->totals.end - 1, analysis->totals.end);
    nanos longest = 0;
    for (const struct job *job; (job = job_reader_next(reader));) {
        const bool is_unanswered = job->flags & JOB_UNFINISHED && job->service == total->service &&
                                   job->start < analysis->totals.end;
        if (is_unanswered && filter_has_thread(&analysis->filter, job_timeline(job)) &&
            set_aside_framing(analysis, job) == FRAMING_TIMED) {
            count++;
            longest = MAX(longest, job->end - job->start);
        }
    }
    job_reader_close(reader);
    return longest > MAX(total->max, STALL_MIN)
               ? label("; %llu unanswered, for up to %s", (unsigned long long)count,
                       nanos_span(longest).text)
               : (struct label){0};
}

/* One service is the program's, which the heading has named. */
static struct label name_of_service(const struct analysis *analysis,
                                    const struct service_total *total)
{
    return analysis->diagnosis.services.count > 1
               ? services_name(analysis, total->service)
               : label("%s", words_endpoint(analysis, total->service));
}

static struct label figures_of(const struct analysis *analysis, const struct service_total *total,
                               enum request_measure measure)
{
    if (!total->requests && total->streams)
        return label("%s, max %s; quick ones are not counted",
                     label_count((uint64_t)total->streams, "slow stream").text,
                     nanos_span(total->longest_stream).text);
    if (!total->requests)
        return label("no request %s",
                     total->unframed || total->standing ? "can be timed" : "was answered");
    return label(total->is_estimate ? "about %s, median %s, p99 %s, longest seen %s"
                                    : "%s, median %s, p99 %s, max %s",
                 count_requests(analysis, services_round(total), measure).text,
                 nanos_span(total->p50).text, nanos_span(total->p99).text,
                 nanos_span(total->max).text);
}

void page_add_services(struct page *page, const struct analysis *analysis, endpoint_id only,
                       size_t rows, enum request_measure measure)
{
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    size_t shown = 0;
    VEC_EACH (total, &diagnosis->services) {
        if (only ? total->service != only : shown == rows)
            continue;
        const size_t hidden = ++shown == rows && !only ? diagnosis->services.count - shown : 0;
        const struct label name = name_of_service(analysis, total);
        const struct label figures = figures_of(analysis, total, measure);
        /* Where several would each wrap, the loopback's address is what can be spared. */
        const bool is_brief = measure == REQUESTS_IN_ALL && diagnosis->services.count > 1 &&
                              strncmp(name.text, LOOPBACK, strlen(LOOPBACK)) == 0 &&
                              page->width < BRIEF_SERVICES_WIDTH;
        page_add_text(
            page, LINE_HEADING, 0,
            label("%s: %s%s%s", name.text + (is_brief ? strlen(LOOPBACK) - 1 : 0), figures.text,
                  note_unanswered(analysis, total).text,
                  hidden ? label("; and %s", label_count(hidden, "more service").text).text : "")
                .text);
    }
}

static void add_causes(struct page *page, const struct analysis *analysis)
{
    static const char *const HEADINGS[JOB_KIND_COUNT] = {
        [JOB_REQUEST] = "Where the requests' time went",
        [JOB_SPAN] = "Where the spans' time went",
        [JOB_RUN] = "Where the run's time went",
        [JOB_CYCLE] = "Where threads' time went while they had work"};
    page_add_section(page, HEADINGS[analysis->diagnosis.lead],
                     table_of_causes(analysis, EVERYTHING), TOP_ROWS);
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    if (diagnosis->lead == JOB_REQUEST && analysis_lacks_detail(analysis))
        page_add_text(
            page, LINE_NOTE, PAGE_INDENT,
            label(estimates_are_weighted(analysis) ? "These are estimated from %s in detail."
                                                   : "These are of the %s in detail alone.",
                  label_count((uint64_t)(estimates_are_weighted(analysis) ? diagnosis->walked_jobs
                                                                          : diagnosis->jobs),
                              "request")
                      .text)
                .text);
    else if (diagnosis->longest_unwalked)
        page_add_text(
            page, LINE_NOTE, PAGE_INDENT,
            label(
                "These are estimated from a sample of %s. Nothing longer than %s was left out.",
                label_count((uint64_t)diagnosis->walked_jobs, JOB_KIND_NAMES[diagnosis->lead]).text,
                nanos_span(diagnosis->longest_unwalked).text)
                .text);
}

static void add_handlers_and_peers(struct page *page, const struct analysis *analysis)
{
    const bool has_map = analysis->diagnosis.services.count > 1 && analysis->diagnosis.peers.count;
    if (has_map && !page_puts_off(page, "The map of services is still being worked out."))
        page_add_section(page, "Services", table_of_service_map(analysis, EVERYTHING),
                         2 * TOP_ROWS);
    if (analysis->diagnosis.handlers.count)
        page_add_section(page, "Requests, by handler", table_of_handlers(analysis, EVERYTHING),
                         TOP_ROWS);
    if (analysis->diagnosis.peers.count)
        page_add_section(page, "Calls, by peer", table_of_peers(analysis, EVERYTHING), TOP_ROWS);
}

static void add_chain_and_loops(struct page *page, const struct analysis *analysis)
{
    struct table chain = table_of_chain(analysis, EVERYTHING);
    if (chain.count && analysis->diagnosis.lead == JOB_RUN)
        page_add_section(page, "Commands on the critical path, in order", chain, chain.count);
    else
        table_free(&chain);
    if (analysis->sites.has_pacing)
        page_add_section(page, "Paced loops, and how long their rounds took",
                         table_of_loops(analysis, EVERYTHING), TOP_ROWS);
}

static void add_path(struct page *page, const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    page_add_heading(page, label("Critical path: %s, back from the %s of %s%s",
                                 nanos_span(totals_path(&analysis->totals)).text,
                                 program->exits ? "exit" : "end",
                                 words_thread(analysis, program->key.end_thread).text,
                                 program->key.follow_holders ? ", following holders" : "")
                               .text);
    page_add_table(page, table_of_parts(analysis, EVERYTHING), TOP_ROWS, PAGE_INDENT);
    page_add_section(page, "Objects, by what they cost the critical path",
                     table_of_objects(analysis, EVERYTHING), TOP_ROWS);
}

static void add_completeness(struct page *page, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const struct usage usage = analysis->totals.usage;
    const struct totals *totals = &analysis->totals;
    struct label wakers = {0};
    if (totals->transitions)
        wakers = label(" Of %s on the path, %lld rest on an inferred waker.",
                       label_count((uint64_t)totals->transitions, "transition").text,
                       (long long)totals->inferred);
    page_add_heading(page, "How complete the trace is");
    page_add_text(page, LINE_PLAIN, PAGE_INDENT,
                  label("%s (%s), %lld lost; %s. %s of the threads' time is %s.%s",
                        label_count((uint64_t)trace->counters[COUNTER_EVENTS], "event").text,
                        names_text(&trace->names, trace->format),
                        (long long)trace->counters[COUNTER_LOST_EVENTS],
                        label_count((uint64_t)trace->counters[COUNTER_SAMPLES], "CPU sample").text,
                        label_percent(usage.unknown, usage.lived).text,
                        analysis_lacks_detail(analysis) ? "left out on purpose" : "unknown",
                        wakers.text)
                      .text);
    if (trace->counters[COUNTER_THINNED_TIME] > 0)
        page_add_text(page, LINE_PLAIN, PAGE_INDENT,
                      label("For %s in which no thread slept, the most frequent system calls were "
                            "not traced, to spare the program.",
                            nanos_span(trace->counters[COUNTER_THINNED_TIME]).text)
                          .text);
}

void page_add_answer(struct page *page, const struct analysis *analysis)
{
    add_opening(page, analysis);
    if (!trace_has_states(analysis->trace)) {
        const int64_t *counters = analysis->trace->counters;
        if (counters[COUNTER_SAMPLES])
            page_add_section(page, "Where it ran", table_of_functions(analysis, EVERYTHING),
                             TOP_FUNCTIONS);
        if (counters[COUNTER_SWITCH_SAMPLES])
            page_add_section(page, "Where it left its CPU",
                             table_of_switch_outs(analysis, EVERYTHING), TOP_FUNCTIONS);
        return;
    }
    page_add_services(page, analysis, 0, TOP_SERVICES, REQUESTS_IN_ALL);
    page_add_text(page, LINE_NOTE, 0, estimates_note(analysis).text);
    if (analysis->diagnosis.lead != JOB_REQUEST)
        add_usage(page, analysis);
    pictures_add_run(page, analysis);
    levels_add_bar(page, analysis, page->chosen);
    if (analysis->diagnosis.lead == JOB_RUN && !analysis->lacks_diagnosis)
        cpu_budget_add_bar(page, analysis);
    add_findings(page, analysis);
}

void page_add_evidence(struct page *page, const struct analysis *analysis)
{
    if (!trace_has_states(analysis->trace))
        return;
    /* A server's critical path runs through whichever thread was idle last, and says nothing. */
    const bool has_path = analysis->diagnosis.lead != JOB_REQUEST;
    const bool leads_with_path = analysis->diagnosis.lead == JOB_RUN;
    if (has_path && !analysis->lacks_diagnosis)
        cpu_budget_add_overhead(page, analysis, TOP_ROWS);
    if (has_path)
        add_chain_and_loops(page, analysis);
    if (leads_with_path)
        add_path(page, analysis);
    if (!analysis->lacks_diagnosis) {
        add_handlers_and_peers(page, analysis);
        add_causes(page, analysis);
        add_stalls(page, analysis);
    }
    if (has_path && !leads_with_path)
        add_path(page, analysis);
    const bool few = analysis->totals.at_count.count <= COUNT_ROWS_MAX;
    page_add_section(page, "Concurrency: the time with so many threads running or runnable",
                     (few ? table_of_counts : table_of_levels)(analysis, EVERYTHING),
                     COUNT_ROWS_MAX);
    if (!has_path)
        add_usage(page, analysis);
    page_add_section(page, has_path ? "Threads, by time on the critical path" : "Threads",
                     table_of_threads(analysis, EVERYTHING), 2 * TOP_ROWS);
    add_completeness(page, analysis);
}

void page_add_summary(struct page *page, const struct analysis *analysis)
{
    page_add_answer(page, analysis);
    page_add_evidence(page, analysis);
}
