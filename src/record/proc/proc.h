/* Reading /proc, where anything may vanish at any moment. */
#ifndef WW_RECORD_PROC_H
#define WW_RECORD_PROC_H

#include <stdbool.h>

#include "base/label.h"
#include "base/mem.h"

struct ids {
    int32_t *items;
    size_t count, capacity;
};

/* The fields of a stat file, as proc(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_PRIORITY = 18,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_ARGUMENTS_START = 48,
    STAT_ARGUMENTS_END = 49,
};

struct proc_text {
    char text[4096];
    size_t length;
};

/* Its first bytes, terminated; none if it cannot be read. */
bool proc_read(struct proc_text *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* These append. */
void proc_list_processes(struct ids *pids);
void proc_list_threads(int32_t pid, struct ids *tids);
void proc_list_online_cpus(struct ids *cpus);
/* Appends the living descendants of those in the list, each after its parent, and drops repeats. We
 * and our own descendants are not among them. */
void proc_add_descendants(struct ids *pids);
/* The text from that field on; "" if there is none. */
const char *proc_stat_field(const struct proc_text *stat, enum stat_field number);
/* In clock ticks since the boot; 0 if `stat` could not be read. */
unsigned long long proc_stat_start_time(const struct proc_text *stat);
bool proc_stat_is_kernel_thread(const struct proc_text *stat);
/* Whether all of the process's threads have ended. True too if `stat` could not be read. */
bool proc_stat_has_ended(const struct proc_text *stat);
bool proc_has_ended(int32_t pid);
/* The last number on a line of a task's status, or 0. */
int32_t proc_status_number(int32_t tid, const char *key);
/* Then the kernel's own pids are not those that /proc shows us. */
bool proc_is_in_pid_namespace(void);
/* The inode of the thread's network namespace; 0 if the thread is gone. */
uint64_t proc_network_of(int32_t tid);
bool proc_is_alive(int32_t tid);
/* True too once it is gone. */
bool proc_is_exiting(int32_t tid);

#endif
