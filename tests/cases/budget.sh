# shellcheck shell=bash
# What is said of a recording that left stretches out.

# A server answers in 1 ms. Two stretches have detail, and in the second one request sleeps.
trace_with_gaps() {
    printf '%s\n' 'whywait-events 1' 'cpus 2' 'process p pid=7' 'thread t tid=7 name=shop process=p main=1' \
        'endpoint e name=10.0.0.1:80 process=p' 'object idle kind=poll' 'object nap kind=sleep' \
        'detail whole from=1 to=1.1' 'detail none from=1.1 to=2' 'detail slow from=2 to=2.3' \
        'detail none from=2.3 to=3' "$@" \
        '1 run t' '1.002 block t idle' '1.1 unknown t' '2 run t' '2.001 block t nap' '2.299 wake t cause=timer' \
        '2.299 run t' '2.3 unknown t' '3 unknown t' \
        '1.001 request t e start=1' '1.002 request t e start=1.001' \
        '2.3 request t e start=2' >trace
}

test_counted_requests_are_exact_and_their_causes_are_estimates() {
    trace_with_gaps 'counted e from=1 to=3 least=1ms most=1ms requests=900' \
        'counted e from=1 to=3 least=300ms most=300ms requests=1'
    run 0 whywait report trace
    has out '901 requests, median 1 ms, p99 1 ms, max 300 ms' 'detail was kept for 20% of the time' '--full'
    lacks err 'lost|unknown'
    run 0 whywait export --format events -o again trace
    report again
    is '[.estimated, .detail_ns, .jobs.count, .findings[0].jobs]' '[true,400000000,901,1]'
    is '.services[0] | [.requests, .requests_in_detail, .requests_estimated]' '[901,3,null]'
    is '[.concurrency[]] | add' 400000000
    refuses 1 'record with --full' whatif --cpus 4 trace
    view trace
    press 2
    see 'detail.*═'
}

test_without_counts_no_figure_passes_for_exact() {
    trace_with_gaps
    run 0 whywait report trace
    has out 'about 35 requests.* longest seen 300 ms' 'Counts and percentiles are estimates'
    report trace
    is '.services[0] | [.requests, .max_ns, .requests_estimated]' '[null,null,35]'
}
