#include "record/python/asyncio_registry.h"

#include "model/runtimes/runtimes.h"

#define SEARCH_EVERY (100 * MILLISECOND)
/* That is room for a million tasks. */
#define SET_ENTRIES_MAX (1 << 22)
#define TASK_BYTES_MAX 256
#define TASKS_TRIED 16

/* What the module _asyncio says of itself, from 3.14 on. */
struct description {
    uint64_t task_size, name, awaited_by, is_task, awaited_by_is_set, coroutine, links;
    uint64_t interpreter_size, interpreter_ring;
    uint64_t thread_size, running_loop, running_task, thread_ring;
};

static void warn(struct chain_reader *reader, struct registry *registry)
{
    reader->python->trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_ASYNCIO_LAYOUT;
    registry->search_due = NANOS_MAX;
}

static bool is_sound(const struct description *found)
{
    return found->coroutine > FUTURE_BYTES && found->name == found->coroutine + sizeof(uint64_t) &&
           found->links > found->name && found->links + 2 * sizeof(uint64_t) <= found->task_size &&
           found->task_size <= TASK_BYTES_MAX && found->thread_ring < found->thread_size &&
           found->thread_size <= UINT16_MAX;
}

/* The module is a file of its own, or is built into the interpreter. */
static bool find_description(struct chain_reader *reader, nanos now, struct description *found)
{
    struct spaces *spaces = &reader->python->symbols->spaces;
    const struct space space = {reader->python->objects.memory.pid, now};
    uint64_t bias = 0;
    VEC_EACH (module, &spaces->modules) {
        const char *path = (*module)->origin.path;
        const bool may_have_it = runtime_matches("_asyncio.*", basename(path)) ||
                                 runtime_of_module(path) == &PYTHON_RUNTIME;
        if (may_have_it && spaces_find_module(spaces, space, *module, &bias) &&
            python_layout_section(*module, ".AsyncioDebug", found, sizeof *found))
            return true;
    }
    return false;
}

static bool find_rings(struct registry *registry, struct chain_reader *reader, nanos now)
{
    struct description found;
    if (!find_description(reader, now, &found))
        return false;
    if (!is_sound(&found) || reader->python->objects.memory.layout.is_newer_than_known) {
        warn(reader, registry);
        return false;
    }
    reader->task = (struct task_offsets){(uint16_t)found.coroutine, (uint16_t)found.links};
    registry->thread_ring = (uint16_t)found.thread_ring;
    return true;
}

/* Members were added to futures even within a version, so the place of a task's coroutine is found
 * by looking. It is the last member that is one, since a result may be a coroutine too. */
static uint16_t find_coroutine(struct chain_reader *reader, uint64_t task)
{
    struct python_objects *objects = &reader->python->objects;
    const struct python_type *type = python_type_of(objects, task);
    uint8_t bytes[TASK_BYTES_MAX];
    if (!type || !python_type_is(objects, type, PATTERNS("_asyncio.Task")) ||
        !python_read_some(&objects->memory, task, bytes, sizeof bytes))
        return 0;
    uint16_t found = 0;
    for (size_t at = FUTURE_BYTES; at + 2 * sizeof(uint64_t) <= MIN(type->size, sizeof bytes);
         at += sizeof(uint64_t))
        if (python_member(objects, python_word_at(bytes, at), PYTHON_COROUTINE_TYPE,
                          PYTHON_OBJECT_TYPE))
            found = (uint16_t)at;
    return found;
}

static bool find_set(struct registry *registry, struct chain_reader *reader, uint64_t module)
{
    struct python_objects *objects = &reader->python->objects;
    if (!registry->set) {
        const char *name =
            objects->memory.layout.offsets.minor < 12 ? "_all_tasks" : "_scheduled_tasks";
        registry->set = python_attribute(
            objects, python_dict_item(objects, module, python_key_of(name)), "data");
    }
    struct python_words tasks = {0};
    struct python_words removed = {0};
    registry_read_set(registry, reader, &tasks, &removed);
    registry->table.count = 0;
    for (size_t i = 0; i < MIN(tasks.count, TASKS_TRIED) && !reader->task.coroutine; i++)
        reader->task.coroutine = find_coroutine(reader, tasks.items[i]);
    VEC_FREE(&tasks);
    VEC_FREE(&removed);
    return reader->task.coroutine;
}

void registry_find(struct registry *registry, struct chain_reader *reader, uint64_t interpreter,
                   nanos now)
{
    struct python_objects *objects = &reader->python->objects;

    registry->search_due = now + SEARCH_EVERY;
    if (!registry->module) {
        const uint64_t modules = python_read_word(
            &objects->memory, interpreter + objects->memory.layout.offsets.modules);
        const uint64_t count = python_member(objects, modules, PYTHON_DICT_TYPE, PYTHON_DICT_COUNT);
        if (count != registry->module_count)
            registry->module = python_module_dict(objects, modules, "asyncio.tasks");
        registry->module_count = count;
    }
    if (registry->module)
        registry->is_found = objects->memory.layout.offsets.minor >= 14
                                 ? find_rings(registry, reader, now)
                                 : find_set(registry, reader, registry->module);
}

/* The hash of an object is its address, turned to the right. */
static uint64_t task_in(struct python_set_entry entry)
{
    enum {
        TURNED_BITS = 4
    };
    const bool is_in_use = entry.key && entry.hash != PYTHON_REMOVED_HASH;
    return is_in_use ? entry.hash << TURNED_BITS | entry.hash >> (64 - TURNED_BITS) : 0;
}

static bool read_table(struct registry *registry, const struct python_memory *memory)
{
    uint8_t before[PYTHON_SET_TABLE + sizeof(uint64_t)];
    uint8_t after[sizeof before];
    if (!python_read(memory, registry->set, before, sizeof before) ||
        !python_head_is(memory, before, PYTHON_SET_TYPE) ||
        python_word_at(before, PYTHON_SET_MASK) >= SET_ENTRIES_MAX)
        return false;
    const size_t size = python_word_at(before, PYTHON_SET_MASK) + 1;
    VEC_RESERVE(&registry->entries, size);
    registry->entries.count = size;
    /* A set that grows meanwhile frees the table that was being read. */
    return python_read(memory, python_word_at(before, PYTHON_SET_TABLE), registry->entries.items,
                       size * sizeof *registry->entries.items) &&
           python_read(memory, registry->set, after, sizeof after) &&
           memcmp(before + PYTHON_SET_MASK, after + PYTHON_SET_MASK, 2 * sizeof(uint64_t)) == 0;
}

bool registry_read_set(struct registry *registry, struct chain_reader *reader,
                       struct python_words *added, struct python_words *removed)
{
    if (!read_table(registry, &reader->python->objects.memory))
        return false;
    const size_t size = registry->entries.count;
    while (registry->table.count < size)
        VEC_PUSH(&registry->table, 0);
    for (size_t i = 0; i < registry->table.count; i++) {
        const uint64_t task = i < size ? task_in(registry->entries.items[i]) : 0;
        uint64_t *known = &registry->table.items[i];
        if (task == *known)
            continue;
        if (*known)
            VEC_PUSH(removed, *known);
        if (task)
            VEC_PUSH(added, task);
        *known = task;
    }
    registry->table.count = size;
    return true;
}

void registry_read_rings(const struct registry *registry, struct chain_reader *reader,
                         const struct python_words *threads, struct python_words *newest)
{
    struct iovec *parts = mem_alloc(threads->count + 1, sizeof *parts);
    uint64_t *lasts = mem_alloc(threads->count + 1, sizeof *lasts);
    for (size_t i = 0; i < threads->count; i++)
        parts[i] = (struct iovec){
            (void *)(threads->items[i] + registry->thread_ring + sizeof(uint64_t)), sizeof *lasts};
    python_read_parts(&reader->python->objects.memory, parts, threads->count, lasts);
    for (size_t i = 0; i < threads->count; i++)
        if (lasts[i] && lasts[i] != threads->items[i] + registry->thread_ring)
            VEC_PUSH(newest, lasts[i] - reader->task.links);
    free(lasts);
    free(parts);
}

void registry_free(struct registry *registry)
{
    VEC_FREE(&registry->table);
    VEC_FREE(&registry->entries);
}
