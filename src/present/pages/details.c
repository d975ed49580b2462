/* Pages about one thing: a stall, a thread, an object or a part of the path. */
#include <string.h>

#include "explain/jobs/handlers.h"
#include "explain/sites/sites.h"
#include "explain/why/playback.h"
#include "present/pages/levels.h"
#include "present/pages/page.h"
#include "present/pages/waterfall.h"
#include "present/wording/brief.h"
#include "present/wording/causes.h"
#include "present/wording/clock.h"
#include "present/wording/frames.h"
#include "present/wording/plain.h"
#include "present/wording/source.h"
#include "present/wording/words.h"

#define TOP_ROWS 8
#define STEPS_SHOWN 30
#define FRAMES_SHOWN 24

static void add_site(struct page *page, const struct analysis *analysis, const char *opening,
                     stack_id stack)
{
    const stack_id site = sites_place(analysis, stack);
    struct excerpt excerpt;
    if (!site)
        return;
    source_read(analysis, site, 0, &excerpt);
    const char *line = excerpt.path ? excerpt.lines.items->text : "";
    struct buffer text = {0};
    buffer_printf(&text, "%s ", opening);
    words_add_trail(&text, analysis, site);
    buffer_printf(&text, *line ? ":" : ".");
    page_add_link(page, LINE_PLAIN, 0, text.items,
                  (struct link){.target = TO_SOURCE, .stack = stack});
    VEC_FREE(&text);
    page_add_text(page, LINE_NOTE, 2 * PAGE_INDENT, line + strspn(line, " "));
    source_free(&excerpt);
}

static int longest_first(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    const int order = COMPARE(b->end - b->start, a->end - a->start);
    return order ? order : COMPARE(a->start, b->start);
}

static void add_steps(struct page *page, const struct analysis *analysis, const struct why *why)
{
    VEC(struct slice) shown = {0};
    VEC_EACH (step, &why->steps)
        VEC_PUSH(&shown, *step);
    VEC_SORT(&shown, longest_first);
    shown.count = MIN(shown.count, STEPS_SHOWN);
    VEC_SORT(&shown, slice_by_start);
    const long long all = (long long)why->steps.count + why->omitted;
    page_add_section(
        page,
        all > STEPS_SHOWN
            ? label("The %d longest of %lld steps, oldest first", STEPS_SHOWN, all).text
            : "Steps, oldest first",
        table_of_steps(analysis, shown.items, shown.count), STEPS_SHOWN);
    VEC_FREE(&shown);
}

static void add_chain(struct page *page, const struct analysis *analysis, const struct why *why)
{
    if (why->totals.count == 0)
        return;
    const struct slice *longest = &why->totals.items[0].step;
    const nanos time = longest->start + (longest->end - longest->start) / 2;
    struct wait_chain chain;
    playback_chain(analysis, why->stall.thread, time, &chain);
    if (chain.count < 2)
        return;
    page_add_heading(
        page,
        label("Who waits for whom at %s", clock_words(analysis, time, MICROSECOND).text).text);
    for (size_t link = 0; link <= chain.count; link++) {
        const struct label site =
            words_at_site(analysis, link < chain.count ? chain.links[link].stack : 0);
        page_add_text(page, LINE_PLAIN, PAGE_INDENT * (1 + (int)link),
                      label("%s%s", frames_link(analysis, &chain, link).text, site.text).text);
    }
}

static void add_stack(struct page *page, const struct analysis *analysis, const char *heading,
                      stack_id stack)
{
    const struct trace *trace = analysis->trace;
    if (!stack)
        return;
    page_add_heading(page, heading);
    /* The kernel's frames are many, and mostly the scheduler's. The reason says what they do. */
    stack =
        sites_stack_info(analysis, stack)->user ? sites_stack_info(analysis, stack)->user : stack;
    for (int shown = 0; stack && shown < FRAMES_SHOWN; shown++) {
        page_add_link(page,
                      stacks_is_own(&trace->stacks, &trace->names, stack) ? LINE_PLAIN : LINE_NOTE,
                      PAGE_INDENT, stacks_describe(&trace->stacks, &trace->names, stack).text,
                      (struct link){.target = TO_SOURCE, .stack = stack});
        stack = stacks_frame(&trace->stacks, stack)->caller;
    }
    if (stack)
        page_add_text(page, LINE_NOTE, PAGE_INDENT, "and its callers");
}

static void add_stacks(struct page *page, const struct analysis *analysis, const struct why *why)
{
    if (!why->totals.count)
        return;
    const struct why_total *top = why->totals.items;
    const stack_id waiter = why_waiter_stack(analysis, why);
    add_stack(page, analysis, "The stack of the waiter, innermost first", waiter);
    if (top->step.stack != waiter)
        add_stack(page, analysis,
                  label("The stack of %s, which held it up",
                        words_thread(analysis, top->step.thread).text)
                      .text,
                  top->step.stack);
}

static void add_request(struct page *page, const struct analysis *analysis, const struct job *job)
{
    const struct label arrival =
        trace_is_task(analysis->trace, job->thread) ? label("timed by its task")
        : job->flags & JOB_ARRIVAL_UNSEEN           ? label("whose arrival was not seen")
        : job->flags & JOB_UNFINISHED && job->taken == job->end
            ? label("never read")
            : label("read %s after it arrived", nanos_span(job->taken - job->start).text);
    page_add_text(page, LINE_NOTE, 0,
                  label("A request to %s, %s%s.", words_endpoint(analysis, job->service),
                        arrival.text, job->flags & JOB_UNFINISHED ? ", and never answered" : "")
                      .text);
}

void page_add_why(struct page *page, const struct analysis *analysis, const struct why *why)
{
    const struct stall *stall = &why->stall;
    page_add_text(page, LINE_HEADING, 0, words_stall_sentence(analysis, stall).text);
    const struct label typical = stall->typical && stall->typical * 2 < stall->end - stall->start
                                     ? label("; typically %s", nanos_span(stall->typical).text)
                                     : (struct label){0};
    page_add_text(page, LINE_NOTE, 0,
                  label("In %s, %s %d, from %s%s.", analysis->program.name.text,
                        THREAD_KIND_NAMES[trace_thread(analysis->trace, stall->thread)->kind],
                        trace_thread(analysis->trace, stall->thread)->tid,
                        clock_words(analysis, stall->start, MICROSECOND).text, typical.text)
                      .text);
    if (why->job.service)
        add_request(page, analysis, &why->job);
    const stack_id handler = why->job.name ? 0 : handlers_of_stall(analysis, stall);
    if (handler)
        page_add_text(
            page, LINE_NOTE, 0,
            label("The request's handler: %s", handlers_name(analysis->trace, handler).text).text);
    add_site(page, analysis, "It waited in", why_waiter_stack(analysis, why));
    page_add_text(page, LINE_PLAIN, 0, label("%s.", brief_verdict(analysis, why).text).text);
    if (why->inferred)
        page_add_text(
            page, LINE_WARNING, 0,
            label("This rests on %s.", label_count((uint64_t)why->inferred, "inferred waker").text)
                .text);
    page_add_section(page, "Where the time went", table_of_why(analysis, why), TOP_ROWS);
    if (why->job.calls.count)
        page_add_waterfall(page, analysis, stall, "Its waterfall");
    add_stacks(page, analysis, why);
    add_chain(page, analysis, why);
    add_steps(page, analysis, why);
}

static void add_comparison(struct page *page, const struct analysis *analysis, struct link about)
{
    struct stall stalls[2] = {why_stall_of(analysis, about)};
    const size_t count = 1 + why_typical(analysis, &stalls[0], &stalls[1]);
    for (size_t i = 0; i < count; i++) {
        struct why why;
        why_explain(analysis, &stalls[i], &why);
        page_add_text(page, LINE_HEADING, 0,
                      label("%s%s", i ? "A typical one: " : "",
                            words_stall_sentence(analysis, &stalls[i]).text)
                          .text);
        page_add_table(page, table_of_why(analysis, &why),
                       count == 2 && !page->roomy ? 2 : TOP_ROWS, 0);
        if (!i && page->roomy && why.job.calls.count)
            page_add_waterfall(page, analysis, &stalls[i], "Its waterfall, which O opens");
        why_free(&why);
    }
}

static void add_thread(struct page *page, const struct analysis *analysis, struct link about)
{
    const struct thread *thread = trace_thread(analysis->trace, about.thread);
    const struct label who = words_thread(analysis, about.thread);
    add_site(page, analysis, label("%s was created in", who.text).text, thread->creation_stack);
    page_add_link(page, LINE_PLAIN, 0,
                  label("%s (tid %d, priority %d) lived %s, and ran %s%s.", who.text, thread->tid,
                        thread->priority, nanos_span(thread->end - thread->start).text,
                        nanos_span(thread->running).text,
                        plain_cpu_split(thread->user, thread->system).text)
                      .text,
                  link_to_moment(about.thread, 0, thread->start, thread->end));
    page_add_text(page, LINE_NOTE, 0, words_command(analysis, thread->process));
    page_add_section(page, "Who woke it", table_of_wakers(analysis, about), TOP_ROWS);
    struct table periods = table_of_periods(analysis, about);
    if (periods.count)
        page_add_section(page, "Its activation period: from one piece of work to the next", periods,
                         1);
    struct table histogram = table_of_period_histogram(analysis, about);
    if (histogram.count)
        page_add_table(page, histogram, DISTRIBUTION_BINS, PAGE_INDENT);
    page_add_section(page, "What it waited for", table_of_thread_objects(analysis, about),
                     TOP_ROWS);
    page_add_section(page, "Who kept it off a CPU", table_of_rivals(analysis, about), TOP_ROWS);
    if (thread->samples)
        page_add_section(page, "Where it ran", table_of_functions(analysis, about), TOP_ROWS);
}

static void add_object(struct page *page, const struct analysis *analysis, struct link about)
{
    const struct object *object = trace_object(analysis->trace, about.object);
    const char *name = words_object_name(analysis, about.object);
    page_add_section(page,
                     label(object_is_lock(object) ? "What the holders of %s did while others waited"
                                                  : "What the waits for %s came down to",
                           name)
                         .text,
                     table_of_holders(analysis, about), 4);
    page_add_section(page, "How long the waits were", table_of_wait_histogram(analysis, about),
                     DISTRIBUTION_BINS);
    page_add_section(page, "Who waited", table_of_object_threads(analysis, about), TOP_ROWS);
    page_add_section(page, "How many threads were active meanwhile",
                     table_of_object_levels(analysis, about), 1);
    if (analysis->trace->stacks.frames.count)
        page_add_section(page, "Where", table_of_source(analysis, about), TOP_ROWS);
    add_site(page, analysis, "It was made in", object->created);
}

static void add_part(struct page *page, const struct analysis *analysis, struct link about)
{
    page_add_section(page,
                     label("Threads that were %s (%s)", BEHAVIOUR_WORDS[about.behaviour],
                           LEVEL_WORDS[about.level])
                         .text,
                     table_of_path_threads(analysis, about), 4);
    page_add_section(page, "Objects", table_of_path_objects(analysis, about), 4);
    page_add_section(page, "Transitions", table_of_path_transitions(analysis, about), TOP_ROWS);
}

void page_add_details(struct page *page, const struct analysis *analysis, struct link about)
{
    if (about.target == TO_THREAD)
        add_thread(page, analysis, about);
    else if (about.target == TO_OBJECT)
        add_object(page, analysis, about);
    else if (about.target == TO_PART)
        add_part(page, analysis, about);
    else if (about.target == TO_LEVEL)
        levels_add_phase(page, analysis, about);
    else if (about.target == TO_SOURCE)
        add_site(page, analysis, "In", about.stack);
    else if (about.target != TO_NOTHING)
        add_comparison(page, analysis, about);
}
