# shellcheck shell=bash
# Web frameworks of Python and Node on their usual servers, and Caddy in front of them.
# shellcheck source=tests/truth/applications.sh
source "$TRUTH/applications.sh"
export PYTHONPATH=$TRUTH/frameworks PYTHONDONTWRITEBYTECODE=1 NODE_PATH=/usr/share/nodejs
EXPRESS=(node --perf-basic-prof-only-functions --interpreted-frames-native-stack "$TRUTH/frameworks/express_shop.js")
UWSGI=(uwsgi_python3 --master --die-on-term --disable-logging --module flask_shop)
port=$(free_port)
front=127.0.0.1:$port

# kept and fresh take HOW PATH OPTION..., and keep their connections or not.
kept() { "$1" "$front" --request <(http_get_keeping "$2") --until served "${@:3}"; }
fresh() { "$1" "$front" --request <(http_get "$2") --until served --reconnect "${@:3}"; }

# As `measured`, where the service has other requests too, so that their number cannot be compared.
timed() { load "$@" >"$(mktemp latencies.XXXXXX)"; }

# mixed RARE_PATH [PATH]: four clients, one of which now and then asks for the rare path.
mixed() { kept measured "${2:-/}" --rare <(http_get_keeping "$1") --every 15 --clients 4 --each 60 --pause 20; }

warm_and_attach() {
    fresh unmeasured "${1:-/}" --clients 4 --each 5
    attach "$STARTED"
}

make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
}

# browse PORT: six visits over TLS, each of five pages.
browse() {
    for _ in {1..6}; do
        curl -sSf --noproxy '*' --cacert cert.pem --rate 15/s -o /dev/null -w '%{time_total}\n' "https://127.0.0.1:$1/?page=[1-5]"
    done | awk '{ printf "%d\n", $1 * 1e9 }' >"$(mktemp latencies.XXXXXX)"
}

# fastapi_start THREADS
fastapi_start() {
    serve "$front" env "THREADS=$1" "RATES_PORT=${backend:+${backend#*:}}" \
        uvicorn --host 127.0.0.1 --port "$port" --no-access-log fastapi_shop:app
    warm_and_attach /item/1
}

scene_fastapi_healthy() {
    expect_no_finding
    fastapi_start 40
    meanwhile 0 fresh measured /item/7 --clients 2 --each 40 --pause 45
    meanwhile 0 kept measured /order --clients 2 --each 6 --pause 300
    meanwhile 0 kept measured / --clients 5 --each 2 --pause 1000
    kept measured / --clients 3 --each 80 --pause 25
    detach
}

# An async handler calls a slow service with a blocking client, and so holds up the loop.
scene_fastapi_blocking_call() {
    gunicorn_start --threads 4
    expect 'fetch_rates|quote' "$backend"
    fastapi_start 40
    mixed /quote
    detach
}

# Eight clients share two threads, each of which waits 50 ms for a service.
scene_fastapi_full_pool() {
    gunicorn_start --threads 8
    expect "$backend"
    expect 'queue|busy|pool|at a time'
    fastapi_start 2
    kept measured /convert --clients 8 --each 10 --pause 5
    detach
}

uwsgi_start() {
    serve "$front" "${UWSGI[@]}" --http-socket "$front" "$@"
    warm_and_attach
}

scene_uwsgi_healthy() {
    expect_no_finding
    sqlite3 shop.db 'CREATE TABLE stock AS SELECT value FROM generate_series(1, 500)'
    uwsgi_start --processes 2 --threads 3 --thunder-lock
    meanwhile 0 fresh measured /stock --clients 2 --each 50 --pause 40
    meanwhile 0 fresh measured /invoice/0 --clients 2 --each 20 --pause 100
    fresh measured / --clients 3 --each 80 --pause 25
    detach
}

# A page asks redis for 3,000 prices, one at a time.
scene_uwsgi_many_calls() {
    export REDIS_PORT=$((port + 1))
    expect 'calls' "127.0.0.1:$REDIS_PORT" basket
    serve "127.0.0.1:$REDIS_PORT" redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --save ''
    uwsgi_start --processes 3
    meanwhile 0 fresh measured /basket --each 6 --pause 200
    fresh measured / --clients 2 --each 60 --pause 30
    detach
}

# Workers share a file lock, and now and then one sleeps while it has it.
scene_uwsgi_file_lock() {
    expect 'flock|file lock|invoices.lock' 'invoice'
    uwsgi_start --processes 5
    fresh measured /invoice/0 --rare <(http_get /invoice/250) --every 15 --clients 4 --each 60 --pause 20
    detach
}

# tornado_start LOG
tornado_start() {
    serve "$front" /usr/bin/python3 "$TRUTH/frameworks/tornado_shop.py" "$port" 2>"$1"
    warm_and_attach
}

scene_tornado_long_polls_healthy() {
    expect_no_finding
    tornado_start access.log
    meanwhile 0 kept unmeasured /updates --clients 6 --each 4
    meanwhile 0 kept timed /publish --each 5 --pause 600
    kept timed / --clients 3 --each 90 --pause 30
    detach
}

# A handler runs gzip and waits for it on the loop.
scene_tornado_child_process() {
    expect 'gzip' 'tornado_shop|queue|loop'
    seq 1000000 >orders.csv
    tornado_start access.log
    mixed /archive
    detach
}

# The access log goes to a small pipe, whose reader empties it only twice a second.
scene_tornado_log_pipe() {
    expect 'pipe|access.log' 'writ|log'
    mkfifo access.log
    start /usr/bin/python3 -c 'import fcntl, os, time
log = os.open("access.log", os.O_RDONLY)
fcntl.fcntl(log, fcntl.F_SETPIPE_SZ, 4096)
while os.read(log, 4096): time.sleep(0.5)'
    tornado_start access.log
    kept measured / --clients 4 --each 80 --pause 10
    detach
}

cherrypy_start() { serve "$front" /usr/bin/python3 "$TRUTH/frameworks/cherrypy_shop.py" "$port" "$1"; }

scene_cherrypy_tls_healthy() {
    expect_no_finding
    make_certificate
    cherrypy_start tls
    wait_until curl -sSf --noproxy '*' --cacert cert.pem -o /dev/null "https://$front/"
    attach "$STARTED"
    meanwhile 0.1 browse "$port"
    meanwhile 0.23 browse "$port"
    browse "$port"
    detach
}

# Requests of one session take turns for its lock, and a checkout sleeps while it has it.
scene_cherrypy_session_lock() {
    expect 'lock' 'checkout'
    cherrypy_start plain
    local cookie format='GET %s HTTP/1.1\r\nHost: localhost\r\nCookie: %s\r\n\r\n'
    cookie=$(curl -sSfi --noproxy '*' "http://$front/cart" | grep -o 'session_id=[0-9a-f]*')
    warm_and_attach
    # shellcheck disable=SC2059 # the format is a constant
    measured "$front" --request <(printf "$format" /cart "$cookie") --rare <(printf "$format" /checkout "$cookie") \
        --until served --every 15 --clients 4 --each 60 --pause 20
    detach
}

# A background thread computes, and keeps the GIL from the workers.
scene_cherrypy_background_gil() {
    expect 'GIL' rebuild_index
    cherrypy_start indexing
    warm_and_attach
    kept measured / --clients 3 --each 70 --pause 20
    detach
}

express_start() {
    mkdir site
    echo served >site/page.html
    serve "$front" "${EXPRESS[@]}" "$port" "$@"
    at_end rm -f "/tmp/perf-$STARTED.map"
    warm_and_attach /page.html
}

listen_to_events() { curl -sN --noproxy '*' --max-time 2.2 -o /dev/null "http://$front/events" || (($? == 28)); }

scene_express_events_healthy() {
    expect_no_finding
    express_start
    for delay in 0 0.1 0.2; do meanwhile "$delay" listen_to_events; done
    meanwhile 0 fresh timed /page.html --clients 2 --each 50 --pause 45
    kept timed / --clients 4 --each 90 --pause 25
    detach
}

# A regular expression backtracks on a mistyped coupon.
scene_express_slow_pattern() {
    expect 'checkCoupon|RegExp'
    express_start
    mixed /coupon/SUMMERSALE2024FREESHIPPING. /coupon/SALE
    detach
}

# Hashing passwords fills libuv's pool, which static files need too.
scene_express_files_behind_logins() {
    expect 'pool' 'pbkdf2|sha256|crypto|hmac'
    UV_THREADPOOL_SIZE=1 express_start
    meanwhile 0 kept measured /login --each 5 --pause 300
    kept measured /page.html --clients 4 --each 60 --pause 25
    detach
}

chat() { node "$TRUTH/frameworks/chat_client.js" "$port" "$1" >"$(mktemp latencies.XXXXXX)"; }

scene_ws_chat_healthy() {
    expect_no_finding
    express_start
    meanwhile 0 kept timed / --each 20 --pause 100
    chat say
    detach
}

# A timer turns a large history into JSON on the loop.
scene_ws_snapshot() {
    expect saveSnapshot
    express_start snapshots
    chat ask
    detach
}

# caddy_start DIRECTIVES COMMAND...: records Caddy and the command, which serves `behind`.
behind=127.0.0.1:$((port + 1))
caddy_start() {
    make_certificate
    cat >Caddyfile <<EOF
{
    admin off
    auto_https off
    servers {
        protocols h1 h2
    }
}
(shop) {
    bind 127.0.0.1
    reverse_proxy $behind {
        $1
    }
}
http://:$port {
    import shop
}
https://:$((port + 2)) {
    tls cert.pem key.pem
    import shop
}
EOF
    serve "$front" env "HOME=$PWD" "XDG_DATA_HOME=$PWD" "XDG_CONFIG_HOME=$PWD" \
        sh -c '"$@" & caddy run --config Caddyfile & wait' sh "${@:2}"
    wait_for_listener "$behind"
    local node
    for node in $(pgrep --parent "$STARTED" node); do at_end rm -f "/tmp/perf-$node.map"; done
    warm_and_attach
}

scene_caddy_healthy() {
    expect_no_finding
    caddy_start '' "${EXPRESS[@]}" "${behind#*:}"
    meanwhile 0 browse $((port + 2))
    meanwhile 0 fresh timed / --each 40 --pause 50
    kept timed / --clients 3 --each 70 --pause 30
    detach
}

# Behind Caddy, logins compute for long in uWSGI's only worker.
scene_caddy_slow_login() {
    expect 'derive_key|login'
    caddy_start '' "${UWSGI[@]}" --http-socket "$behind" --add-header 'Connection: close' --processes 1
    mixed /login
    detach
}

# Caddy may open only two connections to a backend that could answer all eight clients at once.
scene_caddy_connection_limit() {
    expect 'limit|at a time|their turn' "$behind"
    expect 'answers in 4[0-9][.0-9]* ms'
    caddy_start $'transport http {\nmax_conns_per_host 2\n}' "${EXPRESS[@]}" "${behind#*:}"
    kept measured /wait/40 --clients 8 --each 12 --pause 5
    detach
}
