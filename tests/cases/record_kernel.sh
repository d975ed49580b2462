# shellcheck shell=bash
# Recordings of what lies below the program: the kernel's stacks and locks, disks, quotas, neighbours.

# ask QUERY: of run.ww, leaving the rows as the last JSON output.
ask() { run 0 ./whywait sql --json run.ww "$1"; }

test_a_wrapped_call_keeps_the_frames_of_the_library_and_the_kernel() {
    as_root
    record ./chained_stall
    report run.ww --view wait-stacks
    holds 'any(.rows[].stack; test(";main;.*;[a-z_]*futex_wait[a-z_]*;.*\\[join ") and test("_sys_futex;"))'
    holds 'any(.rows[].stack; test("_sys_futex;.*\\[buffer_lock\\]$") and (split(";") | length > 6))'
}

test_long_waits_keep_their_stacks_when_stacks_are_rationed() {
    as_root
    record --no-preload ./kernel_causes storm
    ask "select value from counters where name = 'rationed_stacks'"
    timing holds '.[0].value > 1000'
    report run.ww --view wait-stacks
    timing holds '[.rows[] | select(.stack | test(";main;storm;doze;.*nanosleep")) | .time_ns] | add > 4e8'
    ask "select count(stack) as stacks from waits where name = 'echo'
         group by 4 * (start_ns - (select min(start_ns) from waits)) / 500000000 order by min(start_ns)"
    timing holds '[.[1:3][].stacks] | length == 2 and min > 10 and max < 1000'
}
