#include "track/waits/objects.h"

#include "base/invariant.h"

void objects_init(struct objects *objects, struct tasks *tasks)
{
    *objects = (struct objects){.trace = tasks->trace, .tasks = tasks};
    VEC_PUSH(&objects->usage, (struct object_usage){0});
}

void objects_free(struct objects *objects)
{
    VEC_FREE(&objects->usage);
    VEC_FREE(&objects->sightings);
    map_free(&objects->by_key);
    map_free(&objects->borrowed_futexes);
    map_free(&objects->call_ids);
    VEC_FREE(&objects->declarations);
    map_free(&objects->declared);
}

object_id objects_find_or_add(struct objects *objects, uint32_t space, uint64_t key,
                              enum object_kind kind)
{
    object_id id = map_get(&objects->by_key, space, key);
    if (id)
        return id;
    id = (object_id)objects->trace->objects.count;
    while (objects->usage.count < id)
        VEC_PUSH(&objects->usage, (struct object_usage){.marks = MARK_STATED});
    VEC_PUSH(&objects->trace->objects, (struct object){.kind = kind});
    VEC_PUSH(&objects->usage, (struct object_usage){0});
    INVARIANT(objects->usage.count == objects->trace->objects.count);
    map_put(&objects->by_key, space, key, id);
    return id;
}

object_id objects_common(struct objects *objects, enum object_kind kind, uint32_t detail)
{
    return objects_find_or_add(objects, SPACE_SHARED, key_of_kind(kind, detail), kind);
}

/* exec closes descriptors with no call to show for it. */
uint64_t objects_descriptor_key(const struct objects *objects, const struct task *task,
                                enum object_kind kind, uint32_t descriptor)
{
    const uint64_t execs = map_get(&objects->tasks->execs, tasks_space(objects->tasks, task), 0);
    return key_of_kind(kind, execs << 32 | descriptor);
}

static struct declaration *declaration_of(const struct objects *objects, uint32_t space,
                                          uint64_t key)
{
    const uint32_t number = map_get(&objects->declared, space, key);
    return number ? &objects->declarations.items[number - 1] : NULL;
}

void objects_apply_declaration(struct objects *objects, object_id id, uint32_t space, uint64_t key)
{
    const struct declaration *declaration = declaration_of(objects, space, key);
    if (!id || !declaration || !declaration->label)
        return;
    struct object *object = objects_at(objects, id);
    objects_usage(objects, id)->label = declaration->label;
    objects_usage(objects, id)->marks |= declaration->marks;
    if (object->kind == OBJECT_FUTEX || object->kind == OBJECT_SYSCALL)
        object->kind = declaration->kind;
}

/* Memory and descriptors are reused, so another label means another object. */
static void declare(struct objects *objects, uint32_t space, uint64_t key,
                    struct declaration declaration)
{
    if (!declaration_of(objects, space, key)) {
        VEC_PUSH(&objects->declarations, (struct declaration){0});
        map_put(&objects->declared, space, key, (uint32_t)objects->declarations.count);
    }
    struct declaration *known = declaration_of(objects, space, key);
    const bool is_outranked = known->marks & MARK_CHOSEN && !(declaration.marks & MARK_CHOSEN);
    if (is_outranked)
        return;
    const bool is_relabelled = known->label && known->label != declaration.label;
    if (!declaration.label || is_relabelled)
        map_remove(&objects->by_key, space, key);
    *known = declaration;
    objects_apply_declaration(objects, map_get(&objects->by_key, space, key), space, key);
}

static uint16_t marks_of(const struct sync *sync)
{
    if (sync->chosen)
        return sync->kind == OBJECT_MUTEX ? MARK_CHOSEN | MARK_RUNTIME_LOCK : MARK_CHOSEN;
    return sync->by_offset ? MARK_OFFSET_LABEL : 0;
}

void objects_declare(struct objects *objects, const struct task *task, const struct sync *sync)
{
    declare(objects, tasks_space(objects->tasks, task), key_of_address(sync->address),
            (struct declaration){sync->label, sync->kind, marks_of(sync)});
}

void objects_describe(struct objects *objects, const struct task *task, int32_t descriptor,
                      name_id target, enum object_kind kind)
{
    declare(objects, tasks_space(objects->tasks, task),
            objects_descriptor_key(objects, task, OBJECT_SYSCALL, (uint32_t)descriptor),
            (struct declaration){target, kind, 0});
}

name_id objects_target_of(const struct objects *objects, const struct task *task,
                          int32_t descriptor)
{
    const struct declaration *declaration =
        declaration_of(objects, tasks_space(objects->tasks, task),
                       objects_descriptor_key(objects, task, OBJECT_SYSCALL, (uint32_t)descriptor));
    return declaration ? declaration->label : 0;
}

name_id objects_descriptor_target(const struct objects *objects, const struct task *task)
{
    const struct open_call *call = &task->call;
    if (!call->name || !call->has_arguments || !call_has_descriptor(call->family))
        return 0;
    return objects_target_of(objects, task, (int32_t)call->first);
}

call_id objects_call_id(struct objects *objects, name_id name)
{
    uint32_t id = map_get(&objects->call_ids, 0, name);
    if (!id && name && objects->trace->calls.count < UINT16_MAX) {
        id = (uint32_t)objects->trace->calls.count;
        VEC_PUSH(&objects->trace->calls, name);
        map_put(&objects->call_ids, 0, name, id);
    }
    return (call_id)id;
}

bool objects_is_lock(const struct objects *objects, object_id id)
{
    const struct object *object = objects_at(objects, id);
    if (object->kind == OBJECT_FUTEX && object->address)
        return !(objects_usage(objects, id)->marks & MARK_NOT_MUTEX);
    return object_is_lock(object);
}
