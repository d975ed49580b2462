# shellcheck shell=bash
# What other tools write that looks like something else, or that cannot be used.

MISREAD=$TESTS/misread

# The five waits of app end in interrupts that land on encoder.
test_the_flags_of_perfettos_converter_mean_nothing() {
    report "$MISREAD/traceconv-no-flags.txt" --pid 500
    is '.causes[0] | [.what, (.time_ns | ms)]' '["unknown",500]'
    is '[(object("uninterruptible").wait_ns | ms), (.findings | map(.kind))]' '[500,["io"]]'
    holds 'all(.causes[]; .text | test("encoder") | not)'
}

disk_waits_are() {
    report "$1" --pid 500
    is '.causes[0] | [.what, (.time_ns | ms)]' "[\"disk\",$2]"
    holds '.findings[0].text | test("waits for the disk")'
}

test_a_blocked_reason_tells_the_disk() {
    disk_waits_are "$MISREAD/blocked-reason.txt" 500
    sed -E 's/caller=.*/caller=0xffffffc0081234/; s/\.\.\.\./d.h./' "$MISREAD/blocked-reason.txt" >trace
    disk_waits_are trace 500
    # Newer kernels log it as the thread goes to sleep.
    sed -E '/blocked_reason/d; s/(.*): sched_switch: .*prev_state=D/\1: sched_blocked_reason: pid=500 iowait=1 caller=f+0x1\/0x2\n&/' \
        "$MISREAD/blocked-reason.txt" >trace
    disk_waits_are trace 500
    sed 's/iowait=1 caller=.*/iowait=0 caller=binder_alloc_new_buf+0x3c\/0x80/' "$MISREAD/blocked-reason.txt" >trace
    report trace --pid 500
    holds 'all(.causes[]; .what != "disk") and (.causes[0].text | test("binder_alloc_new_buf"))'
}

test_samples_of_context_switches_are_no_cpu_samples() {
    report "$MISREAD/context-switch-samples.txt" --view switch-outs
    is '.rows | map([.name, .switch_outs, .site])' '[["app",10,"wait_for_ledger"]]'
    run 0 whywait sql "$MISREAD/context-switch-samples.txt" --json 'SELECT count(*) n FROM samples'
    is . '[{"n":0}]'
    run 0 whywait report "$MISREAD/context-switch-samples.txt"
    has out 'app +10 .* wait_for_ledger'
    lacks out 'Where it ran'
    has err 'where threads left a CPU, but not why or for how long; add --switch-events'
    mv out direct
    whywait export "$MISREAD/context-switch-samples.txt" --format events -o events
    run 0 whywait report events
    cmp out direct
    run 0 whywait why events
    has out 'only samples'
    sed 's/context-switches/page-faults/' "$MISREAD/context-switch-samples.txt" >trace
    refuses 1 'no scheduler events' report trace
}

test_beside_switch_records_those_samples_are_the_stacks_of_waits() {
    awk '/context-switches/ { time = $3 + 0 } { print } /wait_for_ledger/ {
        printf "\napp 500 %.6f: PERF_RECORD_SWITCH OUT\napp 500 %.6f: PERF_RECORD_SWITCH IN\n", time + 0.000002, time + 0.090002
    }' "$MISREAD/context-switch-samples.txt" >trace
    report trace --view wait-stacks
    is '.rows | map([(.time_ns | ms), (.stack | test("wait_for_ledger"))])' '[[900,true]]'
}

test_the_last_sample_counts() {
    sed 's/1 context-switches/1000 cpu-clock/' "$MISREAD/context-switch-samples.txt" >trace
    report trace --view functions
    is '.rows | map(.samples)' '[10]'
}

test_the_system_calls_of_other_architectures() {
    sed 's/NR 221/NR 238/; s/NR 248/NR 262/' "$MISREAD/raw-syscalls-ppc64.txt" >s390x
    for file in "$MISREAD/raw-syscalls-ppc64.txt" s390x; do
        report "$file" --pid 500
        is '[.path | ms | .cruise_ns, .impact_ns, .overhead_ns, .blocking_ns, .preempted_ns]' '[5,8,3,3,1]'
        is '[(.objects | map(.name)), .warnings]' '[["mutex 0x601040","sleep","join beta"],[]]'
    done
    sed 's/NR 221/NR 142/' "$MISREAD/raw-syscalls-ppc64.txt" >sparc
    report sparc --pid 500
    is '.objects | map(.name)' '["syscall 142","syscall 248"]'
    has err 'system calls have numbers and no names'
}

# has_no_states TRACE
has_no_states() {
    report "$1" --all
    holds '.switches > 0 and .findings == [] and all(.threads[]; .running_ns + .runnable_ns + .waiting_ns == 0)'
    has err 'the switches were sampled, .*perf record -F'
    lacks err 'perf record -a'
}

test_sampled_switches_make_no_states() {
    has_no_states "$TRACES/thinned.script.txt.xz"
    for step in 2 3 5 7 12; do
        awk "NR % $step == 0" "$TRACES/stall-perf.script.txt" >trace
        has_no_states trace
    done
    sed '/100.019/s/  sched:sched_switch/9 sched:sched_switch/' "$WORKED/perf-exit-tid.txt" >trace
    has_no_states trace
    { echo '# event : name = sched:sched_switch, , type = 2, inherit = 1, freq = 1' && cat "$WORKED/perf-exit-tid.txt"; } >trace
    has_no_states trace
}

# The bit that says "freq" is the eleventh of the flags, which lie 40 bytes into each event's attr.
test_a_perf_data_says_that_its_switches_were_sampled() {
    local size first all at flags
    xz -dc "$TRACES/stall-perf.data.xz" >trace
    read -r size first all < <(od -An -w24 -j 16 -N 24 -t u8 trace)
    for ((at = first + 41; at < first + all; at += size)); do
        flags=$(od -An -j $at -N 1 -t u1 trace)
        printf %b "\\x$(printf %02x $((flags | 4)))" | dd of=trace bs=1 seek=$at conv=notrunc status=none
    done
    has_no_states trace
}

test_one_process_or_a_filter_is_not_taken_for_sampling() {
    grep -E '^ *(saver|collector|serial) ' "$TRACES/stall-perf.script.txt" >own
    grep -E 'comm=(saver|collector|serial) ' "$TRACES/stall-perf.script.txt" >filtered
    for file in own filtered; do
        report "$file" --all
        lacks err sampled
        holds 'any(.threads[]; .waiting_ns > 0)'
    done
}

test_the_counts_of_a_group_are_no_samples() {
    {
        sed -E 's/^(.*: ) *sched:sched_switch: .*/&\n\1    999277   cpu-clock:  ffffffff823e9b3e __schedule+0xbae ([kernel.kallsyms])/' \
            "$WORKED/perf-exit-tid.txt"
        echo 'app 500 [000] 100.019500: 250000 cpu-clock: 401136 work+0x1 (/opt/app)'
    } >trace
    run 0 whywait sql trace --all --json 'SELECT count(*) n FROM samples'
    is . '[{"n":1}]'
}

test_a_trace_that_lacks_only_flags_misses_no_events() {
    sed 's/ \.\.\.\. / /' "$MISREAD/traceconv-no-flags.txt" >trace
    run 0 whywait report trace --pid 500
    tr -s '\n ' ' ' <out >text
    has text 'unknown: what ended those waits is not seen, and the trace has no interrupt flags' \
        "0% of the threads' time is unknown"
    lacks text 'missing|lost[^;]'
    lacks err 'missing|lost'
}

test_a_process_that_came_and_went_is_not_taken_for_the_program() {
    {
        at 0 0 idle && switch R daemon-7
        at 100 0 daemon-7 && switch S shell-8
        at 101 0 shell-8 && echo "$PREFIX task_newtask: pid=9 comm=killall clone_flags=1200000 oom_score_adj=0"
        switch S killall-9
        at 140 0 killall-9 && switch Z idle
        at 900 0 idle && switch R daemon-7
        at 1000 0 daemon-7 && switch S idle
    } >trace
    report trace
    is .program.name 'all threads'
}

test_futex_events_are_not_asked_for_where_every_wait_has_its_call() {
    { at 0 0 idle && switch R app-1 && at 1 0 app-1 && call read 'fd: 3' && switch S idle &&
        at 5 0 idle && wake app-1 && switch R app-1 && at 6 0 app-1 && returns read 1; } >trace
    report trace
    is .warnings '[]'
}

test_strace_is_refused_by_name() {
    local line
    refuses 1 'output of strace.*whywait record' report "$MISREAD/strace.txt"
    while IFS= read -r line; do
        printf 'the program says hello\n%s\n' "$line" >trace
        refuses 1 'output of strace' report trace
    done <<'END'
execve("/bin/ls", ["ls"], 0x7ffd1c0 /* 20 vars */) = 0
[pid  4242] 10:20:30.000001 read(3,  <unfinished ...>
4242  10:20:30 <... futex resumed>) = 0
4242<pool 1>      0.000123 [ 202] [00007f1c2a0b] futex(0x601040, FUTEX_WAKE_PRIVATE, 1) = 1 <0.000010>
10:20:30 (+     0.000100) close(3</etc/passwd>)    = -1 EBADF (Bad file descriptor)
strace: Process 4242 attached with 8 threads
% time     seconds  usecs/call     calls    errors syscall
END
}

test_jfr_is_refused_by_name() {
    printf 'FLR\0\0\2\0\1\0\0\0\0\0\0\1\0' >app.jfr
    echo 'Dear diary' >README
    zip -q both.zip app.jfr README && gzip -k app.jfr
    printf 'jdk.ThreadPark {\n  startTime = 10:20:30.000\n}\n' >printed
    printf '{\n  "recording": {\n    "events": [{\n      "type": "jdk.ThreadPark", \n' >json
    for file in app.jfr app.jfr.gz both.zip printed json; do
        refuses 1 'Java Flight Recorder \(JFR\).*whywait record -p PID' report "$file"
    done
}
