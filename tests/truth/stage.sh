# shellcheck shell=bash
# What every scene can use. A scene runs as root in an empty folder that anyone may write to, and
# ends at its first failing command. It says what it expects, and leaves its recording in run.ww.
set -eEuo pipefail
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
export XDG_CACHE_HOME="$PWD/.cache"
# shellcheck source=tests/truth/protocols.sh
source "$TRUTH/protocols.sh"
touch expected latencies
started=()
undoings=()
alongside=()

# What is expected. Patterns are jq's regular expressions, and ignore case.

# expect PATTERN...: the first finding matches them all.
expect() { printf 'first %s\n' "$@" >>expected; }

# known_miss PATTERN...: as for `expect`, but whywait is known to fail these. While it does, the scene
# is counted as a known miss: it is not right, and it does not fail the run.
known_miss() { printf 'missed %s\n' "$@" >>expected; }

# never PATTERN...: no finding matches any.
never() { printf 'never %s\n' "$@" >>expected; }

expect_no_finding() { echo 'healthy yes' >>expected; }

# Programs

# wait_until COMMAND...: for twenty seconds at most.
wait_until() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

# start COMMAND...: runs it until the scene ends, and sets STARTED to its pid.
start() {
    setsid "$@" &
    STARTED=$!
    started=("$STARTED" "${started[@]}")
    disown
}

# A prefix for servers that refuse to run as root.
# shellcheck disable=SC2034 # scenes use it
readonly AS_NOBODY=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# meanwhile SECONDS COMMAND...: runs it in the background after that long. `detach` waits for it.
meanwhile() {
    (sleep "$1" && "${@:2}") &
    alongside+=("$!")
}

# at_end COMMAND...: runs it when the scene's programs have been stopped.
at_end() { undoings=("$(printf '%q ' "$@")" "${undoings[@]}"); }

has_ended() { ! pgrep --session "$1" --runstates R,S,D,T >/dev/null; }

# The program itself is asked first, so that it can remove its shared memory and its children.
stop() {
    kill "$1" 2>/dev/null || true
    for _ in {1..40}; do
        [[ -e /proc/$1 ]] || break
        sleep 0.05
    done
    pkill -KILL --session "$1" || true
    wait_until has_ended "$1"
}

clear_stage() {
    local pid undoing
    for pid in "${started[@]}"; do stop "$pid" || true; done
    for undoing in "${undoings[@]}"; do eval "$undoing" || true; done
}
trap clear_stage EXIT

# Addresses, which are 127.0.0.1:PORT, [::1]:PORT or the path of a Unix socket.

IN_NETWORK=()

# Makes a network namespace, which clients and commands prefixed with IN_NETWORK then enter.
own_network() {
    start unshare --net sh -c 'ip link set lo up && touch network.ready && exec sleep infinity'
    IN_NETWORK=(nsenter "--net=/proc/$STARTED/ns/net")
    wait_until test -e network.ready
}

# two_networks MILLISECONDS: makes two network namespaces, with the addresses NEAR_HOST and FAR_HOST.
# A packet takes that long from one to the other. Commands prefixed with NEAR or FAR enter them, and
# clients enter the near one until IN_NETWORK is set otherwise.
# shellcheck disable=SC2034 # scenes use them
two_networks() {
    NEAR_HOST=192.0.2.1 FAR_HOST=192.0.2.2
    own_network
    FAR=("${IN_NETWORK[@]}")
    rm network.ready
    own_network
    NEAR=("${IN_NETWORK[@]}")
    start wire "$1" "${NEAR[1]#--net=}" "${FAR[1]#--net=}"
    wait_until "${FAR[@]}" ip link set wire up txqueuelen 8192 2>/dev/null
    "${NEAR[@]}" ip link set wire up txqueuelen 8192
    "${NEAR[@]}" ip address add "$NEAR_HOST/24" dev wire
    "${FAR[@]}" ip address add "$FAR_HOST/24" dev wire
}

# lose near|far N MATCH: of the packets that arrive there and fit nft's MATCH, every Nth is dropped.
lose() {
    local -n inside=${1^^}
    "${inside[@]}" nft "add table ip loss; add chain ip loss in { type filter hook input priority 0; };
        add rule ip loss in iifname wire $3 numgen inc mod $2 == $(($2 - 1)) drop"
}

# It is below the ports that the kernel gives to clients.
free_port() {
    local port
    while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
    echo "$port"
}

listens() { [[ -n $("${IN_NETWORK[@]}" ss -Hln "$([[ $1 == /* ]] && echo -x || echo -t)" src "$1") ]]; }

wait_for_listener() { wait_until listens "$1"; }

# serve ADDRESS COMMAND...: starts a server, and waits until it listens there.
serve() {
    start "${@:2}"
    wait_for_listener "$1"
}

# Recording

# record [OPTION...] -- COMMAND...: records a program that ends by itself.
record() { whywait record -o run.ww "$@"; }

# attach PID [OPTION...]: records it and its descendants until `detach`.
attach() {
    start whywait record -o run.ww -p "$@" 2>recorder.log
    recorder=$STARTED
    wait_until grep -q 'recording' recorder.log
}

# [RECORD_OPTION=OPTION] record_server ADDRESS COMMAND...: starts a server under the recorder, until `detach`.
record_server() {
    start whywait record -o run.ww ${RECORD_OPTION:+"$RECORD_OPTION"} -- "${@:2}" 2>recorder.log
    recorder=$STARTED
    wait_for_listener "$1"
}

detach() {
    local pid
    for pid in "${alongside[@]}"; do wait "$pid"; done
    kill "$recorder"
    wait_until has_ended "$recorder"
    cat recorder.log
}

# Load

# unmeasured ADDRESS OPTION...: runs the client in load.c, to prepare a server or to warm it up.
unmeasured() { "${IN_NETWORK[@]}" load "$@" >/dev/null; }

# measured ADDRESS OPTION...: likewise, and the service at ADDRESS must agree with what it measured.
measured() {
    echo "service $1" >>expected
    "${IN_NETWORK[@]}" load "$@" >"$(mktemp latencies.XXXXXX)"
}

# Batch jobs

# quickest_ms COMMAND...: the shorter of two runs, unrecorded.
quickest_ms() {
    local began
    for _ in 1 2; do
        began=${EPOCHREALTIME/./}
        "$@" >/dev/null 2>&1
        echo $(((${EPOCHREALTIME/./} - began) / 1000))
    done | sort -n | head -n 1
}

# cured_by 'COMMAND' 'CURED COMMAND': records the first. The second must be a fifth quicker, and must
# get no finding of the kind that the first one's leads with.
cured_by() {
    local before after kind
    before=$(quickest_ms sh -c "exec $1")
    after=$(quickest_ms sh -c "exec $2")
    echo "timed $before ms, and $after ms when cured" >>expected
    ((after * 5 <= before * 4)) || echo 'fault the cure gains too little' >>expected
    record -- sh -c "exec $1" >/dev/null
    whywait record -o cured.ww -- sh -c "exec $2" >/dev/null
    kind=$(whywait report --json run.ww | jq -r '.findings[0].kind')
    if whywait report --json cured.ww | jq -e --arg kind "$kind" 'any(.findings[]; .kind == $kind)'; then
        echo "fault the cured run has a finding of $kind too" >>expected
    fi
}
