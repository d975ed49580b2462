# shellcheck shell=bash
# memcached has several event loops. It listens on IPv6 here.

memcached_start() {
    address="[::1]:$(free_port)"
    serve "$address" memcached -u nobody -t 2 -l ::1 -p "${address##*:}" "$@"
    server=$STARTED
    attach "$server"
}

memcached_load() { measured "$address" --request <(printf 'get %0200d\r\n' 1) --until END "$@"; }

scene_memcached_healthy() {
    expect_no_finding
    memcached_start
    memcached_load --clients 4 --each 400 --pause 3
    detach
}

# Clients that think for a long time between requests make nobody wait.
scene_memcached_quiet_healthy() {
    expect_no_finding
    memcached_start
    memcached_load --clients 12 --each 6 --pause 300
    detach
}

# It logs every request to a pipe, whose reader empties it only now and then.
scene_memcached_log_pipe() {
    expect 'pipe'
    never 'CPU quota'
    mkfifo log
    start sh -c 'exec <log; while sleep 0.5; do head -c 65536 >/dev/null; done'
    memcached_start -vv 2>log
    memcached_load --clients 6 --each 200 --pause 3
    detach
}

# A signal stops it for half a second, as a debugger or a tool that dumps its memory would.
scene_memcached_stopped() {
    expect 'stop'
    never 'waits? for a lock'
    memcached_start
    meanwhile 0.4 kill -STOP "$server"
    meanwhile 0.9 kill -CONT "$server"
    memcached_load --clients 4 --each 60 --pause 15
    detach
}
