# shellcheck shell=bash
# The options of perf script, trace-cmd report and tracefs that change a line's shape. Each form is
# read rightly, or refused by a message that names it.

MISREAD=$TESTS/misread

# worked TRACE: it gives the answer of the worked example.
worked() {
    echo "$1"
    report "$1" --pid 500
    is '[.switches, (.path | ms | .cruise_ns, .impact_ns, .overhead_ns, .blocking_ns, .preempted_ns)]' \
        '[11,5,8,3,3,1]'
    is '[.objects[0].address, (.threads | length)]' '["0x601040",3]'
    lacks err unreadable
}

# reshaped NAME SCRIPT: the worked trace of that name, through sed, as the file `trace`.
reshaped() {
    sed -E "$2" "$WORKED/$1.txt" >trace
    ! cmp -s trace "$WORKED/$1.txt" || fail "$2 changes nothing"
}

test_rare_forms_give_the_worked_answer() {
    local file
    for file in report-ts-diff.txt F-nocomm.txt futex-time32.txt instance-dup.txt report-raw-hex-state.txt \
        fields-opt.txt funcgraph.txt grep-colour.txt systemTraceEvents.json placeholder-in-payload.txt; do
        worked "$MISREAD/$file"
        is .warnings '[]'
    done
    is 'thread("alpha").tid' 501
}

test_forms_of_perf_script() {
    reshaped perf-exit-tid 's/ +-?[0-9]+ (\[00.\])/ \1/' && worked trace # -F -tid
    reshaped perf-exit-tid 's/ 50[12] (\[00.\])/ 500 \1/' && worked trace # -F -tid,+pid
    reshaped perf-exit-tid 's/\[00(.)\]/  \1/' && worked trace # -L
    is .cpus 2
    reshaped perf-exit-tid 's/(sched_switch):/\1\/call-graph=no\/:/; s/(sched_waking):/\1:k:/' && worked trace
}

test_forms_of_trace_cmd_report() {
    reshaped report-raw 's/(next_prio=120)/\1 Latency: 204.000 usecs/' && worked trace # -w
    reshaped perf-short-form 's/(==> .*)/\1 [72648:0x7c:64]/' && worked trace # --debug
}

test_forms_of_tracefs() {
    reshaped plain 's/(pid|prio|target_cpu)=([0-9]+)/\1=0x0 (\2)/g; s/(clone_flags)=(\w+)/\1=0x\2 (0)/' # fields
    worked trace
    sed -E 's/\) +\S+-[0-9]+ +\|/)/' "$MISREAD/funcgraph.txt" >trace # nofuncgraph-proc
    worked trace
    reshaped plain $'s/^/\e[32m/; s/$/\e[0m/' && worked trace
}

test_text_that_was_copied_from_a_web_page() {
    reshaped plain $'s/  /\xc2\xa0 /g' && worked trace
    reshaped perf-exit-tid $'s/ /\xc2\xa0/g' && worked trace
}

test_a_form_that_is_not_read_is_named() {
    refuses 1 'without --deltatime' report "$MISREAD/deltatime.txt"
    reshaped perf-exit-tid 's/ 100\.[0-9]+://'
    refuses 1 'line 1 holds a scheduler event.*-F \+time' report trace
    reshaped perf-exit-tid 's/: +\w+:\w+:/:/'
    refuses 1 '-F \+event' report trace
    reshaped perf-exit-tid 's/(: +\w+:\w+:).*/\1/'
    refuses 1 '-F \+trace' report trace
    reshaped perf-exit-tid 's/\] /] 2024-01-02 10:20:30.000001 /'
    refuses 1 '-F tod' report trace
    reshaped plain 's/^.* 100\.[0-9]+: //'
    refuses 1 'context-info' report trace
    reshaped plain 's/-([0-9]+) +\[00(.)\] \S+ +(\S+):/ \1 \2 1 00000002 00000003 [ad4cf6c8] \3ms (+0.172ms):/'
    refuses 1 'option verbose' report trace
    reshaped plain 's/^.*-([0-9]+) +\[00(.)\].*/\1 \2 100000000000 type: 361/'
    refuses 1 'options raw, hex and bin' report trace
    sed -E 's/^ +100\.[0-9]+ \|//' "$MISREAD/funcgraph.txt" >trace
    refuses 1 'funcgraph-abstime' report trace
    echo '{"traceEvents": []}' >trace
    refuses 1 'JSON without systemTraceEvents.*Perfetto trace, give whywait that' report trace
}

test_a_scheduler_event_that_is_not_understood_is_counted() {
    reshaped plain '9s/^/# /; 0,/sched_waking/s/: sched_waking/: [x] sched_waking/'
    report trace
    has err '2 unreadable lines skipped; the first is line 9$'
    grep -v sched_switch "$WORKED/plain.txt" >trace
    refuses 1 'wake-ups, but no sched_switch events' report trace
}

test_without_a_cpu_column_the_number_of_cpus_is_asked_for() {
    worked "$MISREAD/no-cpu-column.txt"
    has err 'give their number with --cpus'
    report "$MISREAD/no-cpu-column.txt" --cpus 2
    is .warnings '[]'
}

test_without_a_cpu_column_the_cpus_that_wake_ups_name_are_counted() {
    sed -E 's/ \[[0-9]{3}\] / /' "$TRACES/imbalance-sched.script.txt" >no-cpus.txt
    report no-cpus.txt
    is .cpus 4
    lacks err 'give their number'
}

test_a_guest_is_not_merged_with_its_host() {
    worked "$MISREAD/guest-host.txt"
    has err '2 events of other files left out'
}

test_an_exit_record_ends_its_thread() {
    report "$MISREAD/exited-keeps-running.txt" --all
    is 'thread("holder").running_ns | ms' 9
}

test_a_systrace_page_lists_its_processes() {
    report "$MISREAD/systrace-process-dump.html"
    is '[.program.pid, (.threads | length)]' '[500,3]'
}

test_without_a_utf8_locale_a_piped_report_is_ascii() {
    LC_ALL=C run 0 whywait report "$TRACES/lock-stacks.script.txt.xz"
    ! LC_ALL=C grep -n '[^ -~]\|\\[ux]' out || fail 'those lines are not plain ASCII'
    report "$TRACES/names.ftrace.txt" --view threads
    mv out wanted
    LC_ALL=C report "$TRACES/names.ftrace.txt" --view threads
    cmp out wanted
}

test_samples_alone_give_their_cpus_and_plain_names() {
    printf 'app 500 [00%d] 100.00%d000: 1000000 cpu-clock:\n\t401000 _ZN6ledger4postEv (/bin/app)\n\n' 0 0 1 1 1 2 >trace
    report trace --view functions
    is '[.cpus, .rows[0].name]' '[2,"ledger::post"]'
}
