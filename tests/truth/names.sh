# shellcheck shell=bash
# --names, on real servers with their own clients. Every literal and id has SECRET in it.

readonly SECRET=73310991

# expect_handlers 'COUNT NAME'...: the report has each of them, with percentiles, and no secret.
expect_handlers() {
    local row
    whywait report --json run.ww | jq -r '.handlers[] | select(.p99_ns) | "\(.requests) \(.name)"' | tee handlers
    for row; do grep -qxF -- "$row" handlers || echo "fault no handler '$row'" >>expected; done
    ! grep -aq $SECRET run.ww || echo 'fault a literal is in the store' >>expected
}

named_redis() {
    port=$(free_port)
    serve "127.0.0.1:$port" redis-server --bind 127.0.0.1 --port "$port" --unixsocket "$PWD/socket" --save '' \
        --enable-debug-command yes
    redis-cli -p "$port" debug populate 400000 "$SECRET"
}

# saturate_redis OPTION...: they say where it listens. Most of the recording has no detail.
saturate_redis() {
    expect 'handler: KEYS'
    attach "$STARTED" --names
    meanwhile 0.3 redis-cli "$@" -r 5 -i 0.3 keys "*$SECRET" >/dev/null
    redis-cli "$@" set "$SECRET" "$SECRET"
    redis-benchmark "$@" -c 8 -n 200000 get "$SECRET" >/dev/null
    detach
    expect_handlers '200000 GET' '5 KEYS' '1 SET'
}

scene_named_redis_saturated() {
    named_redis
    saturate_redis -p "$port"
}

scene_named_redis_on_a_unix_socket() {
    named_redis
    saturate_redis -s "$PWD/socket"
}

# One route is served slowly. nginx is launched, so tracefs records it.
scene_named_nginx_slow_route() {
    expect 'handler: GET /reports/.id./export'
    address=127.0.0.1:$(free_port)
    { head -c 30000 /dev/zero && echo served; } >report
    cat >nginx.conf <<END
daemon off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off; root $PWD;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    server { listen $address; location / { return 200 served; } location /reports { limit_rate 25k; try_files /report =404; } }
}
END
    RECORD_OPTION=--names record_server "$address" nginx -e stderr -p "$PWD" -c "$PWD/nginx.conf"
    measured "$address" --request <(http_get_keeping "/orders/$SECRET?token=$SECRET") --until served \
        --clients 2 --each 100 --pause 5 --every 25 --rare <(http_get_keeping "/reports/$SECRET/export")
    detach
    expect_handlers '196 GET /orders/{id}' '4 GET /reports/{id}/export'
}

# named_postgres MODE HOST: pgbench asks in that mode, and one query in twenty has no index.
named_postgres() {
    expect 'handler: SELECT count\(\*\) FROM pgbench_accounts WHERE abalance = \?'
    local programs=(/usr/lib/postgresql/*/bin)
    local -x PATH=${programs[-1]}:$PATH PGHOST=$2 PGPORT PGUSER=postgres PGSSLMODE=disable
    PGPORT=$(free_port)
    "${AS_NOBODY[@]}" initdb --no-sync --auth=trust -U postgres data >/dev/null
    start "${AS_NOBODY[@]}" postgres -D data -h 127.0.0.1 -k "$PWD" -F -c max_parallel_workers_per_gather=0 \
        -c autovacuum=off
    wait_until pg_isready -q
    pgbench --quiet --initialize --scale 6
    {
        echo "\\set id $SECRET"
        for _ in {1..19}; do echo 'SELECT abalance FROM pgbench_accounts WHERE aid = :id;'; done
        echo 'SELECT count(*) FROM pgbench_accounts WHERE abalance = :id;'
    } >script
    attach "$STARTED" --names
    pgbench -n -M "$1" -f script -t 20 --rate 10
    detach
    expect_handlers '380 SELECT abalance FROM pgbench_accounts WHERE aid = ?' \
        '20 SELECT count(*) FROM pgbench_accounts WHERE abalance = ?'
}

scene_named_postgres_simple() { named_postgres simple 127.0.0.1; }
scene_named_postgres_extended() { named_postgres extended "$PWD"; }
scene_named_postgres_prepared() { named_postgres prepared 127.0.0.1; }

# hold_rows CLIENT...
hold_rows() { { echo "BEGIN; UPDATE sbtest1 SET c = '$SECRET';" && sleep 0.8 && echo 'COMMIT;'; } | "$@"; }

# sysbench prepares its statements, and one of them meets a row that another client has locked.
scene_named_mariadb_row_lock() {
    expect 'lock' 'handler: UPDATE sbtest1 SET k=k\+\? WHERE id=\?'
    mkdir data
    serve "$PWD/socket" mariadbd --no-defaults --user=root --datadir="$PWD/data" --socket="$PWD/socket" \
        --skip-networking --skip-grant-tables --innodb-log-file-size=32M --innodb-flush-log-at-trx-commit=0
    local ask=(mariadb --no-defaults --socket="$PWD/socket")
    local bench=(sysbench --mysql-socket="$PWD/socket" --table-size=100 --range-selects=off --non-index-updates=0
        --delete-inserts=0 oltp_read_write)
    "${ask[@]}" -e 'CREATE DATABASE sbtest'
    "${bench[@]}" prepare
    attach "$STARTED" --names
    meanwhile 0.5 hold_rows "${ask[@]}" sbtest
    "${bench[@]}" --threads=1 --rate=100 --events=200 --time=0 run >bench.log
    detach
    local rounds
    rounds=$(awk '$1 == "transactions:" { print $2 }' bench.log)
    expect_handlers "$((10 * rounds)) SELECT c FROM sbtest1 WHERE id=?" "$rounds UPDATE sbtest1 SET k=k+? WHERE id=?" \
        '1 UPDATE sbtest1 SET c = ?'
}
