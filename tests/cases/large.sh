# shellcheck shell=bash
# Traces large enough to be shared among threads, and to have digests.

generated() { "$BUILD/bench/generate" 1 "$@" >trace; }

test_results_do_not_depend_on_the_number_of_threads() {
    local threads
    generated 600000 16 40
    sed -i '123456s/sys_\|sched_/\x01/; 123456s/\]//' trace
    for threads in 1 2 7; do
        export WHYWAIT_THREADS=$threads
        whywait import trace -o run.ww 2>/dev/null
        report run.ww
        has err 'line 123456'
        whywait report run.ww --json --from +20ms --to +500ms --thread 'worker-0000*' >>out 2>&1
        whywait sql run.ww 'SELECT count(*), sum(start_ns % 977), sum(waker) FROM slices' >>out 2>&1
        mv out "$threads"
        cmp 1 "$threads"
    done
}

test_a_range_from_digests_agrees_with_its_slices() {
    generated 900000 8 8
    whywait import trace -o run.ww
    (($(sqlite3 run.ww 'SELECT count(*) FROM digests') > 3))
    report run.ww --from 1000.01 --to 1000.85
    local waited
    waited=$(query '[.objects[].wait_ns] | add')
    run 0 whywait sql run.ww --json 'SELECT sum(min(end_ns, 1000850000000) - max(start_ns, 1000010000000)) a
        FROM waits WHERE end_ns > 1000010000000 AND start_ns < 1000850000000'
    is '.[0].a' "$waited"
}

test_the_viewer_draws_a_large_trace_on_several_threads() {
    generated 300000 64 64
    WHYWAIT_THREADS=4 view trace
    press 2
    see 'worker-\* +x63 █{20}'
    press Z w w w d
    see 'worker-000.* ▁{20}'
    quit
}

test_stacks_survive_the_edges_of_chunks() {
    WHYWAIT_THREADS=5 report "$(unpacked lock-stacks.script.txt)"
    holds '.objects[0].name | contains("post_entry")'
    mv out many
    rm -r .cache
    WHYWAIT_THREADS=1 report lock-stacks.script.txt
    cmp out many
}
