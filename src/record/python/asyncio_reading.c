#include "record/python/asyncio_reading.h"

static void take_frames(struct chain_reader *reader, const struct chain *chain,
                        struct reading *reading)
{
    const struct stacks *stacks = &reader->python->trace->stacks;
    reading->depth = (uint16_t)chain->depth;
    for (size_t i = 0; i < chain->depth; i++) {
        const struct chain_frame *frame = &chain->frames[i];
        reading->stack = symbols_raw_known(reader->python->symbols, reading->stack, frame->named);
        if (i == 0 || (frame->code->is_users && !reading->has_users_frame))
            reading->name = stacks_frame(stacks, frame->named)->function;
        reading->has_users_frame |= frame->code->is_users;
    }
}

static struct task_facts find_facts(struct chain_reader *reader, uint64_t task,
                                    const struct chain *chain, const struct awaited *awaited)
{
    const uint64_t callback =
        python_read_word(&reader->python->objects.memory, task + FUTURE_FIRST_CALLBACK);
    /* Most of a large server's tasks wait for their clients, and then need no second search. */
    const bool awaits_client = awaited->network.is_served && chain->depth == 1;
    return (struct task_facts){chain->identity,
                               chain_function_is(reader, callback, "_run_until_complete_cb"),
                               chain_is_helper(reader, task),
                               awaits_client ? awaited->network : sockets_of_task(reader, chain)};
}

void reading_take(struct chain_reader *reader, uint64_t task, enum thoroughness thoroughness,
                  struct chain *chain, struct reading *reading)
{
    static const enum task_step STEPS[] = {[CHAIN_BROKEN] = TASK_UNSEEN,
                                           [CHAIN_READY] = TASK_READY,
                                           [CHAIN_WAITING] = TASK_WAIT,
                                           [CHAIN_RUNNING] = TASK_RUN,
                                           [CHAIN_FINISHED] = TASK_END};
    chain_read(reader, task, chain);
    struct reading found = {STEPS[chain->state], chain->position, chain->evidence, reading->facts,
                            .thoroughness = thoroughness};
    if (chain->state != CHAIN_BROKEN && found.facts.identity != chain->identity)
        found.facts = (struct task_facts){0};
    if (chain->state != CHAIN_BROKEN && chain->depth) {
        found.awaited = waits_find(reader, chain);
        const bool is_waiter =
            chain->state == CHAIN_WAITING && waits_has_holders(found.awaited.kind);
        const bool is_thorough =
            thoroughness > (is_waiter ? THOROUGH_UNLESS_WAITER : THOROUGH_FOR_NONE);
        found.holds = holds_find(reader, chain, &found.awaited, is_thorough);
        if (!found.facts.identity)
            found.facts = find_facts(reader, task, chain, &found.awaited);
    }
    /* The evidence was read first and is read last, so all between was read of a task that stood
     * still. */
    found.evidence = chain->evidence;
    chain->evidence = reading->evidence;
    if (chain->state == CHAIN_BROKEN ||
        !chain_evidence_holds(&reader->python->objects.memory, &found.evidence))
        found = (struct reading){TASK_UNSEEN, .evidence = found.evidence, .facts = reading->facts};
    else
        take_frames(reader, chain, &found);
    *reading = found;
}

void reading_free(struct reading *reading)
{
    VEC_FREE(&reading->evidence.parts);
}
