# shellcheck shell=bash
# Importing and viewing large traces, beside the peers. It needs 2 GB of disk.

events=(sched/sched_switch sched/sched_waking syscalls/sys_enter_futex syscalls/sys_exit_futex)
workload=(handoff 14500 4)

# measure COMMAND...: leaves its time in `seconds`, and its largest process in `megabytes`.
measure() {
    /usr/bin/time -o cost -f '%e %M' "$@" >output 2>/dev/null
    read -r seconds megabytes <cost
    megabytes=$((megabytes / 1024))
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

record_in_tracefs() (
    local instance=/sys/kernel/tracing/instances/bench-of-whywait-$BASHPID event
    mkdir "$instance" 2>/dev/null || return
    trap 'rmdir "$instance"' EXIT
    echo 0 >"$instance/tracing_on"
    echo $((600000 / $(nproc))) >"$instance/buffer_size_kb"
    echo 1 >"$instance/options/record-tgid"
    for event in "${events[@]}"; do echo 1 >"$instance/events/$event/enable"; done
    echo 1 >"$instance/tracing_on"
    taskset -c 0,1 "${workload[@]}"
    echo 0 >"$instance/tracing_on"
    cat "$instance/trace" >trace.txt
    save_dat "$instance" "$(getconf _NPROCESSORS_CONF)" >trace.dat
)

if ! record_in_tracefs; then
    note "recording needs root, so the text is generated"
    generate 1 5000000 64 64 >trace.txt
fi
race trace.txt grep -c sched_switch trace.txt
verdict "  text import, against grep -c" "$(calculate "$ours / $theirs")" 7 x
verdict "  store size, of the text" "$(calculate "100 * $(stat -c %s run.ww) / $(stat -c %s trace.txt)")" 4 %
if [[ -e trace.dat ]]; then
    race trace.dat sh -c 'trace-cmd report trace.dat >/dev/null'
    verdict "  trace.dat import, against trace-cmd report" "$(calculate "$ours / $theirs")" 0.2 x
fi
rm -f trace.*
names=$(IFS=, && echo "${events[*]}")
if perf record -q -a -m 1024 -o perf.data -e "${names//\//:}" -- taskset -c 0,1 "${workload[@]}" 2>/dev/null; then
    race perf.data perf sched timehist -s
    verdict "  perf.data import, against perf sched timehist -s" "$(calculate "$ours / $theirs")" 1 x
fi
rm -f perf.data

# grown EVENTS THREADS OBJECTS: imports a generated trace from a pipe.
grown() {
    measure whywait import - -o run.ww < <(generate 1 "$@")
}

# scaling WHAT 'SMALL' 'LARGE'
# shellcheck disable=SC2086 # each is several words
scaling() {
    grown $2
    local small=$seconds
    grown $3
    note "$1" "$seconds" s
    verdict "  import time, against a tenth as many" "$(calculate "$seconds / $small")" 12 x
    verdict "  peak memory, of the larger process" "$megabytes" 256 MB
    verdict "  opening to the first screen" "$(for _ in 1 2 3; do keys '' - 0 whywait run.ww; done | median)" 100 ms
}

# latency WHAT LIMIT SETUP KEYS COUNT
latency() {
    verdict "  $1" "$(keys "$3" "$4" "$5" whywait run.ww | tail -n +2 | sort -g |
        awk '{ all[NR] = $1 } END { print all[int(NR * 0.99 + 0.5)] }')" "$2" ms
}

# command_time WHAT LIMIT ARGUMENT...
command_time() {
    local start
    verdict "  $1" "$(for _ in 1 2 3 4 5; do
        start=$EPOCHREALTIME
        whywait "${@:3}" >/dev/null 2>&1
        calculate "1000 * ($EPOCHREALTIME - $start)" 1 && echo
    done | median)" "$2" ms
}

scaling '100,000 threads' '5000000 10000 64' '5000000 100000 64'
scaling 'a million objects' '6100000 64 100000' '6100000 64 1000000'
scaling '100 million events' '10000000 64 64' '100000000 64 64'
cksum run.ww >/dev/null
command_time report 100 report run.ww
command_time 'why, for the worst stall' 50 why run.ww
latency 'pan and zoom, 99th percentile' 16 2Z 'w s a d' 500
latency 'pan and zoom of a folded family of 64' 16 2 'w s a d' 500
latency 'step' 16 2Ze '. . . , e' 500
latency 'filter' 16 2Z $'xt1\r xt33\r xL\r' 100
latency 'totals for a marked range' 50 2Z 'xmllllllllllm xlmlllm xhhmhhhhhhhhhhhhhhhhhhhhhhhhm' 30
