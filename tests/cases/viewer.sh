# shellcheck shell=bash
# Keys, and the screen that they give.

test_one_key_finds_the_stall_and_stepping_explains_it() {
    view "$TRACES/stall.ftrace.txt"
    press e
    see 'Stall 1 of .*collector waited 202.8 ms for mutex' 'Frame 1 of 11' \
        'released by saver, which waits .* for pipe' 'written by serial'
    local timeouts=0
    for frame in 2 3 4 5 6 7 8 9 10 11; do
        press .
        see "Frame $frame of 11"
        if shows "serial's 100 ms poll timed out"; then timeouts=$((timeouts + 1)); fi
    done
    ((timeouts == 2))
    press .
    see 'The stall ends here'
    press ,
    see 'Frame 10 of 11'
    press e
    see 'Stall 2 of'
    press E
    see 'Stall 1 of'
    quit
}

test_the_timeline_has_every_row_and_explains_only_what_it_shows() {
    SIZE=120x30 view "$WORKED/plain.txt"
    press 2
    see 'app \(500\)' '^ critical path +▓' 'app +500 .*join beta' 'beta +502 .*mutex.*sleep' \
        'on the path +━ lock '
    lacks screen 'unseen|disk|quota'
}

test_concurrency_is_a_chart_with_a_scale_and_named_levels() {
    SIZE=160x40 view "$WORKED/plain.txt"
    press 2
    see '^ concurrency +3 .*▒' '^ +2 CPUs ▔' '^ level .*serial.*full.*over.*serial: one thread.*idle'
    terminal resize-window -x 80 -y 16
    see '^ concurrency +1 +▄|^ concurrency +2 .*▄'
}

test_the_clock_counts_from_the_start_or_tells_the_time_of_day() {
    # The trace's second 100 is 2026-03-04 23:59:59.995 UTC.
    printf '%s\n' 'whywait-events 1' 'count wall_clock_offset_ns 1772668699995000000' '100 run a' \
        '100.004 block a lock' '100.014 wake a' '100.014 run a' '100.020 exit a' >trace
    export TZ=UTC
    view trace
    press 2 :
    type_in +5ms
    press Enter
    see '╷\+0 .*\+5ms .*\+10ms' ' \+5.000ms: '
    press c
    see 'begins at 2026-03-04 23:59:59 UTC' ' 00:00:00.000000: '
    press :
    type_in 23:59:59.997
    press Enter c
    see ' 100.002000 s: '
    report trace --from 23:59:59.999 --to '2026-03-05 00:00:00.01'
    is '[.start_ns, .end_ns | ms]' '[100004,100015]'
    TZ=EST5 report trace --from 18:59:59,999 --to 00:00:00.01Z
    is '[.start_ns, .end_ns | ms]' '[100004,100015]'
    refuses 1 'outside .* from 2026-03-04 23:59:59 UTC' why trace --at 12:00
    refuses 1 'does not know the time of day' why "$WORKED/plain.txt" --at 12:00
    refuses 2 'takes a time' why trace --at 25:00
}

test_brackets_go_to_the_waker_and_back() {
    view --stall "$TRACES/stall.ftrace.txt"
    press '['
    see '^▶saver'
    press ']'
    see '^▶collector'
    press Escape
    see '^▶saver'
}

test_objects_drill_to_transitions_and_to_the_moment() {
    view "$WORKED/plain.txt"
    press 4
    see '^▶mutex 0x601040'
    press Enter
    see 'Transitions of mutex 0x601040' '\+9.000ms +alpha +beta +3 ms'
    press Enter
    see '\[2 Timeline\]' '^▶beta' 'released by alpha'
    press Escape
    see 'Transitions of'
    press Escape
    see '^▶mutex 0x601040'
}

test_the_thread_filter_narrows_every_view() {
    view "$TRACES/lock.ftrace.txt"
    press 2 t
    see 'Filter by thread' reporter
    type_in tell
    see 'all 4 that match'
    see_no reporter
    press Enter
    see 'thread: tell \(4\)' teller-3
    press 3
    see '1 of 4'
    press x
    see reporter
    see_no 'thread: tell'
}

test_the_lock_filter_applies_to_stalls() {
    view "$TRACES/lock.ftrace.txt"
    press L
    type_in b340
    press Enter e
    see 'lock: mutex 0x562e5ba2b340' 'Stall 1 of .*teller-. waited .*b340'
}

test_zoom_goes_from_the_whole_trace_to_microseconds() {
    view "$WORKED/plain.txt"
    press 2 w
    see '10 ms wide'
    type_in wwwwwwwwwwwwwwwwww
    see '1\.[0-9]+ us wide'
    press 0
    see '20 ms wide'
}

test_help_lists_the_keys() {
    view "$WORKED/plain.txt"
    press '?'
    see 'go to the worst stall'
    press Escape
    see_no 'go to the worst stall'
}

test_any_size_works() {
    view --stall "$TRACES/stall.ftrace.txt"
    for size in 5x3 31x9 40x12 200x50; do
        terminal resize-window -x "${size%x*}" -y "${size#*x}"
        press 1 3 i 4 v 5 6 7 8 9 '?' 2 . t Escape
    done
    see '^ (critical path|held up by) .{170}'
    quit
}

test_names_cannot_reach_the_terminal() {
    SIZE=100x30 view "$TRACES/names.ftrace.txt"
    press 3
    see '\\x1b' '==>' '1 of 9'
}

test_a_piped_trace_leaves_the_keyboard_working() {
    shell "cat '$TRACES/stall.ftrace.txt' | whywait -"
    see 'q quit'
    press e
    see 'collector waited 202.8 ms'
    quit
}

test_a_plain_terminal_gets_ascii_and_no_colour() {
    shell "LC_ALL=C NO_COLOR=1 TERM=no-such-terminal whywait --stall '$TRACES/stall.ftrace.txt'"
    see '^>collector .*===='
    lacks screen '[^ -~]'
    terminal capture-pane -ep >styled
    lacks styled $'\e\\[(3[0-8]|9[0-7])'
}

test_an_interrupt_restores_the_terminal() {
    view "$WORKED/plain.txt"
    press C-c
    ends 130
}

test_termination_restores_the_terminal() {
    view "$WORKED/plain.txt"
    pkill -P "$(terminal display -p '#{pane_pid}')"
    ends 143
}
