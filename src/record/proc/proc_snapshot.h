/* What no event says about threads that already exist, read from /proc without stopping them. */
#ifndef WW_RECORD_PROC_SNAPSHOT_H
#define WW_RECORD_PROC_SNAPSHOT_H

#include "importers/kernel.h"
#include "record/proc/cgroups.h"
#include "record/proc/command_lines.h"
#include "symbols/symbols.h"

#ifdef __aarch64__
#define NATIVE_ABI ABI_GENERIC
#else
#define NATIVE_ABI ABI_X86_64
#endif

struct proc_snapshot {
    struct trace *trace;
    struct symbols *symbols;
    struct command_lines *command_lines;
    struct call_namer calls;
    struct cgroups cgroups;
};

/* Names, kinship and arguments, as events at `time`. */
void proc_snapshot_identify(struct proc_snapshot *proc_snapshot, int32_t pid, nanos time,
                            struct events *out);
/* Arguments, the cgroup and the CPUs allowed. */
void proc_snapshot_describe(struct proc_snapshot *proc_snapshot, int32_t pid, nanos time,
                            struct events *out);
/* Names, priorities, and the CPU time used so far. */
void proc_snapshot_account(struct proc_snapshot *proc_snapshot, int32_t pid, struct events *out);
/* What each thread is waiting in, and with `stacks` where and for whom. */
void proc_snapshot_find(struct proc_snapshot *proc_snapshot, int32_t pid, bool stacks,
                        struct events *out);
/* The same, for one thread. */
void proc_snapshot_find_thread(struct proc_snapshot *proc_snapshot, int32_t pid, int32_t tid,
                               bool stacks, struct events *out);

#endif
