# shellcheck shell=bash
# Requests through kernel TLS, MPTCP and io_uring, in made-up traces.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

# moves recv|send ADDRESS PROTOCOL LENGTH: what the socket layer says of a read or a send.
moves() {
    echo "$PREFIX sock_$1_length: sk address = $2, family = AF_INET protocol = $3, length = $4, error = 0, flags = 0x0"
}

test_the_rest_of_a_tls_record_is_read_without_tcp() {
    local time
    {
        listens 5 && polls 0
        for time in 10 20 30; do
            gets "$time" 5 41 && does "$time" read 5 8 && sends $((time + 2)) 5 && polls $((time + 2))
        done
    } >trace
    requests_are '10-12, 20-22, 30-32'
}

# Before Linux 6.0 the kernel takes each record from TCP as it arrives.
test_tls_records_that_are_taken_in_an_interrupt() {
    {
        listens 5 && polls 0
        gets 1 5 && sends 2 5 && polls 2
        arrives 10 5 && copies 5 && wakes 12 && does 12 read 5 9 && sends 14 5 && polls 14
        arrives 20 5 && copies 5 && wakes 22 && does 22 read 5 9 && sends 24 5 && closes 25 5
    } >trace
    requests_are '1-2, 10-14, 20-24'
}

# mptcp_established MS DESCRIPTOR: the addresses are those that trace-cmd report -R prints.
mptcp_established() {
    at "$1" 1 idle ..s1.
    state_becomes ESTABLISHED 80 0 | sed "s/IPPROTO_TCP/IPPROTO_MPTCP/; s/$/ skaddr=0xa${2}00/"
    established "$1" "$2" | sed "s/$/ skaddr=0xb${2}00/"
}

test_mptcp_requests_begin_when_their_subflows_get_them() {
    {
        listens
        mptcp_established 1 5 && mptcp_established 1 6
        does 2 accept4 3 5 && does 2 accept4 3 6 && polls 2
        arrives 10 6 && wakes 10 && arrives 11 5
        does 12 read 6 9 moves recv a600 IPPROTO_MPTCP 9 && sends 30 6
        does 31 read 5 9 moves recv a500 IPPROTO_MPTCP 9 && sends 32 5
        closes 33 5 && closes 33 6
    } >trace
    requests_are '10-30, 11-32'
}

# enters MS COMMAND...: one call of io_uring_enter, in which the command prints what happens.
enters() { does "$1" io_uring_enter 4 1 "${@:2}"; }
ring_reads() { copies "$1" && moves recv "a${1}00" IPPROTO_TCP 9; }
ring_sends() { moves send "a${1}00" IPPROTO_TCP 9; }

test_requests_through_io_uring() {
    {
        listens
        enters 1 ring_sends 7
        arrives 10 5 && enters 11 ring_reads 5
        arrives 12 6 && enters 40 ring_sends 5
        enters 41 ring_reads 6 && enters 42 ring_sends 6
        arrives 50 5 && enters 51 ring_reads 5 && enters 52 ring_sends 5
    } >trace
    requests_are '10-40, 12-42, 50-52'
}

test_a_look_up_without_system_calls_has_the_server_of_its_route() {
    {
        listens
        enters 1 ring_sends 7
        arrives 10 5 && enters 10 ring_reads 5
        at 11 0 loop-1
        echo "$PREFIX fib6_table_lookup: table 254 oif 0 iif 1 proto 17 ::/45000 -> fd00::2/53 tos 0"
        moves send c100 17 30
        polls 11 && wakes 90 && moves recv c100 17 60
        enters 91 ring_sends 5
    } >trace
    rows_are 'SELECT peer, ms(start_ns), ms(end_ns) FROM request_calls' '[fd00::2]:53 11 90'
}
