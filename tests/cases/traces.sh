# shellcheck shell=bash
# Real recordings of programs whose fault is known. tests/traces/README.md says what each does.

test_the_lock_that_matters_outranks_the_one_most_waited_for() {
    report "$TRACES/lock.ftrace.txt"
    is '.objects[0].address' 0x562e5ba2b340
    about '.objects[0].held_up_ns' 410
    about '.objects[0].wait_ns' 1300
    is 'object("b300$").held_up_ns' 0
    about 'object("b300$").wait_ns' 3835
    is '[.concurrency | ms[] | round]' '[15,436,484,17,9]'
    is 'thread("teller-0").running_ns' 261032000
}

test_call_chains_name_a_lock() {
    report "$(unpacked lock-stacks.script.txt)"
    is '.objects[0] | [.name, .address]' '["mutex in post_entry","0x55cf873c6340"]'
}

test_the_chained_stall_leads_to_two_poll_timeouts() {
    for file in "$TRACES"/stall*.txt; do
        why "$file"
        is .name collector
        about '.end_ns - .start_ns' 202.5
        is '[.steps[] | select(.behaviour == "blocking") | [.name, .object, (.end_ns - .start_ns | ms / 10 | round)]]' \
            '[["serial","poll",10],["serial","poll",10]]'
    done
}

test_the_straggler_has_most_of_the_path() {
    report "$TRACES/imbalance.ftrace.txt"
    is '.threads[0].name' solver-2
    about '.threads[0].path_ns' 404
    report "$TRACES/imbalance-sched.script.txt"
    about 'thread("solver-2").path_ns' 457
    about 'thread("solver-2").running_ns' 460.1
    has err 'no futex events, so locks cannot be named; record .*sys_enter_futex'
}

test_a_crowd_is_over_the_cpus() {
    report "$TRACES/crowd.ftrace.txt"
    about .concurrency.over_ns 1589
    about '.end_ns - .start_ns' 2082
}

test_an_inversion_names_the_preemptor() {
    why "$TRACES/inversion.ftrace.txt" --thread control
    about '.end_ns - .start_ns' 216
    is '.totals[0] | [.name, .behaviour, .preempted_by]' '["logger","preempted","comms"]'
    about '.totals[0].time_ns' 169
}

test_odd_names_stay_whole_and_harmless() {
    for file in "$TRACES"/names*.txt; do
        report "$file"
        is '.threads | length' 9
        holds 'any(.threads[].name; contains("=SUM(")) and
               any(.threads[].name; contains("\u001b")) and any(.threads[].name; contains("==>"))'
        run 0 whywait report "$file"
        lacks out $'\e'
        has out '\\x1b'
        run 0 whywait report "$file" --tsv
        has out "^'=SUM"
    done
}

test_an_overrun_gives_a_warning() {
    report "$TRACES/overrun.ftrace.txt"
    has err '15042 events lost'
    is '.warnings | map(select(test("lost"))) | length' 1
}

test_raw_system_calls_get_names() {
    report "$TRACES/pigz.ftrace.txt"
    holds 'any(.objects[]; .address) and all(.objects[].name; test("syscall [0-9]") | not)'
}

test_a_lock_held_over_fsync_holds_the_run_up() {
    trace=$(unpacked fsync.ftrace.txt)
    report "$trace"
    about 'object("^mutex 0x563ba7da50c0").held_up_ns' 83
    report "$trace" --follow-holders
    about 'object("50c0$").held_up_ns' 4
    why "$trace" --thread wa
    holds 'any(.steps[]; .name == "logger" and .call == "fsync" and .behaviour == "blocking")'
}

test_a_clients_stall_crosses_the_socket() {
    why "$(unpacked server.ftrace.txt)" --thread client1
    about '.end_ns - .start_ns' 41
    is '.totals[0] | [.name[:4], .object]' '["pool","sleep"]'
}

test_timed_retries_on_the_gil_are_one_wait() {
    report "$(unpacked python-gil.ftrace.txt)"
    about '.stalls[0].length_ns' 161
    holds '.path.blocking_ns - object("^sleep").path_ns < 1e6'
}

test_a_trace_of_samples_alone_says_where_it_ran() {
    report "$TRACES/imbalance-samples.script.txt" --view functions
    has err 'CPU samples only'
    holds '.rows[0].samples > (.rows[1:] | map(.samples) | add)'
}
