# shellcheck shell=bash
# Time in the network, on made-up traces and on recordings of the scenes in truth/network.sh.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

# acked MS DESCRIPTOR LEFT ACKNOWLEDGED [WINDOW] [CONGESTION_WINDOW]: a bare ACK comes, when so many
# bytes had left, and so many had been acknowledged before.
acked() { probe "$1" "$2" 0 "${@:3}"; }

# asks MS DESCRIPTOR LEFT: data comes, which acknowledges all that had left, and is read.
asks() { probe "$1" "$2" 9 "$3" "$3" && wakes "$1" && reads "$1" "$2"; }

probe() {
    local own other
    read -r own other < <(ports "$2")
    at "$1" 1 idle ..s1.
    printf '%s tcp_probe: family=AF_INET src=10.0.0.1:%s dest=10.0.0.9:%s mark=0 data_len=%s' "$PREFIX" "$own" "$other" "$3"
    printf ' snd_nxt=%#x snd_una=%#x snd_cwnd=%s snd_wnd=%s srtt=%s sock_cookie=%s\n' \
        $(((${FIRST:-1000} + $4) % 2 ** 32)) $(((${FIRST:-1000} + $5) % 2 ** 32)) "${7:-10}" "${6:-65000}" "${SRTT:-200}" "$2"
}

# resends MS DESCRIPTOR [STATE]
resends() {
    local own other
    read -r own other < <(ports "$2")
    at "$1" 1 idle ..s1.
    echo "$PREFIX tcp_retransmit_skb: family=AF_INET sport=$own dport=$other $(addresses) state=TCP_${3:-ESTABLISHED}"
}

# passes MS DESCRIPTOR OLD NEW: from one of TCP's states to another, in an interrupt.
passes() {
    local own other
    read -r own other < <(ports "$2")
    at "$1" 1 idle ..s1. && state_becomes "$4" "$own" "$other" | sed "s/oldstate=TCP_CLOSE/oldstate=TCP_$3/"
}

waits_are() {
    rows_are "SELECT wait, ms(start_ns) || '-' || ms(end_ns) AS time, peer, nullif(amount, 0) AS amount
              FROM request_network ORDER BY start_ns" "$1"
}

time_of() { echo "[.causes[] | select($1).time_ns] | add // 0 | ms | round"; }

begins() { listens 5 && polls 1 && asks 10 5 0; }

# An answer that has not left

test_a_request_lasts_until_nagle_s_algorithm_lets_its_answer_go() {
    local FIRST
    for FIRST in 1000 $((2 ** 32 - 100)); do
        { begins && sends 11 5 200 && sends 12 5 50 && polls 12 && acked 52 5 200 0 && asks 60 5 250; } >trace
        rows_are 'SELECT ms(start_ns), ms(end_ns) FROM requests WHERE NOT unfinished' '10 52'
        waits_are 'nagle 12-52 50'
    done
    report trace
    is "$(time_of '.reason == "nagle" and .what == "network"')" 40
}

# The round trip lies where a socket's event has its transport, and must not be taken for one.
test_an_ack_counts_whatever_its_round_trip() {
    local SRTT
    for SRTT in 100 300 600 900; do
        { begins && sends 11 5 200 && sends 12 5 50 && polls 12 && acked 52 5 200 0 && asks 60 5 250; } >trace
        waits_are 'nagle 12-52 50'
    done
}

test_a_delayed_ack_of_an_answer_that_has_left_is_no_part_of_the_request() {
    { begins && sends 11 5 200 && sends 12 5 50 && polls 12 && acked 52 5 250 0; } >trace
    requests_are 10-12
    waits_are ''
}

test_what_nagle_s_algorithm_holds_while_the_program_works_on_costs_nothing() {
    { begins && sends 11 5 200 && sends 12 5 50 && acked 52 5 200 0 && acked 92 5 250 200 && sends 150 5 50; } >trace
    requests_are 10-150
    waits_are ''
}

test_short_writes_that_fill_the_congestion_window_are_not_blamed_on_nagle() {
    {
        begins
        for _ in {1..12}; do sends 11 5 50; done
        polls 11 && acked 52 5 500 0
    } >trace
    waits_are 'congestion 11-52 500'
}

test_data_that_nothing_is_seen_to_hold_back_is_not_explained() {
    { begins && sends 11 5 200 && sends 12 5 50 && polls 12 && acked 52 5 200 0 && acked 300 5 200 200; } >trace
    requests_are 10-12
}

test_a_full_window_holds_an_answer_and_a_client_that_stops_reading_leaves_it_unfinished() {
    full() { begins && sends 11 5 20000 && polls 11 && acked 12 5 8000 0 8000 && acked 300 5 8000 8000 0; }
    { full && acked 301 5 20000 8000 && polls 900; } >trace
    requests_are 10-300
    report trace
    is "$(time_of '.reason == "receive-window"')" 289
    { full && at 900 1 idle && wake other-9; } >trace
    requests_are '10-900 unfinished'
}

# The loop is woken by each ACK, and sends as much again.
test_a_full_send_buffer_is_told_from_a_stream_that_a_timer_paces() {
    local at
    {
        begins && sends 10 5 8000 && polls 10
        for at in 1 2 3; do acked $((10 + 50 * at)) 5 $((8000 * at)) $((8000 * at - 8000)) &&
            wakes $((10 + 50 * at)) && sends $((10 + 50 * at)) 5 8000 && polls $((10 + 50 * at)); done
    } >trace
    waits_are 'send-buffer 10-160 8000'
    {
        begins && sends 10 5 8000
        for at in 1 2 3; do ticks $((50 * at - 40)) $((10 + 50 * at)) && sends $((10 + 50 * at)) 5 8000 &&
            acked $((9 + 50 * at)) 5 $((8000 * at)) $((8000 * at - 8000)); done
    } >trace
    waits_are ''
}

test_an_answer_may_outlive_its_connection() {
    closed() { begins && sends 11 5 "$1" && closes 12 5 && passes 12 5 ESTABLISHED FIN_WAIT1 && polls 12; }
    local SRTT=20000
    { closed 100000 && passes 500 5 FIN_WAIT1 FIN_WAIT2; } >trace
    requests_are 10-480
    waits_are 'unsent 11-480 100000'
    # That is only the delayed ACK of the FIN, and a short answer has left at once.
    { closed 100000 && passes 72 5 FIN_WAIT1 FIN_WAIT2; } >trace
    requests_are 10-11
    { closed 500 && passes 500 5 FIN_WAIT1 FIN_WAIT2; } >trace
    requests_are 10-11
}

# Retransmissions, and distance

test_a_lost_answer_lasts_until_it_is_sent_again() {
    { begins && sends 11 5 && polls 11 && resends 215 5 && resends 630 5 && acked 631 5 9 0; } >trace
    requests_are 10-630
    waits_are 'retransmission 11-630 2'
}

test_a_probe_for_a_delayed_ack_is_no_loss() {
    { begins && sends 11 5 && sends 11 5 && polls 11 && resends 19 5 && acked 19 5 18 0; } >trace
    requests_are 10-11
}

# calls HANDSHAKE ANSWER [COMMAND...]: connects at 10, and the peer answers that long after the call.
calls() {
    begins && connects 10 20 && polls 10 && passes $((10 + $1)) 20 SYN_SENT ESTABLISHED
    wakes $((10 + $1)) && sends $((10 + $1)) 20 && polls $((10 + $1))
    "${@:3}"
    asks $((10 + $1 + $2)) 20 9 && sends $((10 + $1 + $2)) 5
}

test_a_lost_call_is_not_the_peer_s_fault() {
    calls 0 205 resends 212 20 >trace
    report trace
    is "$(time_of '.reason == "retransmission" and (.text | contains("10.0.0.9:5432"))')" 202
    is "$(time_of '.what == "peer"')" 3
}

test_a_round_trip_is_told_from_the_peer_s_own_time_and_they_make_one_finding() {
    calls 100 210 >trace
    report trace
    is "$(time_of '.reason == "connect"')" 100
    is "$(time_of '.reason == "round-trip"')" 100
    is "$(time_of '.what == "peer"')" 110
    is '[.peers[0].round_trip_ns, .findings[].time_ns | ms | round]' '[100,310]'
    SRTT=200000 calls 0 210 >trace
    report trace
    is "$(time_of '.what == "peer"')" 210
}

# Connects

test_the_pause_after_a_refusal_is_the_refusal_s_only_if_a_retry_follows() {
    refused() { begins && connects 10 21 && passes 11 21 SYN_SENT CLOSE && closes 11 21 && ticks 11 211; }
    { refused && connected 211 20 && sends 211 20 && polls 211 && asks 212 20 9 && sends 212 5; } >trace
    report trace
    is "$(time_of '.reason == "connect-refused" and (.text | contains("10.0.0.9:5432"))')" 200
    { refused && sends 212 5; } >trace
    report trace
    is "$(time_of '.reason == "connect-refused"')" 0
}

test_a_connect_that_is_given_up_or_needs_a_second_syn_got_no_answer() {
    { begins && connects 10 20 && ticks 10 310 && closes 310 20 && passes 310 20 SYN_SENT CLOSE && sends 310 5; } >trace
    waits_are 'connect-timed-out 10-310 10.0.0.9:5432'
    {
        begins && connects 10 20 && polls 10 && resends 1020 20 SYN_SENT && passes 1021 20 SYN_SENT ESTABLISHED
        wakes 1021 && sends 1021 20 && polls 1021 && asks 1022 20 9 && sends 1022 5
    } >trace
    waits_are 'connect-resent 10-1021 10.0.0.9:5432 1'
    report trace
    is '.peers[0].round_trip_ns' null
}

# The listener

test_time_in_the_listen_queue_is_told_with_what_kept_the_server_from_accepting() {
    { begins && established 20 6 && arrives 20 6 && sends 300 5 && does 300 accept4 3 6 && reads 300 6 && sends 301 6; } >trace
    waits_are 'listen-queue 20-300'
    report trace
    holds '.findings[0].text | test("runs.*1 connection waited 280.* in the listen queue of 10.0.0.1:80")'
}

test_a_client_that_waits_long_for_its_greeting_has_made_a_request() {
    greets() { listens && established 20 6 && does "$1" accept4 3 6 && sends "$1" 6 && polls "$1" && asks 400 6 9 && sends 401 6; }
    greets 300 >trace
    requests_are '20-300, 400-401'
    greets 21 >trace
    requests_are 400-401
}

test_dropped_connections_are_a_finding_though_no_request_is_slow() {
    drops() { at "$1" 1 idle ..s1. && echo "$PREFIX kfree_skb: skbaddr=1 protocol=2048 location=tcp_v4_rcv+0x1 reason: $2"; }
    { begins && sends 11 5 && established 20 6 && drops 21 TCP_LISTEN_OVERFLOW && drops 22 NO_SOCKET && drops 23 TCP_LISTEN_OVERFLOW; } >trace
    report trace
    is '[.findings[].kind]' '["network"]'
    holds '.findings[0].text | test("listen queue of 10.0.0.1:80 overflows.*dropped 2 attempts")'
    report trace --to 100.015
    is '.findings' '[]'
}

test_a_local_client_s_second_syn_shows_an_overflow_only_of_a_crowded_queue() {
    comes_back() {
        at 1020 1 idle ..s1.
        echo "$PREFIX tcp_retransmit_skb: family=AF_INET sport=40007 dport=80 $(addresses) state=TCP_SYN_SENT"
        established 1020 7
    }
    { begins && sends 11 5 && established 20 6 && comes_back; } >trace
    rows_are 'SELECT drops FROM listen_overflows' 1
    { begins && sends 11 5 && comes_back; } >trace
    rows_are 'SELECT drops FROM listen_overflows' ''
}

test_a_quick_peer_that_is_recorded_too_is_not_blamed_for_its_distance() {
    printf '%s\n' 'whywait-events 1' 'endpoint stock round-trip=100ms' '0 run front' '0 run back' \
        '1ms block front peer' '1ms block back clients reason=client' '60ms wake back' '60ms run back' \
        '60.5ms block back clients reason=client' '110.5ms wake front' '110.5ms run front' \
        '111ms request front shop start=9ms' '110.5ms call front stock start=10ms answerer=back' \
        '120ms exit front' '120ms exit back' >trace
    report trace
    is "$(time_of '.reason == "round-trip"')" 100
}

test_an_exported_trace_keeps_its_waits_in_the_network() {
    calls 100 305 resends 412 20 >trace
    run 0 whywait export trace --format events -o exported.events
    FILE=exported.events waits_are 'connect 10-110 10.0.0.9:5432, retransmission 110-412 10.0.0.9:5432 1'
    report exported.events
    is '.peers[0].round_trip_ns | ms | round' 100
}

test_an_overflow_names_the_limit_that_caps_the_backlog() {
    overflows() {
        printf '%s\n' 'whywait-events 1' "endpoint api name=10.0.0.1:80 backlog=$1 somaxconn=128" \
            'overflow api from=1ms to=9ms drops=7' '0 run worker' '9ms request worker api start=8ms' '10ms exit worker' >trace
        report trace
    }
    overflows 128
    holds '.findings[0].text | test("dropped 7 attempts.*backlog is 128, capped by net.core.somaxconn")'
    overflows 8
    holds '.findings[0].text | test("backlog is 8, as the program asked")'
}

# Real programs

# recording_says NAME REGEX: it is the only finding of that entry of the corpus.
recording_says() {
    report "$TESTS/corpus/$1.journal"
    is '[.findings[].kind]' '["network"]'
    query '.findings[0].text' >finding
    has finding "$2"
}

test_recordings_of_real_servers_name_the_cause_that_was_planted() {
    recording_says nagle "Nagle's algorithm.* lost 6[01]"
    is '.services[0].round_trip_ns | ms | round' 20
    recording_says loss_towards_a_peer 'retransmission .* 192.0.2.2:8081: 6 requests lost 20[0-9]'
    recording_says distant_peer 'round trip to 192.0.2.2:8081 is 60'
    recording_says listen_overflow 'overflows.*backlog is 4,'
}
