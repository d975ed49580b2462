#include "present/wording/missing_names.h"

#include <string.h>

/* A report shows about this many objects, each with its call site. */
#define OBJECTS_SHOWN 5

/* A frame that has no symbol is named by its offset, if at all. */
static bool is_unnamed(const struct trace *trace, const struct frame *frame)
{
    return !frame->function || strstr(names_text(&trace->names, frame->function), "+0x");
}

/* The unnamed site of a costly wait; or 0. */
static stack_id find_unnamed_site(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    for (size_t i = 0; i < MIN(analysis->totals.objects.count, OBJECTS_SHOWN); i++) {
        const struct object_total *total = totals_object(&analysis->totals, i);
        const stack_id site = stacks_site(&trace->stacks, &trace->names, total->stack);
        if (site && total->held_up && !object_is_join(trace_object(trace, total->object)) &&
            is_unnamed(trace, stacks_frame(&trace->stacks, site)))
            return site;
    }
    return 0;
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

static void warn_of_module(const struct trace *trace, const char *path, struct warnings *warnings)
{
    const char *then = trace_is_recording(trace)
                           ? "record again"
                           : "import it again on the machine that recorded it";
    if (is_packaged(path))
        warnings_add(warnings,
                     "functions in %s have no names; install its debug symbols (the package's "
                     "-dbgsym or -debuginfo twin, which find-dbgsym-packages and dnf "
                     "debuginfo-install find from that path) or set DEBUGINFOD_URLS, and %s",
                     path, then);
    else
        warnings_add(warnings,
                     "functions in %s have no names; build it with -g, do not strip it, and %s",
                     path, then);
}

void missing_names_warn(const struct analysis *analysis, struct warnings *warnings)
{
    const struct trace *trace = analysis->trace;
    const stack_id site = find_unnamed_site(analysis);
    const char *path =
        site ? names_text(&trace->names, stacks_frame(&trace->stacks, site)->module) : "";
    if (*path == '/')
        warn_of_module(trace, path, warnings);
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
