/* Linux itself, which has every frame that is marked as the kernel's.
 *
 * A stack is read from the inside out, and an outer frame may refine what the inner ones said:
 *
 *     schedule            the thread sleeps
 *     io_schedule         for the disk
 *     filemap_fault       in a major page fault
 *
 * Functions come and go between versions and compilers inline them, so each list names several that
 * lie on one path. /proc/TID/stack also leaves out most wait primitives. */
#include "model/runtimes/kernel.h"

#include <string.h>

#include "model/runtimes/patterns.h"

const struct kernel_lock_info KERNEL_LOCKS[] = {
    [KERNEL_LOCK_NONE] = {NULL, SCOPE_UNKNOWN, ""},
    [KERNEL_LOCK_OTHER] = {NULL, SCOPE_UNKNOWN, ""},
    [KERNEL_LOCK_SPIN] = {"a spinlock", SCOPE_UNKNOWN, ""},
    [KERNEL_LOCK_MMAP] = {"mmap_lock", SCOPE_PROCESS,
                          "Map, unmap and protect memory less often, or in smaller ranges."},
    [KERNEL_LOCK_INODE] = {"inode lock", SCOPE_FILE,
                           "Write to separate files, or in smaller pieces."},
    [KERNEL_LOCK_DIRECTORY] = {"a directory's inode lock", SCOPE_UNKNOWN,
                               "Spread the files over several directories."},
    [KERNEL_LOCK_POSITION] = {"position lock", SCOPE_FILE,
                              "Use pread and pwrite, or a descriptor for each thread."},
    [KERNEL_LOCK_PIPE] = {"pipe lock", SCOPE_FILE, ""},
    [KERNEL_LOCK_JOURNAL] = {"the file system's journal", SCOPE_UNKNOWN, ""},
    [KERNEL_LOCK_XFS_BUFFER] = {"a block of XFS's metadata", SCOPE_UNKNOWN,
                                "Spread the files over several directories, which XFS keeps in "
                                "separate allocation groups."},
    [KERNEL_LOCK_BTRFS_TREE] = {"a node of a Btrfs tree", SCOPE_UNKNOWN,
                                "Spread the files over several subvolumes."},
};

#define OVER(kind) (UINT64_C(1) << REASON_##kind)
#define OVER_ANY UINT64_MAX
#define FILE_WAITS (OVER(NONE) | OVER(DISK) | OVER(DISK_READ))

struct reason_rule {
    enum reason_kind reason;
    bool needs_sleep;  /* running in these functions says nothing */
    uint64_t replaces; /* the reasons of inner frames that it knows better than */
    const char *const *functions;
};

#define GRACE_PERIODS                                                                              \
    PATTERNS("*wait_rcu_gp", "*synchronize_rcu*", "*synchronize_srcu*", "synchronize_sched*",      \
             "synchronize_net", "rcu_barrier*", "rcu_sync_enter")

static const struct reason_rule REASON_RULES[] = {
    {REASON_DISK, true, OVER(NONE),
     PATTERNS("io_schedule*", "blk_io_schedule", "folio_wait_bit*", "wait_on_page_bit*",
              "folio_wait_writeback*", "wait_on_page_writeback", "__wait_on_buffer",
              "submit_bio_wait", "blk_mq_get_tag", "rq_qos_wait", "*iomap_dio_rw")},
    /* A page that is being moved in memory is waited for as if it were being read. */
    {REASON_MIGRATION, true, OVER(NONE) | OVER(DISK),
     PATTERNS("*migration_entry_wait*", "softleaf_entry_wait*")},
    {REASON_DISK_READ, true, OVER(DISK),
     PATTERNS("filemap_read", "filemap_get_pages", "filemap_splice_read", "generic_file_read_iter",
              "generic_file_buffered_read", "page_cache_*_ra*")},
    {REASON_METADATA, true, OVER(DISK),
     PATTERNS("read_extent_buffer_pages", "ext4_read_bh*", "ext4_bread*", "*ext4_find_entry",
              "*ext4_get_inode_loc*", "ext4_wait_block_bitmap", "ext4_read_inode_bitmap")},
    /* XFS sleeps on a completion for its own reads. A block that is read ahead stays locked until
     * it is there, so only who ends that wait tells the disk from another thread. */
    {REASON_METADATA, true, OVER(NONE) | OVER(DISK) | OVER(KERNEL_LOCK),
     PATTERNS("xfs_buf_iowait", "xfs_buf_submit_wait", "_xfs_buf_read", "xfs_buf_lock")},
    {REASON_METADATA, true, OVER(NONE),
     PATTERNS("*xfs_buf_submit", "xfs_buf_read_map", "xfs_bwrite", "xfs_buf_delwri_submit")},
    {REASON_RESERVATION, true, OVER(NONE) | OVER(DISK) | OVER(METADATA) | OVER(JOURNAL),
     PATTERNS("*_reserve_ticket*", "reserve_bytes", "__reserve_bytes", "__reserve_metadata_bytes",
              "btrfs_reserve_metadata_bytes", "btrfs_reserve_data_bytes")},
    {REASON_DISK, true, OVER(NONE),
     PATTERNS("btrfs_start_ordered_extent*", "btrfs_wait_ordered_*", "inode_dio_wait*",
              "__inode_dio_wait", "wb_wait_for_completion", "*inode_wait_for_writeback")},
    {REASON_MAJOR_FAULT, true, OVER(DISK) | OVER(DISK_READ), PATTERNS("filemap_fault")},
    {REASON_SWAP, true, OVER(DISK), PATTERNS("do_swap_page", "shmem_swapin*")},
    {REASON_SWAP, false, OVER_ANY, PATTERNS("swap_read*", "swapin_readahead")},
    {REASON_JOURNAL, true, OVER(NONE) | OVER(DISK) | OVER(METADATA),
     PATTERNS("jbd2_log_wait_commit", "wait_transaction_*", "add_transaction_credits",
              "__jbd2_log_wait_for_space", "do_get_write_access", "xlog_grant_head_wait",
              "xlog_cil_force*", "xlog_wait_on_iclog", "xlog_state_get_iclog_space",
              "xfs_log_force*", "xfs_*wait_unpin", "*xfs_iunpin_wait", "xfs_extent_busy_flush",
              "wait_current_trans", "wait_for_commit", "btrfs_commit_transaction")},
    /* A sync waits in turn for the data, the journal and the disk's cache. That is one cause. */
    {REASON_DISK_SYNC, true, OVER(NONE) | OVER(DISK) | OVER(METADATA) | OVER(JOURNAL),
     PATTERNS("vfs_fsync*", "do_fsync", "ext4_sync_file", "btrfs_sync_file", "xfs_file_fsync",
              "__*_sys_fsync", "__*_sys_fdatasync", "sync_filesystem", "ksys_sync")},
    /* These file systems wait for their pages as a disk's does, so only their own frames tell. */
    {REASON_FUSE, true, FILE_WAITS,
     PATTERNS("request_wait_answer", "*fuse_simple_request", "fuse_get_req", "fuse_file_*_iter",
              "fuse_cache_*_iter", "fuse_direct_*", "fuse_splice_read", "fuse_wait_on_*",
              "fuse_set_nowrite", "fuse_fsync", "fuse_flush")},
    {REASON_NETWORK_FS, true, FILE_WAITS,
     PATTERNS("rpc_wait_bit_killable", "nfs_file_*", "nfs_wb_*", "nfs_wait_*", "nfs_getattr",
              "nfs4_file_flush", "cifs_send_recv", "compound_send_recv", "cifs_strict_*",
              "cifs_loose_read_iter", "cifs_flush", "ceph_read_iter", "ceph_write_iter",
              "ceph_fsync", "ceph_mdsc_*_request", "p9_client_*rpc", "v9fs_file_*")},
    {REASON_DIRTY_PAGES, true, OVER(NONE) | OVER(DISK), PATTERNS("balance_dirty_pages*")},
    {REASON_RECLAIM, false, OVER_ANY,
     PATTERNS("try_to_free_pages", "__alloc_pages_direct_reclaim", "node_reclaim")},
    {REASON_COMPACTION, false, OVER_ANY,
     PATTERNS("compact_zone*", "try_to_compact_pages", "__alloc_pages_direct_compact")},
    {REASON_RCU, true, OVER(NONE), GRACE_PERIODS},
    /* One thread waits for RCU, and any other that wants a descriptor waits for that one. */
    {REASON_DESCRIPTOR_TABLE, true, OVER(NONE) | OVER(RCU),
     PATTERNS("expand_fdtable", "expand_files")},
    {REASON_MEMORY_LIMIT, false, OVER_ANY,
     PATTERNS("try_to_free_mem_cgroup_pages", "mem_cgroup_handle_over_high",
              "__mem_cgroup_handle_over_high", "mem_cgroup_oom*")},
    /* Softirqs that run as an interrupt ends. Those of a thread's own send are its own work. */
    {REASON_INTERRUPTS, false, OVER_ANY,
     PATTERNS("irq_exit", "irq_exit_rcu", "__irq_exit_rcu", "handle_irq_event*")},
};

static const char *const *const SLEEPS = PATTERNS("schedule", "__schedule", "io_schedule*");

static const char *const *const OTHER_PRIMITIVES =
    PATTERNS("schedule_*", "context_switch", "finish_task_switch*", "perf_*", "__perf_*",
             "trace_event_*", "__traceiter_*", "bpf_*", "__bpf_trace_*", "down", "down_read*",
             "down_write*", "__down_*", "mutex_lock*", "mmap_*_lock*", "inode_lock*", "rwsem_*",
             "osq_*", "wait_for_common*", "wait_for_completion*");

/* These say how a thread waits, and leave it to their caller to say what for. */
static const char *const *const WAYS_TO_WAIT =
    PATTERNS("*flush_work*", "*wait_on_bit*", "bit_wait*", "msleep*", "usleep_range*",
             "swait_event*", "exp_funnel_lock");

/* A thread is in these only while another has the lock. It spins for a while before it sleeps. */
static const char *const *const CONTENDED_LOCKS =
    PATTERNS("rwsem_down_*", "rwsem_optimistic_spin", "rwsem_spin_on_owner", "call_rwsem_down_*",
             "__mutex_lock*", "mutex_optimistic_spin", "mutex_spin_on_owner", "osq_lock",
             "percpu_rwsem_wait", "__down_common");

static const char *const *const CONTENDED_SPINLOCKS = PATTERNS("*queued_*_lock_slowpath");

/* By the function that calls the lock's own. One further out may hold another lock already. */
static const char *const *const LOCK_TAKERS[KERNEL_LOCK_COUNT] = {
    [KERNEL_LOCK_MMAP] =
        PATTERNS("vm_mmap_pgoff", "__vm_munmap", "vm_munmap", "do_mprotect_pkey", "do_madvise",
                 "madvise_lock", "__*_sys_brk", "__*_sys_mremap", "do_mremap", "__*_sys_munmap",
                 "__*_sys_madvise", "__*_sys_mprotect", "do_mlock", "__mm_populate", "dup_mmap",
                 "dup_mm", "lock_mm_and_find_vma", "get_mmap_lock_carefully", "do_user_addr_fault",
                 "do_page_fault", "__do_page_fault", "exit_mm"),
    [KERNEL_LOCK_INODE] =
        PATTERNS("ext4_*_write_iter", "ext4_dio_read_iter", "ext4_fallocate", "xfs_ilock*",
                 "btrfs_inode_lock", "f2fs_file_write_iter", "generic_file_write_iter",
                 "shmem_file_write_iter", "shmem_fallocate", "ovl_write_iter", "do_truncate"),
    [KERNEL_LOCK_DIRECTORY] =
        PATTERNS("lookup_slow", "walk_component", "open_last_lookups", "path_openat", "iterate_dir",
                 "filename_create", "do_unlinkat", "filename_unlinkat", "do_rmdir", "lock_rename",
                 "*start_dirop"),
    [KERNEL_LOCK_POSITION] = PATTERNS("fdget_pos", "__fdget_pos"),
    [KERNEL_LOCK_PIPE] = PATTERNS("pipe_read", "pipe_write", "anon_pipe_*", "pipe_lock"),
    [KERNEL_LOCK_XFS_BUFFER] = PATTERNS("xfs_buf_lock"),
    [KERNEL_LOCK_BTRFS_TREE] =
        PATTERNS("*btrfs_tree_lock*", "*btrfs_tree_read_lock*", "btrfs_*lock_root_node"),
};

static const char *const *const CONTEXTS[] = {
    [CONTEXT_SOFTIRQ] = PATTERNS("*do_softirq*", "handle_softirqs"),
    [CONTEXT_HARDIRQ] =
        PATTERNS("*sysvec_*", "*common_interrupt", "*handle_irq_event*", "hrtimer_interrupt",
                 "do_IRQ", "gic_handle_irq", "*apic_timer_interrupt"),
};

static const char *const *const SOURCES[] = {
    [WAKE_TIMER] = PATTERNS("*hrtimer_*", "call_timer_fn"),
    [WAKE_DISK] = PATTERNS("*blk_*", "*bio_endio*"),
    [WAKE_NETWORK] = PATTERNS("net_rx_action", "sock_def_*"),
};

static const char *const *const SOCKET_CALLS =
    PATTERNS("sock_read_iter", "sock_write_iter", "sock_recvmsg", "sock_sendmsg", "sk_wait_data",
             "sk_stream_wait_*", "sock_alloc_send_pskb", "unix_stream_read_generic");

static const char *const *const HUGE_PAGES =
    PATTERNS("do_huge_pmd_*", "vma_alloc_anon_folio_pmd", "*collapse_huge_page", "*hugetlb*");

static const char *const *const PASSTHROUGH = PATTERNS("backing_file_*", "fuse_passthrough_*");

static const char *const *const PAGE_FAULTS = PATTERNS("*page_fault*", "*handle_mm_fault");

/* The first of the lists that has the function, or 0. */
static uint8_t list_with(const char *const *const *lists, size_t count, const char *function)
{
    for (size_t i = 1; i < count; i++)
        if (runtime_matches_any(lists[i], function))
            return (uint8_t)i;
    return 0;
}

bool kernel_is_wait_primitive(const char *function)
{
    return runtime_matches_any(SLEEPS, function) ||
           runtime_matches_any(CONTENDED_LOCKS, function) ||
           runtime_matches_any(OTHER_PRIMITIVES, function);
}

/* What the frames so far have said. */
struct reading {
    struct kernel_traits traits;
    bool asleep;
    bool contended;         /* a primitive showed that a lock was wanted and held */
    bool past_primitives;   /* the function that called them has been seen */
    bool is_passed_through; /* FUSE has left the call to a file of another file system */
};

static void read_context(struct kernel_traits *traits, const char *function)
{
    if (context_is_interrupt(traits->context))
        return;
    const enum context context = list_with(CONTEXTS, COUNT_OF(CONTEXTS), function);
    traits->context = context ? context : CONTEXT_TASK;
    if (traits->source == WAKE_UNKNOWN)
        traits->source = list_with(SOURCES, COUNT_OF(SOURCES), function);
}

static bool says_what_for(const char *function)
{
    return !kernel_is_wait_primitive(function) && !runtime_matches_any(WAYS_TO_WAIT, function) &&
           !runtime_matches_any(GRACE_PERIODS, function);
}

static void read_lock(struct reading *reading, const char *function)
{
    struct kernel_traits *traits = &reading->traits;
    reading->contended |= runtime_matches_any(CONTENDED_LOCKS, function);
    if (kernel_is_wait_primitive(function))
        return;
    reading->past_primitives = true;
    const enum kernel_lock taken = list_with(LOCK_TAKERS, KERNEL_LOCK_COUNT, function);
    /* Where the primitives are left out, a sleep right inside a taker is for its lock. Not so for a
     * pipe, whose functions also sleep for data. */
    const bool implied = reading->asleep && taken && taken != KERNEL_LOCK_PIPE;
    if (runtime_matches_any(CONTENDED_SPINLOCKS, function))
        traits->lock = KERNEL_LOCK_SPIN;
    else if (reading->contended || implied)
        traits->lock = taken ? taken : KERNEL_LOCK_OTHER;
    if (traits->lock)
        traits->reason = REASON_KERNEL_LOCK;
}

/* The lock that a wait is still for, once an outer frame has given it that reason. */
static enum kernel_lock lock_behind(enum reason_kind reason, enum kernel_lock lock)
{
    if (reason == REASON_JOURNAL)
        return KERNEL_LOCK_JOURNAL;
    return reason == REASON_METADATA && lock == KERNEL_LOCK_XFS_BUFFER ? lock : KERNEL_LOCK_NONE;
}

static void read_reason(struct reading *reading, const char *function)
{
    for (size_t i = 0; i < COUNT_OF(REASON_RULES); i++) {
        const struct reason_rule *rule = &REASON_RULES[i];
        if (rule->reason == REASON_FUSE && reading->is_passed_through)
            continue;
        if (rule->replaces >> reading->traits.reason & 1 &&
            (reading->asleep || !rule->needs_sleep) &&
            runtime_matches_any(rule->functions, function)) {
            reading->traits.reason = rule->reason;
            reading->traits.lock = lock_behind(rule->reason, reading->traits.lock);
            return;
        }
    }
}

/* The entry to a system call is named like __x64_sys_read. */
static const char *call_entered(const char *function)
{
    const char *name = strncmp(function, "__", 2) == 0 ? strstr(function, "_sys_") : NULL;
    return name ? name + strlen("_sys_") : NULL;
}

struct kernel_traits kernel_traits(const struct stacks *stacks, const struct names *names,
                                   stack_id id)
{
    struct reading reading = {0};
    for (; id && stacks_frame(stacks, id)->in_kernel; id = stacks_frame(stacks, id)->caller) {
        const name_id name = stacks_frame(stacks, id)->function;
        const char *function = names_text(names, name);
        if (!name)
            continue;
        reading.asleep |= runtime_matches_any(SLEEPS, function);
        reading.is_passed_through |= runtime_matches_any(PASSTHROUGH, function);
        read_context(&reading.traits, function);
        if (!reading.past_primitives)
            read_lock(&reading, function);
        if (!reading.traits.function && says_what_for(function))
            reading.traits.function = name;
        /* The frames outside an interrupt are those of whatever it landed on. */
        if (reading.traits.reason != REASON_INTERRUPTS)
            read_reason(&reading, function);
        reading.traits.on_socket |= runtime_matches_any(SOCKET_CALLS, function);
        reading.traits.page_fault |= runtime_matches_any(PAGE_FAULTS, function);
        if (reading.traits.reason == REASON_COMPACTION && runtime_matches_any(HUGE_PAGES, function))
            reading.traits.subject = "a huge page";
        if (call_entered(function))
            reading.traits.call = call_entered(function);
    }
    if (reading.traits.reason == REASON_KERNEL_LOCK)
        reading.traits.subject = KERNEL_LOCKS[reading.traits.lock].name;
    return reading.traits;
}
