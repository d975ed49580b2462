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

test_a_thread_that_slept_before_the_recording_has_its_whole_stack() {
    as_root
    ./kernel_causes asleep &
    until_true grep -q nanosleep "/proc/$!/stack"
    record -p $! --duration 100ms
    report run.ww --view wait-stacks
    holds '.rows[0].stack | test(";main;(stay_asleep;)?doze;.*_sys_clock_nanosleep")'
}

# new_cgroup CONTROLLER: makes one that lasts as long as the case, as CGROUP. IN_CGROUP is a prefix
# that runs a command in the cgroup below it. V1 is set if it is of version 1.
new_cgroup() {
    local parent=/sys/fs/cgroup/$1
    V1=yes
    [[ -e $parent/tasks ]] || parent=/sys/fs/cgroup V1=
    CGROUP=$parent/whywait-test-$BASHPID
    mkdir "$CGROUP" 2>/dev/null || skip 'it needs to make cgroups'
    trap 'leave_nothing; wait; until_true rmdir "$CGROUP/inner" "$CGROUP"' EXIT
    mkdir "$CGROUP/inner"
    [[ $V1 ]] || grep -qw "$1" "$CGROUP/cgroup.controllers" || skip "it needs the $1 controller"
    IN_CGROUP=(sh -c "echo \$\$ >$CGROUP/inner/cgroup.procs; exec \"\$@\"" -)
}

limit_cpu() {
    new_cgroup cpu
    echo "$1" >"$CGROUP/$([[ $V1 ]] && echo cpu.cfs_quota_us || echo cpu.max)"
}

throttled_ns() { awk '/^throttled_time/ { print $2 } /^throttled_usec/ { print $2 "000" }' "$CGROUP/cpu.stat"; }

# reasons: the time that each took in the recorded program, largest first.
reasons() {
    ask "select reason, reason_subject as subject, sum(duration_ns) as ns from slices
         where reason is not null and thread in (select id from threads where not glimpsed)
         group by 1, 2 order by 3 desc"
}

test_an_inherited_quota_agrees_with_the_cgroups_own_account() {
    as_root
    limit_cpu 30000
    record "${IN_CGROUP[@]}" ./kernel_causes burn
    reasons
    is '.[0] | [.reason, .subject]' "[\"quota\",\"/${CGROUP##*/}\"]"
    timing holds ".[0].ns / $(throttled_ns) - 1 | fabs < 0.05"
    ask "select detail from reasons where kind = 'quota'"
    is '.[0].detail' 'limit 0.3 CPU: 30 ms in every 100 ms'
}

test_a_neighbour_is_named_and_nothing_more_of_it_is_recorded() {
    as_root
    new_cgroup cpu
    local cpu
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    cp "$(command -v sha256sum)" hog
    taskset -c "$cpu" "${IN_CGROUP[@]}" ./hog /dev/zero secret-argument &
    taskset -c "$cpu" "${IN_CGROUP[@]}" ./hog /dev/zero secret-argument &
    record taskset -c "$cpu" ./kernel_causes burn
    is '[.threads[].name]' '["kernel_causes"]'
    lacks run.ww secret-argument
    report run.ww --view rivals
    is '[.rows[] | select(.rival_process == "hog") | .rival_cgroup] | unique' "[\"/${CGROUP##*/}/inner\"]"
    holds '([.rows[] | select(.rival == "(unseen)") | .time_ns] | add // 0) < ([.rows[].time_ns] | add) / 20'
    ask "select count(stack) as stacks from slices where name = 'hog'"
    is '.[0].stacks' 0
}

test_mmap_lock_is_named_with_who_released_it() {
    as_root
    needs_two_cpus
    record ./kernel_causes mmap
    ask "select waker_name, site, count(*) from waits
         where object_name = 'mmap_lock' and name = 'kernel_causes' group by 1, 2 order by 3 desc"
    is '.[0].waker_name' protector
    at_line '.[0].site' kernel_causes maps
}

test_an_inode_lock_is_named_by_its_file() {
    as_root
    needs_two_cpus
    record ./kernel_causes inode
    holds 'any(.objects[]; .kind == "kernel lock" and (.name | test("^inode lock of /.*/data$")))'
}

needs_a_disk() { [[ $(stat -f -c %T .) =~ ^(ext2/ext3|xfs|btrfs)$ ]] || skip 'it needs a disk'; }

test_a_read_that_misses_the_cache_names_its_file() {
    as_root
    needs_a_disk
    record ./kernel_causes read
    reasons
    holds 'any(.[]; .reason == "disk-read" and (.subject // "" | endswith("/data")))'
    holds 'any(.[]; .reason == "disk-sync")'
    record ./kernel_causes fault 3
    reasons
    if tracefs 'test -e events/filemap/mm_filemap_fault'; then
        holds 'any(.[]; .reason == "major-fault" and (.subject // "" | endswith("/data")))'
    fi
    holds 'any(.[]; .reason == "major-fault") and all(.[]; .reason != "disk-read" or .ns < 1e7)'
}

# musl has no unwinding tables, and waits for a join with the value of glibc's contended mutex.
test_stacks_lead_out_of_musl_without_the_library() {
    local flags
    as_root
    for flags in -O2 '-O0 -fno-plt' '-O2 -Wl,--eh-frame-hdr'; do
        # shellcheck disable=SC2086 # several words
        musl-gcc -D_GNU_SOURCE $flags -g -o on_musl "$TESTS/examples/hot_lock.c"
        record --force --no-preload ./on_musl
        report run.ww --view wait-stacks
        holds 'any(.rows[].stack; test(";teller;post_entry;pthread_mutex_lock;.*\\[ledger_lock\\]$"))'
        holds 'any(.rows[].stack; test(";main;(run_team;)?pthread_join;.*\\[join "))'
        holds 'all(.rows[].stack; test(";work;.*futex|\\[mutex ") | not)'
    done
}

# from_namespace PID: records it from a cgroup namespace, in a cgroup with a limit of 1.5 CPUs.
from_namespace() {
    local mount="mount -t cgroup -o cpu cgroup /sys/fs/cgroup/cpu"
    [[ $V1 ]] || mount='mount -t cgroup2 none /sys/fs/cgroup'
    run 0 sh -c "echo \$\$ >$CGROUP/tool/cgroup.procs
        exec unshare -C -m sh -c 'umount -R ${CGROUP%/*} && $mount && ./whywait record -f -o run.ww -p $1 -d 500ms'"
    report run.ww
}

test_a_limit_is_read_from_outside_its_cgroup_namespace() {
    as_root
    new_cgroup cpu
    [[ $V1 ]] || echo +cpu >"$CGROUP/cgroup.subtree_control"
    local quota
    quota=$([[ $V1 ]] && echo cpu.cfs_quota_us || echo cpu.max)
    mkdir "$CGROUP/tool"
    trap 'leave_nothing; wait; until_true rmdir "$CGROUP/tool" "$CGROUP/inner" "$CGROUP"' EXIT
    echo 150000 >"$CGROUP/tool/$quota"
    echo 20000 >"$CGROUP/inner/$quota"

    # As in a container, its own mount has its cgroup at the top.
    "${IN_CGROUP[@]}" unshare -m sh -c "mount --bind $CGROUP/inner ${CGROUP%/*} && touch ready; while :; do :; done" &
    until_true test -e ready
    from_namespace $!
    timing has out 'limit 0.2 CPU'
    lacks out '1\.5 CPU|cgroup namespace'
    kill $!

    "${IN_CGROUP[@]}" unshare -m sh -c "umount -R ${CGROUP%/*} && touch hidden; while :; do :; done" &
    until_true test -e hidden
    from_namespace $!
    has out 'outside whywait.s cgroup namespace'
    lacks out 'limit [0-9.]+ CPU'
}
