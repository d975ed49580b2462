#include "present/wording/recording_cost.h"

#include "explain/findings/recording_cost.h"

static const char *main_part(struct recording_cost cost)
{
    const nanos most = MAX(MAX(cost.calls, cost.switches), MAX(cost.starts, cost.recorder));
    if (most == cost.calls)
        return "in tracing the program's many system calls";
    if (most == cost.switches)
        return "in tracing the program's many switches";
    return most == cost.starts ? "in following the many processes that the program starts"
                               : "as CPU time that the recorder took from the program";
}

struct label recording_cost_note(const struct analysis *analysis)
{
    const struct recording_cost cost = recording_cost_of(analysis);
    if (!recording_cost_is_notable(analysis, cost))
        return (struct label){0};
    return label("The recording itself took about %s of this run, mostly %s. Time the program "
                 "without whywait before and after a change.",
                 label_percent(cost.all, analysis->totals.end - analysis->totals.start).text,
                 main_part(cost));
}
