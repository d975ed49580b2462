/* A lock is known by its address. A channel or a future is often made anew for each request, at an
 * address that another has had, so those are known by the line that waits for them. */
#include "track/tasks/task_objects.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "model/task_calls.h"

static const struct wait_kind {
    enum object_kind object;
    const char *noun; /* NULL leaves that of the object */
    const char *call;
} WAIT_KINDS[TASK_WAIT_COUNT] = {
    [TASK_WAIT_OTHER] = {OBJECT_FUTURE, .noun = "something"},
    [TASK_WAIT_MUTEX] = {.object = OBJECT_MUTEX},
    [TASK_WAIT_RWMUTEX] = {.object = OBJECT_RWLOCK},
    [TASK_WAIT_SEMAPHORE] = {.object = OBJECT_SEMAPHORE},
    [TASK_WAIT_POOL] = {.object = OBJECT_POOL},
    [TASK_WAIT_SEND] = {OBJECT_CHANNEL, .call = TASK_SEND_CALL},
    [TASK_WAIT_RECEIVE] = {OBJECT_CHANNEL, .call = TASK_RECEIVE_CALL},
    [TASK_WAIT_SELECT] = {.object = OBJECT_SELECT},
    [TASK_WAIT_GROUP] = {.object = OBJECT_WAIT_GROUP},
    [TASK_WAIT_JOIN] = {OBJECT_JOIN, .noun = "join a task"},
    [TASK_WAIT_CONDITION] = {.object = OBJECT_CONDITION},
    [TASK_WAIT_FUTURE] = {.object = OBJECT_FUTURE},
    [TASK_WAIT_TIMER] = {OBJECT_SLEEP, .noun = "timer"},
    [TASK_WAIT_NETWORK] = {.object = OBJECT_SOCKET},
    [TASK_WAIT_COLLECTOR] = {OBJECT_CONDITION, .noun = "the collector"},
    [TASK_WAIT_IDLE] = {OBJECT_CONDITION, .noun = "work"},
};

/* The innermost frame of the user's, or failing that of a package's. */
static stack_id place_of(const struct trace *trace, stack_id stack)
{
    const stack_id site = stacks_site(&trace->stacks, &trace->names, stack);
    stack_id users = site;
    while (users && !stacks_is_users(&trace->stacks, &trace->names, users))
        users = stacks_frame(&trace->stacks, users)->caller;
    return users ? users : site;
}

static name_id name_of(struct trace *trace, const struct stretch *wait, name_id address)
{
    const struct wait_kind *kind = &WAIT_KINDS[wait->wait];
    const char *noun = kind->noun ? kind->noun : OBJECT_KINDS[kind->object].name;
    const char *type = names_text(&trace->names, wait->label);
    const stack_id place = stretch_waits_for_task(wait) ? place_of(trace, wait->stack) : 0;
    const bool is_obvious =
        wait->wait == TASK_WAIT_JOIN || strncmp(type, "sync.", strlen("sync.")) == 0;
    const bool says_more = wait->label && stretch_waits_for_task(wait) && !is_obvious;
    struct buffer name = {0};
    if (wait->wait == TASK_WAIT_NETWORK)
        buffer_printf(&name, "%s%s%s", noun, address ? " " : "",
                      names_text(&trace->names, address));
    else if (wait->flags & TASK_LABEL_IS_NAME && wait->label)
        buffer_printf(&name, "%s %s", noun, type);
    else if (wait->wait == TASK_WAIT_OTHER && wait->label)
        buffer_printf(&name, "%s", type);
    else if (says_more)
        buffer_printf(&name, "%s (%s)", noun, type);
    else
        buffer_printf(&name, "%s", noun);
    if (place && !(wait->flags & TASK_LABEL_IS_NAME))
        buffer_printf(&name, " in %s", stacks_describe(&trace->stacks, &trace->names, place).text);
    else if (stretch_waits_for_lock(wait) && wait->address && !(wait->flags & TASK_LABEL_IS_NAME))
        buffer_printf(&name, " 0x%" PRIx64, wait->address);
    const name_id id = names_intern(&trace->names, buffer_text(&name));
    VEC_FREE(&name);
    return id;
}

object_id task_objects_find(struct task_objects *objects, process_id process,
                            const struct stretch *wait, name_id address)
{
    struct trace *trace = objects->trace;
    const enum object_kind kind = WAIT_KINDS[wait->wait].object;
    const bool is_lasting = stretch_waits_for_lock(wait) || wait->flags & TASK_LABEL_IS_NAME;
    const bool by_address = stretch_waits_for_task(wait) && wait->address && is_lasting;
    const bool by_place = stretch_waits_for_task(wait) && !by_address;
    /* Finding the place is slow, so the whole stack leads to the object too. */
    uint64_t parts[] = {stretch_waits_for_task(wait) ? kind : OBJECT_KIND_COUNT + wait->wait,
                        by_address ? wait->address : address, by_place ? wait->label : 0,
                        by_place ? wait->stack : 0, false};
    const uint64_t quick_key = map_hash(parts, sizeof parts);
    object_id id = map_get(&objects->by_key, process, quick_key);
    if (id)
        return id;
    const stack_id place = by_place ? place_of(trace, wait->stack) : 0;
    parts[3] = stacks_site_key(&trace->stacks, &trace->names, place);
    parts[4] = true;
    const uint64_t key = map_hash(parts, sizeof parts);
    id = map_get(&objects->by_key, process, key);
    if (!id && trace->objects.count < OBJECTS_MAX) {
        id = trace_object_limit(trace);
        const struct object object = {by_address ? wait->address : 0,
                                      process,
                                      name_of(trace, wait, address),
                                      stretch_waits_for_task(wait) ? wait->stack : 0,
                                      .kind = kind,
                                      .of_tasks = true};
        VEC_PUSH(&trace->objects, object);
        map_put(&objects->by_key, process, key, id);
    }
    if (id)
        map_put(&objects->by_key, process, quick_key, id);
    return id;
}

call_id task_objects_call(struct task_objects *objects, const struct stretch *wait)
{
    struct trace *trace = objects->trace;
    const bool is_timed = stretch_waits_for_task(wait) && wait->flags & TASK_TIMED;
    const char *call = is_timed ? TASK_TIMED_CALL : WAIT_KINDS[wait->wait].call;
    const name_id name = call ? names_intern(&trace->names, call) : 0;
    if (name && !map_get(&objects->calls, 0, name) && trace->calls.count < UINT16_MAX) {
        map_put(&objects->calls, 0, name, (uint32_t)trace->calls.count);
        VEC_PUSH(&trace->calls, name);
    }
    return (call_id)map_get(&objects->calls, 0, name);
}

void task_objects_free(struct task_objects *objects)
{
    map_free(&objects->by_key);
    map_free(&objects->calls);
}
