#include "ui/filters.h"

#include <string.h>

#include "base/progress.h"
#include "explain/sites/roles.h"
#include "present/open.h"
#include "present/wording/titles.h"
#include "present/wording/words.h"

#define DETAIL_CELLS 56

static void offer_objects(const struct analysis *analysis, const struct totals *totals, bool locks,
                          struct picker *picker)
{
    const size_t count = totals->objects.count;
    for (size_t rank = 0; rank < count && progress_step("Listing objects", rank, count); rank++) {
        const struct object_total *total = totals_object(totals, rank);
        const struct object *object = trace_object(analysis->trace, total->object);
        if (object_is_lock(object) == locks)
            VEC_PUSH(&picker->choices,
                     (struct choice){total->object, words_object_name(analysis, total->object),
                                     object->address, .time = total->held_up});
    }
}

static int busiest_first(const void *left, const void *right)
{
    const struct choice *a = left;
    const struct choice *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->id, b->id);
}

static void offer_programs(const struct analysis *analysis, struct picker *picker)
{
    const struct trace *trace = analysis->trace;
    *picker = (struct picker){.noun = "program", .time_title = "running", .pick = PICK_PROGRAM};
    VEC_PUSH(&picker->choices, (struct choice){.name = "all threads"});
    for (process_id id = 1; id < trace_process_limit(trace); id++) {
        const struct process *process = trace_process(trace, id);
        VEC_PUSH(&picker->choices,
                 (struct choice){id,
                                 process->arguments ? words_command(analysis, id)
                                                    : trace_thread_name(trace, process->main),
                                 .number = (uint64_t)process->pid});
    }
    struct choice *choices = picker->choices.items;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        if (trace_is_task(trace, id) && trace_process(trace, thread->process)->main)
            continue;
        choices->time = MIN(choices->time + thread->running, NANOS_MAX);
        if (thread->process)
            choices[thread->process].time =
                MIN(choices[thread->process].time + thread->running, NANOS_MAX);
        if (!*choices[thread->process].name)
            choices[thread->process].name = trace_thread_name(trace, id);
    }
    VEC_SORT(&picker->choices, busiest_first);
    picker_start(picker);
}

/* The words that set its process apart, or the name of a thread that goes by its role. NULL if
 * that would only repeat what it goes by. */
static const char *detail_of(const struct analysis *analysis, const struct title_words *words,
                             thread_id thread)
{
    if (trace_is_task(analysis->trace, thread))
        return roles_of(analysis, thread);
    const char *name = trace_thread_name(analysis->trace, thread);
    const bool goes_by_role = strcmp(words_plain_name(analysis, thread), name) != 0;
    if (goes_by_role && !*words_subject(analysis, thread))
        return name;
    const struct label title = title_words_name(words, analysis, thread, DETAIL_CELLS);
    if (strcmp(title.text, name) == 0)
        return NULL;
    return names_text(analysis->viewer_names, names_intern(analysis->viewer_names, title.text));
}

static void offer_threads(const struct navigation *nav, const struct totals *totals,
                          struct picker *picker)
{
    const struct analysis *analysis = nav->analysis;
    struct title_words words = {0};
    title_words_count(&words, analysis);
    VEC_EACH (total, &totals->threads) {
        const thread_id thread = total->thread;
        VEC_PUSH(&picker->choices,
                 (struct choice){thread, words_plain_name(analysis, thread),
                                 (uint64_t)trace_thread(analysis->trace, thread)->tid, total->path,
                                 picker->pick == PICK_PINS && navigation_is_pinned(nav, thread),
                                 detail_of(analysis, &words, thread)});
    }
    title_words_free(&words);
}

void filters_offer(const struct navigation *nav, struct picker *picker, enum pick pick)
{
    const bool objects = pick == PICK_OBJECT;
    if (pick == PICK_PROGRAM) {
        offer_programs(nav->analysis, picker);
        return;
    }
    /* The whole program's, so that one filter does not hide the choices for the next. */
    const struct analysis *analysis = nav->analysis;
    struct totals totals = {0};
    store_load_results(analysis->store, &analysis->program.key, &totals, NULL);
    *picker = (struct picker){.noun = objects ? "lock" : "thread",
                              .time_title = objects ? "held up" : "on path",
                              .pick = pick};
    if (objects) {
        offer_objects(analysis, &totals, true, picker);
        offer_objects(analysis, &totals, false, picker);
    } else {
        offer_threads(nav, &totals, picker);
    }
    totals_free(&totals);
    if (progress_check(&(struct error){0}))
        picker_start(picker);
    else
        picker_free(picker);
}

static void apply(struct navigation *nav)
{
    struct error error;
    if (!analysis_refilter(nav->analysis, &error)) {
        /* Cancelled, so the totals are partial. Those of the whole program are ready at once. */
        progress_resume();
        filter_clear(&nav->analysis->filter);
        analysis_refilter(nav->analysis, &error);
        nav->message = label("Cancelled; the filters are cleared.");
    }
    navigation_refresh(nav);
}

static void choose_program(struct navigation *nav, int32_t pid, struct program_choice *choice)
{
    struct analysis *analysis = nav->analysis;
    const char *source_folder = analysis->source_folder;
    const enum clock_kind clock = analysis->clock;
    struct names *viewer_names = analysis->viewer_names;
    const struct program_choice wanted = {
        .pid = pid, .all = !pid, .cpus = choice->cpus, .follow_holders = choice->follow_holders};
    struct error error = {0};
    navigation_free(nav);
    analysis_close(analysis);
    if (analysis_open(analysis, analysis->store, &wanted, &error)) {
        *choice = wanted;
    } else {
        progress_resume();
        progress_listen(NULL);
        analysis_close(analysis);
        analysis_open(analysis, analysis->store, choice, &(struct error){0});
    }
    analysis->source_folder = source_folder;
    analysis->clock = clock;
    analysis->viewer_names = viewer_names;
    navigation_init(nav, analysis, nav->types);
    nav->message = label("%.300s", error.text);
}

void filters_clip(struct navigation *nav, nanos from, nanos to)
{
    nav->analysis->filter.from = from;
    nav->analysis->filter.to = to;
    apply(nav);
    navigation_show(nav, 0, NANOS_MAX);
}

static void accept_pins(struct navigation *nav, const struct picker *picker)
{
    bool *chosen = mem_alloc(trace_thread_limit(nav->analysis->trace), sizeof *chosen);
    picker_result(picker, chosen);
    VEC_EACH (choice, &picker->choices)
        if (chosen[choice->id] != navigation_is_pinned(nav, choice->id))
            navigation_pin(nav, choice->id, chosen[choice->id]);
    free(chosen);
    nav->message = label("%s pinned. * unpins the selected one.",
                         label_count(nav->pinned.threads.count, "thread").text);
    if (nav->pinned.threads.count && nav->at.view != nav->tabs[VIEW_TIMELINE])
        navigation_drill(nav, VIEW_TIMELINE, EVERYTHING);
}

void filters_accept(struct navigation *nav, const struct picker *picker,
                    struct program_choice *choice)
{
    if (picker->pick == PICK_PROGRAM) {
        choose_program(nav, (int32_t)picker_choice(picker)->number, choice);
        return;
    }
    if (picker->pick == PICK_PINS) {
        accept_pins(nav, picker);
        return;
    }
    struct filter *filter = &nav->analysis->filter;
    const struct trace *trace = nav->analysis->trace;
    const bool objects = picker->pick == PICK_OBJECT;
    bool **set = objects ? &filter->objects : &filter->threads;
    free(*set);
    *set = mem_alloc(objects ? trace_object_limit(trace) : trace_thread_limit(trace), sizeof **set);
    *(objects ? &filter->object_label : &filter->thread_label) = picker_result(picker, *set);
    apply(nav);
}

void filters_clear(struct navigation *nav)
{
    const bool clipped = nav->analysis->filter.to < NANOS_MAX;
    filter_clear(&nav->analysis->filter);
    nav->query = (struct label){0};
    nav->mark = 0;
    nav->ruler = (struct ruler){0};
    apply(nav);
    if (clipped)
        navigation_show(nav, 0, NANOS_MAX);
}
