/* Who is who: from tids to threads, and from threads to processes. */
#ifndef WW_TRACK_THREADS_TASKS_H
#define WW_TRACK_THREADS_TASKS_H

#include "track/threads/task.h"

struct tasks {
    struct trace *trace;
    VEC(struct task *) all; /* by thread id */
    VEC(bool) certain;      /* by process id: its membership was seen, not presumed */
    struct map execs;       /* how many each process has made */
    struct map by_tid;
    struct map by_pid;
};

void tasks_init(struct tasks *tasks, struct trace *trace);
void tasks_free(struct tasks *tasks);

/* The task that last had this tid, or NULL. Tasks never move in memory. */
struct task *tasks_find_last(const struct tasks *tasks, int32_t tid);
/* A task that has not started, which takes the tid over. */
struct task *tasks_add(struct tasks *tasks, int32_t tid, nanos time);
void tasks_set_name(struct tasks *tasks, struct task *task, name_id name);
void tasks_change_tid(struct tasks *tasks, const struct task *task, int32_t tid);

void tasks_note_pid(struct tasks *tasks, struct task *task, int32_t pid);
void tasks_note_fork(struct tasks *tasks, struct task *parent, struct task *child,
                     enum fork_kind kind);
/* The task leads a process: it called exec, or became a zombie. */
void tasks_note_leader(struct tasks *tasks, struct task *task, bool by_exec);
/* One woke the other through a private futex, so they share a process. */
void tasks_note_same_process(struct tasks *tasks, const struct task *a, const struct task *b);

/* Settles the presumed processes. */
void tasks_finish(struct tasks *tasks);

static inline struct thread *tasks_thread(const struct tasks *tasks, const struct task *task)
{
    return &tasks->trace->threads.items[task->id];
}

/* The living task with this tid, or NULL. */
static inline struct task *tasks_find(const struct tasks *tasks, int32_t tid)
{
    const thread_id id = map_get(&tasks->by_tid, 0, (uint64_t)tid);
    return tasks->trace->threads.items[id].exited ? NULL : tasks->all.items[id];
}

/* Which memory and descriptors the task uses; 0 stands for all whose process is in doubt. */
static inline uint32_t tasks_space(const struct tasks *tasks, const struct task *task)
{
    const process_id process = tasks_thread(tasks, task)->process;
    return tasks->certain.items[process] ? process : 0;
}

#endif
