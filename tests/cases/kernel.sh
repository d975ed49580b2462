# shellcheck shell=bash
# Causes below the program, in imported traces.

# frames FUNCTION...: a stack in the kernel, innermost first, for the event just before.
frames() {
    echo "$PREFIX <stack trace>"
    printf ' => %s\n' "$@"
}

test_the_name_of_an_object_is_never_cut() {
    local function
    function=$(printf 'long%.0s' {1..150})
    {
        at 0 0 idle && switch R app-500
        at 1 0 app-500 && futex 1000 80 2
        at 1 0 app-500 && switch S idle
        printf '\t%s\n' '1 __lll_lock_wait+0x1 (/lib/libc.so.6)' "2 $function+0x1 (/opt/app)"
        echo
        at 9 0 idle && switch R app-500
    } >trace.txt
    report trace.txt
    is '.objects[0].name' "mutex in $function"
}

# sql FILE QUERY: leaves the rows as the last JSON output.
sql() { run 0 whywait sql --json "$@"; }

test_a_runnable_thread_queues_where_it_was_moved() {
    {
        at 0 0 idle && switch R hog-700
        at 0 1 idle && switch R victim-701
        at 1 1 victim-701 && switch R other-702
        at 11 1 other-702 &&
            echo "$PREFIX sched_migrate_task: comm=a pid=1 pid=701 prio=120 orig_cpu=1 dest_cpu=0"
        at 51 0 hog-700 && switch S victim-701
        at 52 0 victim-701 && switch S idle
        at 52 1 other-702 && switch S idle
    } >trace.txt
    report trace.txt --pid 701 --view rivals
    is '.rows | map([.rival_tid, (.time_ns | ms)])' '[[700,40],[702,10]]'
}

# reasons FILE: the milliseconds that each reason took.
reasons() {
    sql "$1" "select reason, reason_subject as subject, sum(duration_ns) as ns from slices
              where reason is not null group by 1, 2"
    query 'map([.reason, .subject, (.ns | ms)])' >reasons
}

test_a_thread_that_leaves_its_cpu_idle_while_runnable_is_throttled() {
    local start
    for start in 0 100 200; do
        at "$start" 0 idle && switch R job-701
        at $((start + 20)) 0 job-701 && switch R idle
    done >trace.txt
    { at 300 0 idle && switch R job-701; } >>trace.txt
    reasons trace.txt
    has reasons '^\[\["quota",null,240\]\]$'
}

test_a_slow_wake_up_or_a_busy_cpu_is_no_quota() {
    {
        at 0 0 idle && switch R job-701
        at 0 1 idle && switch R other-702
        at 1 1 other-702 && switch S idle
        at 2 0 job-701 && wake other-702
        at 9 1 idle && switch R other-702
        at 10 0 job-701 && switch R hog-700
        at 30 0 hog-700 && switch S job-701
    } >trace.txt
    reasons trace.txt
    has reasons '^\[\]$'
}

test_a_cpu_that_serves_interrupts_is_told_from_a_rival() {
    {
        at 0 0 idle && switch R job-701
        at 1 0 job-701 && switch R hog-700
        at 5 0 hog-700 && switch R ksoftirqd/0-14
        at 25 0 ksoftirqd/0-14 && switch S job-701
    } >trace.txt
    sql trace.txt "select reason, duration_ns from slices where tid = 701 and state = 'preempted'"
    is 'map([.reason, (.duration_ns | ms)])' '[[null,4],["interrupts",20]]'
}

# sleeps_in REASON FUNCTION...: a wait with this stack gets that reason.
sleeps_in() {
    {
        at 0 0 idle && switch R app-500
        at 1 0 app-500 && switch D idle && frames __schedule schedule "${@:2}"
        at 9 0 idle && switch R app-500
    } >trace.txt
    sql trace.txt 'select reason from waits where tid = 500'
    is '.[0].reason' "$1"
}

test_the_kernels_stack_gives_the_reason() {
    sleeps_in disk io_schedule __iomap_dio_rw ext4_file_read_iter
    sleeps_in disk-read io_schedule folio_wait_bit_common filemap_get_pages filemap_read vfs_read
    sleeps_in disk-sync jbd2_log_wait_commit ext4_sync_file __x64_sys_fsync
    sleeps_in journal wait_transaction_locked add_transaction_credits ext4_buffered_write_iter
    sleeps_in dirty-pages io_schedule_timeout balance_dirty_pages generic_perform_write
    sleeps_in major-fault io_schedule folio_wait_bit_common filemap_fault handle_mm_fault
    sleeps_in swap io_schedule folio_wait_bit_common do_swap_page handle_mm_fault
    sleeps_in page-migration io_schedule migration_entry_wait_on_locked do_swap_page handle_mm_fault
    sleeps_in reclaim reclaim_throttle shrink_node try_to_free_pages filemap_fault
    sleeps_in memory-limit io_schedule folio_wait_writeback try_to_free_mem_cgroup_pages filemap_read
    sleeps_in kernel-lock rwsem_down_write_slowpath down_write ext4_buffered_write_iter
}

test_a_file_that_a_daemon_or_a_server_provides_is_not_the_disks() {
    local miss=(io_schedule folio_wait_bit_common filemap_get_pages filemap_read)
    sleeps_in fuse "${miss[@]}" fuse_file_read_iter vfs_read
    sleeps_in fuse request_wait_answer __fuse_simple_request fuse_lookup_name
    sleeps_in fuse request_wait_answer __fuse_simple_request fuse_fsync_common fuse_fsync do_fsync
    sleeps_in disk-read "${miss[@]}" backing_file_read_iter fuse_passthrough_read_iter fuse_file_read_iter
    sleeps_in network-fs "${miss[@]}" nfs_file_read vfs_read
    sleeps_in network-fs rpc_wait_bit_killable __rpc_execute nfs4_proc_getattr
    sleeps_in network-fs wait_for_response compound_send_recv cifs_send_recv SMB2_open
}

# faults_until MS WAKER: app waits for a page of a mapped file.
faults_until() {
    at $(($1 - 9)) 0 app-500 && switch D idle && frames schedule io_schedule folio_wait_bit_common filemap_fault
    at "$1" 1 "$2" && wake app-500
    at "$1" 0 idle && switch R app-500
}

test_a_fault_that_a_fuse_daemon_ends_is_not_the_disks() {
    {
        at 0 0 idle && switch R app-500
        at 1 0 app-500 && switch S idle && frames schedule request_wait_answer fuse_open
        at 2 1 daemon-600 && wake app-500
        at 2 0 idle && switch R app-500
        faults_until 20 daemon-600
        faults_until 30 kworker/1:1-70
    } >trace.txt
    sql trace.txt 'select reason from waits where tid = 500 order by start_ns'
    is 'map(.reason)' '["fuse","fuse","major-fault"]'
}

test_waits_for_metadata_are_the_disks_on_each_file_system() {
    sleeps_in metadata io_schedule __wait_on_buffer ext4_read_bh ext4_lookup
    sleeps_in metadata schedule_timeout wait_for_common xfs_buf_iowait xfs_buf_read_map xfs_iget
    sleeps_in metadata schedule_timeout __down_common down xfs_buf_lock xfs_buf_find_lock
    sleeps_in metadata io_schedule bit_wait_io read_extent_buffer_pages btrfs_search_slot
    sleeps_in journal schedule_timeout __flush_workqueue xlog_cil_force_seq xfs_log_force
    sleeps_in disk-sync wait_for_common xfs_buf_iowait xfs_bmapi_write xfs_file_fsync
    sleeps_in reservation reserve_bytes btrfs_reserve_metadata_bytes start_transaction
    sleeps_in reservation wait_reserve_ticket handle_reserve_ticket __reserve_bytes
}

test_a_block_of_xfs_that_another_thread_holds_is_a_lock() {
    {
        at 0 0 idle && switch R app-500
        at 0 1 idle && switch R other-501
        at 1 0 app-500 && switch D idle
        frames __schedule schedule schedule_timeout __down_common down xfs_buf_lock xfs_read_agi
        at 9 1 other-501 && wake app-500
        at 9 0 idle && switch R app-500
    } >trace.txt
    reasons trace.txt
    has reasons '^\[\["kernel-lock","a block of XFS.s metadata",8\]\]$'
}

# is_told_as PATTERN FUNCTION...: the finding of a run that mostly waits with this stack. Its advice
# is left in the file "advice".
is_told_as() {
    {
        at 0 0 idle && switch R app-500
        at 1 0 app-500 && call accept4 'fd: 3' && switch "${STATE:-D}" idle
        frames __schedule schedule "${@:2}"
        at 90 0 idle d.h1. && wake app-500
        at 90 0 idle && switch R app-500
        at 91 0 app-500 && returns accept4 5
    } | sed "s/accept4/${CALL:-accept4}/" >trace.txt
    report trace.txt --pid 500
    query '.findings[0].text' >text
    query '.findings[0].advice' >advice
    has text "$1"
}

test_a_wait_for_rcu_says_what_asked_for_it() {
    is_told_as "waits for an RCU grace period, in the kernel's packet_release" \
        wait_for_completion_state __wait_rcu_gp synchronize_rcu_normal synchronize_net packet_release
    is_told_as 'RCU while the table of file descriptors grows' \
        wait_for_completion __wait_rcu_gp synchronize_rcu expand_files alloc_fd
    has advice dup2
    is_told_as 'table of file descriptors' expand_files alloc_fd
}

test_compaction_is_told_from_reclaim() {
    is_told_as 'compact memory for a huge page' io_schedule folio_wait_bit_common migrate_pages \
        compact_zone try_to_compact_pages do_huge_pmd_anonymous_page handle_mm_fault
    has advice defrag
    is_told_as 'reclaim memory' reclaim_throttle try_to_free_pages do_huge_pmd_anonymous_page
}

test_a_wait_that_no_rule_knows_has_its_function_and_no_advice() {
    is_told_as 'waits in the kernel, in frob_drain' wait_for_common __flush_work frob_drain sock_alloc
    lacks advice '[a-z] [a-z]'
    STATE=S CALL=ioctl is_told_as "in the kernel's frob_await" frob_await frob_ioctl
    lacks advice '[a-z] [a-z]'
}

# contends MS CALL [FUNCTION...]: app-500 waits 4 ms for a lock of the kernel, which other-501 holds.
contends() {
    at "$1" 0 app-500 && call "$2" 'addr: 0'
    [[ -z $ADDRESS ]] || echo "$PREFIX contention_begin: $ADDRESS (flags=WRITE)"
    switch D idle
    (($# < 3)) || frames __schedule schedule rwsem_down_write_slowpath "${@:3}"
    at $(($1 + 4)) 1 other-501 && wake app-500
    at $(($1 + 4)) 0 idle && switch R app-500
    at $(($1 + 4)) 0 app-500
    [[ -z $ADDRESS ]] || echo "$PREFIX contention_end: $ADDRESS (ret=0)"
    returns "$2" 0
}

test_the_waits_on_one_lock_of_the_kernel_are_one_object() {
    {
        at 0 0 idle && switch R app-500
        at 0 1 idle && switch R other-501
        ADDRESS=00000000c0ffee00 contends 1 mmap
        ADDRESS=00000000c0ffee00 contends 10 munmap down_write_killable __vm_munmap
        ADDRESS='' contends 20 read lock_mm_and_find_vma do_user_addr_fault exc_page_fault
        ADDRESS='' contends 30 mmap down_write vma_link_file mmap_region vm_mmap_pgoff
    } >trace.txt
    report trace.txt --pid 500
    is '.objects | map([.name, .kind, .waits])' \
        '[["mmap_lock","kernel lock",3],["kernel lock in vma_link_file","kernel lock",1]]'
    sql trace.txt 'select distinct waker_name from waits where tid = 500'
    is 'map(.waker_name)' '["other"]'
}

test_a_recording_says_which_tracepoints_the_kernel_lacked() {
    whywait import "$WORKED/plain.txt" -o run.ww
    sqlite3 run.ww "update counters set value = 1 where name = 'missing_evidence'"
    run 0 whywait report run.ww
    has err 'warning: the kernel lacks lock:contention_begin'
    lacks err sched_migrate_task
}

test_an_inferred_quota_is_the_finding_and_has_its_mark() {
    report "$TESTS/misread/throttled.txt"
    is '.findings | map(.kind)' '["cpu-quota"]'
    holds '.findings[0].text | test("160 ms.*inferred")'
    view "$TESTS/misread/throttled.txt"
    press 2
    see 'job .*▚▚▚'
}

test_the_finding_names_who_had_the_cpu_that_a_thread_was_moved_to() {
    report "$TESTS/misread/migrated-event.txt"
    holds '.findings[0].text | test("victim waits for a CPU, behind hog") and (test("bystander") | not)'
}

test_a_trace_that_is_bound_by_the_disk_says_so() {
    report "$TESTS/misread/disk-no-finding.txt"
    holds '.findings[0].text | test("94.* missed the page cache.* load")'
    run 0 whywait report "$TESTS/misread/disk-no-finding.txt" --view wait-stacks --tsv
    has out 'load;read;.*;vfs_read;generic_file_read_iter;\['
}

test_the_journal_is_the_disk_and_has_no_holder() {
    {
        at 0 0 idle && switch R app-500
        at 1 0 app-500 && switch D idle && frames schedule wait_transaction_locked ext4_setattr
        at 300 0 idle && switch R app-500
        at 301 0 app-500 && switch Z idle
    } >trace.txt
    report trace.txt
    is '[.findings[0].kind, .objects[0].name]' "[\"io\",\"the file system's journal\"]"
}

test_every_cpu_is_in_the_table() {
    {
        echo '# entries-in-buffer/entries-written: 2/2   #P:3'
        at 0 1 idle && switch R app-500
        at 5 1 app-500 && switch S idle
    } >trace.txt
    report trace.txt --view cpus
    is '.rows | map([.cpu, .name])' '[[0,"(unseen)"],[1,"app"],[2,"(unseen)"]]'
}

# runs_in FUNCTION...: a run of 200 ms, all of whose samples have this stack in the kernel.
runs_in() {
    local time
    for time in {10..59}; do
        printf 'app 500/500 [000] 100.%03d000: 4000000 cpu-clock:\n' $((time * 4))
        printf '\tffffffff81000000 %s+0x1 ([kernel.kallsyms])\n' "$@"
        printf '\t1000 save+0x1 (/opt/app)\n\n'
    done >samples
    {
        echo 'swapper 0/0 [000] 100.039000: sched:sched_switch: swapper:0 [120] R ==> app:500 [120]'
        cat samples
        echo 'app 500/500 [000] 100.240000: sched:sched_switch: app:500 [120] X ==> swapper:0 [120]'
    } >trace.txt
    report trace.txt --pid 500
    query '.findings[0].text' >text
    query '.findings[0].advice' >advice
}

test_running_in_the_kernel_names_its_mechanism() {
    runs_in copy_present_ptes copy_page_range dup_mmap copy_process __x64_sys_clone
    has text 'page tables, which the kernel copies at a fork, at save'
    has advice posix_spawn
    runs_in zap_pte_range unmap_vmas exit_mmap begin_new_exec __x64_sys_execve
    has text 'tears down'
    runs_in clear_page_erms do_anonymous_page handle_mm_fault exc_page_fault
    has text 'in page faults'
    runs_in isolate_freepages compact_zone do_huge_pmd_anonymous_page handle_mm_fault
    has text 'compact memory for a huge page'
}
