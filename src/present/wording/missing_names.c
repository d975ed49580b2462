#include "present/wording/missing_names.h"

#include <string.h>

#include "explain/totals/tally.h"
#include "model/runtimes/runtimes.h"

/* Outside the findings, a file's names are missed if this fraction of the running is in it. That is
 * judged by some samples of the first threads. */
#define MISSED_FRACTION 4
#define THREADS_READ 16
#define SAMPLES_READ 16
#define SAMPLES_MIN 4

/* The file of the innermost frame outside the runtimes, if that has no name; else 0. */
static name_id unnamed_module(const struct trace *trace, stack_id stack)
{
    while (stack && runtime_of_frame(&trace->stacks, &trace->names, stack))
        stack = stacks_frame(&trace->stacks, stack)->caller;
    return stack && !stacks_has_symbol(&trace->stacks, &trace->names, stack)
               ? stacks_frame(&trace->stacks, stack)->module
               : 0;
}

/* Where a thread was when it lacked a CPU or joined another says nothing, and nor does where
 * another waited for the culprit, unless that was for a lock. */
static name_id module_of_cause(const struct trace *trace, const struct cause *cause)
{
    const stack_id stacks[] = {cause->culprit.stack, cause->holder.stack,
                               cause_is_through_lock(cause) ? cause->waiter.stack : 0};
    const bool culprit_is_placed =
        cause->what != WHAT_CPU && !object_is_join(trace_object(trace, cause->culprit.object));
    for (size_t i = !culprit_is_placed; i < COUNT_OF(stacks); i++)
        if (unnamed_module(trace, stacks[i]))
            return unnamed_module(trace, stacks[i]);
    return 0;
}

/* Adds up, by file, the time that the thread ran in code without names. */
static void add_samples(const struct analysis *analysis, const struct thread_total *total,
                        struct tally *modules)
{
    const nanos step = (analysis->totals.end - analysis->totals.start) / SAMPLES_READ;
    name_id found[SAMPLES_READ];
    size_t count = 0;
    struct cursor cursor = CURSOR(analysis->store, (struct track){TRACK_SAMPLES, total->thread});
    for (const struct slice *sample = cursor_seek(&cursor, analysis->totals.start);
         sample && count < SAMPLES_READ; sample = cursor_seek(&cursor, sample->end + step))
        found[count++] = unnamed_module(analysis->trace, sample->stack);
    cursor_close(&cursor);
    for (size_t i = 0; i < count; i++)
        tally_add(modules, 0, found[i], total->states[STATE_RUNNING] / (nanos)count, EVERYTHING);
}

static name_id busiest_unnamed_module(const struct analysis *analysis)
{
    struct tally modules = {0};
    for (size_t i = 0; i < MIN(analysis->totals.threads.count, THREADS_READ); i++)
        add_samples(analysis, &analysis->totals.threads.items[i], &modules);
    const nanos whole = tally_rank(&modules, false);
    name_id module = 0;
    VEC_EACH (sum, &modules.sums)
        if (!module && sum->count >= SAMPLES_MIN && sum->time >= whole / MISSED_FRACTION)
            module = (name_id)sum->key;
    tally_free(&modules);
    return module;
}

/* The file whose names would add most to the answer; or 0. Where a server's finding has its names,
 * the code that it otherwise runs is a bystander. */
static name_id find_missed_module(const struct analysis *analysis)
{
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    const size_t faults = diagnosis_faults(diagnosis);
    for (size_t i = 0; i < faults; i++)
        if (module_of_cause(analysis->trace, diagnosis->findings.items[i].causes))
            return module_of_cause(analysis->trace, diagnosis->findings.items[i].causes);
    return faults && diagnosis->lead == JOB_REQUEST ? 0 : busiest_unnamed_module(analysis);
}

/* Older systems and Alpine keep packages' files outside /usr too. */
static bool is_packaged(const char *path)
{
    static const char *const FOLDERS[] = {"/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/"};
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
        if (strncmp(path, FOLDERS[i], strlen(FOLDERS[i])) == 0)
            return strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0;
    return false;
}

/* Whether the store has what `whywait symbols` needs to name the file's frames. */
static bool can_be_named_later(const struct trace *trace, name_id module)
{
    VEC_EACH (frame, &trace->stacks.frames)
        if (frame->module == module && frame->address)
            return true;
    return false;
}

static void warn_of_module(const struct trace *trace, name_id module, struct warnings *warnings)
{
    const char *path = names_text(&trace->names, module);
    const char *then = trace_is_recording(trace)
                           ? "record again"
                           : "import it again on the machine that recorded it";
    if (is_packaged(path))
        warnings_add(
            warnings,
            "functions in %s have no names; install its -dbgsym or -debuginfo package, and %s",
            path, can_be_named_later(trace, module) ? "run whywait symbols" : then);
    else if (can_be_named_later(trace, module))
        warnings_add(warnings,
                     "functions in %s have no names; build it with -g, or give whywait symbols "
                     "a copy that is not stripped",
                     path);
    else
        warnings_add(warnings,
                     "functions in %s have no names; build it with -g, do not strip it, and %s",
                     path, then);
}

void missing_names_warn(const struct analysis *analysis, struct warnings *warnings)
{
    const struct trace *trace = analysis->trace;
    const name_id module = find_missed_module(analysis);
    if (*names_text(&trace->names, module) == '/')
        warn_of_module(trace, module, warnings);
    bool has_kernel = false;
    for (stack_id id = 1; id <= trace->stacks.frames.count; id++) {
        const struct frame *frame = stacks_frame(&trace->stacks, id);
        if (frame->in_kernel && frame->function)
            return;
        has_kernel |= frame->in_kernel;
    }
    if (has_kernel && !trace_is_recording(trace) && !trace->counters[COUNTER_STATED])
        warnings_add(
            warnings,
            "the kernel's functions have no names; import it as root on the machine that recorded "
            "it, before that reboots, or give whywait what perf script prints there");
}
