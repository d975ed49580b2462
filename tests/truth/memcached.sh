# shellcheck shell=bash
# memcached has several event loops. It listens on IPv6 here.

memcached_run() {
    local address
    address="[::1]:$(free_port)"
    serve "$address" memcached -u nobody -t 2 -l ::1 -p "${address##*:}" "$@"
    attach "$STARTED"
    measured "$address" --request <(printf 'get %0200d\r\n' 1) --until END --clients 4 --each 400 --pause 3
    detach
}

scene_memcached_healthy() {
    expect_no_finding
    memcached_run
}

# It logs every request to a pipe, whose reader empties it only now and then.
scene_memcached_log_pipe() {
    expect 'pipe'
    never 'CPU quota'
    mkfifo log
    start sh -c 'exec <log; while sleep 0.5; do head -c 65536 >/dev/null; done'
    memcached_run -vv 2>log
}
