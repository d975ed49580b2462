# shellcheck shell=bash
# Applications on Gin, Twisted, Bottle with waitress, cpp-httplib and libmicrohttpd.
# shellcheck source=tests/truth/shops/shops.sh
source "$TRUTH/shops/shops.sh"

gin_start() {
    build_shop gin_shop.go
    address=127.0.0.1:$(free_port)
    serve "$address" "$shop" "$address" "$@"
    attach "$STARTED"
}

# Pages with and without keep-alive, two long polls, idle connections, and a log of every request.
scene_gin_healthy() {
    expect_no_finding
    gin_start
    hold_idle "$address" 5
    meanwhile 0 keeping unmeasured /poll --clients 2 --each 3
    meanwhile 0 closing timed / --clients 2 --each 60 --pause 40
    keeping timed / --clients 4 --each 250 --pause 11
    detach
}

# A backup that is not recorded locks the ledger three times for 300 ms.
scene_gin_file_lock() {
    expect 'flock|file lock|lock (on|of) .*ledger' 'appendLedger|ledger\.csv'
    gin_start
    for delay in 0.4 1.2 2; do meanwhile "$delay" flock ledger.csv sleep 0.3; done
    keeping measured /sell --clients 3 --each 150 --pause 12
    detach
}

# Each request calls two services, and one of them is sometimes slow.
scene_gin_slow_service() {
    gunicorn_start --threads 4
    local stock=$backend
    gunicorn_start --threads 4
    expect "$backend"
    never "$stock"
    gin_start "$backend" "$stock"
    keeping measured /checkout/0 --clients 3 --each 80 --pause 20 --every 10 --rare <(http_get_keeping /checkout/160)
    detach
}

twisted_start() {
    address=127.0.0.1:$(free_port)
    serve "$address" /usr/bin/python3 "$TRUTH/shops/twisted_shop.py" "${address##*:}" "$@"
    attach "$STARTED"
}

# Pages, beside streams of events and long polls that timers answer.
scene_twisted_healthy() {
    expect_no_finding
    twisted_start
    hold_idle "$address" 3 /events
    meanwhile 0 keeping unmeasured /poll --clients 3 --each 5
    keeping timed / --clients 3 --each 150 --pause 20
    detach
}

# One page calls a slow service from the reactor's own thread.
scene_twisted_blocking_call() {
    gunicorn_start --threads 2
    expect "$backend" check_licence
    twisted_start "${backend##*:}"
    keeping measured / --clients 4 --each 100 --pause 15 --every 20 --rare <(http_get_keeping /licence)
    detach
}

# Eight clients share two threads, for tasks that sleep for 40 ms. Three quarters of the time is queueing.
scene_twisted_full_pool() {
    expect 'queue|busy|pool' 'print_label'
    twisted_start
    keeping measured /label --clients 8 --each 16 --pause 2
    detach
}

# Reads of SQLite with and without keep-alive, idle connections, and a thread that writes metrics.
scene_waitress_healthy() {
    expect_no_finding
    waitress_start
    attach "$STARTED"
    hold_idle "$address" 6
    meanwhile 0 closing measured / --each 50 --pause 55
    keeping measured / --clients 3 --each 110 --pause 25
    detach
}

# Two clients hold a worker each in long polls, which a third client ends.
scene_waitress_long_polls_healthy() {
    expect_no_finding
    waitress_start
    attach "$STARTED"
    meanwhile 0 keeping timed /news --clients 2 --each 10
    keeping timed /publish --each 13 --pause 200
    detach
}

# One page asks redis for 1,500 prices, one at a time.
scene_waitress_many_calls() {
    redis_start
    expect "$redis" 'fetch_price|list_prices' 'calls|one after|round trips'
    waitress_start "${redis##*:}"
    attach "$STARTED"
    keeping measured / --clients 2 --each 80 --pause 25 --every 5 --rare <(http_get_keeping /prices)
    detach
}

# Two clients keep both threads of the pool on connections that are nearly always idle.
scene_httplib_idle_connections() {
    known_miss 'queue|busy|pool' 'idle|keep.?alive|client'
    httplib_start 2
    attach "$STARTED"
    for delay in 0.3 1.5; do meanwhile "$delay" keeping measured / --clients 2 --each 3 --pause 250; done
    closing measured / --clients 2 --each 60 --pause 20
    detach
}

# microhttpd_start DESIGN [PREFIX...]
microhttpd_start() {
    build_shop microhttpd_shop.cpp libmicrohttpd
    address=127.0.0.1:$(free_port)
    serve "$address" "${@:2}" "$shop" "${address##*:}" "$1"
    attach "$STARTED"
}

# One page runs gzip from the only event loop, and waits for it.
scene_microhttpd_child_process() {
    expect 'gzip'
    seq 450000 >history.log
    microhttpd_start loop
    keeping measured / --clients 4 --each 120 --pause 12 --every 24 --rare <(http_get_keeping /logs)
    detach
}

# Each request syncs a log to a slow disk, under one mutex.
scene_microhttpd_sync_under_lock() {
    expect 'audit_lock|mutex' 'write_audit' 'sync'
    cc -g -shared -fPIC -o slow_sync.so "$TRUTH/slow_sync.c"
    microhttpd_start threads env "LD_PRELOAD=$PWD/slow_sync.so"
    keeping measured /pay --clients 5 --each 22 --pause 10
    detach
}
