#include "record/python/asyncio_loops.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOOPS_MAX 64
/* Of a loop that is written in Cython, as uvloop's is. */
#define MEMBERS_SEARCHED 64

/* A running loop knows its thread, as an attribute or as one of its members. */
static int32_t find_thread(const struct poll *poll, uint64_t loop)
{
    struct python_objects *objects = &poll->watch->reader.python->objects;
    const int64_t attribute =
        python_integer(objects, python_attribute(objects, loop, "_thread_id"));
    const struct python_type *type = python_type_of(objects, loop);
    struct python_words handles = {0};
    if (attribute > 0)
        VEC_PUSH(&handles, (uint64_t)attribute);
    else if (type)
        python_read_words(&objects->memory, loop,
                          MIN(type->size / sizeof(uint64_t), MEMBERS_SEARCHED), &handles);
    int32_t tid = 0;
    VEC_EACH (handle, &handles)
        for (size_t i = 0; i < poll->process->thread_count && *handle; i++)
            tid = poll->process->threads[i].handle == *handle ? poll->process->threads[i].tid : tid;
    VEC_FREE(&handles);
    return tid;
}

static void close_loop(struct watched_loop *loop)
{
    if (loop->call_file >= 0)
        close(loop->call_file);
    loop->call_file = -1;
    loop->tid = 0;
}

struct watched_loop *loops_of_task(const struct poll *poll, const struct watched_task *task)
{
    struct asyncio_watch *watch = poll->watch;
    struct watched_loop *loop = NULL;
    VEC_EACH (known, &watch->loops)
        loop = known->address == task->head.loop ? known : loop;
    if (!loop) {
        if (watch->loops.count == LOOPS_MAX)
            close_loop(&watch->loops.items[--watch->loops.count]);
        VEC_PUSH(&watch->loops, (struct watched_loop){task->head.loop, .call_file = -1});
        loop = VEC_LAST(&watch->loops);
    }
    if (!loop->tid && loop->used_at < poll->now && (loop->tid = find_thread(poll, loop->address))) {
        /* A thread runs one loop at a time, so any that it had before has ended. */
        VEC_EACH (other, &watch->loops)
            if (other != loop && other->tid == loop->tid)
                close_loop(other);
        const int32_t pid = watch->reader.python->objects.memory.pid;
        loop->call_file =
            open(label("/proc/%d/task/%d/syscall", pid, loop->tid).text, O_RDONLY | O_CLOEXEC);
    }
    loop->used_at = poll->now;
    return loop;
}

/* The file begins with the number of the call in which the thread sleeps, or says "running". Where
 * it cannot be read, the loop is given the benefit of the doubt. */
static bool may_be_in_selector(struct watched_loop *loop)
{
    char text[16] = "";
    if (loop->call_file < 0 || pread(loop->call_file, text, sizeof text - 1, 0) <= 0) {
        close_loop(loop);
        return true;
    }
    const long call = strtol(text, NULL, 10);
#ifdef SYS_epoll_wait
    if (call == SYS_epoll_wait)
        return true;
#endif
    return call == SYS_epoll_pwait;
}

void loops_judge(const struct poll *poll)
{
    struct asyncio_watch *watch = poll->watch;
    VEC_EACH (loop, &watch->loops) {
        const bool is_held = loop->lags || (!loop->has_moved && !may_be_in_selector(loop));
        if (is_held && loop->held_until < watch->polled_at)
            loop->held_from = watch->polled_at;
        if (is_held)
            loop->held_until = poll->now;
        loop->has_moved = loop->lags = false;
    }
}

void loops_free(struct asyncio_watch *watch)
{
    VEC_EACH (loop, &watch->loops)
        close_loop(loop);
    VEC_FREE(&watch->loops);
}
