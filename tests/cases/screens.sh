# shellcheck shell=bash
# The views beyond the timeline, and the keys that all of them share.

test_it_opens_on_the_summary() {
    SIZE=100x80 view "$WORKED/plain.txt"
    see '\[1 Summary\]' '0.95 CPUs in use' '2 CPUs .*█' 'one thread \(serial\) +holding up another \(impact\) +6 ms +30%' \
        '3 +too few CPUs \(over\) +1 ms +5%' 'How complete'
    press Tab
    see '\[2 Timeline\]'
    press BTab BTab
    see '\[8 Stacks\]'
}

test_tables_sort_and_search() {
    view "$TRACES/lock.ftrace.txt"
    press 3 '>'
    see 'by thread' '^▶demo'
    press r
    see 'reversed' '^▶teller-3'
    press /
    type_in reporter
    press Enter
    see '^▶reporter +163'
    press n n N
    see '^▶reporter +161'
    press G
    see '11 of 11'
    press g NPage PPage j k
    see '1 of 11'
}

test_a_thread_drills_to_its_wakers_and_period() {
    SIZE=100x50 view "$TRACES/stall.ftrace.txt" --thread collector
    press 3 Enter
    see 'Who woke it' '\(timer\)' saver 'Its activation period' '2 ms +3 ms +[0-9]+ +[0-9]+% █'
}

test_v_goes_through_a_views_tables() {
    view "$TRACES/lock.ftrace.txt"
    press 4
    for title in 'by object' 'by thread' 'by kind' 'by site' 'by level' histogram holders source; do
        press v
        see "\[$title\]"
    done
    press V
    see 'runs, holding mutex|sleeps'
    press 4 v v i
    see 'What the holders of' 'How long the waits were'
}

test_a_stall_stands_beside_a_typical_one() {
    SIZE=120x40 view "$(unpacked server.ftrace.txt)" --thread client1
    press 5
    see 'client1 waited 41' 'A typical one: client1 waited 32. us'
    press v
    see 'median +90% +99% +max'
}

test_a_part_of_the_path_lists_what_is_behind_it() {
    view "$WORKED/plain.txt"
    press 6 Enter
    see 'Threads that were holding up another \(one thread\)' 'alpha +3 ms' 'alpha +beta +mutex 0x601040'
}

test_cpus_show_who_kept_a_thread_off() {
    SIZE=120x30 view "$TRACES/inversion.ftrace.txt"
    press 2 /
    type_in logger
    press Enter 7
    see 'CPU 0 ' 'Who kept logger off' 'logger +[0-9]+ +comms'
    press v
    see '\[who ran\]' '\(idle\)'
}

test_a_cpu_that_others_fill_in_short_turns_is_not_drawn_as_ours() {
    local ms
    {
        at 0 1 idle && switch R app-10
        for ((ms = 0; ms < 400; ms += 2)); do
            at "$ms" 0 noise-21 && switch R noise-20
            at $((ms + 1)) 0 noise-20 && switch R noise-21
        done
        at 400 1 app-10 && switch S idle
    } >trace
    view trace --pid 10
    press 7
    see 'CPU 0 +▒{25}' 'other programs'
}

test_samples_alone_open_on_a_flame_graph() {
    view "$TRACES/imbalance-samples.script.txt"
    see '\[8 Stacks\]' '^▶all' 'solver-\*'
    press j
    see '^▶solver-\*'
    press w l h s /
    type_in solver
    press Enter
    see "'solver' is in [0-9]+%"
    press G S
    see 'no debug information'
}

test_families_fold_and_threads_reorder() {
    SIZE=80x30 view "$TRACES/lock.ftrace.txt"
    press 2
    see '-reporter +x6' 'reporter +158'
    press G z
    see '▶\+reporter'
    press Z
    see '\+teller-\*' '\+reporter'
    press '>'
    see 'in order of time on the path'
    press /
    type_in teller-2
    press Enter
    see '^▶ teller-2'
}

test_ten_thousand_threads_begin_folded() {
    {
        at 0 0 idle && switch R main-1
        at 0 0 main-1
        for tid in $(seq 2 10001); do spawn "worker$tid-$tid"; done
        at 5 0 main-1 && switch X idle
    } >trace
    view trace
    press 2
    see '\+worker\* +x10000'
    press j Enter G
    see '^▶ worker10001'
}

test_the_timeline_draws_wakers_the_path_and_a_locks_queue() {
    SIZE=120x30 view "$WORKED/plain.txt"
    press 2
    see 'alpha +501 .*█▓' 'beta +502 .*━↑' 'app +500 .*↓'
    press L Enter
    see 'held by .*alpha' 'queue .*beta'
    press :
    type_in +7ms
    press Enter
    see '\+7.000ms' 'Held by alpha; queue: beta'
    press '<'
    see '\+10.000ms'
}

test_a_marked_range_clips_every_view() {
    view "$WORKED/plain.txt"
    press 2 :
    type_in 100.006
    press Enter m :
    type_in 100.009
    press Enter m
    see 'range: \+6.0ms to \+9.0ms' '3 ms wide'
    press 6
    see '\(serial\) .*\(impact\) +3 ms +100%'
    press x
    see '\(serial\) .*\(impact\) +6 ms +30%'
}

test_panning_fitting_and_playing() {
    view "$WORKED/plain.txt"
    press 2 j f
    see '15.60 ms wide'
    press w d a l h C-l 0
    see '20 ms wide'
    press e p
    see 'The stall ends here'
}

test_another_program_can_be_picked() {
    view "$TRACES/lock.ftrace.txt"
    press P
    see 'Choose a program'
    type_in all
    press Enter
    see 'all threads: '
}

test_the_mouse_clicks_wheels_and_drags() {
    shell "TERM=xterm-256color whywait '$WORKED/plain.txt'"
    see 'q quit'
    press M
    see 'The mouse is on'
    type_in $'\e[<0;16;2M'
    see '\[2 Timeline\]'
    type_in $'\e[<0;16;2m'
    see '\[2 Timeline\]'
    type_in $'\e[<0;30;11M'
    see '^▶alpha'
    type_in $'\e[<0;60;11m'
    see 'range: \+4'
    type_in $'\e[<64;40;8M'
    see '4.[0-9]+ ms wide'
}

test_y_copies_the_explanation() {
    view --stall "$TRACES/stall.ftrace.txt"
    terminal set -s set-clipboard on
    press y
    see 'Sent [0-9]+ lines'
    terminal show-buffer >copied
    has copied '^collector waited 202.8 ms'
}

test_a_folder_lists_its_traces() {
    cp "$TRACES/lock.ftrace.txt" "$TESTS/run.sh" .
    whywait import "$WORKED/plain.txt"
    touch -d '2020-02-03 04:05' plain.ww
    view
    see '2 traces' 'plain.ww +app \(500\) +20 ms +2020-02-03 04:05' 'lock.ftrace.txt +demo'
    press j Enter
    see '\[1 Summary\]' 'app \(500\)'
    mkdir empty
    refuses 1 'no traces in empty' empty
}

written() { sed -n 's/^wchar: //p' "/proc/$1/io"; }

test_a_cursor_move_is_small_and_an_idle_viewer_sleeps() {
    SIZE=200x50 view "$TRACES/lock.ftrace.txt"
    press 2 :
    type_in +400ms
    press Enter
    see 'threads? running'
    see_no 'Go to'
    local pid before
    pid=$(pgrep -P "$(terminal display -p '#{pane_pid}')")
    before=$(written "$pid")
    cp screen first
    press l
    until_true hides "$(grep -Eo '[0-9.]+ms: ' first)"
    (($(written "$pid") - before < 2048))
    until_true grep -q 'poll' "/proc/$pid/wchan"
}

test_suspending_and_hanging_up() {
    shell 'PS1="$ " bash --norc -i'
    type_in "whywait $WORKED/plain.txt"
    press Enter
    see 'q quit'
    press C-z
    see Stopped
    type_in 'fg'
    press Enter
    see 'q quit'
    press 2
    see '\[2 Timeline\]'
    local pid
    pid=$(pgrep -s "$(terminal display -p '#{pane_pid}')" -x whywait)
    kill -HUP "$pid"
    until_true test ! -e "/proc/$pid"
    [[ $(terminal display -p '#{alternate_on}') == 0 ]]
}

test_random_keys_and_sizes_never_crash_it() {
    local keys=(e E . ',' '[' ']' Enter Enter Escape i S y w s a d h l f 0 j j k g G NPage t L m x P n N
        '>' r z Z F 1 2 3 4 5 6 7 8 9 v v V R c '?' / : O '*' T Tab '|' b B "'" D) batch
    view "$(unpacked lock-stacks.script.txt)"
    RANDOM=7
    for _ in $(seq 25); do
        batch=()
        for _ in $(seq 30); do batch+=("${keys[RANDOM % ${#keys[@]}]}"); done
        terminal resize-window -x $((20 + RANDOM % 150)) -y $((6 + RANDOM % 40))
        press "${batch[@]}"
    done
    terminal resize-window -x 80 -y 24
    press Enter Escape 1 x 1
    press C-u Escape 1
    see '\[1 Summary\]'
    quit
}

test_the_thread_filter_takes_a_family_as_it_is_shown() {
    view "$TRACES/lock.ftrace.txt"
    press t
    type_in 'teller-*'
    see 'all 4 that match'
}
