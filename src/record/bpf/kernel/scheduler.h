/* The programs on the scheduler and on system calls. */
#ifndef WW_RECORD_BPF_SCHEDULER_H
#define WW_RECORD_BPF_SCHEDULER_H

#include "record/bpf/kernel/common.h"

/* As the kernel defines them. */
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define EXIT_ZOMBIE 0x20
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000
#define FIRST_ORDINARY_PRIORITY 100

/* A sleep that lasts this long may get its stack copied when it ends. */
#define LONG_SLEEP_NS 2000000
#define SLEEP_SLOTS (1 << 15)
/* To copy a stack that has gone cold takes up to 30 microseconds, so a CPU spends at most a few
 * thousandths of its time on them. Longer sleeps may go further into debt, so that a pool of idle
 * threads does not crowd out the one that was stuck. */
#define STACK_INTERVAL_NS 8000000
#define STACK_DEBT_MAX_NS 2000000000
#define STACK_DEBT_PER_SLEEP 16

/* When each member went to sleep, by its tid; 0 if it was preempted. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SLEEP_SLOTS);
    __type(key, __u32);
    __type(value, __u64);
} ww_sleeps SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 21);
} ww_stacks SEC(".maps");

INLINE __u64 *sleep_of(__u32 tid)
{
    const __u32 slot = tid % SLEEP_SLOTS;
    return bpf_map_lookup_elem(&ww_sleeps, &slot);
}

INLINE enum record_state state_of(struct task_struct *task, bool is_preempted)
{
    const __u32 state = bpf_core_field_exists(task->__state)
                            ? task->__state
                            : ((struct task_struct___old *)task)->state;
    if (is_preempted || !state)
        return RECORD_RUNNABLE;
    if (state & TASK_DEAD)
        return task->exit_state & EXIT_ZOMBIE ? RECORD_ZOMBIE : RECORD_DEAD;
    if (state & TASK_STOPPED)
        return RECORD_STOPPED;
    if (state & TASK_NOLOAD)
        return RECORD_ASLEEP;
    return state & (TASK_UNINTERRUPTIBLE | TASK_FROZEN) ? RECORD_UNINTERRUPTIBLE : RECORD_ASLEEP;
}

/* Only the recorder knows whether the argument is a descriptor at all. */
INLINE void record_file(struct task_struct *task)
{
    struct pt_regs *registers = registers_of(task);
    const __u32 descriptor = OF_TASK(registers, FIRST_REGISTER);
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    if (descriptor >= BPF_CORE_READ(table, max_fds))
        return;
    const struct file *file = NULL;
    bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    const struct claim claim = claim_record(RECORD_FILE, task->pid);
    if (!claim.record)
        return;
    claim.record->call = call_of(task, registers);
    claim.record->file.descriptor = (__s32)descriptor;
    claim.record->file.inode = BPF_CORE_READ(inode, i_ino);
    claim.record->file.generation = BPF_CORE_READ(inode, i_generation);
    claim.record->file.device = BPF_CORE_READ(inode, i_sb, s_dev);
    publish(claim);
}

/* Every switch is wanted, since other programs are the rivals for a CPU. */
SEC("tp_btf/sched_switch")
int ww_switch(const __u64 *arguments)
{
    struct task_struct *prev = (void *)arguments[1];
    const struct task_struct *next = (void *)arguments[2];
    const enum record_state state = state_of(prev, arguments[0]);
    const bool is_recorded = is_member(prev->tgid);
    if (is_recorded && state == RECORD_UNINTERRUPTIBLE)
        record_file(prev);
    const struct claim claim = claim_record(RECORD_SWITCH, prev->pid);
    struct record *record = claim.record;
    if (!record)
        return 0;
    record->leaving.pid = prev->tgid;
    record->leaving.next = next->pid;
    record->leaving.priority = (__s8)(prev->prio - FIRST_ORDINARY_PRIORITY);
    record->leaving.next_priority = (__s8)(next->prio - FIRST_ORDINARY_PRIORITY);
    record->leaving.state = state;
    record->leaving.is_member = is_recorded;
    __builtin_memcpy(__builtin_assume_aligned(record->leaving.name, 8),
                     __builtin_assume_aligned(prev->comm, 8), NAME_BYTES);
    if (is_recorded) {
        __u64 *slept_at = sleep_of(prev->pid);
        if (slept_at)
            *slept_at = state == RECORD_RUNNABLE ? 0 : record->time;
        note_call(prev, record, &record->leaving.arguments);
    }
    publish(claim);
    return 0;
}

/* The flag of a thread that has a signal pending. */
#ifdef __TARGET_ARCH_aarch64
#define HAS_SIGNAL 0x1
#else
#define HAS_SIGNAL 0x4
#endif

SEC("tp_btf/sched_waking")
int ww_waking(const __u64 *arguments)
{
    const struct task_struct *woken = (void *)arguments[0];
    struct task_struct *task = current_task();
    const bool is_by_member = is_member(OF_TASK(task, tgid));
    if (!is_by_member && !is_member(woken->tgid))
        return 0;
    const struct claim claim = claim_record(RECORD_WAKING, OF_TASK(task, pid));
    struct record *record = claim.record;
    if (!record)
        return 0;
    record->waking.tid = woken->pid;
    record->waking.has_signal = (woken->thread_info.flags & HAS_SIGNAL) != 0;
    record->waking.preempt_count = preempt_count(task);
    record->waking.context = context_of(record->waking.preempt_count);
    if (is_by_member)
        note_call(task, record, &record->waking.arguments);
    publish(claim);
    return 0;
}

INLINE void record_call(enum record_kind kind, struct task_struct *task)
{
    const struct claim claim = claim_record(kind, OF_TASK(task, pid));
    if (!claim.record)
        return;
    note_call(task, claim.record, &claim.record->arguments);
    publish(claim);
}

/* A thread that exits in any other call than exit was killed. */
SEC("tp_btf/sched_process_exit")
int ww_exit(const __u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    if (!is_member(task->tgid))
        return 0;
    record_call(RECORD_EXITING, task);
    if (task->pid != task->tgid || !task->exit_code)
        return 0;
    const struct claim claim = claim_record(RECORD_FAILED, task->pid);
    if (!claim.record)
        return 0;
    claim.record->arguments.first = (__u32)task->exit_code;
    publish(claim);
    return 0;
}

SEC("tp_btf/sys_enter")
int ww_enter(const __u64 *arguments)
{
    (void)arguments;
    struct task_struct *task = current_task();
    if (is_member(OF_TASK(task, tgid))) {
        record_call(RECORD_ENTER, task);
        return 0;
    }
    struct cpu_state *cpu = own_cpu();
    if (cpu)
        cpu->foreign_calls++;
    return 0;
}

SEC("tp_btf/sys_exit")
int ww_leave(const __u64 *arguments)
{
    struct task_struct *task = current_task();
    if (!is_member(OF_TASK(task, tgid)))
        return 0;
    const struct claim claim = claim_record(RECORD_LEAVE, OF_TASK(task, pid));
    if (!claim.record)
        return 0;
    claim.record->call = call_of(task, registers_of(task));
    claim.record->result = (__s64)arguments[1];
    publish(claim);
    return 0;
}

INLINE bool may_copy_stack(__u64 now, __u64 length)
{
    struct cpu_state *cpu = own_cpu();
    if (!cpu)
        return false;
    const __u64 debt = cpu->stacks_paid_until > now ? cpu->stacks_paid_until - now : 0;
    if (debt > STACK_DEBT_MAX_NS || debt > length * STACK_DEBT_PER_SLEEP)
        return false;
    cpu->stacks_paid_until = now + debt + STACK_INTERVAL_NS;
    return true;
}

/* A page at a time, since a part that runs past the end of the stack is not read at all. The bytes
 * keep their places in their pages. */
INLINE void copy_user_stack(struct sleeper_stack *stack)
{
    const __u64 first_page = stack->sp & ~(__u64)(STACK_PAGE_BYTES - 1);
    stack->user_bytes = 0;
#pragma unroll
    for (__u64 at = 0; at < sizeof stack->user; at += STACK_PAGE_BYTES) {
        if (bpf_probe_read_user(stack->user + at, STACK_PAGE_BYTES, (void *)(first_page + at)))
            break;
        stack->user_bytes += STACK_PAGE_BYTES;
    }
}

/* The thread runs again, and its stack is still that of the sleep. Linux 6.16 has this hook. */
SEC("tp_btf/sched_exit_tp")
int ww_resume(const __u64 *arguments)
{
    struct task_struct *task = current_task();
    __u64 *sleep = is_member(OF_TASK(task, tgid)) ? sleep_of(OF_TASK(task, pid)) : NULL;
    if (!sleep || !*sleep)
        return 0;
    const __u64 slept_at = *sleep;
    const __u64 now = bpf_ktime_get_ns();
    *sleep = 0;
    const bool is_long = now - slept_at >= LONG_SLEEP_NS && !(OF_TASK(task, flags) & PF_KTHREAD);
    if (!is_long || !may_copy_stack(now, now - slept_at))
        return 0;
    struct sleeper_stack *stack = bpf_ringbuf_reserve(&ww_stacks, sizeof *stack, 0);
    if (!stack)
        return 0;
    struct pt_regs *registers = registers_of(task);
    stack->slept_at = slept_at;
    stack->tid = OF_TASK(task, pid);
    stack->pid = OF_TASK(task, tgid);
    stack->pc = IS_32_BIT(registers) ? 0 : OF_TASK(registers, PC_REGISTER);
    stack->sp = OF_TASK(registers, sp);
    stack->fp = OF_TASK(registers, FP_REGISTER);
    stack->link = LINK_REGISTER_OF(registers);
    const long bytes = bpf_get_stack((void *)arguments, stack->kernel, sizeof stack->kernel, 0);
    stack->kernel_bytes = bytes > 0 ? bytes : 0;
    copy_user_stack(stack);
    bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
    return 0;
}

#endif
