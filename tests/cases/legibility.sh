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
    printf '%s\n' 'whywait-events 1' 'thread a user=12ms system=4ms' '0 run a' '10ms exit a' >trace
    run 0 whywait report trace
    has out 'Ran 10 ms \(75% user, 25% system\)'
}

test_a_piped_report_is_a_hundred_columns_wide() {
    local trace
    trace=$(unpacked lock-stacks.script.txt)
    unset COLUMNS
    (($(whywait report "$trace" | wc -L) <= 100))
    (($(whywait why "$trace" | wc -L) <= 100))
    (($(COLUMNS=160 whywait report "$trace" | wc -L) > 100))
}
