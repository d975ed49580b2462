# shellcheck shell=bash
# Requests and calls, rule by rule. tests/sockets.sh has the words of the traces.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

two_clients() {
    listens 5 6
    polls 1 && gets 10 5
    arrives 12 6
    sends 50 5 && reads 51 6 && sends 52 6 && polls 53
    gets 70 5 && sends 71 5 && sends 75 5 && closes 90 5
}

test_a_request_lasts_from_its_arrival_to_its_last_send() {
    two_clients >trace
    requests_are '10-50, 12-52, 70-75'
    rows_are 'SELECT service, queued_ns / 1000000 FROM requests ORDER BY start_ns' \
        '10.0.0.1:80 0, 10.0.0.1:80 39, 10.0.0.1:80 0'
}

test_without_arrivals_a_request_begins_at_the_wake_up_and_a_warning_says_so() {
    two_clients | grep -v tcp_probe >trace
    requests_are '10-50 unseen, 10-52 unseen, 70-75 unseen'
    reasons_are 'client 10.0.0.1:80, client 10.0.0.1:80'
    report trace
    holds 'any(.warnings[]; test("arrival of 3 requests was not seen.*tcp:tcp_probe"))'
}

test_system_calls_alone_show_accepted_connections() {
    two_clients | grep -Ev 'tcp_|inet_sock' >trace
    rows_are 'SELECT service, count(*) FROM requests' 'socket 3 3'
}

test_connections_older_than_the_trace_are_told_by_their_ports() {
    {
        at 0 0 idle && switch R loop-1
        polls 1 && gets 10 5 && sends 11 5 && polls 12 && gets 20 20 && polls 21
        gets 30 5 && sends 31 20 && polls 32 && gets 40 20 && sends 41 5
    } >trace
    requests_are '10-11, 30-41'
    calls_are '30: 31-40'
}

test_a_greeting_a_last_message_and_a_bare_acknowledgement_are_no_requests() {
    {
        listens 5 6
        sends 1 5 && polls 2 && arrives 3 5 0 && gets 10 5 && sends 11 5
        polls 12 && gets 20 5 && closes 21 5 && does 22 read 6 0 && closes 23 6
    } >trace
    requests_are '10-11'
}

test_what_is_unanswered_at_the_end_is_unfinished() {
    {
        listens 5 6
        polls 1 && gets 5 6 && sends 6 6 && polls 7 && gets 10 5 && connects 11 20 && sends 11 20
        arrives 30 6 && does 60 fsync 9 0
    } >trace
    requests_are '5-6, 10-60 unfinished, 30-60 unfinished'
    calls_are '10: 11-60'
    run 0 whywait report trace
    has out 'max 1 ms; 2 unanswered, for up to 50 ms'
}

test_a_stream_that_is_never_answered_is_no_request() {
    { listens 5 && polls 1 && gets 10 5 && polls 11 && gets 20 5 && polls 21 && gets 30 5 && polls 31; } >trace
    requests_are ''
}

test_a_push_does_not_lengthen_the_request_before_it() {
    {
        listens 5 6
        polls 1 && gets 10 5 && sends 11 5 && polls 12
        gets 500 6 && sends 501 5 && sends 502 6 && polls 503 && gets 900 6 && sends 901 5 && sends 902 6
    } >trace
    requests_are '10-11 blurred, 500-502, 900-902'
    report trace
    holds 'any(.warnings[]; test("blurred|unframed|do not pair"))'
}

test_a_farewell_after_the_client_has_gone_is_not_part_of_the_answer() {
    { listens 5 && polls 1 && gets 10 5 && sends 11 5 && polls 12 && wakes 700 && does 700 read 5 0 && sends 701 5; } >trace
    requests_are '10-11'
}

test_a_long_answer_goes_on_over_other_turns() {
    {
        listens 5 6
        polls 1 && gets 10 5 && sends 11 5 65536 && polls 12
        gets 50 6 && sends 51 6 && sends 52 5
    } >trace
    requests_are '10-52, 50-51'
}

chained_calls() {
    listens 5 6
    polls 1 && gets 10 5 && connects 10 20 && sends 11 20 && polls 11
    gets 12 6 && connects 12 21 && sends 13 21 && polls 13
    gets 20 20 && sends 21 20 && polls 22
    gets 30 21 && sends 31 6 && polls 32
    gets 200 20 && closes 200 20 && sends 201 5 && polls 202
}

test_an_event_loop_s_request_waited_for_the_chain_of_calls_before_its_answer() {
    chained_calls >trace
    requests_are '10-201, 12-31'
    calls_are '10: 11-20 inferred, 10: 21-200 inferred, 12: 13-30 inferred'
}

test_answers_that_are_read_together_go_to_their_own_requests() {
    {
        listens 5 6
        polls 1 && gets 10 5 && connects 11 20 && sends 11 20 && polls 11
        gets 15 6 && connects 16 21 && sends 16 21 && polls 16
        arrives 39 20 && gets 40 21 && reads 40 20 && sends 41 5 && sends 42 6
    } >trace
    calls_are '10: 11-39 inferred, 15: 16-40 inferred'
}

test_a_slow_connect_and_a_call_that_is_given_up_were_waited_for() {
    {
        listens 5
        polls 1 && gets 10 5 && connects 11 20 && polls 11 && wakes 90 && sends 91 20 && polls 91
        wakes 400 0 && closes 400 20 && sends 401 5
    } >trace
    calls_are '10: 11-90, 10: 91-400'
    reasons_are 'client 10.0.0.1:80, peer 10.0.0.9:5432, -'
}

test_a_poll_has_a_reason_only_if_a_socket_ended_it() {
    {
        listens 5
        polls 1 && wakes 5 && does 5 accept4 3 6
        polls 6 && gets 10 5
        polls 11 && wakes 20 && does 20 read 9 8 && sends 21 5
        polls 22 && wakes 30 0
        polls 31 && wakes 40 && arrives 41 6 && reads 42 6 && sends 43 6
        polls 44 && at 50 1 idle && switch R other-9
    } >trace
    reasons_are 'client 10.0.0.1:80, client 10.0.0.1:80, -, -, -, client 10.0.0.1:80'
}

test_no_request_is_followed_across_lost_events() {
    {
        listens 5
        polls 1 && gets 10 5 && sends 11 5 && polls 12 && gets 20 5
        echo 'CPU:0 [LOST 50 EVENTS]'
        sends 800 5 && polls 801 && gets 810 5 && sends 811 5
    } >trace
    requests_are '10-11, 810-811'
    report trace
    holds 'any(.warnings[]; test("lost for 780.* lack the requests of that time"))'
}

test_a_reused_descriptor_is_not_the_old_connection() {
    {
        listens 5
        polls 1 && gets 10 5 && sends 11 5 && closes 12 5
        does 20 read 5 9 && sends 90 5
    } >trace
    requests_are '10-11'
}

test_the_events_format_states_requests_calls_and_reasons() {
    cat >trace <<'END'
whywait-events 1
endpoint db name=10.0.0.9:5432
100.040 request worker api start=100.005 taken=100.006 blurred=1
100.038 call worker db start=100.007
100.090 call worker db start=100.007
100.050 request worker api start=100.060
100.045 call worker db start=100.044
100.000 block worker socket reason=client subject=api
100.005 wake worker reason=quota subject=/web
100.006 run worker
100.007 block worker socket reason=peer subject=10.0.0.9:5432
100.038 wake worker reason=not-yet-invented
100.039 run worker
END
    requests_are '5-40 blurred'
    calls_are '5: 7-38'
    rows_are 'SELECT state, reason, reason_subject FROM slices WHERE reason NOT NULL' \
        'waiting client api, woken quota /web, waiting peer 10.0.0.9:5432'
    report trace
    holds 'any(.warnings[]; test("2 unreadable lines skipped; the first is line 6"))'
}

test_an_export_has_the_same_requests_and_gives_the_same_report() {
    { chained_calls && at 300 1 idle && switch R loop-2 && at 310 1 loop-2 && switch S idle; } >trace
    run 0 whywait export --format events -o again trace
    for query in 'FROM requests' 'FROM request_calls' 'FROM waits'; do
        diff <(whywait sql trace "SELECT * $query") <(whywait sql again "SELECT * $query")
    done
    diff <(whywait report --json trace | jq 'del(.source, .format)') \
        <(whywait report --json again | jq 'del(.source, .format)')
}

test_an_accept_that_began_before_the_trace_gives_a_served_connection() {
    {
        at 0 0 idle && switch R loop-1
        at 0 0 loop-1 && returns accept4 5
        polls 1 && gets 10 5 && sends 11 5
    } | sed 's/:80 /:50000 /; s/sport=80/sport=50000/' >trace
    rows_are 'SELECT service, ms(start_ns) FROM requests' '10.0.0.1:50000 10'
}

test_an_answer_may_be_sendfile_or_a_write_that_perf_could_not_format() {
    {
        listens 5 16
        polls 1 && gets 10 5 && does 12 sendfile64 5 9 && arrives 19 16 && reads 20 16
        at 25 0 loop-1
        echo "$PREFIX sys_enter_write: [FAILED TO PARSE] __syscall_nr=1 fd=16 buf=0x1000 count=9"
    } >trace
    requests_are '10-12, 19-25'
}

test_a_restarted_call_keeps_its_name() {
    {
        at 0 0 idle && switch R loop-1
        does 1 poll 0 -516
        at 2 0 loop-1 && call restart_syscall '' && switch S idle
        at 9 1 idle d.h2. && wake loop-1
        at 9 0 idle && switch R loop-1
        at 9 0 loop-1 && returns restart_syscall 0
    } >trace
    rows_are 'SELECT object_name, cause FROM waits' 'poll timer'
}

test_a_request_directly_behind_a_handshake_is_not_pipelined() {
    {
        listens 5
        polls 1 && gets 10 5 && sends 11 5 && polls 12
        gets 20 5 && arrives 21 5 && sends 22 5 && reads 23 5 && sends 90 5
    } >trace
    requests_are '10-11, 20-22, 21-90'
}

test_raw_fields_give_the_same_service() {
    two_clients | sed -E 's/family=AF_INET/family=2/; s/protocol=IPPROTO_TCP/protocol=6/; s/TCP_LISTEN/10/
        s/saddr=10.*:10.0.0.9/saddr=ARRAY[0a, 00, 00, 01] daddr=ARRAY[0a, 00, 00, 09] saddr_v6= daddr_v6=/' >trace
    rows_are 'SELECT service, count(*), sum(arrival_unseen) FROM requests' '10.0.0.1:80 3 0'
}

test_a_new_thread_has_the_descriptors_of_its_creator() {
    {
        listens 5
        at 1 0 loop-1 && spawn worker-2 && switch S worker-2
        { does 10 read 5 9 && sends 12 5; } | sed 's/loop-1/worker-2/'
    } >trace
    rows_are 'SELECT name, service FROM requests' 'worker 10.0.0.1:80'
}

test_draining_what_is_left_of_a_request_blurs_nothing() {
    { listens 5 && polls 1 && gets 10 5 && sends 20 5 && reads 21 5 && does 30 fsync 9 0; } >trace
    requests_are '10-20'
}

test_a_connection_that_is_never_accepted_is_a_request_only_where_accepts_are_deferred() {
    stalls() { established 10 7 && does 60 fsync 9 0; }
    { listens && arrives 1 20 && established 2 5 && does 3 accept4 3 5 && reads 3 5 && sends 4 5 && stalls; } >trace
    requests_are '2-4, 10-60 unfinished'
    { listens && established 2 5 && arrives 2 5 && does 3 accept4 3 5 && reads 3 5 && sends 4 5 && stalls; } >trace
    requests_are '2-4'
}

test_a_deferred_accept_s_request_arrives_with_its_connection() {
    {
        listens
        established 2 5 && does 3 accept4 3 5 && polls 4 && gets 10 5
        established 12 6 && sends 50 5 && does 51 accept4 3 6 && reads 52 6 && sends 53 6
    } >trace
    requests_are '10-50, 12-53'
}

test_a_poll_for_room_to_send_waits_for_the_other_end() {
    {
        listens 5
        polls 1 && gets 10 5 && connects 11 20 && sends 11 20 -11
        polls 12 && wakes 40 && sends 40 20 && polls 41 && gets 50 20 && sends 51 5 -11
        polls 52 && wakes 90 && sends 90 5
    } >trace
    reasons_are 'client 10.0.0.1:80, peer 10.0.0.9:5432, peer 10.0.0.9:5432, client 10.0.0.1:80'
    requests_are '10-90'
}

test_the_wait_for_a_peer_s_greeting_is_part_of_connecting() {
    {
        listens 5
        polls 1 && gets 10 5 && does 11 connect 20 0 state_becomes SYN_SENT 0 5432
        polls 12 && gets 80 20 && sends 81 5
    } >trace
    calls_are '10: 11-80'
    reasons_are 'client 10.0.0.1:80, peer 10.0.0.9:5432'
}

test_a_write_that_blocks_on_a_pipe_is_no_wait_for_the_next_client() {
    {
        listens 5 6
        polls 1 && gets 10 5 && sends 11 5
        at 12 0 loop-1 && call write 'fd: 9' && switch S idle
        arrives 20 6
        at 700 1 cat-2 && wake loop-1
        at 700 0 idle && switch R loop-1
        at 700 0 loop-1 && returns write 9
        reads 701 6 && sends 702 6
    } >trace
    rows_are "SELECT ifnull(reason, '-') FROM waits WHERE duration_ns > 6e8" '-'
}

test_a_long_poll_that_another_client_ends_is_a_plain_request() {
    { listens 5 6 && polls 1 && gets 10 5 && polls 11 && gets 60 6 && sends 61 5 && sends 62 6; } >trace
    requests_are '10-61, 60-62'
}

test_a_request_is_unfinished_if_the_workers_that_would_accept_it_have_exited() {
    {
        listens
        at 1 0 loop-1 && echo "$PREFIX task_newtask: pid=2 comm=worker clone_flags=1200000 oom_score_adj=0"
        switch S worker-2
        { does 2 accept4 3 5 && arrives 3 5 && reads 3 5 && sends 4 5 && closes 5 5; } | sed s/loop-1/worker-2/
        at 6 0 worker-2 && echo "$PREFIX sched_process_exit: comm=worker pid=2 prio=120" && switch X idle
        arrives 10 6
        at 500 0 idle && switch R loop-1
    } >trace
    requests_are '3-4, 10-500 unfinished'
}

test_polls_that_expire_during_a_call_are_for_the_peer_only_if_it_answers() {
    calls_peer() { at 0 0 idle && switch R loop-1 && connects 1 20 && sends 1 20 && ticks 2 70 && ticks 71 140; }
    { calls_peer && polls 141 && gets 200 20 && ticks 201 270; } >trace
    reasons_are 'peer 10.0.0.9:5432, peer 10.0.0.9:5432, peer 10.0.0.9:5432, -'
    { calls_peer && closes 141 20; } >trace
    reasons_are '-, -'
}
