#include "importers/perfetto/process_tree.h"

#include "importers/perfetto/numbers.h"

/* The parent of all the kernel's threads. */
#define KTHREADD_PID 2

struct tree_entry {
    nanos time; /* at which it was last read; PERFETTO_TIME_MAX if the trace does not say */
    int32_t pid, parent;
    name_id name, program;
    uint32_t next; /* 1 + the place of the tid's next owner; or 0 */
};

void process_tree_init(struct process_tree *tree, struct names *names)
{
    *tree = (struct process_tree){names, .introduced = mem_alloc(TREE_TID_LIMIT / 8, 1)};
}

static struct tree_entry *entry_in(const struct process_tree *tree, const struct map *map,
                                   int32_t tid)
{
    const uint32_t number = map_get(map, 0, (uint64_t)tid);
    return number ? &tree->entries.items[number - 1] : NULL;
}

/* The later name counts, since an Android app is first read under that of the zygote. */
static void add_entry(struct process_tree *tree, int32_t tid, struct tree_entry entry)
{
    struct tree_entry *last = entry_in(tree, &tree->last, tid);
    if (tid <= TID_IDLE || entry.pid <= TID_IDLE)
        return;
    const bool parents_differ =
        last && last->parent && entry.parent && last->parent != entry.parent;
    if (last && last->pid == entry.pid && !parents_differ) {
        last->time = entry.time;
        last->parent = entry.parent ? entry.parent : last->parent;
        last->name = entry.name ? entry.name : last->name;
        last->program = entry.program ? entry.program : last->program;
        return;
    }
    const uint32_t number = (uint32_t)tree->entries.count + 1;
    if (last)
        last->next = number;
    else
        map_put(&tree->first, 0, (uint64_t)tid, number);
    map_put(&tree->last, 0, (uint64_t)tid, number);
    VEC_PUSH(&tree->entries, entry);
}

/* Of a command line only the program is kept, since its arguments may hold secrets. A kernel's
 * thread has its name there. */
static void add_process(struct process_tree *tree, struct wire_bytes process, nanos time)
{
    const int32_t pid = (int32_t)wire_find(process, TREE_PROCESS_PID).value;
    const int32_t parent = (int32_t)wire_find(process, TREE_PROCESS_PARENT).value;
    struct wire_bytes word = wire_find(process, TREE_PROCESS_WORD).bytes;
    struct tree_entry entry = {time, pid, parent, .name = wire_name(tree->names, word)};
    if (entry.name && pid != KTHREADD_PID && parent != KTHREADD_PID) {
        /* A program that sets its title may put all its arguments in the first word. */
        const uint8_t *blank = memchr(word.at, ' ', word.size);
        word.size = blank ? (size_t)(blank - word.at) : word.size;
        entry.program = wire_name(tree->names, word);
        entry.name = names_intern(tree->names, basename(names_text(tree->names, entry.program)));
    }
    add_entry(tree, pid, entry);
}

void process_tree_add(struct process_tree *tree, struct wire_bytes message, nanos time)
{
    struct wire_message fields = wire_open(message);
    struct wire_field field;
    time = time ? time : PERFETTO_TIME_MAX;
    while (wire_next(&fields, &field)) {
        if (field.number == TREE_PROCESS)
            add_process(tree, field.bytes, time);
        if (field.number != TREE_THREAD)
            continue;
        const struct tree_entry entry = {
            time, (int32_t)wire_find(field.bytes, TREE_THREAD_PID).value,
            .name = wire_name(tree->names, wire_find(field.bytes, TREE_THREAD_NAME).bytes)};
        add_entry(tree, (int32_t)wire_find(field.bytes, TREE_THREAD_TID).value, entry);
    }
}

static void introduce_one(struct process_tree *tree, int32_t tid, nanos time, struct events *out)
{
    if (!process_tree_may_introduce(tree, tid))
        return;
    tree->introduced[tid / 8] |= (uint8_t)(1 << tid % 8);
    const struct tree_entry *entry = entry_in(tree, &tree->first, tid);
    if (!entry && tid != KTHREADD_PID)
        return;
    struct event *thread = events_add(out, EVENT_THREAD, time, tid);
    thread->pid = entry ? entry->pid : tid;
    thread->name = entry ? entry->name : names_intern(tree->names, "kthreadd");
    thread->task.creator = entry ? entry->parent : 0;
    if (entry && entry->program)
        events_add(out, EVENT_PROCESS, time, tid)->process.arguments = entry->program;
}

/* A process is named after its main thread, and a kernel's thread is known by its parent. So those
 * two come first, though they may never run. */
void process_tree_introduce(struct process_tree *tree, int32_t tid, nanos time, struct events *out)
{
    const struct tree_entry *entry = entry_in(tree, &tree->first, tid);
    if (entry && entry->parent == KTHREADD_PID)
        introduce_one(tree, KTHREADD_PID, time, out);
    if (entry)
        introduce_one(tree, entry->pid, time, out);
    introduce_one(tree, tid, time, out);
}

void process_tree_note_birth(struct process_tree *tree, int32_t tid, nanos time)
{
    if (tid <= TID_IDLE || tid >= TREE_TID_LIMIT)
        return;
    tree->introduced[tid / 8] &= (uint8_t) ~(1 << tid % 8);
    const struct tree_entry *entry = NULL;
    while ((entry = entry_in(tree, &tree->first, tid)) && entry->time < time) {
        if (entry->next)
            map_put(&tree->first, 0, (uint64_t)tid, entry->next);
        else
            map_remove(&tree->first, 0, (uint64_t)tid);
    }
}

void process_tree_free(struct process_tree *tree)
{
    VEC_FREE(&tree->entries);
    map_free(&tree->first);
    map_free(&tree->last);
    free(tree->introduced);
}
