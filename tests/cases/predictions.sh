# shellcheck shell=bash
# What a prediction cannot know.

# The producer is always ahead of the sleepy consumer, so the trace shows no wait for it.
test_work_that_a_replay_leaves_undone_is_owned_up_to() {
    printf '%s\n' 'whywait-events 1' 'cpus 2' 'thread consumer process=p' 'thread producer process=p' \
        'object nap kind=sleep' '0 run consumer' '1ms start producer by=consumer' '1ms run producer' \
        '2ms block consumer nap' '61ms exit producer' '92ms wake consumer cause=timer' '92ms run consumer' \
        '100ms exit consumer' >plan
    run 0 whywait whatif plan --without nap --json
    about .predicted_ns 10
    has err 'other threads have 51 ms of work left'
    run 0 whywait whatif plan --faster producer=2 --json
    about .predicted_ns 100
    lacks err 'work left'
}

test_a_running_server_gets_no_prediction() {
    local server=$TESTS/corpus/postgres_row_lock.journal
    refuses 1 'set by when its requests arrive' whatif "$server" --faster postgres=2
    run 0 whywait whatif "$server" --jobs run
    has err 'does not exit'
}
