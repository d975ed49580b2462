# shellcheck shell=bash
# Requests that no plain read and write show: through io_uring, over MPTCP and with kernel TLS.
readonly ADDRESS=127.0.0.1:8080

# uring_server RARE_REQUEST WORD...: the words are those of uring_server.c.
uring_server() {
    cc -g -O1 -D_GNU_SOURCE -o uring_server "$TRUTH/uring_server.c" -luring
    own_network
    serve "$ADDRESS" "${IN_NETWORK[@]}" ./uring_server "${ADDRESS#*:}" "${@:2}"
    attach "$STARTED" "${RECORDING[@]}"
    measured "$ADDRESS" --request <(echo "${REQUEST:-fast}") --rare <(echo "$1") --every 20 --until served \
        --clients 3 --each 80 --pause 8 ${REQUEST:+--reconnect}
    detach
}

RECORDING=()

# busy_uring_server WORD...
busy_uring_server() {
    expect check_stock
    uring_server slow "$@"
}

scene_uring_busy_loop() { busy_uring_server; }
scene_uring_multishot_and_direct() { busy_uring_server multishot direct deferred; }
scene_uring_polled_by_the_kernel() { busy_uring_server sqpoll; }

scene_uring_with_system_calls() {
    RECORDING=(--full)
    busy_uring_server multishot
}

scene_uring_healthy() {
    expect_no_finding
    uring_server fast multishot
}

scene_uring_with_a_connection_for_each_request() {
    expect_no_finding
    REQUEST=last uring_server last
}

# transport NAME [fixed]
transport() {
    cc -g -O1 -D_GNU_SOURCE -pthread -o transports "$TRUTH/../examples/transports.c"
    own_network
    serve "$ADDRESS" "${IN_NETWORK[@]}" ./transports serve "$1" "${ADDRESS#*:}"
    attach "$STARTED" "${RECORDING[@]}"
    echo "service $ADDRESS" >>expected
    "${IN_NETWORK[@]}" ./transports ask "$1" "${ADDRESS#*:}" "${@:2}" >latencies
    detach
}

scene_mptcp_slow_handler() {
    expect sleep check_stock
    transport mptcp
}

scene_mptcp_healthy() {
    expect_no_finding
    transport mptcp fixed
}
