# shellcheck shell=bash
# Servers that are too busy for all their events to be kept. Their client is that of the benchmark,
# which takes the time of each answer's arrival from the kernel, so even short latencies compare.

# saturate PROTOCOL ADDRESS CONNECTIONS: for three seconds.
saturate() { "$BUILD/bench/attach" "$1" "${2#127.0.0.1:}" "$3" 0 0 3 >client.json; }

# agree_with_client ADDRESS MOST: the scene itself has made up to MOST requests beside the client's.
# On tracefs an answer ends as its send returns, which is some microseconds after it has arrived.
agree_with_client() {
    whywait report --json run.ww | jq -r --slurpfile client client.json --arg address "$1" --argjson most "$2" '
        $client[0] as $truth
        | (select(.estimated | not) | "fault it was not saturated"),
          (first(.services[] | select(.name == $address))
           | "timed \(.requests) requests with a p99 of \(.p99_ns) ns; the client had \($truth.requests) and \($truth.p99_ns)",
             (.requests - $truth.requests | select(. < 0 or . > $most) | "fault the count is off by \(.)"),
             (select(.p99_ns - $truth.p99_ns | fabs > ([$truth.p99_ns / 10, 30000] | max)) | "fault the p99 is off"))' >>expected
}

# saturated_redis OPTION...: they are the recorder's. It sets `address`.
saturated_redis() {
    address=127.0.0.1:$(free_port)
    serve "$address" taskset -c 0 redis-server --save '' --enable-debug-command yes \
        --bind 127.0.0.1 --port "${address#*:}"
    redis-cli -p "${address#*:}" debug populate 1000000
    attach "$STARTED" "$@"
}

scene_saturated_redis_healthy() {
    expect_no_finding
    saturated_redis
    saturate redis "$address" 50
    detach
    agree_with_client "$address" 0
}

scene_saturated_redis_slow_command() {
    expect 'keysCommand'
    saturated_redis
    meanwhile 1 redis-cli -p "${address#*:}" -r 3 -i 0.3 keys 'none*'
    saturate redis "$address" 50
    detach
    agree_with_client "$address" 3
}

# With few clients it sleeps after most requests, so its switches are too dear but its sockets are not.
scene_saturated_redis_on_tracefs() {
    expect_no_finding
    saturated_redis --no-bpf
    "$BUILD/bench/attach" redis "${address#*:}" 3 0 0 4 >client.json
    detach
    agree_with_client "$address" 0
}

scene_saturated_postgres_row_lock() {
    local programs=(/usr/lib/postgresql/*/bin)
    local -x PATH=${programs[-1]}:$PATH PGHOST=127.0.0.1 PGUSER=postgres PGPORT
    local update='UPDATE pgbench_branches SET bbalance = 1;'
    PGPORT=$(free_port)
    expect 'lock' 'XactLockTableWait' 'idle in transaction'
    "${AS_NOBODY[@]}" initdb --no-sync --auth=trust -U postgres data
    serve "$PGHOST:$PGPORT" "${AS_NOBODY[@]}" taskset -c 0 postgres -D data -h "$PGHOST" -k "$PWD" -F
    wait_until pg_isready
    pgbench --quiet --initialize
    attach "$STARTED"
    meanwhile 0.5 sh -c "(echo 'BEGIN; $update'; sleep 2; echo 'COMMIT;') | psql"
    for _ in 1 2 3 4; do meanwhile 1 psql -c "$update"; done
    saturate postgres "$PGHOST:$PGPORT" 8
    detach
    # Each of the 13 connections also logs in, which takes up to three requests.
    agree_with_client "$PGHOST:$PGPORT" 46
}
