# shellcheck shell=bash
# Each kind is found in a program built to have it, and not in its repaired twin.

# twins EXAMPLE KIND PATTERN [KIND PATTERN]...
twins() {
    local example=$1 kinds=()
    record_undisturbed --duration 700ms "./$example"
    while shift && (($#)); do
        holds "any(.findings[]; (.labels | index(\"$1\")) and (.text | test(\"$2\")))"
        kinds+=("$1")
        shift
    done
    record_undisturbed "./$example" fixed
    for kind in "${kinds[@]}"; do holds "all(.findings[]; .labels | index(\"$kind\") | not)"; done
}

observant() {
    as_user
    needs_perf_events
    needs_two_cpus
}

test_lock_contention() { observant; twins hot_lock lock-contention '^ledger_lock.*teller.*inferred'; }
test_load_imbalance() { observant; twins imbalance load-imbalance '^solver-1 is the straggler'; }
test_serial() { observant; twins serial serial 'serial is the only thread'; }
test_oversubscription() { observant; twins crowd oversubscription 'behind worker'; }
test_overhead() { observant; twins tiny_tasks overhead 'task_(ready|done)'; }
test_polling() { observant; twins polling polling '^client sleeps.*polling.c'; }
test_spinning() { observant; twins spinning spinning 'worker.*spinning.c'; }
test_priority_inversion() { observant; twins inversion priority-inversion '^control.*logger.*comms'; }
test_deadlock() { observant; twins deadlock deadlock 'held by transfer-.*deadlock.c.*held by transfer-'; }

# The lock is held for 200 ms, and the collector may come to it up to a period later.
test_timeout_and_missed_period() {
    observant
    twins chained_stall timeout 'serial waits in poll until it times out' missed-period 'collector runs every 2.*once took (19|2[0-9])[0-9]'
}

test_io() {
    as_root
    [[ $(stat -f -c %T .) != tmpfs ]] || skip 'it needs a disk'
    twins journal io 'make writes durable.*journal.c'
}

test_a_lock_whose_holder_exited() {
    as_user
    record_undisturbed --duration 300ms ./features orphan
    holds '.findings[0] | .kind == "deadlock" and (.text | test("holder .* has exited"))'
}

test_a_timerfd_is_a_period_and_no_io() {
    as_root
    record_undisturbed ./features ticks
    is '.findings | map(.kind) - ["serial"]' '["missed-period"]'
}
