# shellcheck shell=bash
# What is no part of a request or a call, and which connections have requests that cannot be timed.
# tests/sockets.sh has the words of the traces.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

# exchange MS DESCRIPTOR: a request of 20 bytes is answered within a millisecond.
exchange() { gets "$1" "$2" 20 && sends $(($1 + 1)) "$2" 90 && polls $(($1 + 1)); }

test_the_pause_after_a_message_that_gets_no_answer_is_no_part_of_a_request() {
    {
        listens 5 && polls 1
        for start in 10 300 600; do exchange $start 5 && gets $((start + 2)) 5 && polls $((start + 2)); done
        wakes 900 0
    } >trace
    requests_are '10-11, 300-301, 600-601'
}

test_a_body_that_comes_in_parts_is_one_request() {
    {
        listens 5 6 && polls 1
        gets 10 5 1448 && polls 10 && gets 60 5 1448 && polls 60 && gets 110 5 && sends 111 5 && polls 112
        gets 200 6 && polls 200 && gets 200.5 6 && sends 202 6
    } >trace
    requests_are '10-111, 200-202'
}

test_a_worker_that_blocks_for_the_rest_of_a_first_request_keeps_it_whole() {
    {
        listens 5 && arrives 10 5 && reads 10 5
        at 11 0 loop-1 && call read 'fd: 5' && switch S idle
        arrives 300 5 && wake loop-1
        at 300 0 idle && switch R loop-1
        at 300 0 loop-1 && copies 5 && returns read 9
        sends 301 5
    } >trace
    requests_are '10-301'
}

# blocks FROM TO FUNCTION: the worker sleeps there in a read, until data comes.
blocks() {
    at "$1" 0 loop-1 && call read 'fd: 5' && switch S idle
    printf '%s <stack trace>\n => schedule\n => %s\n' "$PREFIX" "$3"
    arrives "$2" 5 && wake loop-1
    at "$2" 0 idle && switch R loop-1
    at "$2" 0 loop-1 && copies 5 && returns read 9
}

test_a_worker_s_stack_tells_the_rest_of_a_request_from_the_next_message() {
    waits_in() { listens 5 && blocks 1 10 next && sends 11 5 && blocks 12 20 next && blocks 21 300 "$1" && sends 301 5; }
    waits_in body >trace
    requests_are '10-11, 20-301'
    waits_in next >trace
    requests_are '10-11, 300-301'
}

test_a_message_that_comes_during_a_request_s_call_does_not_end_the_request() {
    {
        listens 5 && polls 1 && gets 10 5 && connects 11 20 && sends 11 20 && polls 11
        gets 50 5 && polls 50 && gets 90 20 && sends 91 5
    } >trace
    requests_are '10-91'
}

# statement MS: a request's call is closed with 5 bytes that get no answer.
statement() {
    gets "$1" 5 && sends $(($1 + 1)) 20 && polls $(($1 + 1))
    gets $(($1 + 5)) 20 && sends $(($1 + 5)) 20 5 && sends $(($1 + 6)) 5 && polls $(($1 + 6))
}

test_a_message_that_gets_no_answer_is_no_call_and_fills_no_pool() {
    {
        listens 5 6 && connects 1 20 && polls 1 && statement 10 && statement 300
        gets 400 6 && polls 400 && statement 500
        gets 600 5 && sends 650 20 && polls 650 && gets 655 20 && sends 656 5
    } >trace
    calls_are '10: 11-15, 300: 301-305, 500: 501-505 inferred, 600: 650-655 inferred'
    run 0 whywait export --format events -o events trace
    [[ $(grep -c ' limit ' events) == 0 ]]
}

test_a_call_that_nobody_tried_to_read_an_answer_to_does_not_lengthen_the_next() {
    asks() { sends "$1" 20 && finds_nothing "$1" 20 && polls "$1" && gets "$2" 20; }
    {
        listens 5 && connects 1 20 && polls 1 && gets 10 5
        asks 11 15 && sends 15 20 5 && ticks 16 300 && asks 300 305 && sends 306 5
    } >trace
    calls_are '10: 11-15, 10: 300-305'
}

test_calls_that_wait_in_line_on_one_connection_keep_their_start() {
    {
        listens 5 6 && connects 1 20 && polls 1
        gets 10 5 && sends 11 20 && polls 11 && gets 100 6 && sends 101 20 && polls 101
        gets 300 20 && sends 301 5
    } >trace
    calls_are '10: 11-300 inferred'
}

test_a_peer_that_closes_an_idle_connection_does_not_lengthen_its_last_call() {
    {
        listens 5 && connects 1 20 && polls 1 && gets 10 5 && sends 11 20 && polls 11 && gets 15 20
        polls 16 && wakes 400 && does 400 read 20 0 && closes 400 20 && sends 401 5
    } >trace
    calls_are '10: 11-15'
}

test_a_send_that_only_closes_a_connection_is_no_answer() {
    idles() { listens 5 && polls 1 && exchange 10 5 && gets 20 5 && sends 21 5 && ticks 22 2000; }
    { idles && sends 2000 5 24 && closes 2000 5; } >trace
    requests_are '10-11, 20-21'
    { idles && sends 2000 5 24 && polls 2000 && gets 2001 5 24 && closes 2001 5; } >trace
    requests_are '10-11, 20-21'
    { idles && polls 2000 && gets 2500 5 24 && sends 2500 5 24 && closes 2500 5; } >trace
    requests_are '10-11, 20-21'
    { idles && sends 2000 5 500 && closes 2000 5; } >trace
    requests_are '10-11, 20-2000'
}

test_an_echo_is_a_request_though_another_worker_then_finds_the_client_gone() {
    {
        listens 5 && at 1 0 loop-1 && spawn worker-2 && polls 1 && exchange 10 5
        gets 20 5 && sends 20 5 && switch S worker-2
        { does 30 read 5 0 && closes 30 5; } | sed s/loop-1/worker-2/
    } >trace
    requests_are '10-11, 20-20'
}

test_a_segment_that_is_repeated_is_no_arrival() {
    { listens 5 && polls 1 && gets 10 5 && arrives 12 5 && sends 20 5 && polls 21 && gets 900 5 && sends 901 5; } >trace
    requests_are '10-20, 900-901'
    {
        listens 5 && polls 1 && exchange 10 5 && arrives 210 5 20 && arrives 610 5 20
        exchange 1500 5 && arrives 1700 5 20 && gets 3000 5 20 && does 3100 fsync 9 0
    } >trace
    requests_are '10-11, 1500-1501, 3000-3100 unfinished'
    {
        listens 5 && polls 1 && exchange 10 5 && arrives 210 5 20
        wakes 300 0 && ticks 301 400 && does 900 fsync 9 0
    } >trace
    requests_are '10-11'
}

test_a_batch_that_is_answered_in_turn_is_timed_from_its_arrivals() {
    { listens 5 && polls 1 && gets 10 5 && arrives 12 5 && sends 20 5 && reads 21 5 && sends 30 5; } >trace
    requests_are '10-20, 12-30'
    {
        listens 5 && polls 1 && gets 10 5 && sends 11 5 && arrives 20 5 && arrives 30 5
        reads 100 5 && sends 101 5 && reads 102 5 && sends 103 5
    } >trace
    requests_are '10-11, 20-101, 30-103'
}

test_no_connection_of_many_that_idle_is_timed_from_its_handshake() {
    arrives 0 5 >one
    established 0 5 >>one
    {
        listens && arrives 1 20
        established 2 5 && does 3 accept4 3 5 && arrives 2000 5
        # Other programs' arrivals push out the oldest.
        awk -v OFS= 'NR == 1 { sub(/100\.000000/, "102.000000"); sub(/=5$/, "=")
                               for (i = 100; i < 70000; i++) print $0, i }' one
        reads 2001 5 && sends 2002 5
    } >trace
    requests_are '2001-2002 unseen'
}

test_another_network_s_connection_to_the_same_port_is_no_request() {
    serves() { listens && does 2 accept4 3 5 && arrives 3 5 && reads 3 5 && sends 4 5; }
    { serves && arrives 10 7 && does 60 fsync 9 0; } >trace
    requests_are '3-4, 10-60 unfinished'
    { serves && HOST=10.0.0.2 arrives 10 7 && does 60 fsync 9 0; } >trace
    requests_are '3-4'
    {
        serves && established 9 7 && arrives 10 7
        arrives 11 7 | sed 's/:80 /:40007 /; s/9:40007 /9:80 /; s/cookie=7/cookie=77/'
        does 60 fsync 9 0
    } >trace
    requests_are '3-4'
}

test_a_packet_is_not_the_doing_of_a_thread_that_sends_elsewhere() {
    {
        listens 5 && at 1 0 loop-1 && spawn caller-2 && at 1 2 idle && switch R caller-2
        arrives 2 5 && reads 2 5
        at 3 2 caller-2 && call read 'fd: 9' && switch S idle
        at 10 0 loop-1 && call write 'fd: 5'
        arrives 10 20 | sed 's/<idle>-0 \[001\]/loop-1 [000]/'
        at 10 0 loop-1 ..s1. && wake caller-2
        at 11 2 idle && switch R caller-2
    } >trace
    rows_are 'SELECT cause, waker FROM waits' network
}

# streams MS DESCRIPTOR: an answer in three parts, 20 ms apart.
streams() {
    gets "$1" "$2" && sends "$1" "$2"
    ticks "$1" $(($1 + 20)) && sends $(($1 + 20)) "$2"
    ticks $(($1 + 20)) $(($1 + 40)) && sends $(($1 + 40)) "$2" && polls $(($1 + 40))
}

test_a_streamed_answer_is_whole_and_not_blurred() {
    {
        listens 5 6 && polls 1 && streams 10 5 && streams 51 5
        gets 100 5 && sends 100 5 && polls 100 && gets 120 6 && sends 120 6 && sends 120 5 && closes 121 5
    } >trace
    rows_are 'SELECT ms(start_ns), ms(end_ns), blurred FROM requests WHERE start_ns < 100.1e9' '10 50 0, 51 91 0'
}

test_a_late_part_that_the_client_was_waiting_for_is_no_push() {
    {
        listens 5 6 && polls 1 && exchange 10 5
        gets 100 6 && sends 100 6 && sends 101 5 500 && polls 101 && exchange 102 5
    } >trace
    requests_are '10-101, 100-100, 102-103'
}

test_a_heartbeat_that_runs_on_through_requests_is_no_answer() {
    beats() { wakes "$1" 0 && sends "$1" 5 && polls "$1"; }
    {
        listens 5 && polls 1 && exchange 10 5 && beats 100 && beats 200
        exchange 250 5 && beats 300 && exchange 330 5 && beats 400 && beats 500
    } >trace
    rows_are 'SELECT ms(start_ns), ms(end_ns), blurred FROM requests WHERE start_ns > 100.1e9' '250 251 1, 330 331 1'
}

test_a_push_that_a_loop_puts_off_for_a_round_is_no_answer() {
    {
        listens 5 6 && polls 1 && exchange 10 5
        gets 500 6 && does 500 epoll_wait 4 0 && sends 501 5 && sends 502 6
    } >trace
    requests_are '10-11 blurred, 500-502'
}

# passes MS: a slow request is passed by a quick one.
passes() {
    gets "$1" 5 && polls "$1" && exchange $(($1 + 10)) 5
    wakes $(($1 + 50)) 0 && sends $(($1 + 50)) 5 90 && polls $(($1 + 50))
}

test_answers_out_of_turn_blur_the_rest_of_their_connection() {
    { listens 5 && polls 1 && passes 10 && passes 100 && exchange 200 5 && exchange 300 5; } >trace
    requests_are '20-60, 110-111 blurred, 200-201 blurred, 300-301 blurred'
}

test_a_client_that_speaks_during_its_answers_blurs_its_connection() {
    # The first send is a ping, which the client returns before the answer has been sent.
    pings() {
        gets "$1" 5 && finds_nothing "$1" 5 && sends "$1" 5 && arrives "$1.1" 5 && sends "$1.2" 5
        reads "$1.3" 5 && polls "$1.4"
    }
    { listens 5 && polls 1 && pings 10 && exchange 50 5 && pings 100 && exchange 200 5; } >trace
    requests_are '10-10, 50-51, 100-100 blurred, 200-201 blurred'
}

# turns MS: a poll that does not sleep.
turns() { does "$1" epoll_wait 4 0; }

test_a_loop_that_puts_off_what_it_reads_has_its_calls_tied_in_order() {
    # It makes a request's first call two rounds after the read, and acts on an answer after one.
    {
        listens 5 6 7 && connected 0 20 && connected 0 21 && connected 0 22 && polls 1
        gets 10 5 && turns 10 && turns 10 && sends 11 20 && polls 11
        gets 20 6 && turns 20 && turns 20 && sends 21 21 && polls 21
        gets 30 20 && turns 30 && sends 31 20 && polls 31
        gets 40 7 && turns 40 && arrives 40 21 && reads 40 21 && turns 40 && sends 41 22 && sends 42 21 && polls 42
        arrives 49 22 && gets 50 21 && reads 50 22 && turns 50
        sends 51 6 && sends 51 6 && sends 52 7 && polls 52
        gets 60 20 && turns 60 && sends 61 5
    } >trace
    rows_are 'SELECT ms(r.start_ns), ms(c.start_ns), ms(c.end_ns) FROM request_calls c
              JOIN requests r ON r.id = request ORDER BY 1, 2' '10 11 30, 10 31 60, 20 21 40, 20 42 50, 40 41 49'
}

test_a_connection_that_is_handed_on_leaves_its_call_with_the_request_that_made_it() {
    {
        listens 5 6 && connects 1 20 && polls 1
        gets 5 6 && polls 5 && gets 10 5 && sends 11 20 && polls 11
        gets 30 20 && sends 31 20 && sends 32 5 && polls 32
        gets 50 20 && sends 51 6
    } >trace
    calls_are '5: 31-50 inferred, 10: 11-30 inferred'
}

test_a_call_on_a_multiplexed_connection_outlasts_the_requests_that_overtake_it() {
    {
        listens 5 && connected 1 20 && polls 1 && passes 10 && passes 100
        gets 200 5 && sends 201 20 && polls 201 && exchange 210 5 && exchange 220 5 && exchange 230 5
        gets 450 20 && sends 451 5
    } >trace
    calls_are '200: 201-450 inferred'
}

# A second loop serves the peer, 10.0.0.9:5432, on its descriptor 8.
at_peer() { sed 's/loop-1/peer-2/; s/\[000\]/[002]/; s/sport=80 dport=40008/sport=5432 dport=40020/'; }
calls_recorded_peer() {
    listens 5 && at 0 2 idle && switch R peer-2
    does 0 accept4 3 8 | at_peer
    polls 1 && gets 10 5 && connects 11 20
    at 11 0 loop-1 && call write 'fd: 14'
    arrives 11 8 | sed 's/<idle>-0 \[001\]/loop-1 [000]/; s/:80 /:5432 /; s/:40008/:40020/'
    at 11 0 loop-1 && returns write 9
    polls 11 && reads 12 8 | at_peer
}

test_a_call_is_followed_when_its_answer_is_delivered_later_or_never() {
    { calls_recorded_peer && sends 50 8 | at_peer && gets 51 20 && sends 52 5; } >trace
    rows_are 'SELECT ms(c.end_ns), t.name FROM request_calls c JOIN threads t ON t.id = answerer' '51 peer'
    { calls_recorded_peer && does 90 fsync 9 0 | at_peer; } >trace
    rows_are 'SELECT ms(c.end_ns), t.name FROM request_calls c JOIN threads t ON t.id = answerer' '90 peer'
}
