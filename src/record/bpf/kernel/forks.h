/* The program that keeps the list of members up to date. */
#ifndef WW_RECORD_BPF_FORKS_H
#define WW_RECORD_BPF_FORKS_H

#include "record/bpf/kernel/common.h"

/* A new process is what its parent is, whatever the last one with its pid was. Only the parent
 * writes that bit now, so adding to the word changes no other. */
SEC("tp_btf/task_newtask")
int ww_fork(const __u64 *arguments)
{
    const struct task_struct *child = (void *)arguments[0];
    struct tables *tables = shared_tables();
    const __u32 pid = child->tgid;
    if (!tables || pid != (__u32)child->pid)
        return 0;
    const __s64 change =
        is_listed(tables, bpf_get_current_pid_tgid() >> 32) - is_listed(tables, pid);
    if (change)
        __sync_fetch_and_add(&tables->members[pid / 64 % (PID_LIMIT / 64)],
                             (__u64)change << pid % 64);
    return 0;
}

#endif
