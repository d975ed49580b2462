# shellcheck shell=bash
# Shapes of trace in which an obvious reading is false.

# queues_behind_hog WAKE_EVENT: victim is woken while both CPUs are busy, and runs on CPU 1 once that
# has gone idle. Nothing says that it was moved.
queues_behind_hog() {
    at 0 0 idle && switch R hog-700
    at 0 1 idle && switch R victim-701
    at 1 1 victim-701 && switch S other-702
    at 2 0 hog-700 && wake victim-701 "$1"
    at 50 1 other-702 && switch S idle
    at 52 1 idle && switch R victim-701
    at 53 1 victim-701 && switch S idle
    at 53 0 hog-700 && switch S idle
}

test_a_woken_thread_queues_on_the_cpu_that_its_wake_up_named() {
    queues_behind_hog wakeup >trace.txt
    report trace.txt --pid 701 --view rivals
    is '.rows | map([.rival_tid, (.time_ns | ms)])' '[[700,50]]'
}

test_a_long_wait_for_a_cpu_is_no_slow_wake_up() {
    queues_behind_hog waking >trace.txt
    report trace.txt --pid 701
    is '.findings | map(.kind)' '["oversubscription"]'
    is '.causes | map(select(.what == "cpu") | .time_ns | ms)' '[48,2]'
    run 0 whywait report trace.txt --pid 701
    has out '^  victim .* 50 ms$'
}

test_threads_outside_a_traces_filter_are_no_part_of_the_program() {
    report "$TRACES/server.ftrace.txt.xz"
    is '[.program.name, (.threads | length)]' '["all traced threads",8]'
    lacks err unknown
    report "$TRACES/server.ftrace.txt.xz" --all
    is '.threads | length' 93
}

# The main thread waits for events, which a helper reads for it. Another helper is idle throughout.
test_an_idle_program_whose_calls_are_not_traced_has_no_finding_and_no_stall() {
    {
        at 0 0 idle && switch R app-500
        at 0 0 app-500 && spawn reader-501 && spawn helper-502
        at 1 0 app-500 && switch S reader-501
        at 2 0 reader-501 && switch S helper-502
        at 3 0 helper-502 && switch S idle
        at 900 0 idle && switch R reader-501
        at 901 0 reader-501 && wake app-500 && switch S app-500
        at 902 0 app-500 && wake helper-502 && switch S helper-502
        at 903 0 helper-502 && wake app-500 && switch X app-500
        at 904 0 app-500 && switch Z idle
    } >trace.txt
    report trace.txt
    is '[.findings, [.stalls[] | select(.length_ns > 1e8)]]' '[[],[]]'
    run 0 whywait report trace.txt
    has out 'no all-clear. The cause of 99% of the run is unknown'
}

test_a_thread_that_serves_others_takes_no_turns_with_them() {
    report "$TRACES/java.ftrace.txt.xz"
    holds '[.findings[] | select(.kind == "lock-contention").text] | length == 1 and
           (.[0] | test("Waiting: work\\*, for futex 0x7fc08c0f.*among others"))'
}

test_a_stall_is_listed_once_and_in_words() {
    report "$TRACES/overrun.ftrace.txt"
    holds '[.stalls[] | [.tid, .start_ns, .kind]] | length == (unique | length)'
    run 0 whywait report "$TRACES/imbalance.ftrace.txt"
    has out 'solver-. .* was busy for long'
}

test_findings_do_not_depend_on_how_alike_two_functions_are_named() {
    local name
    for name in fetch_row fetch_one; do
        report "$TESTS/misread/$name.events"
        is '[.findings[] | [.jobs, (.text | match("get_[a-z]+").string)]] | sort' '[[20,"get_cart"],[20,"get_user"]]'
    done
}

# A kernel thread takes the CPU first and keeps it for a moment, and then the hog has it.
test_one_screen_gives_a_wait_for_a_cpu_one_culprit() {
    {
        at 0 0 idle && switch R app-1
        at 10 0 app-1 && switch R brief-7
        at 11 0 brief-7 && switch S hog-9
        at 310 0 hog-9 && switch R app-1
        at 320 0 app-1 && switch X idle
    } >trace
    why trace --pid 1
    is '[.totals[0].preempted_by, .steps[0].preempted_by]' '["hog","hog"]'
    view trace --pid 1
    press e
    see 'app is preempted by hog for 300 ms' 'Why: .*app is preempted by hog'
}

test_why_explains_the_first_finding_however_short_its_waits() {
    awk 'BEGIN {
        print "whywait-events 1\ncpus 2\nthread a process=p\nthread b process=p\nthread c process=p"
        print "object m kind=mutex\nobject n kind=mutex\n0 run a\n0 run b\n0 run c\n0 block c n"
        for (t = 0; t < 400000; t += 1000) {
            print t + 500 "us block a m\n" t + 1000 "us wake a by=b\n" t + 1000 "us run a"
            if (t == 50000) print t + 1000 "us wake c by=b\n" t + 1000 "us exit c"
        }
        print "401ms exit b\n401ms exit a"
    }' >plan
    report plan
    holds '.findings[0].text | test("^m holds up")'
    why plan
    is .object m
}
