# shellcheck shell=bash
# shellcheck disable=SC2034 # scenes use what these set
# Starts the programs of this folder, and sends them requests.
# shellcheck source=tests/truth/applications.sh
source "$TRUTH/applications.sh"

# build_shop SOURCE [LIBRARY]: sets `shop` to the program, which is kept because it is slow to build.
build_shop() {
    local source=$TRUTH/shops/$1 flags
    shop=$BUILD/truth/${1%.*}
    [[ ! $shop -nt $source ]] || return 0
    if [[ $1 == *.go ]]; then
        GO111MODULE=off GOPATH=/usr/share/gocode go build -o "$shop" "$source"
    else
        read -ra flags < <(pkg-config --cflags --libs "$2")
        g++ -std=c++17 -g -O1 -pthread -o "$shop" "$source" "${flags[@]}"
    fi
}

# httplib_start THREADS [reload]
httplib_start() {
    build_shop httplib_shop.cpp cpp-httplib
    address=127.0.0.1:$(free_port)
    serve "$address" "$shop" "${address##*:}" "$@"
}

# waitress_start [REDIS_PORT]
# shellcheck disable=SC2120 # the port is optional
waitress_start() {
    address=127.0.0.1:$(free_port)
    serve "$address" /usr/bin/python3 "$TRUTH/shops/bottle_shop.py" "${address##*:}" "$@"
    keeping unmeasured / --clients 4 --each 3
}

redis_start() {
    redis=127.0.0.1:$(free_port)
    serve "$redis" redis-server --bind 127.0.0.1 --port "${redis##*:}" --save '' --loglevel warning
}

# timed ADDRESS OPTION...: as `measured`, where handshakes or polls make the service's count differ.
timed() { "${IN_NETWORK[@]}" load "$@" >"$(mktemp latencies.XXXXXX)"; }

# keeping|closing measured|timed|unmeasured PATH OPTION...: asks `address`, with keep-alive or without.
keeping() { "$1" "$address" --request <(http_get_keeping "$2") --until served "${@:3}"; }
closing() { "$1" "$address" --request <(http_get "$2") --until served --reconnect "${@:3}"; }

# hold_idle ADDRESS COUNT [PATH]: opens connections that say nothing, or ask for PATH and never again.
hold_idle() {
    local connection i
    for ((i = 0; i < $2; i++)); do
        exec {connection}<>"/dev/tcp/${1/://}"
        [[ -z ${3:-} ]] || cat <(http_get_keeping "$3") >&"$connection"
    done
}
