#include "present/wording/brief.h"

#include "explain/why/playback.h"
#include "present/wording/causes.h"
#include "present/wording/services.h"
#include "present/wording/words.h"

struct label brief_cause(const struct analysis *analysis, const struct cause *cause)
{
    if (cause->flags & CAUSE_LEFT_OUT)
        return label("requests without detail");
    if (!cause->culprit.thread)
        return label("smaller causes: %s", WHAT_NAMES[cause->what]);
    const bool is_own_wait = cause->waiter.thread == cause->culprit.thread &&
                             cause->waiter.object == cause->culprit.object;
    struct buffer out = {0};
    /* The viewer has a map of the services, and little room, so there a program stands for one. */
    const bool is_in_peer = cause->peer && cause_is_awaited(cause) && !cause->waiter.thread;
    const char *peer = cause->peer && analysis->viewer_names
                           ? services_program_at(analysis, cause->peer)
                           : cause->peer;
    if (peer)
        buffer_printf(&out, "in %s, ", peer);
    const bool needs_no_culprit = is_own_wait || (is_in_peer && peer != cause->peer);
    if (cause->through == THROUGH_REQUEST) {
        buffer_printf(&out, "queued; another ");
    } else if (cause->through == THROUGH_LOCK && !is_own_wait) {
        const struct trace *trace = analysis->trace;
        const stack_id place = cause->waiter.stack;
        buffer_printf(&out, "lock%s%s; its holder ", place ? " in " : "",
                      place ? stacks_function(&trace->stacks, &trace->names, place).text : "");
    } else if (cause->through == THROUGH_QUEUE && !needs_no_culprit) {
        words_add_culprit(&out, analysis, cause);
        buffer_printf(&out, " ");
    }
    words_add_doing(&out, analysis, cause);
    const struct label text = label("%s", buffer_text(&out));
    VEC_FREE(&out);
    return text;
}

struct label brief_top_cause(const struct analysis *analysis, const struct why *why)
{
    if (!why->totals.count)
        return (struct label){0};
    const struct cause *top = &why->totals.items->cause;
    return label("%s %s", label_percent(top->time, why->time).text,
                 brief_cause(analysis, top).text);
}

static struct label words_of_step(const struct analysis *analysis, const struct why_total *total)
{
    const struct cause *cause = &total->cause;
    const struct label times =
        cause->steps > 1 ? label(" (%lld times)", (long long)cause->steps) : (struct label){0};
    const bool is_of_many = cause->flags & CAUSE_MANY_THREADS;
    /* Where a thread waits for its clients tells nothing: the cause is theirs. */
    const stack_id place = REASON_KINDS[cause->reason].for_work ? 0 : total->step.stack;
    return label(
        "%s %s%s%s", (is_of_many ? words_family : words_thread)(analysis, total->step.thread).text,
        words_step(analysis, &total->step).text, times.text, words_at_site(analysis, place).text);
}

struct label brief_verdict(const struct analysis *analysis, const struct why *why)
{
    if (!why->totals.count)
        return label("nothing is known of it");
    const struct why_total *top = why->totals.items;
    const struct label share = label_percent(top->cause.time, why->time);
    if (!stall_is_request_or_span(why->stall.kind))
        return label("%s of it: %s", share.text, words_of_step(analysis, top).text);
    char *words = words_cause(analysis, &top->cause);
    const struct label text = label("%s of it: %s", share.text, words);
    free(words);
    return text;
}
