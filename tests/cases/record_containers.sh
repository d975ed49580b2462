# shellcheck shell=bash
# Runtimes in containers, which have pids and a /tmp of their own.

# shellcheck source=tests/languages/java.sh
source "$TESTS/languages/java.sh"

# contain COMMAND...: runs it there, in a copy of the files that are in ./inside.
contain() {
    # shellcheck disable=SC2016 # for the inner shell
    exec unshare --pid --mount --mount-proc --fork --kill-child \
        sh -c 'mount -t tmpfs none /tmp && cp inside/* /tmp && cd /tmp && exec "$@"' contain "$@"
}

# with_container PROGRAM FILE...
with_container() {
    as_root
    command -v "$1" >/dev/null || skip "$1 is not installed"
    unshare --pid --mount --mount-proc --fork true || skip 'it needs namespaces'
    mkdir inside
    (cd "$TESTS/languages" && cp "${@:2}" "$OLDPWD/inside")
}

# start_contained COMMAND...: sets CONTAINED to its pid outside, once it has printed something.
start_contained() {
    contain "$@" >program.out 2>&1 &
    until_true test -s program.out
    CONTAINED=$(pgrep -P $!)
    # shellcheck disable=SC2064 # the first process of a container ignores other signals
    trap "kill -KILL $CONTAINED" EXIT
}

test_nodes_map_is_found_by_its_own_pid_in_its_own_tmp() {
    with_container node shop.js
    start_contained node --perf-basic-prof-only-functions shop.js 0 forever
    [[ -e /proc/$CONTAINED/root/tmp/perf-1.map ]] || fail 'it is in no container'
    record -p "$CONTAINED" --duration 200ms
    holds 'any(.causes[]; .text | test("renderReport .shop.js:"))'
}

test_the_agent_is_copied_in_and_its_tids_are_translated() {
    with_container javac Waits.java
    [[ -e libwhywait-jvm.so ]] || skip 'the agent was not built'
    compile_java inside
    start_contained java Waits hang
    record -p "$CONTAINED" --agent --duration 700ms
    holds '.findings[0].text | test("held by left") and test("held by right") and test("Waits.java:")'
    [[ -z $(find "/proc/$CONTAINED/root/tmp/" -name '*whywait*' -o -name '.attach*') ]] || fail 'it left a file'
}

test_pythons_threads_are_found_by_their_own_tids() {
    with_container /usr/bin/python3 waits.py
    start_contained /usr/bin/python3 waits.py forever
    record -p "$CONTAINED" --duration 100ms
    report run.ww --view wait-stacks
    holds '.rows[0].stack | test(";<module>;forever;")'
}
