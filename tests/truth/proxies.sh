# shellcheck shell=bash
# HAProxy has several event loops, PgBouncer has one, and Varnish has a pool of threads. What is
# behind them is not recorded, so the most that can be said is its address.
# shellcheck source=tests/truth/applications.sh
source "$TRUTH/applications.sh"

# haproxy_start SERVER_OPTIONS: /wait goes to the backend `slow`, and the rest to `quick`.
haproxy_start() {
    gunicorn_start --threads 4
    quick=$backend
    gunicorn_start --threads 4
    slow=$backend
    address=127.0.0.1:$(free_port)
    cat >haproxy.conf <<END
global
  nbthread 2
  maxconn 100
defaults
  mode http
  timeout connect 5s
  timeout client 10s
  timeout server 10s
frontend shop
  bind $address
  use_backend slow if { path_beg /wait }
  default_backend quick
backend quick
  server only $quick
backend slow
  server only $slow ${1:-}
END
    serve "$address" haproxy -db -f haproxy.conf
    attach "$STARTED"
}

# keeping_load PATH OPTION...
keeping_load() { measured "$address" --request <(http_get_keeping "$1") --until served "${@:2}"; }

scene_haproxy_healthy() {
    expect_no_finding
    haproxy_start
    keeping_load / --clients 3 --each 150 --pause 8
    detach
}

# Most requests go to a backend that is quick, which must not be blamed.
scene_haproxy_slow_backend() {
    haproxy_start
    expect "$slow"
    never "$quick"
    keeping_load / --clients 4 --each 100 --pause 12 --every 15 --rare <(http_get_keeping /wait/150)
    detach
}

# The backend is always slow, and may have only one request at a time.
scene_haproxy_connection_limit() {
    haproxy_start 'maxconn 1'
    expect "$slow"
    keeping_load /wait/20 --clients 4 --each 18 --pause 2
    detach
}

# varnish_start SECONDS_TO_CACHE
varnish_start() {
    gunicorn_start --threads 4
    address=127.0.0.1:$(free_port)
    serve "$address" varnishd -F -j none -n "$PWD/varnish" -a "$address" -b "$backend" -T none -s malloc,16m \
        -p "default_ttl=$1" -p default_grace=0 -p thread_pools=1 -p thread_pool_min=20
    unmeasured "$address" --request <(http_get /wait/200) --until served --reconnect
    attach "$STARTED"
}

scene_varnish_healthy() {
    expect_no_finding
    varnish_start 100
    keeping_load /wait/200 --clients 4 --each 300 --pause 4
    detach
}

# Whenever the page expires, all clients wait for one fetch of it.
scene_varnish_expiry() {
    varnish_start 0.5
    expect "$backend"
    keeping_load /wait/200 --clients 4 --each 150 --pause 6
    detach
}

# pgbouncer_start CONNECTIONS: sets `database` to PostgreSQL's socket.
pgbouncer_start() {
    local programs=(/usr/lib/postgresql/*/bin)
    database=$PWD/.s.PGSQL.5432
    "${AS_NOBODY[@]}" "${programs[-1]}/initdb" --no-sync --auth=trust -U postgres data >/dev/null
    serve "$database" "${AS_NOBODY[@]}" "${programs[-1]}/postgres" -D data -h '' -k "$PWD" -p 5432
    wait_until "${programs[-1]}/pg_isready" -q -h "$PWD" -p 5432 -U postgres
    address=127.0.0.1:$(free_port)
    printf '%s\n' '[databases]' "postgres = host=$PWD user=postgres" '[pgbouncer]' 'listen_addr = 127.0.0.1' \
        "listen_port = ${address##*:}" 'unix_socket_dir =' 'auth_type = any' 'pool_mode = transaction' \
        "default_pool_size = $1" >pgbouncer.ini
    serve "$address" "${AS_NOBODY[@]}" pgbouncer -q pgbouncer.ini
    unmeasured "$address" --setup <(postgres_login) --request <(postgres_query 'SELECT 1') --until '' --pause 100
    attach "$STARTED"
}

pgbouncer_load() {
    measured "$address" --setup <(postgres_login) --request <(postgres_query 'SELECT 1') --until 'SELECT 1' "$@"
}

scene_pgbouncer_healthy() {
    expect_no_finding
    pgbouncer_start 4
    pgbouncer_load --clients 4 --each 300 --pause 4
    detach
}

# A rare slow query takes the pool's only connection, which is older than the recording.
scene_pgbouncer_full_pool() {
    expect 'PGSQL\.5432'
    never 'not seen'
    pgbouncer_start 1
    pgbouncer_load --clients 4 --each 100 --pause 5 --every 25 --rare <(postgres_query 'SELECT pg_sleep(0.2)')
    detach
}

# A client that is idle in a transaction keeps the pool's only connection. No system call shows
# that, so whywait does not find it; but the database, which is idle, must not be blamed.
scene_pgbouncer_idle_transaction() {
    known_miss 'another client|idle client|its client'
    expect 'client|unknown|not seen|unseen'
    never 'PGSQL\.5432'
    pgbouncer_start 1
    meanwhile 0.4 measured "$address" --setup <(postgres_login) --setup <(postgres_query BEGIN) \
        --request <(postgres_query COMMIT) --until COMMIT --pause 700
    pgbouncer_load --clients 4 --each 60 --pause 15
    detach
}
