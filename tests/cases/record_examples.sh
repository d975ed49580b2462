# shellcheck shell=bash
# Each example's planted lock, thread and line come out on top, with privilege and without.

hot_lock() {
    record_undisturbed ./hot_lock
    is '.objects[0] | [.name, .kind]' '["ledger_lock","mutex"]'
    at_line '.objects[0].site' hot_lock planted
    is 'object("stats_lock").held_up_ns' 0
    timing holds 'object("stats_lock").wait_ns > 5e8'
    holds '.threads[0].name | startswith("teller")'
    report run.ww --view transitions --object ledger_lock
    at_line '.rows[0].release_site' hot_lock released
}

imbalance() {
    needs_two_cpus
    record_undisturbed ./imbalance
    is '[.threads[0].name, (.objects[0] | .name, .kind)]' '["solver-1","step_done","barrier"]'
    at_line '.objects[0].site' imbalance planted
}

chained_stall() {
    record_undisturbed ./chained_stall
    why run.ww
    is '[.name, .object, (.totals[0] | .name, .object, .count)]' \
        '["collector","buffer_lock","serial","poll",2]'
    at_line .site chained_stall planted
    at_line '.totals[0].site' chained_stall cause
}

crowd() {
    needs_perf_events
    record_undisturbed ./crowd
    timing holds '.concurrency.over_ns > 0.8 * (.end_ns - .start_ns) and .cpus <= 2'
    timing holds '(.user_ns + .system_ns - 6e8 | fabs) < 1e8'
    report run.ww --view stacks
    holds '.rows[0].stack | test("^worker-\\*;.*worker;work")'
}

inversion() {
    needs_perf_events
    record_undisturbed ./inversion
    is .cpus 1
    why run.ww --thread control
    is '[.object, (.totals[0] | .name, .preempted_by)]' '["bus_lock","logger","comms"]'
    at_line .site inversion planted
}

polling() {
    record_undisturbed ./polling
    is '[.threads[0].name, .objects[0].kind]' '["client","sleep"]'
    at_line '.objects[0].site' polling planted
}

tiny_tasks() {
    record_undisturbed ./tiny_tasks
    holds '[.objects[:2][].name] | sort == ["task_done", "task_ready"]'
    at_line 'object("task_done").site' tiny_tasks planted
}

deadlock() {
    record_undisturbed --duration 400ms ./deadlock
    why run.ww
    holds '.object | test("^accounts\\[[01]\\].lock$")'
    holds '.totals[0].text | test("held by transfer")'
    at_line .site deadlock planted
}

test_hot_lock_as_root() { as_root; hot_lock; }
test_hot_lock_as_user() { as_user; hot_lock; }
test_imbalance_as_root() { as_root; imbalance; }
test_imbalance_as_user() { as_user; imbalance; }
test_chained_stall_as_root() { as_root; chained_stall; }
test_chained_stall_as_user() { as_user; chained_stall; }
test_crowd_as_root() { as_root; crowd; }
test_crowd_as_user() { as_user; crowd; }
test_inversion_as_root() { as_root; inversion; }
test_inversion_as_user() { as_user; inversion; }
test_polling_as_root() { as_root; polling; }
test_polling_as_user() { as_user; polling; }
test_tiny_tasks_as_root() { as_root; tiny_tasks; }
test_tiny_tasks_as_user() { as_user; tiny_tasks; }
test_deadlock_as_root() { as_root; deadlock; }
test_deadlock_as_user() { as_user; deadlock; }
