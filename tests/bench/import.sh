# shellcheck shell=bash
# Importing large traces, beside the peers. It needs 2 GB of disk.

events=(sched/sched_switch sched/sched_waking syscalls/sys_enter_futex syscalls/sys_exit_futex)
workload=(handoff 14500 4)

# measure COMMAND...: leaves its time in `seconds`, and its largest process in `megabytes`.
measure() {
    local start=$EPOCHREALTIME
    /usr/bin/time -o cost -f %M "$@" >output 2>/dev/null
    seconds=$(calculate "$EPOCHREALTIME - $start" 3)
    megabytes=$(($(<cost) / 1024))
}

# race FILE PEER...: they take turns, with the file cached. Leaves medians in `ours` and `theirs`.
race() {
    local file=$1
    shift
    rm -f ours theirs
    for _ in 1 2 3 4 5; do
        cksum "$file" >/dev/null
        measure "$@"
        echo "$seconds" >>theirs
        measure whywait import "$file" -o run.ww
        echo "$seconds" >>ours
    done
    ours=$(median <ours)
    theirs=$(median <theirs)
    note "$file: $(($(stat -c %s "$file") / 1000000)) MB, $(grep -o '[0-9]* events' output)" "$ours" "s; the peer takes $theirs"
    # An import is two processes, and `time` reports only the larger.
    verdict "  peak memory, at most (twice the larger process)" $((2 * megabytes)) 128 MB
}

# against_baseline FILE: two builds differ by less than one run does from the next, so this takes the
# median ratio of many pairs.
against_baseline() {
    [[ -n ${BASELINE:-} ]] || return 0
    local start between
    rm -f ratios
    for _ in {1..15}; do
        start=$EPOCHREALTIME
        "$BASELINE" import "$1" -o baseline.ww >/dev/null 2>&1
        between=$EPOCHREALTIME
        whywait import "$1" -o run.ww >/dev/null 2>&1
        printf '%s\n' "$(calculate "($EPOCHREALTIME - $between) / ($between - $start)")" >>ratios
    done
    verdict "  the same, against the baseline" "$(median <ratios)" 1.1 x
}

# as_perfetto OPTION...: the events of trace.txt as a Perfetto trace, beside that text.
as_perfetto() {
    "$BENCH/../to_perfetto.py" "$@" <trace.txt >trace.pftrace
    race trace.pftrace whywait import trace.txt -o text.ww
    verdict "  Perfetto${*:+ $*}, against the same text" "$(calculate "$ours / $theirs")" 1 x
}

# record_in_tracefs 'EVENT...' COMMAND...: writes trace.txt and trace.dat.
record_in_tracefs() (
    local instance=/sys/kernel/tracing/instances/bench-of-whywait-$BASHPID event
    mkdir "$instance" 2>/dev/null || return
    trap 'rmdir "$instance"' EXIT
    echo 0 >"$instance/tracing_on"
    echo $((600000 / $(nproc))) >"$instance/buffer_size_kb"
    echo 1 >"$instance/options/record-tgid"
    for event in $1; do echo 1 >"$instance/events/$event/enable"; done
    echo 1 >"$instance/tracing_on"
    taskset -c 0,1 "${@:2}" >/dev/null
    echo 0 >"$instance/tracing_on"
    cat "$instance/trace" >trace.txt
    save_dat "$instance" "$(getconf _NPROCESSORS_CONF)" >trace.dat
)

# race_perf SCOPE WORKLOAD...
race_perf() {
    local names
    names=$(IFS=, && echo "${events[*]}")
    if perf record -q "$1" -m 1024 -o perf.data -e "${names//\//:}" -- taskset -c 0,1 "${@:2}" 2>/dev/null; then
        race perf.data perf sched timehist -s
        verdict "  perf record $1, against perf sched timehist -s" "$(calculate "$ours / $theirs")" 1 x
        against_baseline perf.data
    fi
    rm -f perf.data
}

# Four hundred processes, and calls whose lines show all their arguments, so few lines repeat.
if record_in_tracefs 'sched/sched_switch sched/sched_waking raw_syscalls' perf bench sched messaging -l 150; then
    race trace.txt grep -c sched_switch trace.txt
    verdict "  varied text, against grep -c" "$(calculate "$ours / $theirs")" 4 x
    against_baseline trace.txt
    as_perfetto --compact
fi
if ! record_in_tracefs "${events[*]}" "${workload[@]}"; then
    note "recording needs root, so the text is generated"
    generate 1 5000000 64 64 >trace.txt
fi
race trace.txt grep -c sched_switch trace.txt
verdict "  repetitive text, against grep -c" "$(calculate "$ours / $theirs")" 4 x
verdict "  store size, of the text" "$(calculate "100 * $(stat -c %s run.ww) / $(stat -c %s trace.txt)")" 4 %
against_baseline trace.txt
as_perfetto
as_perfetto --compact
as_perfetto --compact --pack zlib
if [[ -e trace.dat ]]; then
    race trace.dat sh -c 'trace-cmd report trace.dat >/dev/null'
    verdict "  trace.dat import, against trace-cmd report" "$(calculate "$ours / $theirs")" 0.2 x
    against_baseline trace.dat
fi
rm -f trace.*
race_perf --all-cpus "${workload[@]}"
race_perf --inherit "${workload[@]}"

# With no system calls the peers have a third as much to read, while the analysis has as much to do.
events=(sched/sched_switch sched/sched_waking)
workload=(handoff 15625 4)
note "a million hand-offs, with the scheduler's events alone"
if record_in_tracefs "${events[*]}" "${workload[@]}"; then
    race trace.txt grep -c sched_switch trace.txt
    verdict "  text, against grep -c" "$(calculate "$ours / $theirs")" 4 x
    against_baseline trace.txt
fi
rm -f trace.*
race_perf --inherit "${workload[@]}"
