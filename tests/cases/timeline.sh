# shellcheck shell=bash
# The timeline's first screen: who worked, on what, and who held up whom.

renderer() { awk -v cpus="$1" -f "$TESTS/many_cpus.awk" >trace; }

# in_order REGEX...: each is on a later line of the screen than the one before.
in_order() {
    local pattern line=0 next
    see "$@"
    for pattern; do
        next=$(grep -Enm 1 -- "$pattern" <(tail -n +$((line + 1)) screen) | cut -d: -f1) ||
            fail "'$pattern' is not after line $line of:" "$(cat screen)"
        line=$((line + next))
    done
}

go_to() {
    press :
    type_in "$1"
    press Enter
}

test_running_slices_carry_their_functions_and_zooming_goes_deeper() {
    renderer 8
    SIZE=160x50 view trace
    press 2
    see 'render +4000 +parse_scene.*write_image' 'tile_worker +4008 .*shade.*denoise.*refract'
    see_no '400[0-9] .*decode_texture'
    go_to +790ms
    press w w w w
    see '4008 .*━ cache_lock.*decode_texture'
}

test_a_slice_is_named_between_its_samples_and_an_idle_wait_is_not_named() {
    printf '%s\n' 'whywait-events 1' 'object inbox kind=condition name="condition in await_task"' \
        'site lib function=libz.so.1+0x4f0 module=/lib/libz.so.1' 'thread m tid=1 name=app process=p main=1' \
        'thread s tid=2 name=spare process=p' '0 run m' '0 run s' '10us block s inbox' '1ms sample m site=parse' \
        '50ms block m disk' '60ms wake m' '60ms run m' '99ms sample m site=lib' '99900us wake s by=m' '99900us run s' \
        '100ms exit s' '100ms exit m' >trace
    view trace
    press 2
    see 'app +1 +parse.*\[libz\]' 'spare +2 .*·{50}'
    lacks screen 'spare.*condition'
    go_to +30ms
    press w w w w w w
    see '1.56[0-9] ms wide' 'app +1 +parse'
}

test_f_opens_a_row_into_a_flame_chart() {
    renderer 8
    SIZE=160x50 view trace
    press 2 F
    in_order '^▶ tile_worker +4008' 'calls +▏tile_worker' '▏trace_ray .*▏denoise +▏trace_ray' '▏intersect.*▏shade' \
        '▏lookup_texture .*▏refract'
    go_to +1550ms
    press j j j j f
    see '3[4-8].*ms wide'
    press S
    see 'refract'
    press Escape F
    see_no calls
    quit
    close_terminal
    view "$WORKED/plain.txt"
    press 2 F
    see 'No stacks of beta'
}

test_spare_rows_show_the_stacks_at_the_cursor() {
    renderer 8
    SIZE=160x50 view trace
    press 2
    go_to +740ms
    in_order 'Stack of tile_worker/4008 +Stack of tile_worker/4006, sampled' 'lookup_texture .* decode_texture' \
        'shade .* lookup_texture' Meanwhile 'tile_worker/4002 runs .*decode_texture'
    terminal resize-window -x 80 -y 20
    see_no 'Stack of'
}

test_many_threads_open_on_the_one_that_matters() {
    renderer 64
    view trace
    press 2
    in_order '\+tile_worker +x64' '^▶ tile_worker +4064' 'render +4000' '\+encoder_loop +x32'
    lacks screen 'rows [0-9]'
    press g z
    see '-tile_worker +x64' 'of 7[0-9]'
    press Z
    see 'of 99'
    press 3
    see '^▶tile_worker +4064'
    press v
    see 'tile_worker +64 ' 'encoder_loop +32 '
    press 1
    see 'tile_worker/4064 is the straggler'
    press Enter
    see 'Serial .* from \+1.400000s, of 700 ms' 'run: tile_worker/4064 +refract'
    run 0 whywait report trace --view threads
    has out '^tile_worker +4064'
}

test_threads_that_hardly_ran_are_folded() {
    view "$TESTS/corpus/rocksdb_write_stall.journal"
    press 2
    in_order 'rocksdb:high' '\+hardly ran +x[0-9]{2}'
    press G z
    see '-hardly ran'
}

test_a_role_is_where_the_threads_of_a_library_part() {
    local n work=(serve serve flush)
    {
        printf '%s\n' 'whywait-events 1' 'thread m tid=10 name=db process=p main=1' 'site spawn function=spawn_thread' \
            '0 run m' '50ms exit m'
        for n in 0 1 2; do
            echo "thread t$n tid=1$((n + 1)) name=db process=p"
            echo "site s$n function=${work[n]} caller=spawn"
            echo "0 run t$n"
            printf "%sms sample t$n site=s$n\n" 10 20 30 40
            echo "50ms exit t$n"
        done
    } >trace
    view trace
    press 2
    see '^.db +10 ' '^.serve +11 ' '^.serve +12 ' '^.flush +13 '
    press t
    see ' flush +13 +db *$'
    lacks screen 'flush.*flush'
}

# A build in two lanes: make starts a shell for each file, and that a compiler.
write_build() {
    local n from
    printf '%s\n' 'whywait-events 1' 'cpus 2' 'object kids kind=child' 'process make pid=100 born=1' \
        'thread make tid=100 name=make process=make' '0 run make' '100us block make kids'
    for ((n = 0; n < 12; n++)); do
        from=$((n - n % 2))0
        printf '%s\n' "process sh$n pid=$((200 + n)) parent=make born=1" "thread sh$n tid=$((200 + n)) name=sh process=sh$n" \
            "process cc$n pid=$((300 + n)) parent=sh$n born=1" "thread cc$n tid=$((300 + n)) name=compiler process=cc$n" \
            "$((10#$from))ms start sh$n by=make" "$((10#$from))ms run sh$n" "$((10#$from))ms start cc$n by=sh$n" \
            "$((10#$from))ms block sh$n kids" "$((10#$from))ms run cc$n" "$((10#$from + 19))ms exit cc$n" \
            "$((10#$from + 19))ms wake sh$n by=cc$n" "$((10#$from + 19))ms run sh$n" "$((10#$from + 19))ms exit sh$n"
    done
    printf '%s\n' '119ms wake make by=sh11' '119ms run make' '120ms exit make'
}

test_a_builds_short_processes_share_lanes_and_its_shells_are_hidden() {
    write_build >trace
    SIZE=120x30 view trace --pid 100
    press 2
    in_order '^.-make +100' '^  compiler +x6 (▏compiler.*){6}' '^  compiler +x6' '\+hardly ran +x12'
    lacks screen '^. *sh +[0-9]'
    press g j
    go_to +50ms
    see 'compiler/304 runs'
    go_to +90ms
    see 'compiler/308 runs'
    press Z
    see '-compiler +x12' 'compiler +311'
}

test_three_tiers_are_a_tree_without_their_shell() {
    view "$TESTS/corpus/stack_n_plus_one.journal"
    press 2
    in_order '^.-gunicorn' '^. \+ThreadWorker.handle +x4' '^.\+postgres +x4' '^. 127.0.0.1.*PostgresMain' \
        '^.nginx worker' '\+hardly ran'
    lacks screen '^.sh |rows [0-9]'
    press w w w w w w w w
    see '» (postgres|gunicorn)'
}

test_it_opens_on_who_held_up_whom() {
    view "$TESTS/corpus/postgres_row_lock.journal"
    press 2
    in_order ' 24064 .*holds it' '^▶.* 24037 .*━ ?by 24064' 'postgres/24037 waits .* for a lock' \
        'released by postgres/24064, which waits .* for its client'
}

test_an_object_has_one_handle_in_every_view() {
    printf '%s\n' 'whywait-events 1' 'cpus 2' 'object other kind=mutex' \
        'object m kind=mutex name="mutex in storage::Journal::append_record (journal.cc:120)"' '0 run a' '0 run b' \
        '10ms block a m' '60ms wake a by=b' '60ms run a' '60ms exit b' '100ms exit a' >trace
    view trace
    see 'mutex#2 in'
    press 2
    see '━ mutex#2, 50 ms, by b ━' 'for mutex#2 in'
    press 4
    see '^▶mutex#2 in'
    press 5
    see 'for mutex#2'
    press L
    type_in '#2'
    press Enter
    see 'lock: mutex#2'
}

test_brief_waits_for_a_lock_show_when_zoomed_out() {
    local ms
    {
        printf '%s\n' 'whywait-events 1' 'object m kind=mutex' '0 run b'
        for ((ms = 0; ms < 400; ms++)); do
            printf '%s\n' "${ms}000us run a" "${ms}020us block a m" "${ms}999us wake a by=b"
        done
    } >trace
    view trace
    press 2
    see '^.a .*━{10} m, many times ━{10}'
}

test_stepping_goes_through_a_wait_for_a_cpu_switch_by_switch() {
    printf '%s\n' 'whywait-events 1' 'cpus 1' '0 run victim cpu=0' '1ms preempt victim cpu=0 behind=hog' '1ms run hog cpu=0' \
        '11ms exit hog' '11ms run backup cpu=0' '31ms exit backup' '31ms run cron cpu=0' '36ms exit cron' \
        '36ms run victim cpu=0' '40ms exit victim' >trace
    view trace
    press e
    see 'Frame 1 of 4' 'CPU 0 runs hog, for 10 ms' 'held up by .*behind hog.*behind backup'
    press .
    see 'Frame 2 of 4, \+11.000ms: CPU 0 goes from hog to backup' 'CPU 0 runs backup'
    press .
    see 'Frame 3 of 4.*from backup to cron'
    press , , Escape 2
    go_to +2ms
    press . .
    see ' \+31.000ms: '
}

test_a_click_that_arrives_at_once_is_a_click() {
    shell "TERM=xterm-256color whywait '$WORKED/plain.txt'"
    see 'q quit'
    press M
    see 'The mouse is on'
    type_in $'\e[<0;16;2M\e[<0;16;2m'
    see '\[2 Timeline\]'
    type_in $'\e[<0;30;11M\e[<0;30;11m'
    see '^▶alpha' ' \+4\.[0-9]+ms: '
    type_in $'\e[<0;70;10M\e[<0;70;10m'
    see '^▶app' ' \+16\.[0-9]+ms: '
    lacks screen range
    type_in $'\e[<0;30;10M\e[<0;60;10m'
    see 'range: \+4.* to \+13'
}

test_the_legend_names_every_glyph_however_many() {
    local n=0 reason
    {
        printf '%s\n' 'whywait-events 1' 'object m kind=mutex' 'object nap kind=sleep' '0 run a' '0 run b' '0 begin b frame'
        for reason in disk-sync collector peer; do
            printf '%s\n' "$((n += 10))ms block a x reason=$reason" "$((n += 10))ms wake a" "${n}ms run a"
        done
        printf '%s\n' '70ms block a m' '80ms wake a by=b' '85ms run a' '90ms block a nap' '100ms wake a' '100ms run a' \
            '105ms preempt a' '115ms run a' '120ms unknown a' '130ms run a' '135ms end b' '140ms exit a' '140ms exit b'
    } >trace
    view trace
    press 2
    see '█ running' '━ lock' '» peer' '≡ disk' '× collector' '▒ wants a CPU' '░ waking' '┄ sleep' '\? unseen' '╞═ span'
}

test_the_warning_about_symbols_names_the_file_that_matters_briefly() {
    {
        printf '%s\n' 'whywait-events 1' 'cpus 2' 'count capabilities 1023' 'object q kind=condition' \
            'site hot function=libcodec.so.1+0x40 module=/usr/lib/x86_64-linux-gnu/libcodec.so.1' \
            'site wait function=libpool.so.2+0x80 module=/usr/lib/x86_64-linux-gnu/libpool.so.2' \
            '0 run a' '0 run b' '1ms block a q site=wait'
        printf '%sms sample b site=hot\n' {10..90..10}
        printf '%s\n' '99ms wake a by=b' '99ms run a' '99ms exit b' '100ms exit a'
    } >trace
    SIZE=80x50 view trace
    see 'Warning: functions in /usr/lib/x86_64-linux-gnu/libcodec.so.1 have no names'
    lacks screen 'functions in .*libpool'
    [[ $(grep -A 2 Warning screen | tail -n 1) == '' ]]
}

test_reports_and_the_viewer_give_a_moment_the_same_time() {
    run 0 whywait why "$WORKED/plain.txt"
    has out 'from \+6\.000ms'
    run 0 whywait report "$WORKED/plain.txt" --view stalls
    has out '\+6\.000ms'
    view "$WORKED/plain.txt"
    press 5
    see '\+6\.000ms'
}
