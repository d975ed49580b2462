# shellcheck shell=bash
# --names, from the kernel to the report. tests/unit/names.c has what each protocol's bytes give.

readonly SECRET=hunter2secret
readonly BY_NAME='[.handlers[] | "\(.requests) \(.name)"] | sort | join(", ")'

with_names() {
    as_root
    [[ -e /sys/kernel/btf/vmlinux ]] || skip 'the kernel has no BTF'
    printf 'GET /orders/8812/items?token=%s HTTP/1.1\r\nCookie: %s\r\n\r\n' $SECRET $SECRET >quick
    printf 'POST /slow/report HTTP/1.1\r\n\r\n%s' $SECRET >late
}

# attach 'ARGUMENT...' OPTION...: starts endpoints with those arguments, and records it with the options.
attach() {
    rm -f go connected
    mkfifo go
    # shellcheck disable=SC2086 # they are several words
    ./endpoints $1 <go >connected &
    SERVER=$!
    exec 7>go
    until_true test -s connected
    : >record.err
    ./whywait record --force -o run.ww -p "$SERVER" "${@:2}" 2>record.err 7>&- &
    RECORDER=$!
    until_true grep -qs recording record.err
    lacks record.err 'will name nothing'
}

# The recording ends with the server.
let_ask() {
    exec 7>&-
    wait "$SERVER" "$RECORDER"
}

# The journal's frames are packed. This prints them all, whatever their sizes.
unpack_journal() {
    local at=20 facts events
    while read -r facts events < <(od -An -j $at -N 8 -t u4 "$1" 2>/dev/null) && [[ -n $events ]]; do
        head -c $((at + 8 + facts + events)) "$1" | tail -c $((facts + events)) | zstd -d
        at=$((at + 8 + facts + events))
    done
}

maps_of_names() {
    local id
    # shellcheck disable=SC2013 # they are numbers
    for id in $(awk '$1 == "map_id:" { print $2 }' "/proc/$RECORDER/fdinfo/"*); do
        /usr/sbin/bpftool map show id "$id"
    done | grep -c ww_first_bytes || true
}

test_a_launched_server_has_its_requests_named() {
    with_names
    record --names ./endpoints tcp read 1 quick quick late quick </dev/null
    is "$BY_NAME" '1 POST /slow/report, 3 GET /orders/{id}/items'
    holds '.handlers | all(.p50_ns > 0 and .p99_ns >= .p50_ns and .max_ns >= .p99_ns)'
    holds '.findings[0].text | test("POST /slow/report")'
    why run.ww
    is .handler 'POST /slow/report'
    run 0 whywait report --view stalls run.ww
    has out 'to finish a request: POST /slow/report'
}

test_every_way_to_read_gives_names() {
    with_names
    local how by_calls
    for by_calls in 0 1; do
        export WHYWAIT_NAMES_BY_CALLS=$by_calls
        for how in readv recvmsg peek; do
            record --names ./endpoints tcp $how 2 quick </dev/null
            is "$BY_NAME" '2 GET /orders/{id}/items'
        done
        record --names ./endpoints ./socket read 2 quick </dev/null
        is "$BY_NAME" '2 GET /orders/{id}/items'
    done
}

test_a_statement_is_known_by_the_number_in_the_answer() {
    with_names
    printf '\x21\0\0\0\x16SELECT a FROM orders WHERE b = ?' >prepare
    printf '\x0a\0\0\0\x17\x07\0\0\0\0\x01\0\0\0' >execute
    local by_calls
    for by_calls in 0 1; do
        export WHYWAIT_NAMES_BY_CALLS=$by_calls
        record --names ./endpoints tcp read 1 prepare execute execute </dev/null
        is "$BY_NAME" '1 PREPARE SELECT a FROM orders WHERE b = ?, 2 SELECT a FROM orders WHERE b = ?'
    done
}

test_an_attached_server_has_its_requests_named() {
    with_names
    local address
    for address in tcp ./socket; do
        attach "$address read 3 quick" --names
        let_ask
        report run.ww
        is "$BY_NAME" '3 GET /orders/{id}/items'
    done
}

test_requests_without_detail_are_counted_by_name() {
    with_names
    printf 'GET /health HTTP/1.1\r\n\r\n' >health
    WHYWAIT_BPF_HOOKS=sends attach 'tcp read 300 quick quick health' --names
    grep -q 'source: BPF' record.err || skip "$(head -n 1 record.err)"
    sleep 0.3
    let_ask
    report run.ww
    is "$BY_NAME" '300 GET /health, 600 GET /orders/{id}/items'
    run 0 whywait export run.ww --format events -o run.events
    report run.events
    is "$BY_NAME" '300 GET /health, 600 GET /orders/{id}/items'
}

test_the_flight_recorder_names_the_request_that_stalled() {
    with_names
    attach 'tcp read 1 quick late quick' --names --on-stall 100ms
    let_ask
    has record.err 'stalled for [0-9.]+ ms \(POST /slow/report\)'
    report run.ww
    is "$BY_NAME" '1 POST /slow/report, 2 GET /orders/{id}/items'
}

test_ids_and_query_strings_reach_neither_journal_nor_store() {
    with_names
    attach 'tcp read 1 quick late' --names
    ln run.ww.unsaved kept
    let_ask
    unpack_journal kept >unpacked
    grep -aq 'GET /orders/{id}/items' unpacked
    run 1 grep -al -e $SECRET -e orders/8812 unpacked run.ww
}

test_without_the_flag_no_payload_is_read() {
    with_names
    attach 'tcp read 1 quick' --names
    [[ $(maps_of_names) != 0 ]]
    let_ask
    attach 'tcp read 1 quick late'
    [[ $(maps_of_names) == 0 ]] || fail 'the programs that read payloads are loaded'
    ln run.ww.unsaved kept
    let_ask
    unpack_journal kept >unpacked
    grep -aq endpoints unpacked
    run 1 grep -al -e $SECRET -e /orders -e /slow/report unpacked run.ww
    report run.ww
    is '[.services[0].requests, .handlers]' '[2,[]]'
}

test_encrypted_bytes_give_no_name_and_a_warning() {
    with_names
    { printf '\x17\x03\x03\x00\x40' && seq 40 | sha256sum | head -c 64; } >sealed
    record --names ./endpoints tcp read 3 sealed </dev/null
    is '[.services[0].requests, .handlers]' '[3,[]]'
    has record.err '--names named no request'
}

test_it_says_at_the_start_when_it_cannot_name() {
    as_user
    record --names true
    has record.err '^whywait: warning: .*--names will name nothing: it needs root'
    as_root
    record --names --no-bpf true
    has record.err '^whywait: warning: .*--names will name nothing: it needs BPF'
}
