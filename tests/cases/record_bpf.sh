# shellcheck shell=bash
# The BPF source: when it is chosen, and what each of its sets of hooks finds. WHYWAIT_BPF_HOOKS
# stands in for the load that would otherwise take the dearer hooks off.

QUICK=wvmwvmwvmwvm

# serve DESIGN ADDRESS [UPSTREAM]: sets ADDRESS and SERVER.
serve() {
    rm -f address
    ./server "$@" >address 2>/dev/null &
    SERVER=$!
    until_true test -s address
    ADDRESS=$(<address)
}

# It attaches to the server, and to the process ALSO.
attach() {
    : >record.err
    ./whywait record --force -o run.ww -p "$SERVER" ${ALSO:+-p "$ALSO"} 2>record.err &
    RECORDER=$!
    until_true grep -qs recording record.err
}

detach() { kill "$RECORDER" && wait "$RECORDER"; }

with_bpf() {
    as_root
    [[ -e /sys/kernel/btf/vmlinux ]] || skip 'the kernel has no BTF'
}

# record_with HOOKS keep|reconnect WORD...: it leaves the report as the last JSON output. The pause
# lets the first sample of detail pass.
record_with() {
    WHYWAIT_BPF_HOOKS=$1 attach
    ! grep -q 'source: tracefs.*\(refuses\|Linux 6.3\)' record.err || skip "$(head -n 1 record.err)"
    has record.err 'source: BPF'
    sleep 0.15
    ./server ask "$ADDRESS" "${@:2}" >asked 2>/dev/null </dev/null
    detach
    report run.ww
}

agrees_with_clients() {
    local count longest
    read -r count longest <asked
    is '[.services[] | "\(.name) \(.requests)"] | join(", ")' "$ADDRESS $count"
    timing holds "(.services[0].max_ns / $longest - 1 | fabs) < 0.1"
}

blames_the_sleep() {
    holds ".findings[0].text | test(\"sleep\") and test(\"server.c:[0-9]\")"
}

test_one_line_says_which_source_and_why() {
    with_bpf
    serve loop 127.0.0.1:0
    run 0 ./whywait record -f -o run.ww -d 10ms -p "$SERVER" --no-bpf
    has err '^whywait: source: tracefs .--no-bpf was given.$'
    run 0 ./whywait record -f -o run.ww -d 10ms -p "$SERVER" --full
    has err '^whywait: source: tracefs .--full was given.$'
    sleep 10 &
    run 0 ./whywait record -f -o run.ww -d 10ms -p $!
    has err '^whywait: source: tracefs .*no server'
    run 0 setpriv --bounding-set=-bpf,-sys_admin ./whywait record -f -o run.ww -d 10ms -p "$SERVER"
    has err '^whywait: source: .*refuses BPF'
}

test_reads_alone_count_every_request_and_explain_the_slow_one() {
    with_bpf
    serve thread 127.0.0.1:0
    record_with reads keep "${QUICK}s$QUICK" "$QUICK"
    is .estimated true
    agrees_with_clients
    blames_the_sleep
}

test_reads_alone_see_requests_queue_on_new_connections() {
    with_bpf
    serve loop '[::1]:0'
    record_with reads reconnect "wws$QUICK" "$QUICK$QUICK$QUICK"
    agrees_with_clients
    blames_the_sleep
}

test_unix_sockets_are_counted_under_their_path() {
    with_bpf
    serve pool "$PWD/a-path-that-takes-more-than-one-record"
    record_with sends keep "${QUICK}s$QUICK" "$QUICK"
    agrees_with_clients
    blames_the_sleep
}

# MySQL's clients leave in this way.
test_a_unix_socket_that_is_closed_after_a_last_message_has_no_open_request() {
    with_bpf
    serve loop "$PWD/socket"
    record_with sends keep "${QUICK}sq"
    run 0 whywait sql --json run.ww 'SELECT sum(duration_ns > 1e8) AS slow, sum(unfinished) AS open FROM requests'
    is '.[0] | [.slow, .open]' '[1,0]'
}

test_without_system_calls_a_loop_s_call_is_still_its_request_s() {
    with_bpf
    serve thread 127.0.0.1:0
    local peer=$ADDRESS
    serve loop 127.0.0.1:0 "$peer"
    record_with arrivals keep wswww "$QUICK" "$QUICK"
    agrees_with_clients
    holds ".findings[0].text | startswith(\"Requests wait for $peer\")"
}

test_programs_die_with_the_recorder() {
    with_bpf
    command -v bpftool >/dev/null || skip 'it needs bpftool'
    serve loop 127.0.0.1:0
    attach
    local ids
    ids=$(cat /proc/"$RECORDER"/fdinfo/* 2>/dev/null | awk '$1 == "prog_id:" { print $2 }' | sort -u)
    [[ -n $ids ]] || skip "$(head -n 1 record.err)"
    kill -KILL "$RECORDER"
    for id in $ids; do until_true eval "! bpftool prog show id $id >/dev/null 2>&1"; done
}

test_a_build_without_clang_goes_on_and_says_what_it_lacks() {
    run 0 env -u MAKEFLAGS make -n -C "$TESTS/.." CLANG=false BUILD="$PWD/build" "$PWD/build/whywait"
    has out 'clang or libbpf.*tracefs alone' bpf_absent.c
    lacks out bpf_source.c -lbpf
}

test_without_arrivals_a_call_still_leads_into_its_peer() {
    with_bpf
    serve thread 127.0.0.1:0
    local peer=$SERVER front
    serve thread 127.0.0.1:0 "$ADDRESS"
    front=$ADDRESS
    ALSO=$peer record_with sends keep wswww "$QUICK" "$QUICK"
    is '.services[0].name' "$front"
    is '.findings | length' 1
    blames_the_sleep
}
