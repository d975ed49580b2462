# shellcheck shell=bash
# Who ended a wait, rule by rule. In each trace a-1 starts b-2, then waits from 1 ms on.

begin() {
    at 0 0 idle && switch R a-1
    at 0 0 a-1 && spawn b-2
    at 0 1 idle && switch R b-2
    at 1 0 a-1 && "$@" && switch S idle
}

# resume MS CALL RESULT
resume() {
    at "$1" 0 idle && switch R a-1
    at "$1" 0 a-1 && returns "$2" "$3"
}

ended_by() {
    report trace --view transitions
    is '[.rows[] | select(.to == "a") | "\(.from) \(.certainty)"] | join(", ")' "$1"
}

test_the_waker_is_the_task_current_at_the_waking() {
    {
        begin futex 601040 80 2
        at 5 1 b-2 && futex 601040 81 1 && wake a-1
        at 6 0 idle d.h2. && wake a-1 wakeup
        resume 6 futex 0
    } >trace
    ended_by 'b seen'
}

test_the_task_under_an_interrupt_is_a_bystander() {
    {
        begin call read 'fd: 3, buf: 0, count: 1'
        at 5 1 b-2 d.h2. && wake a-1
        resume 6 read 1
    } >trace
    ended_by '(interrupt) seen'
}

# lands_on CALL DESCRIPTOR: b-2 has read from descriptor 4.
lands_on() {
    begin call read 'fd: 3, buf: 0, count: 1'
    at 4 1 b-2 && call read 'fd: 4, buf: 0, count: 1' && returns read 1
    at 5 1 b-2 && call "$1" "fd: $2, buf: 0, count: 1"
    at 5 1 b-2 d.s2. && wake a-1
    resume 6 read 1
}

test_a_softirq_is_loopback_only_inside_a_send_on_a_socket() {
    lands_on write 4 >trace
    ended_by 'b inferred'
    lands_on sendto 5 >trace
    ended_by 'b inferred'
    lands_on write 5 >trace
    ended_by '(network) inferred'
}

test_without_flags_a_sleep_is_ended_by_its_timer() {
    {
        begin call nanosleep 'rqtp: 0, rmtp: 0'
        at 5 1 b-2 && wake a-1
        resume 6 nanosleep 0
    } | sed 's/ d..2. / /' >trace
    ended_by '(timer) seen'
}

test_without_flags_a_futex_waker_must_be_in_a_futex_call() {
    {
        begin futex 601040 80 2
        at 5 1 b-2 && wake a-1
        resume 6 futex 0
    } | sed 's/ d..2. / /' >trace
    ended_by '(unknown) unknown'
}

test_a_wait_cut_short_by_a_signal_is_unresolved() {
    {
        begin futex 601040 80 2
        at 5 1 b-2 && wake a-1
        resume 6 futex -512
    } >trace
    ended_by '(unresolved) seen'
}

test_a_waking_before_the_switch_out_means_no_wait() {
    {
        at 0 0 idle && switch R a-1
        at 1 0 a-1 && futex 601040 80 2
        at 2 1 b-2 && wake a-1
        at 3 0 a-1 && switch S idle
        resume 6 futex 0
    } >trace
    report trace --all
    is 'thread("a") | [.runnable_ns, .waiting_ns] | ms' '[3,0]'
    is .objects '[]'
}

test_a_wait_after_no_wait_is_no_retry() {
    {
        at 0 0 idle && switch R a-1
        at 1 0 a-1 && futex 601040 80 2
        at 2 1 b-2 && wake a-1
        at 3 0 a-1 && switch S idle
        resume 6 futex 0
        at 6.01 0 a-1 && futex 601040 80 2 && switch S idle
        at 9.01 1 b-2 && futex 601040 81 1 && wake a-1
        resume 9.01 futex 0
    } >trace
    report trace --all
    is '.stalls | map(select(.kind == "lock").length_ns | ms)' '[3]'
}

test_a_lost_race_is_one_wait() {
    {
        begin futex 601040 80 2
        at 3 1 b-2 && futex 601040 81 1 && wake a-1
        resume 3.01 futex 0
        at 3.02 0 a-1 && futex 601040 80 2 && switch S idle
        at 9 1 b-2 && futex 601040 81 1 && wake a-1
        resume 9.01 futex 0
    } >trace
    report trace
    is '[.objects[0].waits, (.stalls[0].length_ns | ms)]' '[1,8]'
}

test_lost_events_become_unknown_time() {
    {
        begin futex 601040 80 2
        at 2 1 b-2 && call getpid ''
        echo 'CPU:1 [LOST 7 EVENTS]'
        at 8 1 b-2 && call getpid ''
        resume 9 futex 0
    } >trace
    report trace
    is 'thread("a") | [.waiting_ns, .unknown_ns] | ms' '[1,7]'
    has err '7 events lost'
}

test_a_reused_tid_is_another_thread() {
    {
        begin call pause ''
        at 2 1 b-2 && switch X idle
        resume 3 pause 0
        at 4 0 a-1 && spawn c-2
        at 5 1 idle && switch R c-2
        at 6 1 c-2 && switch X idle
    } >trace
    report trace
    is '[.threads[] | select(.tid == 2) | [.name, (.running_ns | ms)]] | sort' '[["b",2],["c",1]]'
}

test_unlocking_a_pi_mutex_is_no_empty_wake() {
    {
        at 0 0 idle && switch R a-1
        at 1 0 a-1 && futex 601040 87 0
        at 2 0 a-1 && returns futex 0
        at 3 0 a-1 && futex 601080 81 1
        at 4 0 a-1 && returns futex 0
        at 5 0 a-1 && switch S idle
    } >trace
    run 0 whywait sql trace --json 'SELECT empty_wakes FROM threads'
    is '.[0].empty_wakes' 1
}
