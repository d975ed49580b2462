/* Names the handler whose requests met a finding's cause, if one did most. Requests that only
 * queued behind those do not count, and nor do those whose handler was not seen. */
#include "explain/findings/labels.h"

#include "explain/jobs/handlers.h"

static double weight_of(const struct job_delay *delay)
{
    return delay->handler ? (double)delay->time * delay->jobs : 0;
}

/* The only handler that can have most of the weight, by a majority vote in one pass. */
static stack_id find_leader(const struct trace *trace, const struct cause_group *group)
{
    stack_id leader = 0;
    double lead = 0;
    VEC_EACH (delay, &group->delays) {
        const bool agrees = handlers_key(trace, delay->handler) == handlers_key(trace, leader);
        lead += agrees ? weight_of(delay) : -weight_of(delay);
        if (lead < 0) {
            leader = delay->handler;
            lead = -lead;
        }
    }
    return leader;
}

static void note_handler(const struct trace *trace, struct cause_group *group)
{
    const stack_id leader = find_leader(trace, group);
    double named = 0;
    double its = 0;
    double all = 0;
    VEC_EACH (delay, &group->delays) {
        named += weight_of(delay);
        all += delay->was_queued ? 0 : (double)delay->time * delay->jobs;
        if (handlers_key(trace, delay->handler) == handlers_key(trace, leader))
            its += weight_of(delay);
    }
    const bool has_enough_stacks = named > all / 4;
    if (has_enough_stacks && its > named / 2)
        VEC_PUSH(&group->facts, (struct fact){FACT_HANDLER, .party.stack = leader,
                                              .time = (nanos)MIN(its, (double)NANOS_MAX),
                                              .other_time = (nanos)MIN(named, (double)NANOS_MAX)});
}

void note_handlers(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all)
        note_handler(groups->analysis->trace, group);
}
