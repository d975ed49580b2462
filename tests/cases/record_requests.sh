# shellcheck shell=bash
# Requests of the example server in each of its designs, against what its clients measured.

# serve NAME COMMAND...: starts a server, and sets ADDRESS and SERVER.
serve() {
    "${@:2}" >"$1.address" 2>"$1.err" &
    SERVER=$!
    until_true test -s "$1.address"
    ADDRESS=$(<"$1.address")
}

attach() {
    ./whywait record -o run.ww "$@" 2>record.err &
    RECORDER=$!
    until_true grep -qs recording record.err
}

detach() { kill "$RECORDER" && wait "$RECORDER"; }

# launch ARGUMENT...: records a server from its start.
launch() {
    serve server "${AS[@]}" ./whywait record -o run.ww -- ./server "$@"
    RECORDER=$SERVER
}

stop() { kill "$RECORDER" && { wait "$RECORDER" || (($? == 143)); }; }

ask() { "${AS[@]}" ./server ask "$ADDRESS" "$@" >asked 2>ask.err </dev/null; }

# ask_once_attached WORD...: the clients connect before the recording begins.
ask_once_attached() {
    mkfifo hold
    "${AS[@]}" ./server ask "$ADDRESS" keep "$@" >asked 2>ask.err <hold &
    local clients=$!
    exec 9>hold
    until_true grep -qs connected ask.err
    attach -p "$SERVER" 9>&-
    exec 9>&-
    wait "$clients"
    detach
}

sql() { run 0 whywait sql --json run.ww "$1"; }

# agrees_with_clients [SLOW]: the count is theirs, and so is the longest time. SLOW took over 0.1 s.
agrees_with_clients() {
    local count longest
    read -r count longest <asked
    sql "SELECT service, count(*) AS n, max(duration_ns) AS longest, sum(duration_ns > 1e8) AS slow,
         sum(unfinished + blurred) AS doubtful FROM requests WHERE service LIKE '${ONLY_SERVICE:-%}' GROUP BY 1"
    is '[.[] | "\(.service) \(.n) \(.doubtful)"] | join(", ")' "$ADDRESS $count 0"
    timing holds "(.[0].longest / $longest - 1 | fabs) < 0.1"
    [[ -z ${1:-} ]] || timing is '.[0].slow' "$1"
}

arrivals_were_seen() {
    sql "SELECT sum(arrival_unseen) AS unseen FROM requests WHERE service = '$ADDRESS'"
    is '.[0].unseen' 0
}

# reasons SQL_CONDITION: the reasons of those waits.
reasons() {
    sql "SELECT DISTINCT ifnull(reason, '-') || ' ' || ifnull(reason_subject, '-') AS said FROM waits
         WHERE $1 ORDER BY 1"
}

has_unix_arrivals() { tracefs 'test -d events/sock/sk_data_ready'; }

test_a_process_for_each_connection_older_than_the_recording() {
    as_root
    serve server ./server process 127.0.0.1:0
    ask_once_attached wvmfpdsw wwwwww
    agrees_with_clients 1
    arrivals_were_seen
    reasons "object_name LIKE '%$ADDRESS%'"
    is '[.[].said] | join(", ")' "client $ADDRESS"
}

test_children_inherit_a_connection_for_each_request() {
    as_root
    launch process '[::1]:0'
    ask reconnect wvmfpdsw wwwwww
    stop
    agrees_with_clients 1
    arrivals_were_seen
}

test_a_thread_for_each_connection_to_a_unix_socket() {
    as_root
    launch thread socket
    ask keep wvmfpdsw wwwwww
    stop
    agrees_with_clients 1
    ! has_unix_arrivals || arrivals_were_seen
}

test_a_request_queues_for_a_busy_pool_from_its_arrival() {
    as_root
    serve server ./server pool 127.0.0.1:0
    ask_once_attached s s wwwwwwww
    agrees_with_clients 3
    sql 'SELECT count(*) AS queued FROM requests WHERE queued_ns > 1e8'
    timing is '.[0].queued' 1
}

test_an_event_loop_keeps_older_unix_connections_waiting() {
    as_root
    has_unix_arrivals || skip 'this kernel shows no arrivals on Unix sockets'
    serve server ./server loop socket
    ask_once_attached wswwww wwwwwwwwww wwwwwwwwww
    agrees_with_clients 3
}

test_a_service_in_another_network_namespace() {
    as_root
    command -v ip >/dev/null || skip 'it needs ip'
    serve server unshare -n sh -c 'ip link set lo up && exec ./server loop 127.0.0.1:0'
    AS=(nsenter -n -t "$SERVER")
    ask_once_attached wwsw
    agrees_with_clients 1
    arrivals_were_seen
}

test_unix_sockets_of_one_path_in_two_containers_are_two_services() {
    as_root
    mkdir one two
    serve first unshare -n sh -c 'cd one && exec ../server loop socket'
    local first=$SERVER
    serve second unshare -n sh -c 'cd two && exec ../server loop socket'
    ./whywait record -o run.ww -p "$first" -p "$SERVER" 2>record.err &
    until_true grep -qs recording record.err
    ./server ask one/socket keep ww </dev/null
    ./server ask two/socket keep www </dev/null
    kill $! && wait $!
    report run.ww
    is '[.services[].requests] | sort' '[2,3]'
    is '[.services[].name] | sort' '["socket","socket #2"]'
}

test_an_event_loop_s_requests_wait_for_the_right_calls() {
    as_root
    serve upstream ./server thread 127.0.0.1:0
    local peer=$ADDRESS
    serve server ./server loop 127.0.0.1:0 "$peer"
    ask_once_attached wswww wwwwwwwwwwww wwwwwwwwwwww
    agrees_with_clients 1
    sql "SELECT peer, r.duration_ns > 1e8 AS slow, answerer FROM request_calls c
         JOIN requests r ON r.id = c.request WHERE c.duration_ns > 1e8"
    is '[.[] | "\(.peer) \(.slow) \(.answerer)"] | join(", ")' "$peer 1 null"
    reasons 'duration_ns > 5e7'
    holds "any(.[]; .said == \"peer $peer\")"
}

test_a_call_is_followed_into_a_peer_that_is_recorded_too() {
    as_root
    # shellcheck disable=SC2016 # the inner shell's
    serve server ./whywait record -o run.ww -- sh -c './server thread inner >ready & trap "kill $! \$front" TERM
        until [ -s ready ]; do sleep 0.01; done; ./server thread 127.0.0.1:0 inner & front=$!; wait'
    RECORDER=$SERVER
    ask keep wsw
    stop
    sql "SELECT c.peer, c.inferred, c.answerer = r.thread AS followed FROM request_calls c, requests r
         WHERE c.duration_ns > 1e8 AND r.duration_ns > 1e8 AND r.service = 'inner'"
    is '[.[] | "\(.peer) \(.inferred)"] | join(", ")' 'inner 0'
    ! has_unix_arrivals || is '.[0].followed' 1
}

test_a_program_that_serves_nothing_waits_for_its_peer() {
    as_root
    serve server ./server thread 127.0.0.1:0
    run 0 ./whywait record -o run.ww -- ./server ask "$ADDRESS" keep wsw </dev/null
    sql 'SELECT count(*) AS n FROM requests'
    is '.[0].n' 0
    reasons "name = 'client-0' AND duration_ns > 1e8"
    is '[.[].said] | join(", ")' "peer $ADDRESS"
}

test_a_stopped_server_s_requests_are_unfinished_and_other_traffic_is_left_out() {
    as_root
    serve other ./server loop 127.0.0.1:0
    local other=$ADDRESS
    serve server ./server loop 127.0.0.1:0
    attach -p "$SERVER"
    ADDRESS=$other ask reconnect wwww
    exec 8<>"/dev/tcp/127.0.0.1/${ADDRESS##*:}"
    printf w >&8 && read -rn 1 -u 8
    kill -STOP "$SERVER"
    until_true grep -q 'State:.T' "/proc/$SERVER/status"
    printf w >&8
    exec 7<>"/dev/tcp/127.0.0.1/${ADDRESS##*:}"
    printf w >&7
    detach
    kill -CONT "$SERVER"
    sql 'SELECT service, unfinished, count(*) AS n FROM requests GROUP BY 1, 2'
    is '[.[] | "\(.service) \(.unfinished) \(.n)"] | join(", ")' "$ADDRESS 0 1, $ADDRESS 1 2"
    ! grep -qaF "$other" run.ww || fail "the store names $other"
}

test_a_process_s_titles_are_kept_with_their_times() {
    as_root
    # shellcheck disable=SC2016 # perl's variable
    run 0 ./whywait record -o run.ww -- perl -e 'for ("busy", "idle") { $0 = $_; select undef, undef, undef, 0.4 }'
    sql "SELECT text FROM titles WHERE text IN ('busy', 'idle') ORDER BY first_seen_ns"
    is '[.[].text] | join(" ")' 'busy idle'
}

test_without_root_requests_are_found_and_a_warning_says_what_is_missing() {
    as_user
    launch thread 127.0.0.1:0
    ask keep wvmfpdsw wwwwww
    stop
    agrees_with_clients 1
    report run.ww
    holds 'any(.warnings[]; test("arrival of 14 requests was not seen.*sudo"))'
}

test_perf_s_file_and_its_text_give_the_same_requests() {
    as_root
    command -v perf >/dev/null || skip 'it needs perf'
    local events=sched:sched_switch,sched:sched_waking,tcp:tcp_probe,tcp:tcp_rcv_space_adjust call
    for call in read write close accept; do events+=",syscalls:sys_*_$call"; done
    serve server ./server loop 127.0.0.1:0
    perf record -q -N -a -o perf.data -e "$events" -- ./server ask "$ADDRESS" reconnect wsw >asked </dev/null
    perf script --ns >script.txt
    for file in perf.data script.txt; do
        rm -f run.ww
        run 0 whywait import --pid "$SERVER" -o run.ww "$file"
        ONLY_SERVICE=$ADDRESS agrees_with_clients 1
        arrivals_were_seen
    done
}

test_heavy_traffic_of_other_programs_is_filtered_out_in_the_kernel() {
    as_root
    serve other ./server loop 127.0.0.1:0
    local other=${ADDRESS##*:}
    serve server ./server loop 127.0.0.1:0
    attach -p "$SERVER" --no-bpf
    # shellcheck disable=SC2016 # perl's variables
    perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new("127.0.0.1:" . shift); sysread $s, $_, 1 while syswrite $s, "w"' "$other" &
    local flood=$! filter="instances/whywait-$RECORDER-*-all/events/tcp/tcp_probe/filter"
    until_true tracefs "grep -q 'sport == ${ADDRESS##*:}' $filter" && touch narrowed
    timing has <(ls) narrowed
    ask reconnect wsw
    kill "$flood"
    detach
    agrees_with_clients 1
    arrivals_were_seen
}

test_a_request_that_hangs_until_its_server_is_killed_is_unfinished() {
    as_root
    serve upstream ./server loop 127.0.0.1:0
    local stuck=$SERVER
    kill -STOP "$stuck"
    launch thread 127.0.0.1:0 "$ADDRESS"
    exec 8<>"/dev/tcp/127.0.0.1/${ADDRESS##*:}"
    printf w >&8
    # The upstream's kernel has the call, in a connection whose queue for reading holds one byte.
    until_true grep -Eq ":$(printf %04X "$(sed 's/.*://' upstream.address)") \S+ 01 0+:0+1 " /proc/net/tcp
    stop
    kill -CONT "$stuck"
    sql 'SELECT unfinished FROM requests'
    is '[.[].unfinished] | join(" ")' 1
}

# Any tracepoint on system calls slows those of every process.
test_a_plain_server_is_followed_on_tracefs_without_system_calls() {
    as_root
    [[ -e /sys/kernel/tracing/events/sock/sock_send_length ]] || skip 'it needs Linux 6.3, and tracefs mounted'
    serve server ./server loop 127.0.0.1:0
    attach -p "$SERVER" --no-bpf
    [[ $(cat /sys/kernel/tracing/instances/whywait-"$RECORDER"-*/events/syscalls/enable | sort -u) == 0 ]]
    ask reconnect wwsw wwww
    detach
    agrees_with_clients
    arrivals_were_seen
}
