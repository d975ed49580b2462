# shellcheck shell=bash
# What every guest must have recorded.
# shellcheck source=tests/portability/results.sh
source "$TESTS/portability/results.sh"

# The stall's lock, both source lines, and the thread that ended it. arm64 has only ppoll.
the_stall_is_explained() {
    is '[.name, .object, (.totals[0] | .name, (.object | sub("ppoll"; "poll")), .count)]' '["collector","buffer_lock","serial","poll",2]'
    at_line .site chained_stall planted
    at_line '.totals[0].site' chained_stall cause
    holds '.totals[0].time_ns / 2e8 - 1 | fabs < 0.1'
    ask "SELECT waker_name FROM waits WHERE object_name = 'buffer_lock' AND duration_ns > 1e8"
    is 'map(.waker_name)' '["saver"]'
}

test_a_stall_as_root() {
    scene stall
    has report.txt buffer_lock "$(line_of chained_stall cause)"
    cp why.json out
    is .inferred_wakers 0
    the_stall_is_explained
    report run.ww --view wait-stacks
    holds 'any(.rows[].stack; test("collector;.*_sys_futex;.*\\[buffer_lock\\]$"))'
}

test_a_stall_as_a_user_with_perf_events() {
    scene user_stall
    lacks err 'preload library alone'
    why run.ww
    the_stall_is_explained
}

test_a_stall_with_the_library_alone() {
    scene library_stall
    has err 'preload library alone.*sudo'
    why run.ww
    the_stall_is_explained
}

requests_agree_with_clients() {
    local count longest
    read -r count longest <asked
    ask 'SELECT service, count(*) AS n, max(duration_ns) AS longest, sum(duration_ns > 1e8) AS slow,
         sum(arrival_unseen) AS unseen FROM requests GROUP BY 1'
    is 'map("\(.service) \(.n) \(.slow)") | join(", ")' "$(<address) $count 1"
    holds "(.[0].longest / $longest - 1 | fabs) < 0.1"
}

test_requests_to_a_running_server() {
    scene requests
    requests_agree_with_clients
    is '.[0].unseen' 0
}

test_requests_with_the_library_alone() {
    scene library_requests 143
    requests_agree_with_clients
}

test_a_missing_tracepoint_is_named() {
    scene stall
    report run.ww
    is 'any(.warnings[]; test("lacks lock:contention_begin"))' \
        "$(grep -q '^Linux 5\.10\.' "$RESULTS/system" && echo true || echo false)"
}

test_a_killed_recorder_leaves_no_instance() {
    scene killed
    [[ -e instances ]]
    lacks instances whywait
}

test_nothing_is_left_behind() {
    has "$RESULTS/before" '^\[local\]'
    diff "$RESULTS/before" "$RESULTS/after"
}
