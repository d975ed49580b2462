# shellcheck shell=bash
# Small shops on Jetty, Sinatra (with Thin or Unicorn), Starman and Mojolicious. They are in shops/.
# shellcheck source=tests/truth/bystanders.sh
source "$TRUTH/bystanders.sh"

# visit measured|timed|unmeasured PATH OPTION...: with a connection for each request.
visit() { "$1" "$address" --request <(http_get "$2") --until served --reconnect "${@:3}"; }

# browse: likewise, on connections that are kept.
browse() { "$1" "$address" --request <(http_get_keeping "$2") --until served "${@:3}"; }

# starman_start WORKERS OPTION...
starman_start() {
    address=127.0.0.1:$(free_port)
    serve "$address" starman --listen "$address" --workers "$@" --preload-app "$TRUTH/shops/stock.psgi"
    server=$STARTED
    visit unmeasured / --clients 4 --each 5
}

stock_start() {
    starman_start "$@"
    export STOCK=$address
}

# jetty_start JAVA_OPTION...
jetty_start() {
    local jars=(/usr/share/java/{jetty9-{server,http,io,util},servlet-api}.jar) path
    path=$(IFS=: && echo ".:${jars[*]}")
    address=127.0.0.1:$(free_port)
    javac -J-XX:TieredStopAtLevel=1 -g -cp "$path" -d . "$TRUTH/shops/Shop.java"
    serve "$address" java -cp "$path" "$@" Shop "${address##*:}"
    server=$STARTED
    browse unmeasured / --clients 2 --each 1500
}

scene_jetty_healthy() {
    expect_no_finding
    jetty_start
    visit unmeasured /poll
    stay_connected "$address" <(http_get_keeping /)
    attach "$server" --agent
    meanwhile 0.1 browse unmeasured /poll --clients 3 --each 3
    meanwhile 0.1 visit timed / --clients 2 --each 40 --pause 50
    browse timed /price --clients 6 --each 120 --pause 20
    detach
}

# Two permits guard the calls to a service that takes 40 ms.
scene_jetty_connection_pool() {
    stock_start 8
    expect "$STOCK" 'semaphore|limit|pool|at a time|turn'
    jetty_start
    browse unmeasured /stock --each 2
    attach "$server" --agent
    browse measured /stock --clients 8 --each 14 --pause 5
    detach
}

# A timer asks for a full collection of a large cache.
scene_jetty_collector() {
    expect 'collect'
    jetty_start -XX:+UseSerialGC -Xms600m -Xmx600m -Dsessions=2000000
    attach "$server"
    browse measured / --clients 6 --each 100 --pause 15
    detach
}

unicorn_start() {
    address=127.0.0.1:$(free_port)
    printf '%s\n' "worker_processes $1" 'preload_app true' >unicorn.rb
    serve "$address" unicorn -E production -c unicorn.rb -l "$address" "$TRUTH/shops/shop.ru"
    server=$STARTED
    visit unmeasured / --clients 4 --each 20
}

thin_start() {
    address=127.0.0.1:$(free_port)
    serve "$address" thin -e production -a 127.0.0.1 -p "${address##*:}" -R "$TRUTH/shops/shop.ru" "$@" start
    server=$STARTED
    visit unmeasured / --clients 4 --each 20
}

scene_unicorn_healthy() {
    expect_no_finding
    stock_start 2
    unicorn_start 3
    visit unmeasured /item --clients 3 --each 10
    attach "$server"
    meanwhile 0.1 visit timed /item --clients 2 --each 50 --pause 50
    visit timed / --clients 3 --each 100 --pause 30
    detach
}

scene_unicorn_many_calls() {
    stock_start 2
    expect "$STOCK" '\b(60|many) calls|one after another'
    unicorn_start 3
    attach "$server"
    visit measured /basket --clients 2 --each 12 --pause 50
    detach
}

scene_thin_slow_login() {
    expect 'pbkdf2|hmac|sha|crypto'
    never '\block'
    thin_start
    attach "$server"
    browse measured / --rare <(http_get_keeping /login) --every 20 --clients 5 --each 80 --pause 20
    detach
}

# One thread keeps a Mutex through a slow call, and the others need it.
scene_thin_mutex() {
    stock_start 2
    expect "$STOCK"
    expect '\block|mutex' '^(?!.*none of the \d+ threads)'
    thin_start --threaded
    attach "$server"
    browse measured /rate --rare <(http_get_keeping /refresh) --every 20 --clients 5 --each 80 --pause 20
    detach
}

scene_starman_file_lock() {
    expect 'flock|file lock|lock (of|on)|ledger'
    starman_start 6
    attach "$server"
    browse measured /balance --rare <(http_get_keeping /audit) --every 20 --clients 5 --each 80 --pause 20
    detach
}

# The access log goes to a pipe whose reader pauses.
scene_starman_log_pipe() {
    expect 'pipe|fifo|access\.log'
    never 'wait for a lock'
    mkfifo access.log
    start bash -c 'exec <access.log; while sleep 0.7; do dd bs=64k count=1 status=none >/dev/null; done'
    starman_start 4 --access-log access.log
    attach "$server"
    browse timed "/?track=$(printf %0500d 0)" --clients 4 --each 130 --pause 10
    detach
}

mojolicious_start() {
    address=127.0.0.1:$(free_port)
    serve "$address" "$TRUTH/shops/shop.pl" daemon -m production -l "http://$address" "$@"
    server=$STARTED
    visit unmeasured / --clients 2 --each 10
}

scene_mojolicious_healthy() {
    expect_no_finding
    local secure
    secure=127.0.0.1:$(free_port)
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
    mojolicious_start -l "https://$secure?cert=cert.pem&key=key.pem"
    curl -fsS --noproxy '*' --cacert cert.pem "https://$secure/"
    attach "$server"
    for _ in 1 2; do stay_connected "$address" <(http_get_keeping /events); done
    meanwhile 0.1 browse unmeasured /poll --clients 2 --each 3
    meanwhile 0.1 curl -fsS --noproxy '*' --cacert cert.pem --rate 15/s -w ' %{time_total}\n' "https://$secure/?[1-40]"
    browse timed / --clients 3 --each 90 --pause 30
    detach
}

# A handler waits for a command, and so blocks the loop.
scene_mojolicious_subprocess() {
    expect 'gzip'
    head -c 6M /dev/urandom >orders.csv
    mojolicious_start
    attach "$server"
    browse measured / --rare <(http_get_keeping /export) --every 20 --clients 5 --each 80 --pause 20
    detach
}
