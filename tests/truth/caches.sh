# shellcheck shell=bash
# Servers that answer from memory.

memcached_load() {
    measured "$address" --request <(printf 'get key\r\n') --until END --clients 4 --each 400 --pause 3
}

# Several event loops, over IPv6.
scene_memcached_healthy() {
    expect_no_finding
    address="[::1]:$(free_port)"
    start memcached -u nobody -t 2 -l ::1 -p "${address##*:}"
    wait_for_listener "$address"
    attach "$STARTED"
    memcached_load
    detach
}
