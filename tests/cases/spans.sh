# shellcheck shell=bash
# Asynchronous spans, of which any number may be open.

# Span N begins on thread a at N ms. Thread b ends them, the newest first.
thousand_open_spans() {
    local n
    printf '%s\n' 'whywait-events 1' '0 run a' '0 run b'
    for n in {1..1000}; do echo "${n}ms async-begin a fetch $n"; done
    for n in {1000..1}; do echo "$((2001 - n))ms async-end b fetch $n"; done
    printf '%s\n' '2001ms exit b' '2002ms exit a'
}

test_a_thousand_open_spans_are_all_kept() {
    thousand_open_spans >trace
    report trace --all --view spans
    is '.rows[0] | [.count, (.min_ns, .max_ns | ms)]' '[1000,1,1999]'
    lacks err 'left out'
    run 0 whywait sql trace --all --json "SELECT count(*) AS spans, count(DISTINCT value) AS numbers,
        (SELECT count(*) FROM lanes) AS lanes FROM spans WHERE name = 'a'"
    is . '[{"spans":1000,"numbers":1000,"lanes":1000}]'
    run 0 whywait export trace --all --format chrome
    is '[.traceEvents[] | select(.cat == "span") | .tid] | unique | length' 1000
    whywait export trace --all --format events >again
    [[ $(grep -c 'async-begin 1 ' again) == 1000 && $(grep -c 'async-end 2 ' again) == 1000 ]]
    report again --all --view spans
    is '.rows[0] | [.count, (.min_ns, .max_ns | ms)]' '[1000,1,1999]'
}

test_a_lane_is_used_again_once_it_is_free() {
    printf '%s\n' 'whywait-events 1' '0 run a' '1ms async-begin a long 1' '2ms async-begin a short 2' \
        '3ms async-end a short 2' '4ms async-begin a short 2' '5ms async-end a short 2' \
        '9ms async-end a long 1' '10ms exit a' >trace
    run 0 whywait export trace --format chrome
    is '[.traceEvents[] | select(.cat == "span")] | group_by(.tid) | map(map(.name))' '[["short","short"],["long"]]'
    view trace
    press 2
    see 'async .*short.*short' 'async .*long, 8 ms'
}

test_the_chrome_export_keeps_nanoseconds_after_a_year_of_uptime() {
    printf '%s\n' 'whywait-events 1' '31536000.000000001 run a' '31536000.000001236 exit a' >trace
    run 0 whywait export trace --format chrome
    has out '"ts":31536000000000\.001,"dur":1\.235,'
}
