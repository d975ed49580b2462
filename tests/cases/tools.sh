# shellcheck shell=bash
# Search, pins, the shared selection, the ruler and bookmarks.

# Two workers, of which the second hashes twice and waits for a lock twice, and a compiler that
# runs from 80 to 82 ms.
two_workers() {
    cat <<'END'
whywait-events 1
cpus 4
process app pid=10
process cc pid=20 parent=app command="cc -c parser.c" born=1
process sh pid=19 parent=app command="sh -c 'cc -c parser.c' on-main" born=1
thread main tid=10 process=app
thread one tid=11 name=worker-1 process=app
thread two tid=12 name=worker-2 process=app
thread sh tid=19 process=sh creator=main
thread cc tid=20 process=cc creator=main
object ledger kind=mutex
object cache kind=mutex
object child kind=child
site loop function=serve
site hash function=hash_block caller=loop
site pay function=pay caller=loop
site pack module=/usr/lib/libzstd.so.1 caller=loop
0 run main
0 run one
0 run two
10ms sample two site=hash weight=1000000
11ms sample two site=hash weight=1000000
12ms sample two site=loop weight=1000000
20ms block two ledger site=pay
25ms wake two by=one
25ms run two
30ms begin one checkpoint
34ms end one
36ms sample two site=hash weight=1000000
45ms sample one site=pack weight=1000000
50ms block two ledger site=pay
70ms wake two by=one
70ms run two
72ms block one cache
75ms wake one by=two
75ms run one
79ms start sh by=main
79ms run sh
79ms block sh child
83ms exit sh
80ms start cc by=main
80ms run cc
82ms exit cc
98ms exit one
99ms exit two
100ms exit main
END
}

enter() {
    press "$1"
    type_in "$2"
    press Enter
}

test_search_finds_a_function_and_goes_through_its_occurrences() {
    two_workers >trace
    view trace
    press 2
    enter / HASH_bl
    see 'wide .*•' '1 of 2 \(3 ms in all\): worker-2 runs in hash_block for 2 samples' '─ \+10.000ms' '^▶ *worker-2'
    press n
    see '2 of 2 .*: .*' '─ \+36.000ms'
    press n
    see '1 of 2 .*: '
    press N
    see '2 of 2 .*: '
    enter / '[libzstd]'
    see '1 of 1 .*: worker-1 runs in \[libzstd'
    enter / pay
    see '1 of 2 .*: worker-2 waits 5 ms in pay'
}

test_search_finds_an_object_a_span_and_a_command_from_any_view() {
    two_workers >trace
    view trace
    press 3
    enter / ledger
    see '\[2 Timeline\]' '1 of 2 .*: worker-2 waits 5 ms for .*ledger' '─ \+20.000ms'
    press n Escape
    see '\[3 Threads\]'
    enter / checkp
    see 'worker-1 spends 4 ms in the span checkpoint' '─ \+30.000ms'
    enter / parser.c
    see 'Thread 1 of 2: cc lives 2 ms and runs 2 ms: cc -c parser.c' '^▶.*cc' '\+80.0+ms'
    enter / main
    see 'Thread 1 of 2: main lives'
    press 3
    enter / cc
    see '^▶cc '
    enter / nowhere
    see "Nothing here matches 'nowhere'"
}

test_search_keeps_to_the_range() {
    two_workers >trace
    view trace --from +45ms
    press 2
    enter / ledger
    see '1 of 1 .*: worker-2 waits 20 ms'
    enter / hash_block
    see "Nothing here matches 'hash_block'. x clears"
}

test_several_threads_are_chosen_for_a_filter() {
    two_workers >trace
    view trace
    press 3 t
    type_in worker-2
    press Tab C-u
    type_in main
    press Tab
    see 'Enter accepts the 2 ticked'
    press Enter
    see 'thread: .* and 1 more' '^.worker-2' '^.main' '1 of 2'
    see_no worker-1
}

test_a_selected_thread_or_object_holds_across_views() {
    two_workers >trace
    view trace
    press 3
    enter / worker-2
    press 2
    see '^▶ *worker-2'
    enter / worker-1
    press 3
    see '^▶worker-1'
    press 4
    enter / cache
    press 2
    see '^▶ *worker-1' 'waits 3 ms for .*cache'
    enter / ledger
    press 4
    see '^▶ledger'
}

test_a_selected_request_holds_across_views() {
    view "$TESTS/corpus/fifty_calls_in_a_row.journal"
    press 5 j j
    see '3 of [0-9]+'
    local length
    length=$(grep -Eo '^▶ *[0-9.]+ ms' screen)
    press 9
    see 'The slowest' "^$length"
}

test_the_ruler_measures_and_filters_nothing() {
    two_workers >trace
    view trace
    press 2
    enter / worker-2
    enter : +45ms
    press '|'
    enter : +75ms
    see 'Ruler: 30 ms from \+45.000ms; worker-2 ran 10 ms, waited 20 ms' '├─+ 30 ms ─+' '100 ms wide'
    see_no range:
    press '|'
    enter : +90ms
    see '\+90.0+ms' 'Ruler: 30 ms' '─┤'
    press Escape
    see_no Ruler
    see '\+90.0+ms'
}

reopen() {
    quit
    close_terminal
    until_true hides . 2>/dev/null
    view "$@"
}

test_bookmarks_last_and_leave_the_trace_alone() {
    two_workers >trace
    whywait import trace -o run.ww
    cp run.ww moved.ww
    view run.ww
    press 2
    enter / ledger
    press n
    enter b 'the long | wait'
    enter : +10ms
    enter b start
    see Saved
    reopen moved.ww
    cmp run.ww moved.ww
    press B
    see '1 +\+10.000ms +worker-2 +start' '2 +\+50.000ms +worker-2 +the long \| wait'
    press j Enter
    see '\[2 Timeline\]' '^▶ *worker-2' 'Bookmark 2: the long \| wait' 'wide .*2 the long'
    enter b ', again'
    press "'"
    see 'Bookmark 1: start'
    press D
    see 'Removed the bookmark: start'
    run 0 whywait report --markdown trace
    # shellcheck disable=SC2016 # Markdown's backticks
    has out '^\| 1 \| .* \| worker-2 \| the long `\\\|` wait, again \|$'
    lacks out '\| start \|'
}

test_bookmarks_that_cannot_be_saved_or_read_say_so_and_are_not_overwritten() {
    two_workers >trace
    view trace
    press 2
    enter b first
    see Saved
    echo nonsense | tee -a "$XDG_STATE_HOME"/whywait/* >/dev/null
    enter b ' and second'
    see 'It is not saved: line 2 of'
    has "$XDG_STATE_HOME"/whywait/* 'first$' nonsense
    rm -r "$XDG_STATE_HOME" && touch "$XDG_STATE_HOME"
    enter b ' and third'
    see 'It is not saved: cannot write'
}

# Forty threads that all run.
crowd_at_work() {
    local n
    echo 'whywait-events 1'
    for n in {10..49}; do printf '%s\n' "0 run task${n}x" "${n}ms exit task${n}x"; done
}

test_pinned_threads_come_first_and_stay_while_the_others_scroll() {
    crowd_at_work >trace
    view trace --all
    press T
    type_in task31
    press Tab C-u
    type_in task22
    press Tab Enter
    see '\[2 Timeline\]' '2 threads pinned' '\*task31x' '\*task22x'
    enter / task45
    press '*'
    see 'Pinned task45x' '^▶\*task45x'
    press G
    see_no '^▶\*'
    see '\*task31x' '\*task22x' '\*task45x'
    press g '*'
    see Unpinned
    press T
    type_in task
    press Tab Tab Enter
    see '0 threads pinned'
    see_no '\*task'
}

test_search_finds_what_the_timeline_calls_things() {
    view "$TESTS/corpus/rocksdb_write_stall.journal"
    press 4
    see '[a-z]+#[0-9]+'
    local handle
    handle=$(grep -Eom1 '[a-z]+#[0-9]+ ' screen | head -n 1)
    press 2
    enter / "$handle"
    see "^ 1 of [0-9]+ .* waits .*$handle"
}

test_the_list_of_threads_tells_namesakes_apart() {
    printf '%s\n' 'whywait-events 1' 'process a pid=1 command="cc -c lexer.c"' 'process b pid=2 command="cc -c parser.c"' \
        'thread one name=cc tid=1 process=a' 'thread two name=cc tid=2 process=b' '0 run one' '0 run two' '5ms exit one' \
        '9ms exit two' >trace
    view trace --all
    press T
    type_in lexer
    see 'cc +1 +.*lexer.c'
    see_no parser
}
