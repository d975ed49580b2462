# shellcheck shell=bash
# The recorder itself: its sources, its names, and what it leaves behind.

kinds() {
    record ./features kinds
    report run.ww --view transitions --thread user
    is '[.rows[] | select(.to == "user" and .wait_ns > 1e7) | [.object[:11], .from]] | sort' \
        '[["arrived","features"],["mutex in us","features"],["table_lock","features"]]'
    report run.ww --view spans
    is '.rows[0].name' 'spinning on tiny_lock'
}

test_each_kind_of_object_as_root() { as_root; kinds; }
test_each_kind_of_object_as_user() { as_user; needs_perf_events; kinds; }

test_the_library_alone_finds_the_chain_and_says_what_it_lacks() {
    as_user
    record --no-kernel ./chained_stall
    has record.err 'preload library alone.*sudo'
    why run.ww
    is '[.object, .totals[0].object, .inferred_wakers > 0]' '["buffer_lock","poll",true]'
}

test_a_heap_lock_is_named_by_where_it_was_made() {
    as_user
    record ./features heap
    at_line 'object("^mutex made in make_lock").name' features made
    holds 'thread("rival-0").created | startswith("start (example.h:")'
}

test_a_condition_for_each_thread_is_one_object() {
    as_user
    record ./features parked
    is '.objects | map(select(.kind == "condition") | [.waits, .address])' '[[3,null]]'
}

test_spans_and_chosen_names() {
    as_user
    record ./features spans
    is 'object("cache lock").kind' mutex
    report run.ww --view spans
    is '.rows | map([.name, .count]) | sort' '[["parse",3],["request",3],["upload",1]]'
    holds '.rows[] | select(.name == "request") | .min_ns >= 2e7'
    view run.ww
    press 2
    see 'spans .*═.*request' 'async .*upload' 'counter .*depth = 2'
}

test_the_library_survives_fork_exec_dlopen_and_sigkill() {
    as_user
    STATUS=137 record --arguments sh -c 'exec ./features survive'
    is '[.objects[] | select(.name | startswith("mutex made")) | .pid] | unique | length' 2
    is 'thread("features").command' './features survive'
}

test_the_command_keeps_its_input_output_status_and_preload() {
    as_user
    # shellcheck disable=SC2016 # for the recorded shell
    run 7 ./whywait record -o run.ww env LD_BIND_NOW=1 sh -c 'cat; echo "$LD_PRELOAD"; exit 7' <<<TOP-SECRET-BYTES
    has out '^TOP-SECRET-BYTES$' '/libwhywait-preload.so$'
    lacks run.ww TOP-SECRET-BYTES
    [[ $(stat -c %a run.ww) == 600 ]]
    ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libm.so.6 run 0 ./whywait record printenv LD_PRELOAD
    has out 'preload.so:libm.so.6$'
    refuses 127 'cannot run ./nothing: No such file' record ./nothing
    [[ ! -e nothing.ww ]]
}

test_the_recorder_lengthens_only_its_own_time_slice() {
    local usual
    usual=$(awk '/^se.slice/ { print $3 }' /proc/self/sched 2>/dev/null) || true
    [[ -n $usual && $(printf '%s\n' 6.12 "$(uname -r)" | sort -V | head -n 1) == 6.12 ]] || skip 'needs Linux 6.12'
    # shellcheck disable=SC2016 # for the recorded shell
    run 0 whywait record -o run.ww sh -c 'grep -h ^se.slice /proc/$$/sched /proc/$PPID/sched'
    [[ $(awk '/^se.slice/ { printf "%s ", $3 }' out) == "$usual $((4 * usual)) " ]] || fail "$(cat out)"
}

test_a_store_is_never_silently_overwritten() {
    as_user
    ./whywait record true
    cp true.ww before
    ./whywait record true
    refuses 1 'true.ww exists; .*--force' record -o true.ww true
    refuses 1 'true.ww is a recording' import "$WORKED/plain.txt" -o true.ww
    cmp true.ww before
    [[ -s true-2.ww ]]
}

test_bad_usage_of_record() {
    refuses 2 'name what to record' record
    refuses 2 'need --on-stall' record --thread x true
    refuses 2 'length of time' record --duration soon true
    refuses 1 'no process 2147483647' record -p 2147483647
}

test_under_sudo_the_command_and_the_store_are_the_users() {
    as_root
    SUDO_UID=65534 SUDO_GID=65534 run 0 ./whywait record -o run.ww id -u
    [[ $(cat out) == 65534 && $(stat -c %u:%g run.ww) == 65534:65534 ]]
    lacks err 'without privilege'
}

test_attaching_gives_stacks_without_frame_pointers() {
    as_root
    ./features serve &
    trap 'kill $!' EXIT
    record -p $! --duration 300ms
    timing holds 'object("^mutex in contend \\(features.c:").waits > 10'
}

test_attaching_finds_a_deadlock_that_began_earlier() {
    as_root
    ./deadlock &
    trap 'kill $!' EXIT
    # shellcheck disable=SC2317 # until_true calls it
    stuck() { [[ $(grep -l '^202 ' /proc/$!/task/*/syscall | wc -l) == 3 ]]; }
    [[ $(uname -m) == x86_64 ]] || skip 'it knows futex by number'
    until_true stuck
    record -p $! --duration 100ms
    why run.ww
    holds '.totals[0].text | test("accounts.*held by transfer")'
    at_line .site deadlock planted
}

test_names_resolve_inside_a_container() {
    as_root
    mkdir inside
    record unshare -pfm --mount-proc sh -c 'mount -t tmpfs none inside; cp hot_lock inside/app; inside/app'
    at_line 'object("ledger_lock").site' hot_lock planted
}

test_descriptors_resolve_without_the_library() {
    as_root
    mkfifo queue
    record --no-preload sh -c 'exec 3<>queue; (sleep 0.2; echo >&3) & head -n 1 <&3'
    is 'object("/queue \\(read\\)$").kind' pipe
}

test_the_whole_machine() {
    as_root
    record -a ./chained_stall
    is '.threads | length' 4
    report run.ww --all
    holds 'any(.threads[]; .pid == 1)'
}

global_state() { tracefs 'cat tracing_on trace_clock set_event set_event_pid trace_options; ls instances'; }
is_tracing() { tracefs "grep -q 1 instances/whywait-$1-*/tracing_on" 2>/dev/null; }

test_no_instance_outlives_the_next_run() {
    as_root
    global_state >before
    ./whywait record -a -o killed.ww &
    local first=$!
    ./whywait record -a -o ended.ww &
    until_true is_tracing $first
    until_true is_tracing $!
    kill -KILL $first
    run 137 wait $first
    kill -TERM $!
    wait $!
    record true
    global_state | cmp - before
    [[ $(echo ./*.ww*) == './ended.ww ./killed.ww.unsaved ./run.ww' ]]
}

has_instance() { tracefs "ls -d instances/whywait-$1-*" >/dev/null 2>&1; }
has_no_instance() { ! has_instance "$1"; }

test_a_killed_recorder_leaves_no_instance() {
    as_root
    setsid ./whywait record -a -o group.ww &
    until_true is_tracing $!
    kill -KILL -- -$!
    until_true has_no_instance $!

    ./whywait record -a -o "named-$$.ww" &
    until_true is_tracing $!
    [[ $(pgrep -f "named-$$.ww") == "$!" ]] || fail 'to kill it by its arguments would kill its cleaner'
    kill -SEGV $!
    until_true has_no_instance $!
}

test_the_next_run_removes_an_instance_whose_owner_is_dead() {
    as_root
    tracefs "mkdir instances/whywait-$$-0"
    record true
    has_no_instance $$
}

test_the_recorder_keeps_up_with_hundreds_of_busy_processes() {
    as_root
    # shellcheck disable=SC2016 # for the recorded shell
    record --no-preload sh -c 'for i in $(seq 150); do
            dd if=/dev/zero bs=1 count=2000 status=none | dd of=/dev/null bs=1 status=none &
        done; wait; cut -d " " -f 19,41 /proc/self/stat'
    has record.out "^$(cut -d ' ' -f 19,41 /proc/self/stat)$"
    timing lacks record.err 'events lost'
}

test_lost_events_become_unknown_time() {
    as_root
    # shellcheck disable=SC2016 # for the recorded shell
    record --buffer 1 --no-preload sh -c 'kill -STOP $PPID; ./tiny_tasks; kill -CONT $PPID'
    has record.err 'events lost.*--buffer'
    holds '[.threads[].unknown_ns] | add > 0'
}

test_a_full_disk_keeps_what_was_recorded() {
    as_root
    mkdir small
    run 0 unshare -m sh -c 'mount -t tmpfs -o size=256k none small && {
        ./whywait record -o small/run.ww sh -c "./hot_lock; ./tiny_tasks; ./tiny_tasks"; cp small/run.ww* .; }'
    report run.ww
    has err 'the disk filled up'
    timing holds 'object("ledger_lock").waits > 10'
}

test_the_demo_records_and_finds_the_stall() {
    stage
    mkdir examples
    mv chained_stall examples
    run 0 "$TESTS/../scripts/demo.sh" "$PWD"
    has out 'collector +[0-9]+ +waited for buffer_lock'
}

test_enter_leads_from_a_lock_to_its_lines_and_the_editor() {
    as_user
    record ./hot_lock
    # shellcheck disable=SC2016 # for the editor
    printf '#!/bin/sh\necho "$@" >edited\n' >editor
    chmod +x editor
    mkdir moved
    sed 's/planted/moved here/' "$TESTS/examples/hot_lock.c" >moved/hot_lock.c
    EDITOR=./editor SIZE=140x30 view run.ww --source-dir moved
    press 4 Enter Enter
    see 'waits .* for ledger_lock.*ends the wait' 'moved here' '▶ +[0-9]+ +pthread_mutex_unlock'
    press o
    until_true test -s edited
    has edited "^\+$(line_of hot_lock planted | cut -d: -f2) /.*/moved/hot_lock.c$"
    press j
    see 'in teller \(hot_lock.c'
    press l Enter
    see '\[2 Timeline\]'
    press Enter
    see 'ends the wait'
    press 3 S
    see 'Where teller-. was created' 'pthread_create'
}
