# shellcheck shell=bash
# Java, with the agent and without.

# shellcheck source=tests/languages/java.sh
source "$TESTS/languages/java.sh"

with_java() {
    as_root
    command -v javac >/dev/null || skip 'there is no JDK'
    [[ -e libwhywait-jvm.so ]] || skip 'the agent was not built'
    compile_java .
}

java_line() { echo "Waits.java:$(grep -n "/\* $1 \*/" "$TESTS/languages/Waits.java" | cut -d: -f1)"; }

found() { holds "any(.findings[]; .text | test(\"$1\"))"; }

start_java() {
    java "$@" Waits repeat >java.out 2>&1 &
    java=$!
    until_true grep -qs ready java.out
}

test_a_monitor_has_its_class_and_lines_and_the_output_is_unchanged() {
    with_java
    record -- java -Xcheck:jni Waits monitor
    [[ $(cat record.out) == 'ready with 1' ]] || fail "$(cat record.out)"
    lacks record.err 'Picked up|WARNING'
    holds 'thread("the-ledger-posting-thread") != null'
    found "the monitor of Waits.Ledger"
    found "$(java_line posts)"
    found 'Ledger.audit'
}

test_a_lock_has_its_waiter_and_its_sleeping_holder() {
    with_java
    record -- java Waits lock
    found 'a ReentrantLock'
    found "$(java_line locks)"
    found 'auditLocked'
}

test_a_deadlock_has_both_holders() {
    with_java
    record -- java Waits deadlock
    holds '.findings[0] | .kind == "deadlock" and (.text | test("held by left") and test("held by right"))'
    holds 'all(.findings[]; .kind != "sleep")'
}

test_attaching_to_a_jvm_that_hangs_names_both_holders() {
    with_java
    java -Xcheck:jni Waits hang >java.out 2>&1 &
    until_true grep -qs ready java.out
    record -p $! --agent --duration 700ms
    rm -f "/tmp/.java_pid$!"
    lacks java.out 'WARNING in native|Exception'
    holds '.findings[0] | .kind == "deadlock" and (.text | test("Waits.Ledger, held by left") and test("held by right"))'
}

test_a_collection_is_the_cause() {
    with_java
    record -- java Waits collect
    holds 'any(.findings[]; .kind == "collector")'
    holds '.causes[0].what == "collector"'
}

test_frames_alone_tell_a_monitor_and_the_agent_is_only_offered() {
    with_java
    start_java
    record -p "$java" --duration 800ms
    holds 'object("a Java monitor").kind == "mutex"'
    has record.err 'a JVM had no agent.*--agent'
    lacks "/proc/$java/maps" whywait
    holds 'all(.findings[]; .text | test("Compiler|VM Thread|VM Periodic|G1 ") | not)'
}

test_the_agent_attaches_twice_and_stops() {
    with_java
    start_java
    for _ in 1 2; do
        record -p "$java" --agent --duration 800ms
        holds 'object("the monitor of Waits.Ledger").kind == "mutex" and .services == []'
        until_true sh -c "! grep -qx whywait /proc/$java/task/*/comm"
    done
    [[ $(cat java.out) == 'ready with 1' || $(cat java.out) == *'loaded dynamically'* ]] || fail "$(cat java.out)"
    rm -f "/tmp/.java_pid$java"
}

test_a_jvm_that_would_die_of_the_signal_is_not_sent_it() {
    with_java
    start_java -Xrs
    rm "/tmp/.java_pid$java"
    record -p "$java" --agent --duration 50ms
    has record.err 'cannot load the agent into JVM.*does not catch the signal'
    kill -0 "$java"
    refuses 2 '--agent needs -p' record --agent true
}

test_a_stopped_jvm_prints_no_stacks_when_it_goes_on() {
    with_java
    start_java
    kill -STOP "$java"
    until_true grep -q '^State:.T' "/proc/$java/status"
    record -p "$java" --agent --duration 50ms
    has record.err 'cannot load the agent into JVM.*it is stopped'
    grep -q '^ShdPnd:.0*$' "/proc/$java/status" || fail 'a signal waits for it'
    kill -CONT "$java"
}

# A stand-in takes the request as JDK 8 does: only from its own user. It stops before it looks.
test_a_request_to_listen_is_the_jvms_own_and_outlasts_a_stop() {
    with_java
    cp "$BUILD/examples/old_jvm" libjvm.so
    chmod a+rx . libjvm.so
    setpriv --reuid=65534 --regid=65534 --clear-groups ./libjvm.so >jvm.out &
    local jvm=$!
    until_true grep -qs ready jvm.out
    record -p "$jvm" --agent --duration 50ms
    has record.err 'did not open its attach socket'
    kill -CONT "$jvm"
    until_true test ! -e "/tmp/.attach_pid$jvm"
    record -p "$jvm" --agent --duration 50ms
    rm "/tmp/.java_pid$jvm"
    lacks record.err 'cannot load'
    lacks jvm.out 'thread dump|stranger'
}

test_a_jvm_that_refuses_agents_gets_none() {
    with_java
    record -- java -XX:ArchiveClassesAtExit=classes.jsa -version
    lacks record.out 'JVMTI'
}

# Puts a JDK that has virtual threads first in PATH.
with_virtual_threads() {
    local release
    with_java
    release=$(grep -lE '^JAVA_VERSION="(2[1-9]|[3-9][0-9])' /usr/lib/jvm/*/release | head -n 1) || true
    [[ -n $release ]] || skip 'there is no JDK 21 or later'
    PATH=${release%/*}/bin:$PATH
    compile_java . Virtual
}

# Once anything has asked for JVMTI, HotSpot sets a flag that slows each switch of a virtual thread.
test_a_jdk_with_virtual_threads_has_its_monitors_named_without_jvmti() {
    with_virtual_threads
    start_java -Xcheck:jni
    record -p "$java" --agent --duration 1500ms
    rm -f "/tmp/.java_pid$java"
    holds 'object("the monitor of Waits.Ledger").kind == "mutex"'
    lacks java.out 'WARNING in native|Exception|jni,resolve'
    local file place base
    read -r base file < <(awk '/libjvm.so/ { sub("-.*", "", $1); print $1, $6; exit }' "/proc/$java/maps")
    place=$(nm "$file" 2>/dev/null | awk '/_VTMS_notify_jvmti_events/ { print $1 }')
    [[ -n $place ]] || skip 'this JDK has no symbol for the flag'
    [[ $(dd if="/proc/$java/mem" bs=1 skip=$((0x$base + 0x$place)) count=1 status=none | od -An -t u1) == *' 0' ]] || fail 'it asked for JVMTI'
}

test_virtual_threads_that_deadlock_have_their_holders() {
    with_virtual_threads
    java -Xcheck:jni Virtual 0 deadlock >java.out 2>&1 &
    until_true grep -qs ready java.out
    record -p $! --agent --duration 1500ms
    rm -f "/tmp/.java_pid$!"
    lacks java.out 'WARNING in native|Exception|jni,resolve'
    holds 'any(.findings[]; .kind == "deadlock" and (.text | test("monitor of Virtual.Token.*held by virtual thread")))'
}
