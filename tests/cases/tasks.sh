# shellcheck shell=bash
# Goroutines and other tasks, from the notes of a source to findings. tests/tasks.sh has the words
# of the traces.
# shellcheck source=tests/tasks.sh
source "$TESTS/tasks.sh"

readonly SEEN='405ms task 1 holder by=7 at=150ms site=refresh'

test_a_request_waits_for_what_the_holder_of_its_mutex_does() {
    held_across_a_call "$SEEN" >trace
    first_finding_has '^Requests wait for a lock: 2 requests lost 245 ms each' \
        'a goroutine, for mutex in main.price \(shop.go:20\)' 'Handler: main.checkout' \
        'Held by: goroutine 7 \(seen\), which waits for an answer from 10.0.0.9:5432, at .*main.refresh'
    rows_of 'SELECT t.name FROM requests r JOIN threads t ON t.id = r.task ORDER BY r.start_ns' \
        'goroutine 1, goroutine 2'
    run 0 whywait why trace
    has out '^goroutine 1 took 290 ms to finish a request' 'The stack of goroutine 7, which held it up'
}

test_a_holder_that_is_named_for_one_waiter_holds_up_the_others_too() {
    held_across_a_call "$SEEN inferred=1" >trace
    holders_of 2 '200-400 7 inferred'
    first_finding_has 'Held by: goroutine 7 \(inferred\)'
}

test_a_holder_that_is_not_known_is_said_to_be_so_and_nothing_near_is_blamed() {
    held_across_a_call '' >trace
    first_finding_has '^Requests wait for a lock' 'Held by: not known'
    lacks finding 'refresh|5432'
    tasks_are 'goroutine 1, goroutine 2'
}

test_a_holder_that_was_seen_outranks_one_that_was_inferred() {
    held_across_a_call $'130ms task 1 holder by=8 inferred=1\n405ms task 2 holder by=7 at=399ms' >trace
    holders_of 1 '110-400 7 seen'
}

test_a_call_that_the_order_of_events_gave_to_a_waiter_is_taken_away() {
    held_across_a_call '' | sed '/^400ms request.*connection=1/a 399ms call m0 db start=111ms inferred=1' >trace
    rows_of 'SELECT count(*) FROM request_calls' 0
    first_finding_has '^Requests wait for a lock'
}

test_idle_goroutines_and_those_of_quick_requests_are_not_kept() {
    local g
    {
        held_across_a_call "$SEEN"
        for ((g = 100; g < 2100; g++)); do serves $g; done
    } >trace
    tasks_are 'goroutine 1, goroutine 2, goroutine 7'
    rows_of 'SELECT count(*) FROM objects' 5
}

test_concurrency_counts_threads_alone() {
    batch >trace
    report trace
    about '.concurrency.serial_ns' 909
    about '.cpu_budget.work_ns' 909
    is '[.threads[].kind] | sort | join(" ")' 'goroutine goroutine thread thread'
}

test_each_part_of_a_wait_goes_to_the_holder_of_that_time() {
    {
        go_server && serves 1 && naps 3 7 && naps 3 8
        calls 100 7 refresh && locks 110 1 && naps 250 7 && calls 250 8 audit && naps 400 8
        idles 400 1 && g 150 1 holder by=7 && g 300 1 holder by=8 && request 1 110 400
    } >trace
    holders_of 1 '110-250 7 seen, 250-400 8 seen'
    report trace
    is '[.causes[] | select(.through == "lock") | .time_ns | ms]' '[150,140]'
}

test_a_holder_does_not_answer_for_the_time_before_its_own_request_came() {
    {
        go_server && serves 1 && serves 2
        locks 100 1 && calls 300 2 charge && g 350 1 holder by=2 && idles 400 1 && idles 400 2
        request 1 100 400
    } >trace
    holders_of 1 '100-300, 300-400 2 seen'
}

test_the_waiter_that_got_a_semaphore_is_inferred_to_hold_it() {
    take_turns semaphore >trace
    first_finding_has '^Requests wait for a semaphore' \
        'among others \(inferred\), which waits for an answer from 10.0.0.9:5432'
    take_turns pool >trace
    first_finding_has '^Requests wait for a pool'
}

test_one_who_got_room_in_a_channel_is_not_taken_to_hold_it() {
    take_turns send >trace
    first_finding_has '^Requests wait for a channel' 'who holds it up is not known'
}

test_of_two_who_got_a_mutex_between_two_polls_neither_is_blamed() {
    {
        go_server && serves 1 && serves 2 && serves 3
        locks 100 1 && locks 101 2 && locks 102 3
        calls 200 1 charge && naps 200 2 && idles 400 1 && idles 400 2 && idles 400 3
        request 3 102 400
    } >trace
    holders_of 3 '102-400'
}

test_a_wait_that_no_poll_saw_inside_a_request_is_not_that_request_s() {
    {
        go_server && serves 1
        SLACK=20ms locks 100 1 && SLACK=20ms idles 315 1
        request 1 100 300 && request 1 305 312
    } >trace
    rows_of 'SELECT start_ns / 1000000 FROM requests WHERE task' 100
}

test_a_request_follows_the_tasks_that_it_starts_and_waits_for() {
    {
        go_server && serves 1
        g 100 1 wait group site=checkout
        g 100 5 start by=1 && naps 100 5 && g 150 5 end
        g 100 6 start by=1 && calls 100 6 audit && g 400 6 end
        g 90 9 start && naps 90 9 && g 400 9 end
        idles 400 1 && request 1 100 400
    } >trace
    first_finding_has '^Requests wait for 10.0.0.9:5432' 'main.audit'
    tasks_are 'goroutine 1, goroutine 6'
}

test_a_goroutine_in_a_system_call_waits_for_what_its_thread_does() {
    {
        go_server && serves 1
        echo 'thread m1 name=shop process=shop' && echo 'object log kind=file name=/data/log'
        echo '100ms run m1' && echo '101ms block m1 log reason=disk-sync site=charge'
        echo '399ms wake m1 cause=disk' && echo '399ms run m1'
        g 100 1 run on=m1 && idles 400 1 && request 1 100 400
    } >trace
    first_finding_has '^Requests wait for the disk' 'main.charge'
}

test_slow_streams_are_timed_and_named_and_make_no_percentiles() {
    { go_server && streams 5 100 350 Quote && streams 6 200 450 Quote; } >trace
    first_finding_has '^Requests wait for 10.0.0.9:5432: 2 requests lost 250 ms each' \
        'quick streams are not'
    is '.services[0] | [.requests, .p50_ns, .p99_ns]' '[null,null,null]'
    is '.handlers[0] | [.requests, .p50_ns, .p99_ns, .max_ns]' '[2,null,null,250000000]'
}

test_a_stream_that_only_stands_is_no_request_but_one_that_hangs_is() {
    {
        go_server && g 100 5 serve label=Watch && g 100 5 wait select site=checkout
        g 200 6 serve label=Put && locks 200 6
    } >trace
    rows_of 'SELECT name, unfinished, uncounted FROM requests' 'goroutine 6 1 1'
}

test_a_stream_that_the_socket_has_timed_too_counts_once() {
    {
        go_server && g 101 5 serve label=Quote connection=4 && calls 101 5 charge && g 349 5 end
        request 4 100 350
    } >trace
    rows_of 'SELECT start_ns / 1000000, task > 0, uncounted FROM requests' '100 1 0'
}

test_a_task_s_timer_is_not_blamed_while_another_task_keeps_the_loop() {
    {
        go_server | sed '/^site goexit/d; /^site serve/d; /^2ms block/d; /wake m0/d'
        g 3 1 connection connection=1 && naps 100 1 && g 105 2 run on=m0
        for ((at = 106; at < 400; at += 4)); do echo "${at}ms sample m0 site=crunch weight=4000000"; done
        g 400 2 end && g 400 1 end && request 1 100 400 && echo '500ms exit m0'
    } >trace
    first_finding_has '^Requests queue behind other work' 'main.crunch'
}

test_the_critical_path_of_a_batch_goes_through_its_goroutines() {
    batch >trace
    first_finding_has 'goroutine 2 runs alone in main.crunch'
    rows_of "SELECT name, sum(duration_ns) / 1000000 FROM path GROUP BY 1 ORDER BY 2 DESC" \
        'goroutine 2 890, goroutine 1 18, shop 1'
}

test_goroutines_that_hold_each_other_s_mutexes_are_a_deadlock() {
    crosswise named >trace
    first_finding_has "^Deadlock: goroutines wait for each other's locks" \
        'goroutine 2 waits for .* held by goroutine 3' 'the holders are inferred'
    crosswise unnamed >trace
    first_finding_has '^Probable deadlock: goroutines end up waiting for different locks'
}

test_a_send_under_a_mutex_that_the_receiver_needs_is_a_deadlock() {
    {
        go_server && g 3 1 wait group site=main main=1 && naps 3 9
        g 100 2 wait send site=refresh && locks 101 3 audit && g 110 3 holder by=2
    } >trace
    first_finding_has '^Probable deadlock: goroutines wait for each other' \
        'goroutine 3 waits .* held by goroutine 2' 'goroutine 2 waits 900 ms to send on channel'
}

test_a_daemon_whose_workers_wait_for_work_is_no_deadlock() {
    {
        go_server && g 3 1 wait group site=main main=1 && naps 3 9
        g 100 2 wait receive site=refresh && g 100 3 wait receive site=refresh
    } >trace
    report trace
    holds 'all(.findings[]; .kind != "deadlock")'
}

test_an_export_has_the_tasks_and_gives_the_same_report() {
    local trace
    held_across_a_call "$SEEN" >server
    batch >run
    { go_server && streams 5 100 350 Quote; } >grpc
    for trace in server run; do
        report $trace && query '[.findings, .causes, .threads, .services]' >before
        whywait export $trace --format events >again
        report again && query '[.findings, .causes, .threads, .services]' >after
        diff before after
    done
    whywait export grpc --format events >trace
    rows_of 'SELECT name, uncounted FROM requests' 'goroutine 5 1'
}

test_a_prediction_does_not_pretend_to_change_a_task_s_lock() {
    held_across_a_call "$SEEN" >trace
    refuses 1 'cannot change a task' whatif trace --without '*price*'
}

test_notes_that_make_no_sense_are_counted_and_the_rest_is_read() {
    {
        held_across_a_call "$SEEN"
        printf '%s\n' '500ms task 0 run' '500ms task 4 flies' '500ms task 4 wait godot' \
            '500ms task 4 holder by=4' '500ms task 4 served' '500ms task 5 end' '500ms task 5 end'
    } >trace
    first_finding_has 'goroutine 7'
    holds 'any(.warnings[]; test("3 .*lines"))'
}

test_goroutines_are_rows_that_a_stall_steps_through_and_their_lock_filters() {
    held_across_a_call "$SEEN" >trace
    view trace
    press e
    see 'go serve +1 .*mutex#[0-9]+, 290 ms, released by goroutine 7'
    see 'go main.repeat +7 .*10.0.0.9:5432'
    press .
    see 'Frame 2 of 2'
    press Escape L
    see 'mutex#[0-9]+ in main.price'
    press Enter 2
    see_no '^ shop +100'
    see 'go serve +[12] '
    quit
}

test_a_child_that_only_watches_its_parent_s_context_is_not_taken_for_its_waker() {
    {
        go_server && serves 1
        g 100 1 wait select site=checkout
        g 100 5 start by=1 && g 100 5 wait select site=audit && g 400 5 end
        idles 400 1 && request 1 100 400
    } >trace
    holders_of 1 '100-400'
}

test_a_worker_that_was_seen_to_answer_once_is_inferred_to_answer_again() {
    {
        go_server && serves 1
        g 100 1 wait receive site=price && naps 100 7 && g 150 1 holder by=7
        idles 200 1 && g 200 7 wait receive site=refresh
        g 300 1 wait receive site=price && naps 300 7 && idles 400 1 && g 400 7 wait receive site=refresh
        g 500 1 wait receive site=price && idles 600 1
        request 1 100 200 && request 1 300 400 && request 1 500 600
    } >trace
    holders_of 1 '100-200 7 seen, 300-400 7 inferred, 500-600'
}

test_a_program_that_exits_between_two_polls_waited_for_the_child_that_was_at_work() {
    batch | sed '/^900ms task/d; $a 908ms task 1 end slack=2ms\n908ms task 2 end slack=2ms' >trace
    first_finding_has 'goroutine 2 runs alone in main.crunch'
}

test_a_child_in_a_long_system_call_was_at_work_when_its_program_exited() {
    {
        go_program
        at_line lock 90 audit && at_line start 95 main
        g 2 1 wait group address=0x200 site=main main=1
        g 2 2 start by=1 site=start && naps 2 2 lock
        g 50 3 start by=1 site=start && g 50 3 run on=m0
        g 600 1 end && g 600 2 end && g 600 3 end
        echo '600ms exit m0'
    } >trace
    report trace
    holds '.causes[0].text | test("goroutine 3|shop") and (test("sleeps") | not)'
}

test_a_task_that_seems_to_outlast_its_carrier_was_in_that_thread_s_call() {
    {
        go_program
        printf '%s\n' 'thread m1 tid=101 name=shop process=shop' 'object log kind=file name=/srv/log' '1ms run m1'
        g 2 1 wait group address=0x200 site=main main=1
        g 2 2 start by=1 site=audit && g 2 2 run on=m1
        printf '%s\n' '3ms block m1 log site=audit' '597ms wake m1 cause=disk' '597ms run m1' '598ms exit m1'
        g 600 1 end && g 600 2 end
        echo '600ms exit m0'
    } >trace
    report trace
    holds '.causes[0].text | test("waits.*/srv/log")'
}

test_whatever_the_notes_say_each_track_is_whole() {
    local seed
    for seed in {1..12}; do
        random_notes "$seed" >trace
        report trace
        rows_of "SELECT count(*) FROM threads t WHERE end_ns - start_ns !=
                 (SELECT ifnull(sum(duration_ns), 0) FROM slices WHERE thread = t.id)" 0
    done
}

# Three requests of one connection each wait 600 ms for a select, which a timer or goroutine 7 ends.
# The argument is what that does meanwhile.
waits_three_times() {
    local at
    go_server | sed '/wake m0/d' && serves 1
    for at in 100 800 1500; do
        g $at 1 wait select site=price && idles $((at + 600)) 1
        [[ -z $1 ]] || { "$1" $((at + 1)) 7 refresh && g $((at + 300)) 1 holder by=7 && naps $((at + 600)) 7; }
        printf '%s\n' "$((at + 599))ms wake m0 cause=timer" "$((at + 599))ms run m0" \
            "$((at + 601))ms block m0 poll reason=unseen"
    done
    for at in 100 800 1500; do request 1 $at $((at + 600)); done
}

test_a_request_is_no_long_poll_if_another_task_works_for_it() {
    waits_three_times '' >trace
    report trace
    is '[.services[0].standing, .findings]' '[1,[]]'
    waits_three_times calls >trace
    first_finding_has '^Requests wait for 10.0.0.9:5432'
}

# recorded NAME: an entry of the corpus, whose requests and calls come from its sockets' events.
recorded() { ln -sf "$TESTS/corpus/$1.journal" trace; }

test_a_real_request_finds_its_goroutine_by_its_connection() {
    recorded go_mutex_across_a_call
    first_finding_has '^Requests wait for a lock' 'Held by: goroutine [0-9]+ \(seen\).*refreshRates'
    rows_of 'SELECT count(*) FROM requests WHERE duration_ns > 50000000 AND (task IS NULL OR calls)' 0
    recorded go_sql_pool
    first_finding_has '^Requests wait for a pool' loadAccount 'at most 2 calls at a time'
}

test_a_real_call_has_the_stack_of_the_goroutine_that_waited_for_it() {
    recorded go_call_in_a_child
    first_finding_has '^Requests wait for 127.0.0.1:47812' 'a goroutine waits .* main.fetch'
    recorded grpc_slow_method
    first_finding_has '^Requests wait for 127.0.0.1' quoteShipping
    holds '.services[0].p99_ns == null and .peers[0].calls <= (.handlers | map(.requests) | add)'
}

test_a_real_job_is_explained_through_its_goroutines() {
    recorded go_batch_sleeps_under_lock
    first_finding_has '^mutex in main.flushCache .* holds up the run' 'which sleeps'
    recorded go_send_under_lock
    first_finding_has '^Probable deadlock' 'to send on channel .*main.publish' 'mutex in main.consume'
}
