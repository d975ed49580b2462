#include "ui/filters.h"

#include "base/progress.h"

static void offer_objects(const struct trace *trace, const struct totals *totals, bool locks,
                          struct picker *picker)
{
    VEC_EACH (total, &totals->objects) {
        const struct object *object = &trace->objects.items[total->object];
        if (object_is_lock(object) == locks)
            VEC_PUSH(&picker->choices,
                     (struct choice){total->object, trace_object_name(trace, total->object),
                                     object->address, total->held_up});
    }
}

void filters_offer(const struct scene *scene, struct picker *picker, bool objects)
{
    /* The whole program's, so that one filter does not hide the choices for the next. */
    const struct analysis *analysis = scene->analysis;
    const struct trace *trace = analysis->trace;
    struct totals totals = {0};
    struct stalls stalls = {0};
    store_load_results(analysis->store, &analysis->program.key, &totals, &stalls);
    *picker = (struct picker){.noun = objects ? "lock" : "thread",
                              .time_title = objects ? "held up" : "on path",
                              .of_objects = objects};
    if (objects) {
        offer_objects(trace, &totals, true, picker);
        offer_objects(trace, &totals, false, picker);
    } else {
        VEC_EACH (total, &totals.threads)
            VEC_PUSH(&picker->choices,
                     (struct choice){total->thread, trace_thread_name(trace, total->thread),
                                     (uint64_t)trace->threads.items[total->thread].tid,
                                     total->path});
    }
    totals_free(&totals);
    VEC_FREE(&stalls.ranked);
    picker_start(picker);
}

static void apply(struct scene *scene)
{
    struct error error;
    if (!analysis_refilter(scene->analysis, &error)) {
        /* Cancelled, so the totals are partial. Those of the whole program are ready at once. */
        progress_resume();
        filter_clear(&scene->analysis->filter);
        analysis_refilter(scene->analysis, &error);
        scene->message = label("Cancelled; the filters are cleared.");
    }
    scene_refresh(scene);
}

void filters_accept(struct scene *scene, const struct picker *picker)
{
    struct filter *filter = &scene->analysis->filter;
    const struct trace *trace = scene->analysis->trace;
    const bool objects = picker->of_objects;
    bool **set = objects ? &filter->objects : &filter->threads;
    free(*set);
    *set = mem_alloc(objects ? trace->objects.count : trace->threads.count, sizeof **set);
    *(objects ? &filter->object_label : &filter->thread_label) = picker_result(picker, *set);
    apply(scene);
}

void filters_clear(struct scene *scene)
{
    filter_clear(&scene->analysis->filter);
    apply(scene);
}
