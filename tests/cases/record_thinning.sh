# shellcheck shell=bash
# What the recorder leaves out to spare the program must cost no wait its explanation.

test_calls_that_never_sleep_are_not_traced_until_one_does() {
    as_root
    record --no-preload ./tiny_calls
    run 0 ./whywait sql --json run.ww "select value from counters where name = 'thinned_ns'"
    timing holds '.[0].value > 1e8'
    run 0 ./whywait report run.ww
    has out 'most frequent system calls were'
    run 0 ./whywait sql --json run.ww "select object_name, waker_name from waits
        where tid = (select value from counters where name = 'recorded_pid')
        and end_ns - start_ns > 1e8 order by start_ns"
    holds 'length == 2 and all(.waker_name == "tiny_calls") and (.[1].object_name | test("pipe"))'
    known_miss 'the first wait after thinning does not name its call' holds '.[0].object_name | test("read")'
    holds 'all(.object_name | test("zero|null") | not)'
}
