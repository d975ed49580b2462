# shellcheck shell=bash
# The Requests view and its tables.

# service [HOLD_MS]: worker answers a request in 1 ms every 10 ms, 100 times. The last then waits
# for a lock that saver holds for 200 ms, asleep. Thread admin answers one request of its own.
service() {
    local n hold=${1:-200}
    printf '%s\n' 'whywait-events 1' 'process p pid=7' 'thread worker process=p main=1' \
        'thread saver process=p' 'thread admin process=p' 'object m kind=mutex name=table_lock' \
        'site look function=look_up' 'site save function=save_table' \
        '0 block worker inbox reason=client' '0 block saver nap' '0 run admin' \
        '2ms request admin console start=0' '2ms block admin tty reason=client'
    for n in {1..99}; do
        printf '%s\n' "${n}0ms wake worker cause=network" "${n}0ms run worker" \
            "${n}1ms request worker api start=${n}0ms" "${n}1ms block worker inbox reason=client"
    done
    printf '%s\n' '999ms wake saver cause=timer' '999ms run saver' 'object zz kind=sleep' \
        '1000ms wake worker cause=network' '1000ms run worker' '1001ms block saver zz site=save' \
        '1001ms block worker m site=look' "$((1001 + hold))ms wake saver cause=timer" \
        "$((1001 + hold))ms run saver" "$((1001 + hold))ms wake worker by=saver" \
        "$((1001 + hold))ms run worker" "$((1002 + hold))ms block saver nap" \
        "$((1005 + hold))ms request worker api start=1000ms" \
        "$((1005 + hold))ms block worker inbox reason=client" '2000ms run admin'
}

test_the_tables_of_requests() {
    service >trace
    report trace --view latency-histogram
    is '.rows | map([(.from_ns | ms), .count])' '[[1,99],[2,1],[200,1]]'
    report trace --view latency
    is '.rows | [length, (map(.count) | add), (last | .start_ns, .max_ns | ms)]' '[21,101,1000,205]'
    report trace --view slowest
    is '.rows[0] | [.name, .thread, (.length_ns | ms), .text]' \
        '["api","worker",205,"98% lock in look_up; its holder sleeps, at save_table"]'
    report trace --view slow-causes
    is '.rows[0] | [.what, .through, (.slow_ns, .typical_ns | ms)]' '["sleep","lock",200,0]'
    about '.rows | map(.slow_ns) | add' 205
    report trace --view slow-causes --from +500ms
    about '.rows[0].slow_ns' 200
    report trace --view slowest --thread admin
    is '.rows | map(.name)' '["console"]'
}

test_enter_on_a_request_shows_only_its_threads_and_steps_through_it() {
    service >trace
    view trace
    see 'api: 100 requests' '100 ms\+ +▒ +1 ' 'Requests wait for a lock'
    press 9
    see '\[9 Requests\]' '200 ms .* lock in look_up' '^▶ *205 ms'
    press Enter
    see '\[2 Timeline\]' '^▶worker' '^ saver' 'request +.*api, 205 ms' 'Frame 1 of 4, \+1.000000s: the request arrives'
    lacks screen admin
    press .
    see 'worker waits 200 ms for table_lock' 'saver, which sleeps 200 ms'
    press . .
    see 'worker has answered'
    press Z
    see admin
    press Escape
    see 'The slowest'
}

test_the_overview_follows_the_service_and_the_time_in_sight() {
    service >trace
    view trace
    press 9 R R
    see 'Showing console' '^▶ *2 ms'
    press R :
    type_in +100ms
    press Enter w w w
    see '\[9 Requests\]' 'The slowest in sight'
    see_no '205 ms +\+'
}

test_spans_take_the_place_of_requests_and_a_batch_run_has_no_such_tab() {
    printf '%s\n' 'whywait-events 1' '0 run a' '1ms begin a frame' '3ms end a' '4ms begin a frame' '44ms end a' '50ms run a' >trace
    view trace
    press 9
    see '\[9 Spans\]' '^▶ *40 ms'
    quit
    close_terminal
    view "$WORKED/plain.txt"
    lacks screen '9 ?(Requests|Cycles)'
}

test_diff_compares_percentiles_and_causes() {
    service 200 >old
    service 20 >new
    run 0 whywait diff old new --json --fail-if-slower 10%
    is '.services[] | select(.name == "api max").values_ns | ms' '[205,25]'
    is '.slow_causes[0] | [.name, (.values_ns | ms)]' '["sleep in save_table, through a lock",[200,20]]'
    sed 's/^\([0-9]*\)1ms request worker api \(start=.*\)/\14ms request worker api \2/; s/^\([0-9]*\)1ms block worker inbox/\14ms block worker inbox/' old >slower
    run 1 whywait diff old slower --fail-if-slower 50%
    has err 'slower is .* slower than old in its api p99'
}

test_the_chrome_export_carries_requests() {
    service >trace
    run 0 whywait export trace --format chrome
    is '[.traceEvents[] | select(.cat == "request" and .name == "api") | .dur] | [length, max + 0]' '[100,205000]'
    whywait export trace --format sqlite -o copy.db
    [[ $(sqlite3 copy.db 'SELECT count(*), max(duration_ns) FROM requests') == '101|205000000' ]]
}

test_reasons_are_marked_and_named() {
    printf '%s\n' 'whywait-events 1' '0 run a' '10ms block a file reason=disk-sync' '40ms wake a cause=disk' \
        '40ms run a' '45ms preempt a reason=quota subject=/web' '90ms run a' '100ms exit a' >trace
    view trace
    press 2
    see '^▶a .*≡.*▚' '≡ ?disk +▚ ?CPU quota' 'Critical path: a waits for its CPU quota' 'a waits 45 ms for its CPU quota, throttled in cgroup /web'
    run 0 whywait sql trace --json 'SELECT reason, reason_subject AS subject FROM slices WHERE reason IS NOT NULL'
    is 'map([.reason, .subject])' '[["disk-sync",null],["quota","/web"]]'
}
