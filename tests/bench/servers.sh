# shellcheck shell=bash
# What attaching costs a saturated server; attach.c has the method. ROWS chooses among the rows
# below, and each takes ROW_SECONDS and a few more. The error falls with the root of that time.

ROW_SECONDS=${ROW_SECONDS:-30}
ALL_ROWS='redis nginx postgres redis-unix nginx-unix postgres-unix redis-tracefs nginx-tracefs
    postgres-tracefs python java node flight
    redis-names nginx-names postgres-names'
UNIX_HOOKS=(sk_data_ready sock_recv_length sock_send_length)
as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# serve COMMAND...: starts it on the first CPU, and sets `server`. It is stopped even if this script is.
serve() {
    taskset -c 0 "$@" >/dev/null 2>&1 &
    server=$!
    until [[ -S $address || -n $(ss -Htln "sport = :$port") ]]; do kill -0 "$server" && sleep 0.05; done
}

# Each of these serves on `address`, and sets `load` to a protocol and a number of connections.
serve_redis() {
    local where=(--bind 127.0.0.1 --port "$port")
    [[ $address == "$port" ]] || where=(--port 0 --unixsocket "$address")
    serve setpriv --pdeathsig TERM redis-server "${where[@]}" --save ''
    load=(redis 50)
}

serve_nginx() {
    local listen=127.0.0.1:$port
    [[ $address == "$port" ]] || listen=unix:$address
    { seq 200 && echo ok; } >"$folder/index.html"
    echo "daemon off; master_process off; pid $PWD/nginx.pid; events {}
          http { access_log off; keepalive_requests 1000000000; server { listen $listen; root $folder; } }" >nginx.conf
    serve setpriv --pdeathsig TERM /usr/sbin/nginx -e stderr -c "$PWD/nginx.conf"
    load=(http 50)
}

serve_postgres() {
    local programs=(/usr/lib/postgresql/*/bin)
    local -x PATH=${programs[-1]}:$PATH PGHOST=127.0.0.1 PGPORT=$port PGUSER=postgres
    "${as_nobody[@]}" env -C "$folder" initdb --no-sync --auth=trust -U postgres data >/dev/null
    serve "${as_nobody[@]}" --pdeathsig INT env -C "$folder" postgres -D data -h "$PGHOST" -k "$folder" -F
    until pg_isready -q; do sleep 0.05; done
    pgbench --quiet --initialize 2>/dev/null
    load=(postgres 8)
}

# serve_page COMMAND...: the load warms a compiler up.
serve_page() {
    serve setpriv --pdeathsig TERM "$@" "$port"
    load=(http 4)
    attach http "$port" 4 0 "$server" 4 >/dev/null
}

serve_python() { serve_page /usr/bin/python3 "$BENCH/pages/page.py"; }
serve_node() { serve_page node "$BENCH/pages/page.js"; }
serve_java() { serve_page java "$BENCH/pages/Page.java"; }

figure() { jq -r "$1" figures.json; }

# measure_attached WHAT LIMIT A_SECOND OPTION...
measure_attached() {
    attach "${load[0]}" "$address" "${load[1]}" "$3" "$server" "$ROW_SECONDS" \
        whywait record --force -o run.ww -p "$server" "${@:4}" >figures.json
    verdict "$1, more CPU for a request" "$(figure .recorded.cpu_percent)" "$2" %
    note '  its standard error' "$(figure .recorded.error)" %
    note '  the placebo' "$(figure .placebo.cpu_percent)" "%, give or take $(figure .placebo.error)"
    note '  requests a second' "$(figure .requests_a_second)" ''
    note '  the recorder, of one CPU' "$(figure .recorded.own_cpu_percent)" %
    verdict "  more for another process's getppid" "$(figure .recorded.getppid_ns)" 10 ns
}

# measure_floor TRACEPOINT...: those that the row's requests fire, beside the scheduler's.
measure_floor() {
    attach "${load[0]}" "$address" "${load[1]}" 0 "$server" $((ROW_SECONDS / 2)) \
        empty_hooks sched_switch sched_waking "$@" >figures.json
    note '  the floor, with empty programs on the same hooks' "$(figure .recorded.cpu_percent)" \
        "%, give or take $(figure .recorded.error)"
}

# It settles first, since the first analyses load symbols.
measure_flight() {
    local ticks
    sleep 2
    ticks=$(cpu_ticks "$recorder")
    sleep $((ROW_SECONDS / 3))
    verdict "the flight recorder, $1, of one CPU" \
        "$(calculate "100 * ($(cpu_ticks "$recorder") - $ticks) / $(getconf CLK_TCK) / $((ROW_SECONDS / 3))" 1)" "$2" %
}

row_flight() {
    local recorder clients
    whywait record --force -o stall.ww -p "$server" --on-stall 300ms 2>recorder.log &
    recorder=$!
    measure_flight 'an idle redis' 0.5
    attach redis "$address" 50 50000 "$server" $((ROW_SECONDS / 3 + 3)) >figures.json &
    clients=$!
    measure_flight '50,000 requests a second' 3
    verdict '  its memory' $(($(memory_kb "$recorder") / 1024)) 64 MB
    wait "$clients"
    kill "$recorder" && wait "$recorder"
}

# measure_row ROW
measure_row() {
    local program=${1%-*} folder port address server load
    while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
    folder=$("${as_nobody[@]}" mktemp -d)
    address=$port
    [[ $1 != *-unix ]] || address=$folder/.s.PGSQL.$port
    "serve_${program/flight/redis}"
    case $1 in
    flight) row_flight ;;
    *-unix) measure_attached "$program on a Unix socket" 6 0 ;;
    # There detail comes in windows, and a slice must hold both one and the gap after it.
    *-tracefs) SLICE_US=500000 measure_attached "$program, tracefs alone" 10 0 --no-bpf ;;
    python | java | node) measure_attached "a server in $program" 5 0 ;;
    *-names) measure_attached "$program with --names" 6 0 --names ;;
    *) measure_attached "$program over TCP" 3 0 ;;
    esac
    case $1 in
    redis | nginx) measure_floor tcp_rcv_space_adjust ;;
    # It always listens on a Unix socket too.
    postgres) measure_floor tcp_rcv_space_adjust "${UNIX_HOOKS[@]}" ;;
    *-unix) measure_floor "${UNIX_HOOKS[@]}" ;;
    esac
    kill "$server"
    wait "$server" || true
    rm -r "$folder"
}

if ((EUID == 0 && $(nproc) > 1)); then
    for row in ${ROWS:-$ALL_ROWS}; do measure_row "$row"; done
else
    note 'attaching to servers' skipped 'it needs root and two CPUs'
fi
