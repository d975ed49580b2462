# shellcheck shell=bash
# What makes a screen readable: names that differ, and lines that fit.

test_processes_of_one_name_are_told_apart_by_their_titles() {
    local n titles=('/usr/bin/db -D data' 'db: checkpointer' 'db: shop alice idle' 'db: shop bob UPDATE')
    {
        echo 'whywait-events 1'
        for n in 0 1 2 3; do
            echo "process p$n pid=$((n + 1)) command=\"${titles[n]}\""
            echo "thread t$n tid=$((n + 1)) name=db process=p$n main=1"
            printf '%s\n' "0 run t$n" "10ms exit t$n"
        done
    } >trace
    view trace --all
    press 2
    see '^ +checkpointer +2 ' '^ +shop alice idle +3 ' '^ +shop bob UPDATE +4 '
    press 3
    see '^.checkpointer +2 ' '^.shop bob UPDATE +4 '
}

test_objects_of_one_name_are_told_apart_by_their_callers() {
    local name='kind=condition name="condition in store::port::CondVar<store::Mutex>::Wait"'
    printf '%s\n' 'whywait-events 1' 'site f function=Flush' 'site d function=DelayWrite' \
        'site wf function=Wait caller=f' 'site wd function=Wait caller=d' "object one $name" "object two $name" \
        '0 run a' '1ms block a one site=wf' '5ms wake a' '5ms run a' '6ms block a two site=wd' '9ms wake a' \
        '9ms run a' '10ms exit a' >trace
    COLUMNS=200 run 0 whywait report trace --view objects
    has out 'Mutex>::Wait, from Flush' 'Mutex>::Wait, from DelayWrite'
    COLUMNS=80 run 0 whywait report trace --view objects
    has out ' Flush ' 'DelayWrite '
    lacks out 'store::'
}

test_s_on_a_long_computation_shows_its_hot_stack() {
    {
        printf '%s\n' 'whywait-events 1' 'site w function=await_work' 'site h function=hot_loop' 'site c function=cold_start' \
            '0 block a inbox site=w reason=client' '10ms wake a' '11ms run a' '12ms sample a site=c'
        printf '%sms sample a site=h\n' 20 30 40 50
        printf '%s\n' '60ms request a api start=10ms' '60ms block a inbox site=w reason=client' '90ms run a'
    } >trace
    view trace
    press 9 Enter S
    see 'in hot_loop'
    press Escape Escape 2 :
    type_in +11.5ms
    press Enter S
    see 'in hot_loop'
}

test_the_kernels_times_are_shown_as_shares() {
    printf '%s\n' 'whywait-events 1' 'thread a user=120ms system=40ms' '0 run a' '100ms exit a' >trace
    run 0 whywait report trace
    has out 'Ran 100 ms \(75% user, 25% system\)'
    printf '%s\n' 'whywait-events 1' 'thread a system=10ms' '0 run a' '28ms exit a' >one-tick
    run 0 whywait report one-tick
    has out 'Ran 28 ms:'
}

test_a_piped_report_is_a_hundred_columns_wide() {
    local trace
    trace=$(unpacked lock-stacks.script.txt)
    unset COLUMNS
    (($(whywait report "$trace" | wc -L) <= 100))
    (($(whywait why "$trace" | wc -L) <= 100))
    (($(COLUMNS=160 whywait report "$trace" | wc -L) > 100))
}

# A backend's wait for a lock, which a signal interrupts after 1 s. The master idles throughout.
write_interrupted_lock_wait() {
    printf '%s\n' 'whywait-events 1' 'site idle function=await_client' 'site row function=lock_row' \
        'thread a tid=11 name=db' 'thread b tid=12 name=db' 'object latch kind=poll' \
        '0 block a inbox site=idle reason=client' '0 block b inbox site=idle reason=client' \
        '100ms wake a' '100ms run a' '101ms block a latch site=row' '1101ms wake a cause=unresolved' '1101ms run a' \
        '1101100us block a latch site=row' '1490ms wake b' '1490ms run b' '1501ms wake a by=b' '1501ms run a' \
        '1502ms request a api start=100ms' '1502ms block a inbox site=idle reason=client' \
        '1503ms block b inbox site=idle reason=client' '1600ms run a' >trace
}

test_a_wait_that_a_signal_interrupted_has_one_label() {
    write_interrupted_lock_wait
    SIZE=120x30 view trace
    press 2
    see ' 11 .*━ a lock in lock_row, 1.400 s, released by db/12 .*━'
    see_no 'lock_row.*lock_row.*━'
    press 5
    see 'db +11 +waited for a lock in lock_row'
}

test_a_servers_objects_open_on_the_waits_at_work() {
    write_interrupted_lock_wait
    view trace
    press 4
    see '\[at work\]' '^▶1.400 s .*db/11 +for a lock in lock_row' '1 of 1 '
    press v
    see '\[objects\]' 'critical path is mostly idleness'
}

test_a_cut_sentence_does_not_end_on_a_loose_word() {
    printf '%s\n' 'whywait-events 1' 'object o kind=mutex name="a lock that has a long name, kept in a table"' \
        '0 run a' '1ms block a o' '9ms wake a' '9ms run a' '10ms exit a' >trace
    view trace
    press 5
    terminal resize-window -x 56 -y 24
    see 'waits for a lock that has a long name…'
}
