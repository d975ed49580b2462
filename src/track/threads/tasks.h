/* Who is who: from tids to threads, and from threads to processes.
 *
 * While events are handled, each of the trace's threads has a task, at the same place in `all`.
 * Stated tasks have a map of their own, so that no event of the kernel's can find one. */
#ifndef WW_TRACK_THREADS_TASKS_H
#define WW_TRACK_THREADS_TASKS_H

#include "track/threads/task.h"

struct tasks {
    struct trace *trace;
    VEC(struct task *) all; /* by thread id */
    VEC(bool) certain;      /* by process id: its membership was seen, not presumed */
    struct map execs;       /* how many each process has made */
    struct map by_tid;
    struct map stated; /* those that were not declared, by their tids, which are negative */
    struct map by_pid;
};

void tasks_init(struct tasks *tasks, struct trace *trace);
void tasks_free(struct tasks *tasks);

/* The task that last had this tid, or NULL. Tasks never move in memory. */
struct task *tasks_find_last(const struct tasks *tasks, int32_t tid);
/* A task that has not started, which takes the tid over. */
struct task *tasks_add(struct tasks *tasks, int32_t tid, nanos time);
/* The same two for a tid that is stated. */
struct task *tasks_find_stated(const struct tasks *tasks, int32_t tid);
struct task *tasks_add_stated(struct tasks *tasks, int32_t tid, int32_t pid, name_id name);
/* Makes stated tasks of the threads that a source has put straight into the trace. The number of
 * each is its id. Call it before each batch of events. */
void tasks_adopt_declared(struct tasks *tasks);
void tasks_set_name(struct tasks *tasks, struct task *task, name_id name);
void tasks_change_tid(struct tasks *tasks, const struct task *task, int32_t tid);

/* It is added if it is new. 0 if the pid is unknown. */
process_id tasks_process_with_pid(struct tasks *tasks, int32_t pid);
void tasks_note_pid(struct tasks *tasks, struct task *task, int32_t pid);
void tasks_note_fork(struct tasks *tasks, struct task *parent, struct task *child,
                     enum fork_kind kind);
/* Each of these two shows that the task leads a process. */
void tasks_note_exec(struct tasks *tasks, struct task *task);
void tasks_note_zombie(struct tasks *tasks, struct task *task);
/* One woke the other through a private futex, so they share a process. */
void tasks_note_same_process(struct tasks *tasks, const struct task *a, const struct task *b);

/* Settles the presumed processes. */
void tasks_finish(struct tasks *tasks);

static inline struct thread *tasks_thread(const struct tasks *tasks, const struct task *task)
{
    return &tasks->trace->threads.items[task->id];
}

static inline bool tasks_leads_process(const struct tasks *tasks, const struct task *task)
{
    return trace_pid(tasks->trace, task->id) == tasks_thread(tasks, task)->tid;
}

static inline bool tasks_was_born_in_trace(const struct tasks *tasks, const struct task *task)
{
    return tasks_thread(tasks, task)->creator && !tasks_thread(tasks, task)->inherited;
}

/* The living task with this tid, or NULL. */
static inline struct task *tasks_find(const struct tasks *tasks, int32_t tid)
{
    const thread_id id = map_get(&tasks->by_tid, 0, (uint64_t)tid);
    return tasks->trace->threads.items[id].exited ? NULL : tasks->all.items[id];
}

/* The same for an event's tid, which may be unknown or the idle task's. */
static inline struct task *tasks_find_if_real(const struct tasks *tasks, int32_t tid)
{
    return tid > TID_IDLE ? tasks_find(tasks, tid) : NULL;
}

/* Which memory and descriptors the task uses; 0 stands for all whose process is in doubt. */
static inline uint32_t tasks_space(const struct tasks *tasks, const struct task *task)
{
    const process_id process = tasks_thread(tasks, task)->process;
    return tasks->certain.items[process] ? process : 0;
}

#endif
