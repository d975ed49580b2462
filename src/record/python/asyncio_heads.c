#include "record/python/asyncio_heads.h"

#include "base/invariant.h"
#include "model/runtimes/patterns.h"
#include "record/python/asyncio_loops.h"
#include "record/python/asyncio_notes.h"

#define TASKS_MAX (1 << 19)
#define ACTIVE_FOR SECOND
/* Copying this much more costs less than another part in the call. */
#define GAP_MERGED 2048
#define BYTES_EACH_CALL (256 * 1024)
/* Each step along a ring is a system call. */
#define RING_STEPS_EACH_POLL 2048

static struct watched_task *find_or_add(const struct poll *poll, uint64_t address, nanos born_after)
{
    struct asyncio_watch *watch = poll->watch;
    struct watched_task *task = watched_task_at(watch, address);
    if (task || watch->all.count >= TASKS_MAX)
        return task;
    task = mem_alloc(1, sizeof *task);
    *task = (struct watched_task){address, .seen_at = born_after, .born_after = born_after,
                                  .knowledge = TASK_IS_GONE};
    VEC_PUSH(&watch->all, task);
    watch->unsorted_count++;
    map_put(&watch->by_address, 0, address, (uint32_t)watch->all.count);
    return task;
}

static size_t head_bytes(const struct task_offsets *offsets)
{
    return MAX(offsets->coroutine, offsets->links) + 2 * sizeof(uint64_t);
}

/* Memory that is freed keeps its type, but has no references. A task that has finished leaves its
 * ring at once. */
static bool holds_task(struct asyncio_watch *watch, const uint8_t *bytes)
{
    struct python_objects *objects = &watch->reader.python->objects;
    const uint64_t type = python_word_at(bytes, PYTHON_OBJECT_TYPE);
    const uint16_t links = watch->reader.task.links;
    if (!(uint32_t)python_word_at(bytes, PYTHON_OBJECT_REFERENCES) ||
        (links && !python_word_at(bytes, links)))
        return false;
    if (type != watch->task_type &&
        python_type_is(objects, python_type_at(objects, type), PATTERNS("_asyncio.Task")))
        watch->task_type = type;
    return type && type == watch->task_type;
}

/* Returns whether it has moved. */
static bool take_head(const struct poll *poll, struct watched_task *task, const uint8_t *bytes)
{
    struct asyncio_watch *watch = poll->watch;
    const struct task_offsets *offsets = &watch->reader.task;
    struct task_head head = {0};
    if (holds_task(watch, bytes) && (offsets->links || task->listings)) {
        head = (struct task_head){python_word_at(bytes, FUTURE_LOOP),
                                  python_word_at(bytes, offsets->coroutine - sizeof(uint64_t)),
                                  python_word_at(bytes, offsets->coroutine)};
        if (offsets->links)
            task->before =
                python_word_at(bytes, offsets->links + sizeof(uint64_t)) - offsets->links;
    }
    const nanos last_seen = task->seen_at;
    task->seen_at = poll->now;
    if (memcmp(&head, &task->head, sizeof head) == 0)
        return false;
    notes_of_move(poll, task, last_seen);
    if (task->head.coroutine && head.coroutine != task->head.coroutine)
        notes_of_end(poll, task);
    head.loop = head.loop ? head.loop : task->head.loop;
    task->head = head;
    if (last_seen) {
        loops_of_task(poll, task)->has_moved = true;
        task_activate(watch, task);
    }
    if (!head.coroutine) {
        task->knowledge = TASK_IS_GONE;
        task->head = (struct task_head){0};
    }
    return true;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE((*(struct watched_task *const *)left)->address,
                   (*(struct watched_task *const *)right)->address);
}

/* Tasks have one size, so the allocator keeps them close together. Reads as many as fit in one
 * call, and returns how many that were. */
static size_t read_run(const struct poll *poll, struct watched_task *const *tasks, size_t count,
                       uint8_t *bytes)
{
    struct asyncio_watch *watch = poll->watch;
    const size_t size = head_bytes(&watch->reader.task);
    VEC(struct iovec) parts = {0};
    VEC(size_t) places = {0};
    uint64_t end = 0;
    for (size_t used = 0; places.count < count && used + GAP_MERGED + size <= BYTES_EACH_CALL;) {
        const uint64_t address = tasks[places.count]->address;
        if (!parts.count || address + size - end > GAP_MERGED + size) {
            VEC_PUSH(&parts, (struct iovec){(void *)address, 0});
            end = address;
        }
        VEC_LAST(&parts)->iov_len += address + size - end;
        used += address + size - end;
        end = address + size;
        VEC_PUSH(&places, used - size);
    }
    python_read_parts(&watch->reader.python->objects.memory, parts.items, parts.count, bytes);
    for (size_t i = 0; i < places.count; i++) {
        struct watched_task *task = tasks[i];
        const bool has_moved = take_head(poll, task, bytes + places.items[i]);
        /* A new task may have taken an old one's address, with other new ones before it. */
        if (task->before && task->head.coroutine &&
            (has_moved || !watched_task_at(watch, task->before)))
            VEC_PUSH(&watch->unfollowed, task->before);
    }
    const size_t done = places.count;
    VEC_FREE(&parts);
    VEC_FREE(&places);
    return done;
}

static void read_tasks(const struct poll *poll, struct watched_task *const *tasks, size_t count)
{
    struct asyncio_watch *watch = poll->watch;
    VEC_RESERVE(&watch->room, BYTES_EACH_CALL);
    for (size_t done = 0; done < count;)
        done += read_run(poll, tasks + done, count - done, watch->room.items);
}

void heads_read(const struct poll *poll, bool of_all)
{
    struct asyncio_watch *watch = poll->watch;
    struct watched_tasks *tasks = of_all ? &watch->all : &watch->active;
    if (!of_all || watch->unsorted_count > watch->all.count / 8) {
        VEC_SORT(tasks, by_address);
        for (size_t i = 0; of_all && i < tasks->count; i++)
            map_put(&watch->by_address, 0, tasks->items[i]->address, (uint32_t)i + 1);
        watch->unsorted_count = of_all ? 0 : watch->unsorted_count;
    }
    /* The active ones are active already, so neither list grows meanwhile. */
    read_tasks(poll, tasks->items, tasks->count);
}

void heads_list_set(const struct poll *poll)
{
    struct asyncio_watch *watch = poll->watch;
    struct python_words added = {0};
    struct python_words removed = {0};
    if (!registry_read_set(&watch->registry, &watch->reader, &added, &removed))
        return;
    struct watched_task *task = NULL;
    VEC_EACH (address, &removed)
        if ((task = watched_task_at(watch, *address)) && task->listings)
            task->listings--;
    VEC_EACH (address, &added) {
        if ((task = find_or_add(poll, *address, watch->listed_at)) && !task->listings++ &&
            task->knowledge == TASK_IS_GONE && watch->listed_at) {
            task->seen_at = MIN(task->seen_at, watch->listed_at);
            task_activate(watch, task);
        }
    }
    VEC_EACH (address, &removed)
        if ((task = watched_task_at(watch, *address)) && !task->listings)
            task_activate(watch, task);
    watch->listed_at = poll->now;
    VEC_FREE(&added);
    VEC_FREE(&removed);
}

static bool is_head_of_ring(const struct poll *poll, uint64_t address)
{
    const struct asyncio_watch *watch = poll->watch;
    const uint64_t thread = address + watch->reader.task.links - watch->registry.thread_ring;
    for (size_t i = 0; i < poll->process->thread_count; i++)
        if (poll->process->threads[i].state == thread)
            return true;
    return false;
}

void heads_follow_rings(const struct poll *poll)
{
    struct asyncio_watch *watch = poll->watch;
    struct python_words threads = {0};
    for (size_t i = 0; i < poll->process->thread_count; i++)
        if (poll->process->threads[i].may_have_run || !watch->listed_at)
            VEC_PUSH(&threads, poll->process->threads[i].state);
    registry_read_rings(&watch->registry, &watch->reader, &threads, &watch->unfollowed);
    VEC_FREE(&threads);
    for (size_t steps = 0; watch->unfollowed.count && steps < RING_STEPS_EACH_POLL;) {
        const uint64_t address = watch->unfollowed.items[--watch->unfollowed.count];
        const bool is_known = watched_task_at(watch, address);
        struct watched_task *task = is_known || !is_head_of_ring(poll, address)
                                        ? find_or_add(poll, address, watch->listed_at)
                                        : NULL;
        if (!task || task->seen_at == poll->now)
            continue;
        read_tasks(poll, &task, 1);
        if (task->knowledge == TASK_IS_GONE)
            task_activate(watch, task);
        steps++;
    }
    if (watch->listed_at || !watch->unfollowed.count)
        watch->listed_at = poll->now;
}

static void forget(struct asyncio_watch *watch, struct watched_task *task)
{
    INVARIANT(!task->id);
    const uint32_t number = map_get(&watch->by_address, 0, task->address);
    struct watched_task *last = watch->all.items[--watch->all.count];
    watch->all.items[number - 1] = last;
    map_put(&watch->by_address, 0, last->address, number);
    map_remove(&watch->by_address, 0, task->address);
    watch->unsorted_count += last != task;
    reading_free(&task->reading);
    free(task);
}

/* Those that hold or want a lock stay active, since holders are sought only among the active. */
static bool stays_active(const struct poll *poll, const struct watched_task *task)
{
    const bool has_holds = task->knowledge == TASK_IS_READ && task->reading.holds.count;
    return poll->watch->all.count <= FEW_TASKS || poll->now - task->since < ACTIVE_FOR ||
           task->is_wanted || has_holds || task_waits_for_holder(task);
}

void heads_retire(const struct poll *poll)
{
    struct asyncio_watch *watch = poll->watch;
    size_t kept = 0;
    VEC_EACH (each, &watch->active) {
        struct watched_task *task = *each;
        if (!task->head.coroutine && !task->listings)
            forget(watch, task);
        else if ((task->is_active = stays_active(poll, task)))
            watch->active.items[kept++] = task;
    }
    watch->active.count = kept;
}

void heads_free(struct asyncio_watch *watch)
{
    VEC_EACH (task, &watch->all) {
        reading_free(&(*task)->reading);
        free(*task);
    }
    VEC_FREE(&watch->all);
    VEC_FREE(&watch->active);
    VEC_FREE(&watch->unfollowed);
    VEC_FREE(&watch->room);
    map_free(&watch->by_address);
}
