# shellcheck shell=bash
# The five levels of concurrency, on the Summary and on the timeline.

renderer() { awk -v cpus="$1" -f "$TESTS/many_cpus.awk" >trace; }

# The renderer's workers take turns at a lock from 700 to 1,100 ms, a quarter of them at a time.
check_under() {
    renderer "$1"
    report trace
    is '.concurrency | [.idle_ns, .serial_ns, .under_ns, .full_ns, .over_ns | ms]' '[100,700,400,400,300]'
    view trace
    see '^ +levels ·{4}▂{24}▅{14}█{14}▓{11}' 'idle 5% \[▂ serial 37%\] ▅ under 21%  █ full 21%  ▓ over 16%' '^▶ +1 '
    press l Enter
    see 'Under \(CPUs to spare\) for 400 ms from \+700.000ms' '480 ms wide' '^ level .*▅under' \
        "$(($1 * 3 / 4))\.0 +wait for cache_lock +lookup_texture" "$(($1 / 4))\.0 +run: tile_worker +decode_texture"
    press Enter j Enter
    see 'Transitions of cache_lock'
}

test_a_level_leads_to_its_longest_phase_and_its_objects_on_8_cpus() { check_under 8; }
test_a_level_leads_to_its_longest_phase_and_its_objects_on_64_cpus() { check_under 64; }

test_esc_leaves_a_phase_before_it_leaves_the_trace() {
    renderer 8
    mkdir runs && cp trace runs/one.events && cp trace runs/other.events
    view runs
    press Enter
    see '\[1 Summary\]'
    press l Enter 2
    see 'Under \(CPUs to spare\) for 400 ms'
    press Escape
    see_no 'Under \(CPUs to spare\) for 400 ms'
    see '\[2 Timeline\]'
}

test_a_thread_that_waits_beside_an_idle_cpu_is_not_drawn_as_running() {
    printf '%s\n' 'whywait-events 1' 'cpus 2' '0 run a cpu=0' '0 ready b cpu=0 behind=a' '100ms exit a' \
        '100ms run b cpu=0' '101ms exit b' >trace
    SIZE=100x30 view trace --cpus 2
    see '1 queued █{40}' '^ +1 █{40}'
    lacks screen '2 CPUs █'
    press 2
    see '2 CPUs ▒{40}' '^ +1 █{40}' '1 thread running, 1 wanting a CPU \(full\)'
    lacks screen 'CPUs busy'
}

# main's 300 ms alone are cut into pieces by its own brief sleeps, and by a timer's thread.
test_enter_on_a_serial_phase_shows_all_of_it() {
    local ms
    {
        printf '%s\n' 'whywait-events 1' 'cpus 2' 'object nap kind=sleep' '0 run main' '0 run helper' '0 block timer nap' \
            '100ms exit helper'
        for ((ms = 110; ms < 400; ms += 10)); do
            printf '%s\n' "${ms}ms wake timer cause=timer" "${ms}ms run timer" "${ms}020us block timer nap" \
                "${ms}500us block main nap" "${ms}550us wake main cause=timer" "${ms}550us run main" \
                "$((ms + 1))ms sample main site=merge"
        done
        printf '%s\n' '400ms start late by=main' '400ms run late' '500ms exit late' '500ms exit main'
    } >trace
    view trace --jobs run
    see '^▶ +1 .*serial'
    press Enter
    see 'Serial \(one thread\) for 300 ms from \+100.000ms' '360 ms wide' 'run: main +merge'
    press Escape
    see '\[1 Summary\]'
}

test_v_goes_through_the_summarys_tables() {
    renderer 8
    view trace
    press v
    see '\[findings\]' straggler
    press v
    see '\[causes\]'
    press v j j Enter
    see 'Under \(CPUs to spare\) for 400 ms'
    press Escape v
    see Findings '^▶ +1 '
}
