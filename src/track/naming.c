/* Once every event has passed: each object's kind, and the best name that the trace allows. */
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "track/objects.h"

static enum object_kind final_kind(const struct objects *objects, object_id id)
{
    const struct object *object = &objects->trace->objects.items[id];
    const struct object_usage *usage = &objects->usage.items[id];
    if (object->kind == OBJECT_FUTEX && object->address) {
        if (objects_is_lock(objects, id))
            return OBJECT_MUTEX;
        /* Only the kernel wakes a join's word. */
        const bool disproved = (usage->marks & MARK_UNKNOWN_TID) && usage->last_waker;
        return usage->marks & MARK_NOT_JOIN || disproved ? OBJECT_FUTEX : OBJECT_JOIN;
    }
    if (object->kind != OBJECT_SYSCALL)
        return object->kind;
    if (usage->marks & MARK_SOCKET)
        return OBJECT_SOCKET;
    if (usage->marks & MARK_PIPE)
        return OBJECT_PIPE;
    return usage->marks & MARK_FILE ? OBJECT_FILE : OBJECT_SYSCALL;
}

/* These calls sleep only for another's lock on the file. */
static bool is_file_lock(const struct trace *trace, const struct object_usage *usage)
{
    const char *call = trace_call_name(trace, usage->calls[0]);
    return !usage->calls[1] && (strcmp(call, "flock") == 0 || strcmp(call, "fcntl") == 0);
}

/* Where waiters' stacks stop in the C library, a holder's may still place the lock: in the
 * outermost function that no thread was ever seen in without holding it. */
static stack_id holding_site(const struct objects *objects, stack_id held_in)
{
    const struct trace *trace = objects->trace;
    stack_id site = stacks_site(&trace->stacks, &trace->names, held_in);
    while (site) {
        const stack_id caller = stacks_frame(&trace->stacks, site)->caller;
        if (!caller || stacks_site(&trace->stacks, &trace->names, caller) != caller ||
            objects->sightings.items[caller] > objects->sightings.items[site])
            break;
        site = caller;
    }
    return site;
}

static struct label futex_name(const struct trace *trace, const struct object *object,
                               const struct object_usage *usage)
{
    const char *kind = OBJECT_KINDS[object->kind].name;
    const stack_id site = stacks_site(&trace->stacks, &trace->names, object->stack);
    const stack_id made = stacks_site(&trace->stacks, &trace->names, object->created);
    const char *own = names_text(&trace->names, usage->label);
    if (usage->label)
        return strstr(own, "+0x") ? label("%s at %s", kind, own) : label("%s", own);
    if (made)
        return label("%s made in %s", kind,
                     stacks_describe(&trace->stacks, &trace->names, made).text);
    if (object->kind == OBJECT_JOIN && usage->joined && !(usage->marks & MARK_MANY_JOINED))
        return label("join %s", trace_thread_name(trace, usage->joined));
    if (site)
        return label("%s in %s", kind, stacks_describe(&trace->stacks, &trace->names, site).text);
    if (object->address && object->kind != OBJECT_JOIN)
        return label("%s 0x%" PRIx64, kind, object->address);
    return label("%s", kind);
}

static struct label descriptor_name(const struct trace *trace, const struct object *object,
                                    const struct object_usage *usage)
{
    struct label calls = label("%s", trace_call_name(trace, usage->calls[0]));
    for (size_t i = 1; i < COUNT_OF(usage->calls) && usage->calls[i]; i++)
        calls = label("%s, %s", calls.text, trace_call_name(trace, usage->calls[i]));
    if (usage->label && object->kind == OBJECT_SYSCALL)
        return label("%s %.250s", calls.text, names_text(&trace->names, usage->label));
    if (usage->label)
        return label("%s %.250s (%s)", OBJECT_KINDS[object->kind].name,
                     names_text(&trace->names, usage->label), calls.text);
    if (object->kind == OBJECT_SYSCALL || object->kind == OBJECT_POLL)
        return label("%s fd %d", calls.text, usage->descriptor);
    return label("%s fd %d (%s)", OBJECT_KINDS[object->kind].name, usage->descriptor, calls.text);
}

static struct label name_of(const struct trace *trace, const struct object *object,
                            const struct object_usage *usage)
{
    if (object_is_futex(object))
        return futex_name(trace, object, usage);
    if (usage->marks & MARK_DESCRIPTOR)
        return descriptor_name(trace, object, usage);
    if (object->kind == OBJECT_SYSCALL || object->kind == OBJECT_POLL)
        return label("%s", trace_call_name(trace, usage->calls[0]));
    return label("%s", object->kind == OBJECT_UNKNOWN ? "untraced wait"
                                                      : OBJECT_KINDS[object->kind].name);
}

/* Runtimes that park each thread on a word of its own show one object as many. */
static void group_by_stack(struct objects *objects, struct map *groups, object_id id)
{
    struct object *object = &objects->trace->objects.items[id];
    if (!object->stack || objects->usage.items[id].label || object_is_lock(object) ||
        object->kind == OBJECT_JOIN || objects->usage.items[id].marks & MARK_MANY_WAITERS)
        return;
    const uint64_t sites = (uint64_t)object->created << 32 | object->stack;
    object->same_as = map_get(groups, object->process, sites);
    if (object->same_as)
        objects->trace->objects.items[object->same_as].address = 0;
    else
        map_put(groups, object->process, sites, id);
}

/* A file opened again, or another word of one variable. Statics that only share a name lie apart.
 */
static void group_by_name(struct objects *objects, struct map *groups, object_id id)
{
    struct object *all = objects->trace->objects.items;
    const struct object_usage *usage = &objects->usage.items[id];
    if (!usage->label && !(usage->marks & MARK_DESCRIPTOR))
        return;
    const process_id scope = all[id].kind == OBJECT_FILE && usage->label ? 0 : all[id].process;
    const object_id first = map_get(groups, scope, all[id].name);
    if (first && (usage->marks & MARK_CHOSEN || all[first].address - all[id].address + 64 < 128))
        all[id].same_as = first;
    else
        map_put(groups, scope, all[id].name, id);
}

void objects_finish(struct objects *objects)
{
    struct trace *trace = objects->trace;
    struct map groups = {0};
    struct map namesakes = {0};
    for (object_id id = 1; id < trace->objects.count; id++) {
        struct object *object = &trace->objects.items[id];
        const struct object_usage *usage = &objects->usage.items[id];
        object->kind = final_kind(objects, id);
        object->taken_in_turns = usage->turns > 0 || is_file_lock(trace, usage);
        if (object->address || usage->marks & MARK_DESCRIPTOR)
            object->process = trace->threads.items[usage->waiter].process;
        group_by_stack(objects, &groups, id);
        if (!object->stack && object_is_lock(object))
            object->stack = holding_site(objects, usage->held_in);
        object->name = names_intern(&trace->names, name_of(trace, object, usage).text);
        group_by_name(objects, &namesakes, id);
    }
    map_free(&namesakes);
    map_free(&groups);
}
