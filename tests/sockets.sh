# shellcheck shell=bash
# Words for traces of a server. In each, loop-1 serves 10.0.0.1:80 on descriptor 3. The connection on
# descriptor N is with port 40000+N of a client, or from 20 up with the peer 10.0.0.9:5432. Each word
# takes the time in milliseconds first.

ports() { if (($1 < 20)); then echo "80 $((40000 + $1))"; else echo "$((40000 + $1)) 5432"; fi; }

addresses() {
    echo "saddr=10.0.0.1 daddr=10.0.0.9 saddrv6=::ffff:10.0.0.1 daddrv6=::ffff:10.0.0.9"
}

state_becomes() {
    echo "$PREFIX inet_sock_set_state: family=AF_INET protocol=IPPROTO_TCP sport=$2 dport=$3" \
        "$(addresses) oldstate=TCP_CLOSE newstate=TCP_$1"
}

# does MS CALL DESCRIPTOR RESULT [COMMAND...]: the command prints what happens inside the call.
does() {
    at "$1" 0 loop-1 && call "$2" "fd: $(printf %x "$3")" && "${@:5}" && returns "$2" "$4"
}

listens() {
    at 0 0 idle && switch R loop-1
    does 0 listen 3 0 state_becomes LISTEN 80 0
    for descriptor; do does 0 accept4 3 "$descriptor"; done
}

arrives() {
    local own other
    read -r own other < <(ports "$2")
    at "$1" 1 idle ..s1.
    echo "$PREFIX tcp_probe: family=AF_INET src=${HOST:-10.0.0.1}:$own dest=10.0.0.9:$other mark=0" \
        "data_len=${3:-9} snd_nxt=0x1 snd_una=0x1 snd_cwnd=10 sock_cookie=$2"
}

copies() {
    local own other
    read -r own other < <(ports "$1")
    echo "$PREFIX tcp_rcv_space_adjust: family=AF_INET sport=$own dport=$other $(addresses) sock_cookie=$1"
}

reads() { does "$1" read "$2" "${3:-9}" copies "$2"; }
finds_nothing() { does "$1" read "$2" -11; }
sends() { does "$1" write "$2" "${3:-9}"; }
closes() { does "$1" close "$2" 0; }
connects() { does "$1" connect "$2" -115 state_becomes SYN_SENT 0 5432; }
connected() { does "$1" connect "$2" 0 state_becomes SYN_SENT 0 5432; }
established() { at "$1" 1 idle ..s1. && state_becomes ESTABLISHED 80 $((40000 + $2)) | sed s/TCP_CLOSE/TCP_SYN_RECV/; }
polls() { at "$1" 0 loop-1 && call epoll_wait 'epfd: 4, events: 0, maxevents: 1, timeout: 0' && switch S idle; }

# wakes MS [RESULT]: from the poll, by an interrupt.
wakes() {
    at "$1" 1 idle ..s1. && wake loop-1
    at "$1" 0 idle && switch R loop-1
    at "$1" 0 loop-1 && returns epoll_wait "${2:-1}"
}

# ticks FROM TO: a poll that expires.
ticks() {
    polls "$1"
    at "$2" 1 idle d.h1. && wake loop-1
    at "$2" 0 idle && switch R loop-1
    at "$2" 0 loop-1 && returns epoll_wait 0
}

# gets MS DESCRIPTOR [BYTES]: data arrives, wakes the loop, and is read.
gets() { arrives "$@" && wakes "$1" && reads "$@"; }

# rows_are QUERY EXPECTED: ms(COLUMN) is a time in the trace's milliseconds.
rows_are() {
    run 0 whywait sql --json "${FILE:-trace}" "$(sed -E 's/ms\(([a-z_.]+)\)/((\1 - 100000000000) \/ 1000000)/g' <<<"$1")"
    is '[.[] | [.[] | select(. != null and . != "") | tostring] | join(" ")] | join(", ")' "$2"
}

requests_are() {
    rows_are "SELECT ms(start_ns) || '-' || ms(end_ns) AS time, iif(unfinished, 'unfinished', '') AS a,
              iif(blurred, 'blurred', '') AS b, iif(arrival_unseen, 'unseen', '') AS c
              FROM requests ORDER BY start_ns, end_ns" "$1"
}

calls_are() {
    rows_are "SELECT ms(r.start_ns) || ':' AS request, ms(c.start_ns) || '-' || ms(c.end_ns) AS time,
              iif(inferred, 'inferred', '') AS how FROM request_calls c JOIN requests r ON r.id = request
              WHERE peer = '10.0.0.9:5432' ORDER BY r.start_ns, c.start_ns" "$1"
}

reasons_are() { rows_are "SELECT ifnull(reason, '-'), reason_subject FROM waits ORDER BY start_ns" "$1"; }
