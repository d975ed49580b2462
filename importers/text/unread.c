#include "importers/text/unread.h"

#include <fnmatch.h>

#include "base/mem.h"
#include "importers/scan.h"

bool unread_holds_event(const char *line)
{
    for (const char *at = line; (at = strchr(at, '_')); at++) {
        if (at - line >= 5 && starts_with(at - 5, "sched") &&
            (starts_with(at, "_switch:") || starts_with(at, "_waking:") ||
             starts_with(at, "_wakeup:")))
            return true;
        if (at - line >= 4 && starts_with(at - 4, "prev_pid=") && is_digit(at[strlen("_pid=")]))
            return true;
    }
    return strstr(line, " ==> ") && strchr(line, '[');
}

const char *unread_advice(const char *line)
{
    static const struct {
        const char *pattern, *advice;
    } FORMS[] = {
        {"*ms (+*ms): *",
         "it is in the verbose latency format; turn the tracefs option verbose off"},
        {"sched_*", "it has no task, CPU or time; turn the tracefs option context-info on"},
        {"*) *|*/\\* *", "it has no time; turn the tracefs option funcgraph-abstime on"},
        {"*Event: *Total: *", "it is a summary; run trace-cmd report without --profile"},
        {"* [0-9][0-9]:[0-9][0-9]:[0-9][0-9].*",
         "it has the time of day; run perf script without -F tod"},
        {"*[0-9]: *sched_*:", "it has no fields; run perf script with -F +trace"},
        {"*[0-9]: *sched_*: *",
         "its fields are cut off or unusual; give whywait the trace.dat or perf.data"},
        {"*sched:sched_*", "it has no time; run perf script with -F +time"},
        {"*[0-9]: *", "it has no event name; run perf script with -F +event"},
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if (fnmatch(FORMS[i].pattern, skip_blanks(line), 0) == 0)
            return FORMS[i].advice;
    return "its layout is unknown; give whywait the trace.dat or perf.data, or the tool's default "
           "text";
}
