# shellcheck shell=bash
# Fresh recordings by perf itself.

test_perf_data_with_zstd_pipes_and_symbols() {
    as_root
    command -v perf >/dev/null || skip 'perf is not installed'
    local events=(-a -e 'sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new,sched:sched_process_fork' -e 'syscalls:sys_*_futex')
    perf record -q -N -z -o zstd.data "${events[@]}" ./chained_stall
    perf record -q -N -o - "${events[@]}" ./chained_stall >pipe.data
    perf record -q -N -g -o symbols.data "${events[@]}" ./chained_stall
    for file in zstd.data pipe.data symbols.data; do
        why "$file" --pid "$(whywait sql "$file" --tsv "SELECT tid FROM threads WHERE name = 'collector'" | tail -n 1)" --thread collector
        holds '.end_ns - .start_ns > 1.9e8 and .totals[0].name == "serial"'
    done
    is .object buffer_lock
    perf record -q -N --switch-events -e cpu-clock --call-graph dwarf -o own.data ./imbalance
    report own.data --view stacks
    holds '.rows[0].stack | test("solver;work")'
    report own.data
    timing holds 'thread("solver-1").running_ns > 2.9e8'
}
