# shellcheck shell=bash
# Stripped Go programs, whose goroutines are read from outside. Debian's Go builds some, and newer
# ones from conda-forge build the others; those need micromamba.

# build_go VERSION SOURCE [FLAG...]: sets `program`. VERSION is debian, newest, or such as 1.22.
# Compilers and programs are kept, since they are slow to get.
build_go() {
    local go=go root=$BUILD/truth/go-$1 source=$TRUTH/$2 package=go-nocgo
    [[ $1 == newest ]] || package+="=$1"
    if [[ $1 != debian ]]; then
        go=$root/bin/go
        [[ -x $go ]] || micromamba create --yes --quiet --prefix "$root" --channel conda-forge "$package"
    fi
    program=$BUILD/truth/$(basename "$2" .go)-$1${3:-}
    [[ $program -nt $source ]] || GO111MODULE=off GOPATH=/usr/share/gocode GOPROXY=off GOTOOLCHAIN=local \
        CGO_ENABLED=0 "$go" build -ldflags='-s -w' "${@:3}" -o "$program" "$source"
}

make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
}

# count_holders VERSION [FLAG...]: nine in ten of the requests that the server itself found to be slow
# must have the right holder, and at most one in fifty a wrong one. PREFIX starts the server.
count_holders() {
    local address server planted right wrong
    address=127.0.0.1:$(free_port)
    build_go "$1" goroutines/decoys.go "${@:2}"
    serve "$address" "${PREFIX[@]}" "$program" "$address" >slow
    server=$(pgrep --session "$STARTED" --newest)
    never 'decoy[^s]'
    attach "$server"
    measured "$address" --request <(http_get_keeping /) --until ok --clients 4 --each 150 --pause 5
    detach
    kill -USR1 "$server"
    wait_until grep -q Result slow
    planted=$(awk '{ sum += $2 } END { print sum }' slow)
    read -r right wrong < <(whywait sql run.ww --json -- "$(cat "$TRUTH/goroutines/holders.sql")" | jq -r '.[0] | "\(.right) \(.wrong)"')
    echo "timed $planted slow requests: $right with the right holder, and $wrong with a wrong one" >>expected
    ((10 * right >= 9 * planted)) || echo 'fault too few holders are right' >>expected
    ((50 * wrong <= planted)) || echo 'fault too many holders are wrong' >>expected
}
PREFIX=()

scene_go_holders_debian() { count_holders debian; }
scene_go_holders_1_22() { count_holders 1.22; }
scene_go_holders_1_24() { count_holders 1.24 -buildmode=pie; }
scene_go_holders_newest() { count_holders newest; }

# The process has pids of its own, by which its runtime knows its threads.
scene_go_holders_in_container() {
    PREFIX=(unshare --pid --fork --mount-proc)
    count_holders newest
}

# streams VERSION SERVER CLIENT PATH: the client asks for that path once in 40 times.
streams() {
    local address
    address=127.0.0.1:$(free_port)
    make_certificate
    build_go "$1" goroutines/streams.go
    serve "$address" "$program" "$2" "$address"
    attach "$STARTED"
    "$program" "$3" "$address" "$4" >latencies
    detach
}

# The slow requests take 150 ms, and their streams must be timed to within a tenth.
readonly SLOW_STREAMS='lost 1([3-5][0-9]|6[0-5])[.0-9]* ms'

scene_grpc_tls_lock() {
    expect reserveItem recountStock 'mutex|lock' "$SLOW_STREAMS"
    streams newest grpc-tls ask-grpc-tls /Store/Reserve
}

# The handler never waits, so only samples show what it is.
scene_grpc_computing() {
    expect rankItems
    streams debian grpc ask-grpc /Store/Rank
}

# Each goroutine handles one stream after another.
scene_grpc_workers_lock() {
    expect reserveItem recountStock "$SLOW_STREAMS"
    streams newest grpc-workers ask-grpc /Store/Reserve
}

scene_grpc_tls_healthy() {
    expect_no_finding
    streams newest grpc-tls ask-grpc-tls /Store/Ping
}

scene_go_http2_lock() {
    expect reserveItem recountStock "$SLOW_STREAMS"
    streams newest https ask-http2 /Store/Reserve
}

scene_go_http2_computing() {
    expect rankItems
    streams debian https ask-http2 /Store/Rank
}

scene_go_https_lock() {
    expect reserveItem recountStock "$SLOW_STREAMS"
    streams debian https ask-http1 /Store/Reserve
}

scene_go_deadlock() {
    expect deadlock transfer
    build_go newest ../languages/goroutines.go
    record --duration 2s -- sh -c "sleep 2.5 | $program"
}

scene_go_batch_slow_part() {
    expect slowPart
    never quickPart
    build_go debian ../languages/goroutines.go
    record -- "$program" batch
}

# freeze PID: stops all writes to the scene's own file system, which only that process sees.
freeze() {
    nsenter --mount --target "$1" sh -c "trap 'fsfreeze --unfreeze $PWD/disk' EXIT; fsfreeze --freeze $PWD/disk; sleep 0.3"
}

# Debian's etcd. Its disk stands still three times, as for a snapshot. Reads then wait for a commit.
scene_etcd_frozen_disk() {
    local address peer delay
    address=127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port)
    expect 'KV_(Put|Range)_Handler' 'bbolt|wal\.'
    build_go debian goroutines/streams.go
    truncate -s 512M disk.img
    mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 disk.img
    mkdir disk
    serve "$address" unshare --mount sh -c 'mount -o loop disk.img disk && exec "$@"' - etcd --data-dir disk/etcd \
        --listen-client-urls "http://$address" --advertise-client-urls "http://$address" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" 2>etcd.log
    local server=$STARTED
    wait_until grep -q 'ready to serve client requests' etcd.log
    attach "$server"
    for delay in 0.4 1.2 2; do meanwhile "$delay" freeze "$server"; done
    "$program" ask-etcd "$address" >latencies
    detach
}

# caddy_streams CLIENT DIRECTIVES: Debian's Caddy, with those directives for the rare path.
caddy_streams() {
    local port
    port=$(free_port)
    make_certificate
    build_go debian goroutines/streams.go
    printf '%s\n' '{' 'admin off' 'auto_https off' 'ocsp_stapling off' 'servers {' 'protocols h1 h2' '}' '}' \
        "https://:$port {" 'bind 127.0.0.1' 'tls cert.pem key.pem' 'handle /rare {' "$2" '}' 'respond ok' '}' >Caddyfile
    serve "127.0.0.1:$port" env "HOME=$PWD" "XDG_DATA_HOME=$PWD" "XDG_CONFIG_HOME=$PWD" caddy run --config Caddyfile
    attach "$STARTED"
    "$program" "$1" "127.0.0.1:$port" /rare >latencies
    detach
}

slow_upstream() {
    upstream=127.0.0.1:$(free_port)
    build_go debian goroutines/streams.go
    serve "$upstream" "$program" http "$upstream"
}

scene_caddy_http2_slow_upstream() {
    slow_upstream
    expect "$upstream" 'Handler: [^ ]*reverseproxy'
    caddy_streams ask-http2 "rewrite * /Store/Reserve"$'\n'"reverse_proxy $upstream"
}

scene_caddy_https_slow_upstream() {
    slow_upstream
    expect "$upstream" 'Handler: [^ ]*reverseproxy'
    caddy_streams ask-http1 "rewrite * /Store/Reserve"$'\n'"reverse_proxy $upstream"
}

# The rare page is a template with a long loop.
scene_caddy_http2_slow_template() {
    expect 'templates'
    echo '{{range until 1800}}{{range until 1800}}{{end}}{{end}}' >rare.html
    caddy_streams ask-http2 $'rewrite * /rare.html\ntemplates\nfile_server'
}
