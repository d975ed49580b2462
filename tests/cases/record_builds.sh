# shellcheck shell=bash
# Live recordings of launchers, and of programs that crash.

# shell_wait OPTION...: timeout and dash wait in sigsuspend, which names no child.
shell_wait() {
    seq 400000 >numbers
    record "$@" -- timeout 20 sh -c 'gzip -c numbers >/dev/null & wait'
    holds '.commands | max_by(.path_ns) | .name == "gzip numbers"'
}

test_a_shells_wait_leads_to_its_child_without_root() { as_user; needs_perf_events; shell_wait; }
test_a_shells_wait_leads_to_its_child_with_the_library_alone() { as_user; shell_wait --no-kernel; }

test_with_the_library_alone_a_command_ends_before_the_next_begins() {
    as_user
    record --no-kernel -- sh -c 'for i in 1 2 3 4 5 6 7 8; do /bin/sleep 0.002; done; :'
    run 0 whywait sql --json run.ww "SELECT start_ns, end_ns FROM threads WHERE name = 'sleep' ORDER BY start_ns"
    holds 'length == 8 and ([.[:-1], .[1:]] | transpose | all(.[0].end_ns <= .[1].start_ns))'
}

test_with_the_library_alone_a_wait_for_a_cpu_is_no_use_of_one() {
    as_user
    # shellcheck disable=SC2016 # the inner shell expands it
    record --no-kernel -- taskset -c "$(cut -d ' ' -f 39 /proc/self/stat)" bash -c \
        'for n in 1 2 3 4; do (until read -ra stat </proc/$BASHPID/stat && ((stat[13] + stat[14] >= 6)); do for i in {1..9999}; do :; done; done) & done; wait'
    run 0 whywait report run.ww
    has out ': (0\.[0-9]+|1\.[0-4][0-9]) CPUs in use'
}

test_a_file_after_pages_of_flags_names_its_command_and_no_secret_does() {
    as_user
    echo 'sleep 0.05' >job.sh
    # shellcheck disable=SC2016 # the inner shell expands it
    record -- sh -c 'sh $(seq 1500 | sed s/.*/-u/) job.sh planted-Zq9; :'
    run 0 whywait sql --tsv run.ww 'SELECT works_on FROM processes'
    has out '^job.sh$'
    run 0 whywait export run.ww --format events
    lacks out planted-Zq9
}

test_workers_that_are_pinned_apart_have_a_cpu_each() {
    as_user
    needs_two_cpus
    taskset -c 0 taskset -c 1 true || skip 'it needs the CPUs 0 and 1'
    seq 400000 >numbers
    # shellcheck disable=SC2016 # the inner shell expands it
    record -- sh -c 'for c in 0 1; do taskset -c $c gzip -c numbers >/dev/null & done; wait'
    is .cpus 2
}

test_the_crash_of_a_command_or_of_its_child_is_kept() {
    as_user
    ulimit -c 0
    STATUS=139 record -- sh -c 'kill -SEGV $$'
    is '.ending | [.crashed, .signal]' '[true,"SIGSEGV"]'
    record -- sh -c 'sh -c "kill -ABRT \$\$"; exit 0'
    is '.ending | [.crashed, .signal, .crashed_children]' '[true,null,1]'
    record --duration 100ms -- sleep 10
    is .ending null
}

# ends_attached SIGNAL OPTION...: the process listens, so it is recorded through BPF if that is there.
ends_attached() {
    /usr/bin/python3 -c 'import socket, time
server = socket.create_server(("127.0.0.1", 0)); open("listens", "w"); time.sleep(30)' &
    local victim=$!
    until_true test -e listens
    ./whywait record --force -o run.ww -p "$victim" "${@:2}" 2>log &
    until_true grep -q recording log
    kill "-$1" "$victim"
    wait "$!"
    cat log && rm log listens
    report run.ww
    is .ending.signal "SIG$1"
}

test_the_death_of_an_attached_process_is_kept() {
    as_root
    ulimit -c 0
    ends_attached SEGV
    ends_attached KILL
    ends_attached SEGV --full
    ends_attached KILL --full
}
