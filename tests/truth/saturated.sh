# shellcheck shell=bash
# Servers that are too busy for all their events to be kept. Their client is that of the benchmark,
# which takes the time of each answer's arrival from the kernel, so even short latencies compare.

# saturate PROTOCOL ADDRESS CONNECTIONS: for three seconds.
saturate() { "$BUILD/bench/attach" "$1" "${2#127.0.0.1:}" "$3" 0 0 3 >client.json; }

# agree_with_client ADDRESS MOST: the scene itself has made up to MOST requests beside the client's.
agree_with_client() {
    whywait report --json run.ww | jq -r --slurpfile client client.json --arg address "$1" --argjson most "$2" '
        $client[0] as $truth
        | (select(.estimated | not) | "fault it was not saturated"),
          (first(.services[] | select(.name == $address))
           | "timed \(.requests) requests with a p99 of \(.p99_ns) ns; the client had \($truth.requests) and \($truth.p99_ns)",
             (.requests - $truth.requests | select(. < 0 or . > $most) | "fault the count is off by \(.)"),
             (select(.p99_ns / $truth.p99_ns - 1 | fabs > 0.1) | "fault the p99 is off"))' >>expected
}

# saturated_redis ADDRESS OPTION...
saturated_redis() {
    serve "$1" taskset -c 0 redis-server --save '' --enable-debug-command yes "${@:2}"
    redis_cli=(redis-cli -p "${1##*:}")
    [[ $1 != /* ]] || redis_cli=(redis-cli -s "$1")
    "${redis_cli[@]}" debug populate 1000000
    attach "$STARTED"
}

scene_saturated_redis_healthy() {
    local port
    port=$(free_port)
    never 'lock|sleep|another client'
    saturated_redis "127.0.0.1:$port" --bind 127.0.0.1 --port "$port"
    saturate redis "127.0.0.1:$port" 50
    detach
    agree_with_client "127.0.0.1:$port" 0
}

scene_saturated_redis_slow_command() {
    local port
    port=$(free_port)
    expect 'keysCommand'
    saturated_redis "127.0.0.1:$port" --bind 127.0.0.1 --port "$port"
    meanwhile 1 "${redis_cli[@]}" -r 3 -i 0.3 keys 'none*'
    saturate redis "127.0.0.1:$port" 50
    detach
    agree_with_client "127.0.0.1:$port" 3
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
