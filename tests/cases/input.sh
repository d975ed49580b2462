# shellcheck shell=bash
# Bad input, bad usage, and the life of a store.

test_a_file_that_is_no_trace_gets_one_line() {
    : >empty
    echo 'Dear diary' >letter
    refuses 1 'missing: cannot open it: No such file.*check the path' report missing
    refuses 1 'empty: it is empty; ' report empty
    refuses 1 'letter: not a trace .*; give it' report letter
    refuses 1 'not a trace' report "$BUILD/whywait"
}

test_a_trace_without_scheduler_events_says_what_to_record() {
    grep -v sched_ "$WORKED/plain.txt" >calls
    refuses 1 'no scheduler events; record .*perf record' report calls
}

test_unreadable_lines_are_counted() {
    sed -e '9i what is this' -e '9i nor this' "$WORKED/plain.txt" >trace
    report trace
    has err '2 unreadable lines skipped; the first is line 9$'
    is '.path.impact_ns | ms' 8
}

test_a_cut_trace_gives_what_precedes_the_cut() {
    for bytes in 700 1500 2345 3900; do
        head -c "$bytes" "$WORKED/plain.txt" >trace
        report trace
        holds '(.concurrency | add) == .end_ns - .start_ns'
    done
}

test_an_endless_line_is_refused() {
    { cat "$WORKED/plain.txt" && head -c 3000000 /dev/zero | tr '\0' x; } >trace
    refuses 1 'line 36 is longer than the limit' report trace
}

test_bad_usage_exits_with_2() {
    refuses 2 "unknown option '--jsno'" report x --jsno
    refuses 2 'name a trace' report
    refuses 2 '--cpus takes a whole number' report x --cpus 0
    refuses 2 '--at takes a time' why x --at noon
    refuses 2 "no view 'x'; choose from" report "$WORKED/plain.txt" --view x
}

test_a_choice_that_matches_nothing_says_so() {
    refuses 1 "no thread of app .* matches 'gamma'" report "$WORKED/plain.txt" --thread gamma
    refuses 1 'no process 7 ' report "$WORKED/plain.txt" --pid 7
    refuses 1 '5 is outside app .* spans 100' why "$WORKED/plain.txt" --at 5
}

test_help_has_examples() {
    for command in '' import report why; do
        run 0 whywait $command --help
        has out '^Examples:' "^  whywait $command"
    done
}

test_a_store_gives_the_report_of_its_trace() {
    report "$TRACES/lock.ftrace.txt"
    mv out direct
    whywait import - -o lock.ww <"$TRACES/lock.ftrace.txt"
    report lock.ww
    cmp out direct
    [[ $(sqlite3 lock.ww 'SELECT running_ns FROM threads WHERE name = "teller-0"') == 261032000 ]]
}

test_viewing_never_writes_to_a_store() {
    whywait import "$WORKED/plain.txt"
    cp plain.ww before
    report plain.ww --follow-holders --cpus 7
    is '.path.cruise_ns | ms' 6
    cmp plain.ww before
}

test_a_failed_import_leaves_nothing_and_harms_nothing() {
    whywait import "$WORKED/plain.txt" -o old.ww
    cp old.ww before
    grep -v sched_ "$WORKED/plain.txt" >calls
    refuses 1 'no scheduler events' import calls -o old.ww
    refuses 1 'no scheduler events' import calls -o new.ww
    (ulimit -f 16 && refuses 1 'cannot write' import "$TRACES/lock.ftrace.txt" -o old.ww)
    refuses 1 'calls exists and is not a store' import "$WORKED/plain.txt" -o calls
    cmp old.ww before
    [[ $(echo ./*.ww*) == ./old.ww ]]
}

test_an_interrupted_import_leaves_nothing() {
    mkfifo pipe
    whywait import pipe -o run.ww &
    exec 3>pipe
    xz -dc "$TRACES/fsync.ftrace.txt.xz" >&3
    until_true compgen -G 'run.ww.*'
    kill $!
    run 143 wait $!
    [[ $(echo run.*) == 'run.*' ]]
}

test_a_damaged_or_newer_store_is_refused() {
    whywait import "$WORKED/plain.txt"
    cp plain.ww newer.ww
    sqlite3 newer.ww 'PRAGMA user_version = 99'
    refuses 1 'format 99, newer than' report newer.ww
    sqlite3 plain.ww "UPDATE blocks SET data = x'ffff'"
    refuses 1 'damaged' why plain.ww
}

test_the_cache_follows_the_file() {
    cp "$WORKED/plain.txt" trace
    report trace
    report trace
    [[ $(find .cache -type f | wc -l) == 1 ]]
    sed -i s/alpha/gamma/g trace
    report trace
    is 'thread("gamma").tid' 501
}

test_without_a_terminal_the_viewer_prints_the_report() {
    run 0 whywait --stall "$TRACES/stall.ftrace.txt"
    has out '202.8 ms +collector'
}
