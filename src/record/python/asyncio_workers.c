#include "record/python/asyncio_workers.h"

#include "record/python/python_stacks.h"

#define THREADS_SEARCHED 256
/* A pool's loop is among the outermost frames of its thread, after those of `threading`. */
#define FRAMES_SEARCHED 5

/* What a thread of concurrent.futures is doing. Both are 0 for any other thread. */
struct errand {
    uint64_t queue, future;
};

static struct errand errand_of(struct chain_reader *reader, uint64_t thread)
{
    struct python_objects *objects = &reader->python->objects;
    struct python_frame frames[FRAMES_SEARCHED];
    const size_t count =
        python_read_outer_frames(&objects->memory, thread, frames, FRAMES_SEARCHED);
    for (size_t i = 0; i < count; i++) {
        const uint64_t queue = chain_variable_of_running(reader, &frames[i], "work_queue");
        const uint64_t item =
            queue ? chain_variable_of_running(reader, &frames[i], "work_item") : 0;
        if (queue)
            return (struct errand){queue, python_attribute(objects, item, "future")};
    }
    return (struct errand){0};
}

/* Nothing leads from queued work to its pool. So another thread is named for it only if the process
 * has one pool that is busy. */
static struct worker find_in_pools(const struct poll *poll, uint64_t work)
{
    struct worker busy = {0};
    uint64_t queue = 0;
    bool has_several_pools = false;
    for (size_t i = 0; i < MIN(poll->process->thread_count, THREADS_SEARCHED); i++) {
        const struct asyncio_thread *thread = &poll->process->threads[i];
        const struct errand errand = errand_of(&poll->watch->reader, thread->state);
        if (errand.future == work)
            return (struct worker){thread->tid, true};
        if (!errand.future)
            continue;
        has_several_pools |= queue && queue != errand.queue;
        queue = errand.queue;
        busy.tid = thread->tid;
    }
    struct python_objects *objects = &poll->watch->reader.python->objects;
    const uint64_t state = python_attribute(objects, work, "_state");
    const bool is_queued = python_key_of_text(objects, state) == python_key_of("PENDING");
    return is_queued && !has_several_pools ? busy : (struct worker){0};
}

struct worker workers_find(const struct poll *poll, const struct awaited *awaited)
{
    if (awaited->work)
        return find_in_pools(poll, awaited->work);
    for (size_t i = 0; i < poll->process->thread_count; i++)
        if (poll->process->threads[i].handle == awaited->thread)
            return (struct worker){poll->process->threads[i].tid, true};
    return (struct worker){0};
}
