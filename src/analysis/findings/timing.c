/* Findings about timers, and about waits for what is outside the program. */
#include "analysis/findings/findings.h"

#define STALLS_EXAMINED 5
#define NAPS_MIN 20
#define LATE_MIN (10 * MILLISECOND)

static bool judge_stall(struct inquiry *inquiry, const struct stall *stall)
{
    const struct analysis *analysis = inquiry->analysis;
    struct why why;
    why_explain(analysis, stall, &why);
    const struct why_total *top = why.totals.items;
    const bool found = top && top->step.state == BEHAVIOUR_BLOCKING &&
                       top->step.flags & SLICE_TIMED_OUT && top->time > why.time / 2 &&
                       top->time >= LATE_MIN;
    if (found)
        inquiry_add(inquiry, FINDING_TIMEOUT, top->time,
                    link_to_moment(stall->thread, stall->object, stall->start, stall->end),
                    why.inferred,
                    label("%s, and %s of that is %s waiting %s until it timed out (%s)%s",
                          words_stall_sentence(analysis, stall).text, nanos_span(top->time).text,
                          words_thread(analysis, top->step.thread).text,
                          words_object(analysis, top->step.object, top->step.call).text,
                          label_count((uint64_t)top->count, "time").text,
                          words_at_site(analysis, top->step.stack).text));
    why_free(&why);
    return found;
}

void find_timeouts(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    for (size_t i = 0; i < MIN(analysis->stalls.ranked.count, STALLS_EXAMINED); i++)
        if (!analysis->stalls.ranked.items[i].idle &&
            judge_stall(inquiry, &analysis->stalls.ranked.items[i]))
            return;
    /* Where it happens every time it is no stall, but the run still waits for it. */
    for (size_t i = 0; i < inquiry->blocking.count && analysis->program.exits; i++) {
        const struct sum *sum = sum_at(&inquiry->blocking, i);
        if (inquiry_matters(inquiry, sum->parts[0], 25))
            inquiry_add(inquiry, FINDING_TIMEOUT, sum->parts[0], sum->link, false,
                        label("For %s the critical path is %s waiting %s until it times out%s",
                              inquiry_share(inquiry, sum->parts[0]).text,
                              words_thread(analysis, sum->scope).text,
                              words_object(analysis, sum->link.object, 0).text,
                              words_at_site(analysis, sum->link.stack).text));
    }
}

void find_polling(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    VEC_EACH (total, &analysis->totals.threads) {
        const struct conduct *conduct = &inquiry->conduct[total->thread];
        if (conduct->naps < NAPS_MIN || conduct->empty_naps < conduct->naps / 4 * 3 ||
            conduct->lock_time > conduct->nap_time / 20)
            continue;
        nanos on_path = 0;
        for (size_t i = 0; i < inquiry->blocking.count && analysis->program.exits; i++)
            if (sum_at(&inquiry->blocking, i)->scope == total->thread &&
                sum_at(&inquiry->blocking, i)->key == conduct->nap.object)
                on_path = MIN(sum_at(&inquiry->blocking, i)->time, conduct->nap_time);
        const bool delays = inquiry_matters(inquiry, on_path, 20);
        if (!delays && !inquiry_matters(inquiry, total->states[STATE_RUNNING], 3))
            continue;
        inquiry_add(
            inquiry, FINDING_POLLING, delays ? on_path : total->states[STATE_RUNNING], conduct->nap,
            false,
            label("%s sleeps %lld times for about %s and does next to nothing in between%s; that "
                  "%s %s",
                  words_thread(analysis, total->thread).text, (long long)conduct->naps,
                  nanos_span(conduct->nap_time / conduct->naps).text,
                  words_at_site(analysis, conduct->nap.stack).text,
                  delays ? "is on the critical path for" : "keeps a CPU busy for",
                  inquiry_share(inquiry, delays ? on_path : total->states[STATE_RUNNING]).text));
        return;
    }
}

static void judge_period(struct inquiry *inquiry, const struct sum *sum)
{
    const struct analysis *analysis = inquiry->analysis;
    const struct distribution *period = &sum->distribution;
    const enum object_kind kind = trace_object(analysis->trace, sum->key)->kind;
    const bool timed = kind == OBJECT_SLEEP || sum->key == inquiry->conduct[sum->scope].nap.object;
    if (!timed || period->count < NAPS_MIN || period->p90 > period->median / 2 * 3 ||
        period->most / 3 < period->median || period->most - period->median < LATE_MIN)
        return;
    /* A poller that often finds work has no period to miss. */
    const double others =
        (period->mean * (double)period->count - (double)period->most) / (double)(period->count - 1);
    if (period->median < MILLISECOND && others > 1.5 * (double)period->median &&
        inquiry_stake(inquiry, FINDING_POLLING))
        return;
    struct why why;
    why_explain(analysis,
                &(struct stall){.start = sum->link.from, .end = sum->link.to, .thread = sum->scope},
                &why);
    inquiry_add(inquiry, FINDING_MISSED_PERIOD, period->most - period->median, sum->link,
                why.inferred,
                label("%s runs every %s, but once took %s; %s",
                      words_thread(analysis, sum->scope).text, nanos_span(period->median).text,
                      nanos_span(period->most).text, why_verdict(analysis, &why).text));
    why_free(&why);
}

void find_missed_periods(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    bool sleeps = false;
    VEC_EACH (total, &analysis->totals.objects)
        sleeps |= trace_object(analysis->trace, total->object)->kind == OBJECT_SLEEP &&
                  total->waits >= NAPS_MIN;
    VEC_EACH (total, &analysis->totals.threads) {
        if (total->waits < NAPS_MIN ||
            (!sleeps && inquiry->conduct[total->thread].naps < NAPS_MIN) ||
            inquiry_stake(inquiry, FINDING_MISSED_PERIOD))
            continue;
        struct table periods = table_of_periods(analysis, (struct link){.thread = total->thread});
        if (periods.count)
            judge_period(inquiry, sum_at(&periods, 0));
        table_free(&periods);
    }
}

static bool is_io(const struct analysis *analysis, object_id id)
{
    const enum object_kind kind = trace_object(analysis->trace, id)->kind;
    const bool may_be_idle = kind == OBJECT_SOCKET || kind == OBJECT_PIPE || kind == OBJECT_POLL ||
                             kind == OBJECT_SYSCALL;
    return kind == OBJECT_FILE || kind == OBJECT_PAGE_FAULT || kind == OBJECT_UNINTERRUPTIBLE ||
           (may_be_idle && analysis->program.exits);
}

void find_io(struct inquiry *inquiry)
{
    const struct analysis *analysis = inquiry->analysis;
    struct tally objects = {0};
    for (size_t i = 0; i < inquiry->blocking.count; i++) {
        const struct sum *sum = sum_at(&inquiry->blocking, i);
        if (is_io(analysis, (object_id)sum->key) &&
            sum->key != inquiry->conduct[sum->scope].nap.object)
            tally_add(&objects, 0, sum->key, sum->time - sum->parts[0], sum->link);
    }
    struct table table = tally_table(&objects, NULL, analysis, false);
    if (inquiry_matters(inquiry, table.whole, 10)) {
        const struct sum *top = sum_at(&table, 0);
        const bool unsure =
            analysis->trace->counters[COUNTER_UNFLAGGED_WAKERS] &&
            trace_object(analysis->trace, top->link.object)->kind == OBJECT_UNINTERRUPTIBLE;
        inquiry_add(inquiry, FINDING_IO, table.whole, top->link, false,
                    label("The critical path waits %s for things outside the program; %s of it is "
                          "%s waiting %s%s%s",
                          inquiry_share(inquiry, table.whole).text,
                          label_percent(top->time, table.whole).text,
                          words_family(analysis, top->link.thread).text,
                          words_object(analysis, top->link.object, 0).text,
                          words_at_site(analysis, top->link.stack).text,
                          unsure ? ". Without interrupt flags, a kernel lock held by one of its "
                                   "own threads looks the same"
                                 : ""));
    }
    table_free(&table);
}
