# shellcheck shell=bash
# Which threads are the kernel's is decided by evidence, and only then by the shape of a name.

# passes TASK: it takes CPU 0 and leaves it.
passes() {
    at 1 0 idle && switch R "$1"
    at 1 0 "$1" && switch S idle
}

kernel_tids_are() {
    run 0 whywait sql trace --all --json 'SELECT tid FROM threads WHERE in_kernel ORDER BY tid'
    is 'map(.tid)' "$1"
}

test_a_name_counts_only_in_its_exact_shape() {
    local name tid=10
    for name in kworker/0:1H kworker/u8:2 ksoftirqd/3 rcu_preempt irq/24-nvme0q1 jbd2/sda1-8 kswapd0 \
        rcu_reclaim kworker/x irq/handler migration/db kswapd_tuner watchdog/http; do
        passes "$name-$((tid++))"
    done >trace
    kernel_tids_are '[10,11,12,13,14,15,16]'
}

test_evidence_outranks_a_name() {
    {
        at 0 0 app-500 && spawn kworker/0:1-501
        echo "$PREFIX sched_process_fork: comm=app pid=500 child_comm=kswapd0 child_pid=502"
        at 0 1 kthreadd-2
        echo "$PREFIX sched_process_fork: comm=kthreadd pid=2 child_comm=kthreadd child_pid=30"
        echo "$PREFIX sched_process_fork: comm=kthreadd pid=2 child_comm=kthreadd child_pid=31"
        passes vendor_driver-30
        at 2 0 modprobe-31 && echo "$PREFIX sched_process_exec: filename=/sbin/modprobe pid=31 old_pid=31"
        at 3 0 rcu_sched-600 && call read 'fd: 3, buf: 0, count: 1'
        at 4 0 'ksoftirqd/0-701 ( 700)' && wake app-500
    } >trace
    kernel_tids_are '[2,30]'
}

test_a_stack_tells_whose_thread_it_is() {
    local frames='\tffffffff81000010 schedule ([kernel.kallsyms])\n\t%s\n\n'
    local switch='[000] 100.000000: sched:sched_switch:'
    # shellcheck disable=SC2059 # the frames are a format
    {
        echo "kswapd0 500 $switch kswapd0:500 [120] S ==> flusher:40 [120]"
        printf "$frames" '401000 main (/usr/bin/app)'
        echo "flusher 40 $switch flusher:40 [120] S ==> swapper/0:0 [120]"
        printf "$frames" 'ffffffff81000020 kthread ([kernel.kallsyms])'
    } >trace
    kernel_tids_are '[40]'
}
