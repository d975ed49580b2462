#include "present/wording/brief.h"

#include "explain/walk/playback.h"
#include "present/wording/causes.h"

struct label brief_cause(const struct analysis *analysis, const struct cause *cause)
{
    if (!cause->culprit.thread)
        return label("smaller causes: %s", WHAT_NAMES[cause->what]);
    const bool is_own_wait = cause->waiter.thread == cause->culprit.thread &&
                             cause->waiter.object == cause->culprit.object;
    struct buffer out = {0};
    if (cause->peer)
        buffer_printf(&out, "in %s, ", cause->peer);
    if (cause->through == THROUGH_REQUEST) {
        buffer_printf(&out, "queued; another ");
    } else if (cause->through == THROUGH_LOCK && !is_own_wait) {
        const struct trace *trace = analysis->trace;
        const stack_id place = cause->waiter.stack;
        buffer_printf(&out, "lock%s%s; its holder ", place ? " in " : "",
                      place ? stacks_function(&trace->stacks, &trace->names, place).text : "");
    } else if (cause->through == THROUGH_QUEUE && !is_own_wait) {
        words_add_culprit(&out, analysis, cause);
        buffer_printf(&out, " ");
    }
    words_add_doing(&out, analysis, cause);
    const struct label text = label("%s", buffer_text(&out));
    VEC_FREE(&out);
    return text;
}

struct cause brief_top_cause(const struct analysis *analysis, const struct why *why)
{
    const struct why_total *top = why->totals.items;
    struct cause cause = top->cause;
    cause.time = top->time;
    cause.culprit.stack = sites_place(analysis, top->step.stack);
    cause.waiter.stack = sites_place(analysis, cause.waiter.stack);
    return cause;
}

struct label brief_verdict(const struct analysis *analysis, const struct why *why)
{
    if (!stall_is_record(&why->stall) || !why->totals.count)
        return why_verdict(analysis, why);
    const struct cause top = brief_top_cause(analysis, why);
    char *words = words_cause(analysis, &top);
    const struct label text = label("%s of it: %s", label_percent(top.time, why->time).text, words);
    free(words);
    return text;
}
