# shellcheck shell=bash
# Name look-ups and other calls over UDP, in made-up traces.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

# routes HOST PORT [LOCAL_PORT]: the kernel looks up where a datagram goes.
routes() {
    echo "$PREFIX fib_table_lookup: table 254 oif 0 iif 1 proto 17 0.0.0.0/${3:-45000} -> $1/$2 tos 0" \
        'scope 0 flags 0 ==> dev eth0 gw 0.0.0.0/:: err 0'
}

# awaits FROM TO RESULT: in poll, as a resolver does.
awaits() {
    at "$1" 0 loop-1 && call poll 'ufds: 0, nfds: 1, timeout_msecs: 1388' && switch S idle
    at "$2" 1 idle "$( (($3)) && echo ..s1. || echo d.h1.)" && wake loop-1
    at "$2" 0 idle && switch R loop-1
    at "$2" 0 loop-1 && returns poll "$3"
}

peers_are() {
    rows_are 'SELECT peer, ms(start_ns), ms(end_ns) FROM request_calls ORDER BY start_ns' "$1"
}

one_request() { listens 5 && polls 0 && gets 1 5; }

test_a_look_up_has_its_server_though_the_socket_is_closed_at_once() {
    {
        one_request
        does 2 connect 30 0 routes 10.0.0.2 53
        does 3 sendmmsg 30 2
        awaits 3 4 1 && does 4 recvfrom 30 60
        awaits 4 300 1 && does 300 recvfrom 30 60
        closes 301 30
        # The resolver compares routes, and sends nothing.
        does 302 connect 30 0 routes 10.0.0.9 80 && closes 302 30
        sends 303 5 && closes 304 5
    } >trace
    peers_are '10.0.0.2:53 3 300'
    reasons_are 'client 10.0.0.1:80, dns 10.0.0.2:53, dns 10.0.0.2:53'
    report trace
    is '.findings[0].text | test("^Requests wait for DNS.*10.0.0.2:53")' true
    is '.findings[0].advice | test("resolv.conf")' true
}

test_a_name_server_that_does_not_answer_is_blamed_and_not_the_next() {
    {
        one_request
        does 2 connect 30 0 routes 10.0.0.2 53 && does 2 sendto 30 30
        awaits 2 500 0
        does 501 connect 31 0 routes 10.0.0.3 53 && does 501 sendto 31 30
        awaits 501 502 1 && does 502 recvfrom 31 60
        closes 503 30 && closes 503 31 && sends 504 5 && closes 505 5
    } >trace
    peers_are '10.0.0.2:53 2 500, 10.0.0.3:53 501 502'
    report trace
    is '.findings[0].text | test("10.0.0.2:53 .it gave no answer")' true
}

test_each_send_of_an_unconnected_socket_has_its_own_peer() {
    {
        one_request
        does 2 sendto 30 9 routes 10.0.0.7 7000
        awaits 2 20 1 && does 20 recvfrom 30 9
        does 21 sendto 30 9 eval "routes 10.0.0.8 7000; routes 10.9.9.9 4000"
        awaits 21 50 1 && does 50 recvfrom 30 9
        sends 51 5 && closes 52 5
    } >trace
    peers_are '10.0.0.7:7000 2 20, 10.0.0.8:7000 21 50'
}

test_a_datagram_that_is_never_answered_is_no_call() {
    {
        one_request
        does 2 sendto 30 9 routes 10.0.0.7 8125
        awaits 2 200 0
        closes 201 30 && sends 202 5 && closes 203 5
    } >trace
    peers_are ''
    reasons_are 'client 10.0.0.1:80, -'
}

test_the_answers_of_a_server_are_no_calls() {
    local time
    {
        at 0 0 idle && switch R loop-1
        for time in 10 20 30; do
            does "$time" sendto 30 9 routes 10.0.0.7 45001 53
            awaits "$time" $((time + 9)) 1 && does $((time + 9)) recvfrom 30 9
        done
    } >trace
    reasons_are '-, -, -'
}

test_the_route_of_a_tunnel_does_not_rename_a_peer() {
    {
        one_request
        connected 2 20
        does 3 write 20 9 routes 10.9.9.9 4000
        polls 3 && gets 30 20
        sends 31 5 && closes 32 5
    } >trace
    peers_are '10.0.0.9:5432 3 30'
}

test_an_answer_that_overtakes_another_on_one_socket_goes_to_its_own_request() {
    {
        listens 5 6 && polls 0 && gets 1 5
        does 2 connect 30 0 routes 10.0.0.2 53 && does 2 sendto 30 30
        polls 3 && gets 10 6 && does 11 sendto 30 30
        polls 11 && wakes 12 && does 12 recvfrom 30 60 && sends 13 6
        polls 14 && wakes 200 && does 200 recvfrom 30 60 && sends 201 5
        closes 202 5 && closes 202 6
    } >trace
    peers_are '10.0.0.2:53 2 200, 10.0.0.2:53 11 12'
}

test_an_answer_that_waits_for_a_busy_loop_is_not_the_name_servers_delay() {
    {
        one_request
        does 2 connect 30 0 routes 10.0.0.2 53 && does 2 sendto 30 30
        does 200 epoll_wait 4 1 && does 200 recvfrom 30 60
        sends 201 5 && closes 202 5
    } >trace
    report trace
    is '[.findings[].text | test("DNS")] | any' false
}
