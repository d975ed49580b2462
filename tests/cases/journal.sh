# shellcheck shell=bash
# A journal, opened as a trace.

test_a_journal_may_be_compressed_or_piped() {
    report "$TESTS/corpus/php_full_pool.journal"
    mv out plain
    xz -0 <"$TESTS/corpus/php_full_pool.journal" | report -
    cmp out plain
}

test_a_journal_that_cannot_be_read_is_refused() {
    head -c 1000 "$TESTS/corpus/php_full_pool.journal" >short
    refuses 1 'short: the journal is cut short or damaged before its first events' report short
    printf 'whywait-journal\n\x09\0\0\0' >newer
    refuses 1 'newer: the journal is in format 9.*upgrade whywait' report newer
    cp short run.ww.unsaved
    refuses 1 'cannot recover run.ww.unsaved: the journal is cut short' report run.ww
    cmp short run.ww.unsaved
}

test_every_command_recovers_a_recording() {
    local command
    for command in '' report why 'export --format events' 'sql' 'whatif' 'diff'; do
        rm -f run.ww
        cp "$TESTS/corpus/shared_mutex.journal" run.ww.unsaved
        # shellcheck disable=SC2086 # a command is several words
        case $command in
        sql) run 0 whywait sql run.ww 'SELECT 1' ;;
        diff) run 0 whywait diff run.ww run.ww ;;
        *) run 0 whywait $command run.ww ;;
        esac
        has err '^whywait: recovered run.ww'
        [[ $(echo run.ww*) == run.ww ]]
    done
}

test_saving_leaves_room_on_the_disk() {
    unshare -m true 2>/dev/null || skip 'it needs to mount'
    mkdir small
    # The store would fit, but would take more than half of what is free.
    whywait import "$TESTS/corpus/stack_n_plus_one.journal" -o whole.ww >imported 2>&1
    local size=$(($(stat -c %s whole.ww) + $(stat -c %s "$TESTS/corpus/stack_n_plus_one.journal") + 65536))
    # shellcheck disable=SC2016 # for the inner shell
    run 0 unshare -m sh -c 'mount -t tmpfs -o "size=$1" none small && cp "$2" small/run.ww.unsaved &&
        whywait report --json small/run.ww' sh "$size" "$TESTS/corpus/stack_n_plus_one.journal"
    has err 'still not saved: .*disk is full'
    holds '.services | length == 4'
}

test_another_users_journal_is_read_and_left_alone() {
    cp "$TESTS/corpus/shared_mutex.journal" run.ww.unsaved
    [[ $(id -u) == 0 ]] || skip 'it needs root'
    chown 65533 run.ww.unsaved
    report run.ww
    has err 'run.ww is read from run.ww.unsaved, which only its owner can save'
    [[ $(echo run.ww*) == run.ww.unsaved ]]
}
