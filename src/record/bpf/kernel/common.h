/* The maps, and what every program needs: a record to fill, and facts about the current task.
 *
 * One object loads on every kernel from 5.10 on. Its verifier passes over code that a test of the
 * kernel's features makes dead, but refuses an instruction that it does not know even there. So
 * there are no atomic operations that return a value. */
#ifndef WW_RECORD_BPF_COMMON_H
#define WW_RECORD_BPF_COMMON_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "record/bpf/kernel/kernel_types.h"
#include "record/bpf/kernel/shared.h"

/* As the kernel defines them. */
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define IN_SOFTIRQ 0x100
#define KERNEL_STACK_BYTES 16384
#define ARM64_32_BIT_MODE 0x10
#define X86_32_BIT_CODE 0x23

#define RECORDS_FETCHED_TOGETHER 16

#define INLINE static __always_inline
#define ONCE(place) (*(volatile __typeof__(place) *)&(place))
#define BARRIER() __asm__ volatile("" ::: "memory")
/* Reads a member of a structure. A direct load is quicker, but needs a pointer whose type the
 * verifier knows. */
#define MEMBER(is_typed, pointer, member)                                                          \
    ((is_typed) ? (pointer)->member : BPF_CORE_READ(pointer, member))

#define MAPPED_ARRAY(name, value_type)                                                             \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                          \
        __uint(map_flags, BPF_F_MMAPABLE);                                                         \
        __uint(max_entries, 1);                                                                    \
        __type(key, __u32);                                                                        \
        __type(value, value_type);                                                                 \
    } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses): a name */

/* The recorder gives the first two their sizes. */
MAPPED_ARRAY(ww_records, struct record);
MAPPED_ARRAY(ww_cpus, struct cpu_state);
MAPPED_ARRAY(ww_tables, struct tables);

const volatile struct settings settings;

/* From Linux 5.15 on, the verifier knows the types of the current task and of its registers. */
INLINE bool has_typed_tasks(void)
{
    return bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs);
}

INLINE struct task_struct *current_task(void)
{
    return has_typed_tasks() ? bpf_get_current_task_btf() : (void *)bpf_get_current_task();
}

#define OF_TASK(pointer, member) MEMBER(has_typed_tasks(), pointer, member)

INLINE struct tables *shared_tables(void)
{
    const __u32 only = 0;
    return bpf_map_lookup_elem(&ww_tables, &only);
}

INLINE struct cpu_state *own_cpu(void)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&ww_cpus, &cpu);
}

INLINE bool is_listed(const struct tables *tables, __u32 pid)
{
    return tables->members[pid / 64 % (PID_LIMIT / 64)] >> pid % 64 & 1;
}

INLINE bool is_member(__u32 pid)
{
    const struct tables *tables = shared_tables();
    return tables && is_listed(tables, pid) != settings.is_whole_machine;
}

struct claim {
    struct record *record; /* NULL if there is none */
    __u8 lap;
};

INLINE struct record *record_at(__u32 cpu, __u64 position)
{
    const __u32 index = cpu << settings.ring_bits | (position & ((1U << settings.ring_bits) - 1));
    return bpf_map_lookup_elem(&ww_records, &index);
}

/* A ring is too large to stay in the cache, so each record would wait for memory, which took longer
 * than the rest of its program. Loads that are made together wait only once. */
static __noinline void fetch_records(__u32 cpu, __u64 position)
{
    const __u32 first = cpu << settings.ring_bits | (position & ((1U << settings.ring_bits) - 1));
#pragma unroll
    for (__u32 i = 0; i < RECORDS_FETCHED_TOGETHER; i++) {
        const __u32 index = first + i;
        const struct record *record = bpf_map_lookup_elem(&ww_records, &index);
        if (record)
            (void)ONCE(record->lap);
    }
}

/* An interrupt may take positions just before our addition to the head, or just after it. It has
 * finished its records by the time that we go on, which tells the two cases apart. */
INLINE struct claim claim_record(enum record_kind kind, __s32 tid)
{
    const __u32 number = bpf_get_smp_processor_id();
    const __u32 bits = settings.ring_bits;
    struct cpu_state *cpu = bpf_map_lookup_elem(&ww_cpus, &number);
    if (!cpu)
        return (struct claim){0};
    __u64 position = ONCE(cpu->head);
    __sync_fetch_and_add(&cpu->head, 1);
    const __u64 last = ONCE(cpu->head) - 1;
    if (last != position) {
        const struct record *first = record_at(number, position);
        if (first && first->lap == lap_of(position, bits))
            position = last;
    }
    struct record *record = record_at(number, position);
    if (!record)
        return (struct claim){0};
    if (position % RECORDS_FETCHED_TOGETHER == 0)
        fetch_records(number, position + 1);
    record->time = bpf_ktime_get_ns();
    record->tid = tid;
    record->call = NO_CALL;
    record->kind = kind;
    return (struct claim){record, lap_of(position, bits)};
}

INLINE void publish(struct claim claim)
{
    BARRIER();
    claim.record->lap = claim.lap;
}

/* Those that the task had when it last entered the kernel, which lie at the end of its stack. */
INLINE struct pt_regs *registers_of(struct task_struct *task)
{
    if (has_typed_tasks())
        return (struct pt_regs *)bpf_task_pt_regs(task);
    const __u64 end = (__u64)BPF_CORE_READ(task, stack) + KERNEL_STACK_BYTES;
    return (struct pt_regs *)(end - bpf_core_type_size(struct pt_regs));
}

#ifdef __TARGET_ARCH_aarch64
#define CALL_REGISTER syscallno
#define FIRST_REGISTER orig_x0
#define SECOND_REGISTER regs[1]
#define THIRD_REGISTER regs[2]
#define FOURTH_REGISTER regs[3]
#define PC_REGISTER pc
#define FP_REGISTER regs[29]
#define LINK_REGISTER_OF(registers) OF_TASK(registers, regs[30])
#define IS_32_BIT(registers) (OF_TASK(registers, pstate) & ARM64_32_BIT_MODE)
#else
#define CALL_REGISTER orig_ax
#define FIRST_REGISTER di
#define SECOND_REGISTER si
#define THIRD_REGISTER dx
#define FOURTH_REGISTER r10
#define PC_REGISTER ip
#define FP_REGISTER bp
#define LINK_REGISTER_OF(registers) 0
#define IS_32_BIT(registers) ((__u16)OF_TASK(registers, cs) == X86_32_BIT_CODE)
#endif

/* The kernel's threads make no calls, and those of a 32-bit program have other numbers. In a page
 * fault, or an interrupt of the program's own code, the register is negative. */
INLINE __s16 call_of(struct task_struct *task, struct pt_regs *registers)
{
    if (OF_TASK(task, flags) & (PF_KTHREAD | PF_IO_WORKER) || IS_32_BIT(registers))
        return NO_CALL;
    const __u32 number = OF_TASK(registers, CALL_REGISTER);
    return number <= __INT16_MAX__ ? (__s16)number : NO_CALL;
}

INLINE void note_call(struct task_struct *task, struct record *record,
                      struct record_arguments *arguments)
{
    struct pt_regs *registers = registers_of(task);
    const __u64 fourth = OF_TASK(registers, FOURTH_REGISTER);
    record->call = call_of(task, registers);
    arguments->first = OF_TASK(registers, FIRST_REGISTER);
    arguments->second = OF_TASK(registers, SECOND_REGISTER);
    arguments->third = OF_TASK(registers, THIRD_REGISTER);
    arguments->fourth = (__u32)fourth ? fourth : fourth >> 32;
}

#ifdef __TARGET_ARCH_aarch64
INLINE __u32 preempt_count(struct task_struct *task)
{
    return OF_TASK(task, thread_info.preempt_count);
}
#else
/* It is a variable of each CPU, whose address many kernels do not tell. But they do tell how far it
 * lies from the CPU's run queue, and every task points to that. */
INLINE __u32 preempt_count(struct task_struct *task)
{
    struct cpu_state *cpu = own_cpu();
    __u32 count = 0;
    if (!cpu)
        return 0;
    if (!cpu->preempt_count_address)
        cpu->preempt_count_address =
            (__u64)BPF_CORE_READ(task, se.cfs_rq, rq) + settings.preempt_count_from_queue;
    bpf_probe_read_kernel(&count, sizeof count, (void *)cpu->preempt_count_address);
    return count;
}
#endif

INLINE enum record_context context_of(__u32 count)
{
    const struct tables *tables = shared_tables();
    if (tables && count & tables->hardirq_mask)
        return RECORD_IN_HARDIRQ;
    return count & IN_SOFTIRQ ? RECORD_IN_SOFTIRQ : RECORD_IN_TASK;
}

#endif
