#include "explain/whatif/changes.h"

#include "explain/sites/sites.h"
#include "explain/totals/cpu_budget.h"

#include <fnmatch.h>
#include <string.h>

static void set_speed(double **speeds, size_t count, uint32_t id, double speed)
{
    if (!*speeds)
        *speeds = mem_alloc(count, sizeof **speeds);
    (*speeds)[id] = speed;
}

/* Samples of the part's reason, in its function, are gone. */
static void remove_overhead(struct changes *changes, const struct analysis *analysis,
                            const struct overhead *part)
{
    const struct trace *trace = analysis->trace;
    const uint64_t function = cpu_budget_function(analysis, part->stack);
    for (stack_id id = 1; id <= trace->stacks.frames.count; id++)
        if (sites_stack_info(analysis, id)->running.kind == part->reason &&
            cpu_budget_function(analysis, id) == function)
            set_speed(&changes->stacks, trace->stacks.frames.count + 1, id, SPEED_GONE);
}

void changes_set_object(struct changes *changes, const struct analysis *analysis, object_id object,
                        double speed)
{
    set_speed(&changes->objects, trace_object_limit(analysis->trace), object, speed);
    nanos removed = 0;
    VEC_EACH (part, &analysis->diagnosis.budget.parts) {
        if (speed >= SPEED_GONE && part->object == object) {
            remove_overhead(changes, analysis, part);
            removed += part->time;
        }
    }
    changes->removes_overhead |= removed > analysis->totals.usage.running / 100 * OVERHEAD_SHARE;
}

void changes_set_thread(struct changes *changes, const struct analysis *analysis, thread_id thread,
                        double speed)
{
    set_speed(&changes->threads, trace_thread_limit(analysis->trace), thread, speed);
}

static bool speed_up_objects(struct changes *changes, const struct analysis *analysis,
                             const char *pattern, double speed)
{
    bool found = false;
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        if (object_matches(analysis->trace, total->object, pattern)) {
            changes_set_object(changes, analysis, total->object, speed);
            found = true;
        }
    }
    return found;
}

static bool speed_up_threads(struct changes *changes, const struct analysis *analysis,
                             const char *pattern, double speed)
{
    bool found = false;
    VEC_EACH (thread, &analysis->program.timelines) {
        if (thread_matches(analysis->trace, *thread, pattern)) {
            changes_set_thread(changes, analysis, *thread, speed);
            found = true;
        }
    }
    return found;
}

/* With all that it calls. */
static bool speed_up_function(struct changes *changes, const struct trace *trace,
                              const char *pattern, double speed)
{
    if (!trace->counters[COUNTER_SAMPLES])
        return false;
    bool *inside = mem_alloc(trace->stacks.frames.count + 1, sizeof *inside);
    bool found = false;
    for (stack_id id = 1; id <= trace->stacks.frames.count; id++) {
        const struct frame *frame = stacks_frame(&trace->stacks, id);
        inside[id] = inside[frame->caller] ||
                     fnmatch(pattern, names_text(&trace->names, frame->function), 0) == 0;
        if (inside[id])
            set_speed(&changes->stacks, trace->stacks.frames.count + 1, id, speed);
        found |= inside[id];
    }
    free(inside);
    return found;
}

bool changes_add_without(struct changes *changes, const struct analysis *analysis,
                         const char *pattern, struct error *error)
{
    return speed_up_objects(changes, analysis, pattern, SPEED_GONE) ||
           FAIL(error, "no object matches '%s'; list them with: whywait report --view objects",
                pattern);
}

bool changes_add_faster(struct changes *changes, const struct analysis *analysis,
                        const char *pattern, double speed, struct error *error)
{
    return speed_up_threads(changes, analysis, pattern, speed) ||
           speed_up_objects(changes, analysis, pattern, speed) ||
           speed_up_function(changes, analysis->trace, pattern, speed) ||
           FAIL(error,
                "no thread, object or sampled function matches '%s'; list them with: whywait "
                "report --view threads, objects or functions",
                pattern);
}

static double *copy_speeds(const double *speeds, size_t count)
{
    return speeds ? memcpy(mem_alloc(count, sizeof *speeds), speeds, count * sizeof *speeds) : NULL;
}

struct changes changes_without_looking(const struct changes *changes,
                                       const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    struct changes copy = {copy_speeds(changes->threads, trace_thread_limit(trace)),
                           copy_speeds(changes->objects, trace_object_limit(trace)),
                           .stacks = copy_speeds(changes->stacks, trace->stacks.frames.count + 1)};
    VEC_EACH (part, &analysis->diagnosis.budget.parts)
        if (part->reason == REASON_SPIN)
            remove_overhead(&copy, analysis, part);
    VEC_EACH (cause, &analysis->diagnosis.causes)
        if (cause->reason == REASON_POLLED_LOCK)
            changes_set_object(&copy, analysis, cause->culprit.object, SPEED_GONE);
    return copy;
}

void changes_free(struct changes *changes)
{
    free(changes->threads);
    free(changes->objects);
    free(changes->stacks);
}
