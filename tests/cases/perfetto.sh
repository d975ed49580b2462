# shellcheck shell=bash
# Perfetto's protobuf traces. Each is made from a text whose right answer is known.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

# convert OPTION...: from standard input to the file `trace`.
convert() { "$TESTS/to_perfetto.py" "$@" >trace; }

figures() {
    query '[.switches, .start_ns, .end_ns, .cpus, .path, .concurrency, (.objects | map([.name, .wait_ns, .held_up_ns])),
        (.threads | map([.tid, .name, .running_ns, .runnable_ns, .waiting_ns]) | sort), (.findings | map(.kind))]'
}

# like_text TEXT 'OPTION...' ARGUMENT...: the report with those arguments has the figures of the text's.
like_text() {
    local wanted
    report "$1" "${@:3}"
    wanted=$(figures)
    # shellcheck disable=SC2086 # several options
    convert $2 <"$1"
    report trace "${@:3}"
    [[ $(figures) == "$wanted" ]] || fail "$1 $2: $(figures)" "not $wanted"
    lacks err 'unreadable|cut short|out of order'
}

counter() { run 0 whywait sql trace --json "SELECT value FROM counters WHERE name = '$1'" && is '.[0].value' "$2"; }

test_every_encoding_gives_the_worked_answer() {
    local options
    for options in '' --compact '--compact --bundle 1' '--bundle 2 --by-cpu' '--pack zlib' '--pack zstd --compact' \
        --named-calls '--named-calls --descriptors' '--clock raw' '--clock global --compact' '--copy writer'; do
        like_text "$WORKED/plain.txt" "$options" --pid 500
        is '[.switches, (.path | ms | .cruise_ns, .impact_ns, .overhead_ns, .blocking_ns, .preempted_ns)]' \
            '[11,5,8,3,3,1]'
        is '[.start_ns, .objects[0].address, .warnings]' '[100000000000,"0x601040",[]]'
    done
    counter wall_clock_offset_ns 1.7e+18
}

test_real_recordings_give_the_answers_of_their_text() {
    like_text "$TRACES/stall.ftrace.txt" '--bundle 100'
    like_text "$TRACES/pigz.ftrace.txt" '--bundle 300 --by-cpu'
    like_text "$TRACES/lock.ftrace.txt" '--compact --bundle 50'
}

test_the_other_tracepoints() {
    like_text "$TESTS/misread/migrated-event.txt" --compact --pid 701
    holds '.findings[0].text | test("victim waits for a CPU, behind hog")'
    sed -E 's/(machine_suspend)\[3\] begin/action=\1 start=1/; s/(machine_suspend)\[3\] end/action=\1 start=0/' \
        "$TESTS/misread/suspend.txt" | convert
    report trace --pid 500
    is 'object("stopped").wait_ns | ms' 60000
    { listens 5 && polls 1 && gets 10 5 && sends 50 5 && polls 51; } |
        sed -E 's/src=[0-9.]+:/sport=/; s/dest=[0-9.]+:/dport=/' >text
    for options in '' --descriptors; do
        convert $options <text
        rows_are 'SELECT service, duration_ns / 1000000 FROM requests' '10.0.0.1:80 40'
    done
}

# Perfetto keeps no signal's handler, so a fault that a runtime caught looks like a crash.
test_a_delivered_signal_is_no_crash() {
    { at 0 0 idle && switch R app-1 && echo "$PREFIX signal_deliver: sig=11 code=1" &&
        at 5 0 app-1 && echo "$PREFIX signal_deliver: sig=11 code=1" && switch S idle; } | convert
    run 0 whywait report trace
    lacks out 'SIGSEGV|crash'
}

# Each CPU's events are far more than the sorter holds.
test_cpus_that_lie_one_after_the_other_are_merged() {
    "$BUILD/bench/generate" 1 150000 16 0 | sed 's/prev_state=R/prev_state=R+/' >text
    like_text text '--by-cpu --bundle 500' --all
    WHYWAIT_THREADS=1 run 0 whywait export - --all --format events <trace
    mv out alone
    WHYWAIT_THREADS=4 run 0 whywait export - --all --format events < <(gzip -1 <trace)
    cmp out alone
}

test_a_cpus_first_compact_switch_counts() {
    { at 0 0 old-9 && switch S app-1 && at 0 1 old-8 && switch S idle && at 5 0 app-1 && switch S idle; } |
        convert --compact
    report trace --all
    is '[.switches, .cpus, (.threads | map([.name, (.running_ns | ms)]))]' '[3,2,[["app",5]]]'
}

test_shifted_states_and_the_calls_of_another_machine() {
    sed 's/prev_state=S/prev_state=D/; s/prev_state=R /prev_state=S /; s/prev_state=Z/prev_state=P/; s/prev_state=X/prev_state=Z/' \
        "$WORKED/plain.txt" | sed 's/prev_state=P/prev_state=Z/' >text
    for options in '' --compact; do
        convert $options <text
        report trace --pid 500
        is '[(.path.impact_ns | ms), .objects[0].address]' '[8,"0x601040"]'
    done
    convert --machine ppc64le <"$TESTS/misread/raw-syscalls-ppc64.txt"
    report trace
    is '.objects | map(.kind)' '["mutex","sleep","join"]'
}

test_calls_without_arguments_name_waits_and_no_locks() {
    convert --no-arguments <"$WORKED/plain.txt"
    report trace --pid 500
    is '.objects | map([.kind, .address, (.wait_ns | ms)]) | sort' '[["futex",null,16],["sleep",null,3]]'
}

test_a_wake_up_without_flags_does_not_blame_a_bystander() {
    for options in '--no-flags' '--no-flags --compact'; do
        # shellcheck disable=SC2086 # several options
        convert $options <"$TESTS/misread/traceconv-no-flags.txt"
        report trace --pid 500
        is '.causes[0] | [.what, (.time_ns | ms)]' '["unknown",500]'
    done
    sed -E 's/\.\.\.\.( .*sched_waking)/d.h.\1/' "$TESTS/misread/traceconv-no-flags.txt" | convert --compact
    run 0 whywait sql trace --pid 500 --json 'SELECT cause, count(*) n FROM waits GROUP BY 1'
    is . '[{"cause":"interrupt","n":5}]'
}

# Each bundle numbers the kernel's functions anew.
test_blocked_reasons_and_their_callers() {
    sed '/100.205002/s/folio_wait_bit_common/jbd2_log_wait_commit/' "$TESTS/misread/blocked-reason.txt" >text
    convert --compact --no-flags --bundle 3 <text
    run 0 whywait sql trace --pid 500 --json 'SELECT reason, sum(duration_ns) / 1000000 ms FROM waits GROUP BY 1'
    is 'map([.reason, .ms])' '[["disk",400],["journal",100]]'
}

test_markers_become_spans() {
    mark() { at "$1" 0 app-1 && echo "$PREFIX tracing_mark_write: $2"; }
    { at 0 0 idle && switch R app-1 && mark 1 'B|1|draw' && mark 3 'S|1|load|9' && mark 5 'E|1' &&
        mark 9 'F|1|load|9' && mark 9 'free text'; } | convert --compact
    report trace --view spans
    is '.rows | map([.name, (.mean_ns | ms)]) | sort' '[["draw",4],["load",6]]'
}

# with_pids 'TID:PID...': adds the column of tgids.
with_pids() {
    local pair script=
    for pair in $1; do script+="s/-${pair%:*} \\[/-${pair%:*} (${pair#*:}) [/;"; done
    sed "$script"
}

test_the_process_tree_joins_threads_and_keeps_no_arguments() {
    {
        echo '# process 10 1 /usr/bin/shop --password=secret'
        echo '# process 20 2 gpu_worker'
        echo '# process 30 1 /usr/bin/asleep'
        at 0 0 idle && switch R gpu_worker-20
        at 50 0 gpu_worker-20 && switch S pool-11
        at 60 0 pool-11 && switch S pool-12
        at 70 0 pool-12 && switch S idle
    } | with_pids '11:10 12:10' | convert --compact
    report trace
    is '[.program.name, (.threads | map([.tid, .pid]) | sort | .[-2:])]' '["shop (10)",[[11,10],[12,10]]]'
    run 0 whywait export trace --all --format events
    has out /usr/bin/shop
    lacks out 'secret|asleep'
}

test_a_tid_that_is_born_again_leaves_its_old_process() {
    {
        at 0 0 idle && switch R old-11
        at 10 0 old-11 && switch X app-1
        at 20 0 app-1 && spawn new-11 && switch S new-11
        at 30 0 new-11 && switch S idle
    } | sed '0,/old-11 \[/s//old-11 (10) [/' | with_pids 1:1 | convert --tree-at 100005000000
    report trace --all
    is '.threads | map(select(.tid == 11) | [.name, .pid]) | sort' '[["new",1],["old",10]]'
}

# app sleeps on CPU 0, whose events are missing from 10 ms to 90 ms.
with_gap() {
    at 0 0 idle && switch R app-1
    at 0 1 idle && switch R other-2
    at 10 0 app-1 && switch S idle
    echo "$1"
    at 5 1 other-2 && switch S idle
    at 90 0 idle && switch R app-1
    at 100 0 app-1 && switch S idle
}

test_lost_events_leave_time_unknown() {
    with_gap 'CPU:0 [LOST 30 EVENTS]' | convert --compact
    report trace --pid 1
    is '[.switches, (.path.unknown_ns | ms)]' '[6,80]'
    has err '30 events lost.*buffer_size_kb in ftrace_config'
    with_gap '# dropped' | convert
    report trace --pid 1
    is '.path.unknown_ns | ms' 80
    with_gap '' | convert
    report trace --pid 1
    is '.path.unknown_ns | ms' 0
}

test_a_ring_that_was_overwritten_is_unknown_until_every_cpu_begins() {
    { at 0 0 idle && switch R app-1 && at 1 0 app-1 && switch S idle && at 40 1 other-2 && switch S idle &&
        at 50 0 idle && switch R app-1 && at 51 0 app-1 && switch S idle; } >text
    convert --overwritten <text
    report trace --pid 1
    is '.path.unknown_ns | ms' 49
    convert <text
    report trace --pid 1
    is '.path.unknown_ns | ms' 0
}

test_a_guests_events_are_left_out() {
    like_text "$WORKED/plain.txt" '--copy guest' --pid 500
    has err 'events of other machines'
}

# The file ends before the bundle in which app, woken at 10 ms, gets CPU 1.
test_a_cut_does_not_leave_a_thread_waiting_for_a_cpu() {
    {
        at 0 1 idle && switch R app-1
        at 1 1 app-1 && switch S idle
        at 0 0 idle && switch R other-2
        at 10 0 other-2 && wake app-1
        at 11 0 other-2 && switch S idle
        at 900 0 idle && switch R other-2
        at 11 1 idle && switch R app-1
        at 12 1 app-1 && switch S last-3
    } | convert --bundle 2
    head -c "$(grep -abo last trace | cut -d : -f 1)" trace >short
    report short --pid 1
    has err 'cut short'
    lacks err 'larger buffer'
    holds '(thread("app").runnable_ns | ms) <= 1 and .findings == []'
}

test_cut_and_damaged_files_give_a_result_or_an_error() {
    local options size percent broken status
    for options in '' --compact '--pack zlib' '--pack zstd'; do
        # shellcheck disable=SC2086 # several options
        convert --bundle 40 $options <"$TRACES/lock.ftrace.txt"
        size=$(stat -c %s trace)
        for percent in 1 50 90; do
            head -c $((size * percent / 100)) trace >short
            cp trace spoilt
            printf '\377\0\200\377' | dd of=spoilt bs=1 seek=$((size * percent / 100)) conv=notrunc status=none
            for broken in spoilt short; do
                status=0
                whywait report --json "$broken" >out 2>err || status=$?
                ((status <= 1)) || fail "$broken $options at $percent%: status $status" "$(cat err)"
            done
            has err 'cut short'
        done
        # zstd gives nothing of a block that is cut, and this trace is a single one.
        [[ $options == *zstd ]] || holds '.switches > 100'
    done
}

test_what_is_no_scheduler_trace_is_refused() {
    convert </dev/null
    refuses 1 'Perfetto trace with no ftrace events; record .*sched/sched_switch' report trace
    printf '\n\004\010\001\020\002\n\004\010\003\020\004' >pprof
    refuses 1 'not a trace' report pprof
    { printf '\n\n' && cat "$WORKED/plain.txt"; } >text
    report text
    is .switches 11
    convert --pack zlib <"$WORKED/plain.txt"
    TMPDIR=missing refuses 1 'cannot unpack it into missing' import trace
}
