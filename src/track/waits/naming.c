#include "track/waits/naming.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"

/* No lock or condition of the C library is larger than this. */
#define SYNC_BYTES_MAX 64

static enum object_kind final_kind(const struct objects *objects, object_id id)
{
    const struct object *object = objects_at(objects, id);
    const struct object_usage *usage = objects_usage(objects, id);
    if (usage->marks & MARK_RUNTIME_LOCK)
        return OBJECT_MUTEX;
    if (usage->managed_kind != OBJECT_FUTEX && !(usage->marks & MARK_MANY_KINDS))
        return usage->managed_kind;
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

/* These calls sleep only for another's lock on the file. Dovecot and PHP use them. */
static bool is_file_lock(const struct trace *trace, const struct object_usage *usage)
{
    const char *call = trace_call_name(trace, usage->calls[0]);
    return !usage->calls[1] && (strcmp(call, "flock") == 0 || strcmp(call, "fcntl") == 0);
}

/* Where waiters' stacks stop in the C library, a holder's may still place the lock: in the
 * outermost function that no thread was ever seen in without holding it. The call chains of perf
 * record -g stop there, if the library has no frame pointers. */
static stack_id holding_site(const struct objects *objects, stack_id held_in)
{
    const struct trace *trace = objects->trace;
    stack_id site = stacks_site(&trace->stacks, &trace->names, held_in);
    while (site) {
        const stack_id caller = stacks_frame(&trace->stacks, site)->caller;
        if (!caller || stacks_site(&trace->stacks, &trace->names, caller) != caller)
            break;
        const bool was_seen_without_lock =
            objects->sightings.items[caller] > objects->sightings.items[site];
        if (was_seen_without_lock)
            break;
        site = caller;
    }
    return site;
}

/* As stacks_describe gives it, but never cut. */
static void write_site(struct buffer *name, const struct trace *trace, stack_id site)
{
    const struct frame *frame = stacks_frame(&trace->stacks, site);
    buffer_printf(name, "%s", names_text(&trace->names, frame->function));
    if (frame->file)
        buffer_printf(name, " (%s:%u)", basename(names_text(&trace->names, frame->file)),
                      frame->line);
}

static void write_futex(struct buffer *name, const struct trace *trace, const struct object *object,
                        const struct object_usage *usage)
{
    const char *kind = OBJECT_KINDS[object->kind].name;
    const stack_id site = stacks_site(&trace->stacks, &trace->names, object->stack);
    const stack_id made = stacks_site(&trace->stacks, &trace->names, object->created);
    if (usage->label) {
        if (usage->marks & MARK_OFFSET_LABEL)
            buffer_printf(name, "%s at ", kind);
        buffer_printf(name, "%s", names_text(&trace->names, usage->label));
    } else if (made) {
        buffer_printf(name, "%s made in ", kind);
        write_site(name, trace, made);
    } else if (object->kind == OBJECT_JOIN && usage->joined && !(usage->marks & MARK_MANY_JOINED)) {
        buffer_printf(name, "join %s", trace_thread_name(trace, usage->joined));
    } else if (site) {
        buffer_printf(name, "%s in ", kind);
        write_site(name, trace, site);
    } else if (object->address && object->kind != OBJECT_JOIN) {
        buffer_printf(name, "%s 0x%" PRIx64, kind, object->address);
    } else {
        buffer_printf(name, "%s", kind);
    }
}

static void write_calls(struct buffer *name, const struct trace *trace,
                        const struct object_usage *usage)
{
    for (size_t i = 0; i < COUNT_OF(usage->calls) && usage->calls[i]; i++)
        buffer_printf(name, "%s%s", i ? ", " : "", trace_call_name(trace, usage->calls[i]));
}

static void write_target(struct buffer *name, const struct trace *trace,
                         const struct object_usage *usage)
{
    if (usage->label)
        buffer_printf(name, " %s", names_text(&trace->names, usage->label));
    else
        buffer_printf(name, " fd %d", usage->descriptor);
}

static void write_descriptor(struct buffer *name, const struct trace *trace,
                             const struct object *object, const struct object_usage *usage)
{
    const bool is_bare_poll = object->kind == OBJECT_POLL && !usage->label;
    if (object->kind == OBJECT_SYSCALL || is_bare_poll) {
        write_calls(name, trace, usage);
        write_target(name, trace, usage);
        return;
    }
    buffer_printf(name, "%s", OBJECT_KINDS[object->kind].name);
    write_target(name, trace, usage);
    buffer_printf(name, " (");
    write_calls(name, trace, usage);
    buffer_printf(name, ")");
}

static void write_kernel_lock(struct buffer *name, const struct trace *trace,
                              const struct object_usage *usage)
{
    const char *known = KERNEL_LOCKS[usage->kernel_lock].name;
    buffer_printf(name, "%s", known ? known : OBJECT_KINDS[OBJECT_KERNEL_LOCK].name);
    if (usage->label && !(usage->marks & MARK_MANY_FILES)) {
        buffer_printf(name, " of %s", names_text(&trace->names, usage->label));
    } else if (!known && usage->lock_taker) {
        buffer_printf(name, " in %s", names_text(&trace->names, usage->lock_taker));
    } else if (!known && usage->calls[0]) {
        buffer_printf(name, " in ");
        write_calls(name, trace, usage);
    }
}

static name_id name_of(struct trace *trace, const struct object *object,
                       const struct object_usage *usage)
{
    struct buffer name = {0};
    if (object_is_futex(object))
        write_futex(&name, trace, object, usage);
    else if (object->kind == OBJECT_KERNEL_LOCK)
        write_kernel_lock(&name, trace, usage);
    else if (usage->marks & MARK_DESCRIPTOR)
        write_descriptor(&name, trace, object, usage);
    else if (object->kind == OBJECT_SYSCALL || object->kind == OBJECT_POLL)
        buffer_printf(&name, "%s", trace_call_name(trace, usage->calls[0]));
    else if (object->kind == OBJECT_UNKNOWN)
        buffer_printf(&name, "untraced wait");
    else
        buffer_printf(&name, "%s", OBJECT_KINDS[object->kind].name);
    const name_id id = names_intern(&trace->names, buffer_text(&name));
    VEC_FREE(&name);
    return id;
}

name_id naming_of_futex(struct trace *trace, const struct object *object, name_id variable,
                        bool is_by_offset)
{
    const struct object_usage usage = {.label = variable,
                                       .marks = is_by_offset ? MARK_OFFSET_LABEL : 0};
    return name_of(trace, object, &usage);
}

/* Runtimes that park each thread on a word of its own show one object as many. zstd, MariaDB and
 * Varnish need this too. */
static void group_by_stack(struct objects *objects, struct map *groups, object_id id)
{
    struct object *object = objects_at(objects, id);
    const struct object_usage *usage = objects_usage(objects, id);
    const bool is_known_only_by_stack = object->stack && !usage->label;
    const bool is_lock_or_join = object_is_lock(object) || object->kind == OBJECT_JOIN;
    if (!is_known_only_by_stack || is_lock_or_join || usage->marks & MARK_MANY_WAITERS)
        return;
    const uint64_t sites = (uint64_t)object->created << 32 | object->stack;
    object->same_as = map_get(groups, object->process, sites);
    if (object->same_as)
        objects_at(objects, object->same_as)->address = 0;
    else
        map_put(groups, object->process, sites, id);
}

/* Objects of one name are one if they are a file that was opened again, a lock of the kernel, or
 * two words of one variable. Two static variables may also share a name, but they lie further
 * apart. PostgreSQL, PHP-FPM and CPython each have such objects. */
static void group_by_name(struct objects *objects, struct map *groups, object_id id)
{
    struct object *all = objects->trace->objects.items;
    const struct object_usage *usage = objects_usage(objects, id);
    if (!usage->label && !(usage->marks & MARK_DESCRIPTOR) && all[id].kind != OBJECT_KERNEL_LOCK)
        return;
    const bool has_path = all[id].kind == OBJECT_FILE && usage->label;
    const process_id scope = has_path ? 0 : all[id].process;
    const object_id first = map_get(groups, scope, all[id].name);
    const uint64_t apart =
        MAX(all[first].address, all[id].address) - MIN(all[first].address, all[id].address);
    const bool is_same = usage->marks & MARK_CHOSEN || apart < SYNC_BYTES_MAX;
    if (first && is_same)
        all[id].same_as = first;
    else
        map_put(groups, scope, all[id].name, id);
}

static bool belongs_to_process(const struct object *object, const struct object_usage *usage)
{
    if (object->address || usage->marks & MARK_DESCRIPTOR)
        return true;
    return KERNEL_LOCKS[usage->kernel_lock].scope == SCOPE_PROCESS;
}

void naming_finish(struct objects *objects)
{
    struct trace *trace = objects->trace;
    struct map groups = {0};
    struct map namesakes = {0};
    for (object_id id = 1; id < objects->usage.count; id++) {
        struct object *object = &trace->objects.items[id];
        const struct object_usage *usage = objects_usage(objects, id);
        if (usage->marks & MARK_STATED)
            continue;
        object->kind = final_kind(objects, id);
        object->released_by_waiters =
            object_is_released_by_waiters(usage) || is_file_lock(trace, usage);
        if (belongs_to_process(object, usage))
            object->process = trace->threads.items[usage->waiter].process;
        group_by_stack(objects, &groups, id);
        if (!object->stack && object_is_lock(object))
            object->stack = holding_site(objects, usage->held_in);
        object->name = name_of(trace, object, usage);
        group_by_name(objects, &namesakes, id);
    }
    map_free(&namesakes);
    map_free(&groups);
}
