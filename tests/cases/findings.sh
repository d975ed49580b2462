# shellcheck shell=bash
# Diagnosis, prediction and comparison, on recordings whose answers are known.

leads_with() {
    report "$TRACES/$1"
    is '.findings[0].kind' "$2"
    holds ".findings[0].text | test(\"$3\")"
}

test_the_planted_fault_leads() {
    leads_with lock.ftrace.txt lock-contention 'b340 holds up the run: 4[01].*Held by: teller'
    holds '(.findings | map(.text) | join("") | contains("b300") | not) and (.notes[0] | test("b300 is harmless"))'
    leads_with imbalance.ftrace.txt load-imbalance '^solver-2'
    leads_with crowd.ftrace.txt oversubscription '4 CPUs'
    leads_with inversion.ftrace.txt priority-inversion '^control.*logger.*comms'
    leads_with fsync.ftrace.txt.xz lock-contention 'Held by: logger.*fsync'
}

test_real_runtimes() {
    leads_with server.ftrace.txt.xz lock-contention 'Waiting: pool.*e280. Held by: pool.*sleeps'
    leads_with python-gil.ftrace.txt.xz lock-contention 'python3.*e6f0.*seem to take turns'
    leads_with openmp.ftrace.txt.xz spinning '800 futex wakes'
    report "$TRACES/java.ftrace.txt.xz"
    holds 'any(.findings[]; .kind == "lock-contention" and (.text | test("work\\*")))'
}

test_a_ring_of_semaphores_is_no_lock() {
    report "$TRACES/overrun.ftrace.txt"
    is '.findings | map(.kind)' '["oversubscription"]'
}

test_without_flags_a_kernel_lock_is_not_taken_for_the_disk() {
    sed -E 's/(\[00.\]) [^ ]{5} /\1 /' "$TRACES/overrun.ftrace.txt" >bare
    report bare
    holds 'all(.causes[]; .what != "disk") and all(.findings[]; .kind != "io") and (.notes[0] | test("is unknown"))'
}

test_a_replay_fits_the_run_that_it_came_from() {
    local name
    for name in stall lock; do
        run 0 whywait whatif "$TRACES/$name.ftrace.txt" --cpus 4
        lacks err 'replayed unchanged'
    done
}

test_a_healthy_run_has_nothing_to_say() {
    {
        at 0 0 idle && switch R app-1
        at 90 0 app-1 && switch X idle
    } >trace
    run 0 whywait report trace
    has out 'Nothing stands out'
}

test_a_deadlock_can_be_implied() {
    {
        at 0 0 idle && switch R a-1
        at 0 0 a-1 && spawn b-2
        at 1 0 a-1 && futex 601040 80 2 && switch S b-2
        at 2 0 b-2 && futex 601080 80 2 && switch S idle
        at 500 0 idle && switch R other-9
    } >trace
    report trace
    is '.findings | map(.kind)' '["deadlock"]'
}

test_a_finding_leads_to_its_evidence_and_a_key_to_the_gain() {
    view "$TRACES/lock.ftrace.txt"
    see '^▶.*lock-contention'
    press Enter
    see 'Transitions of mutex 0x562e5ba2b340'
    press 4 W
    see 'Without mutex 0x562e5ba2b340.* instead of 961.7 ms'
    press 3 W
    see 'With demo twice as fast'
}

predicts() {
    run 0 whywait whatif plan --json "${@:2}"
    is '.predicted_ns | ms | round' "$1"
}

# main runs 10 ms, then a and b run 30 ms each on one CPU, 20 ms of it under a lock.
test_predictions_on_a_run_worked_by_hand() {
    printf '%s\n' 'whywait-events 1' 'cpus 1' 'thread main process=p' 'thread a process=p' 'thread b process=p' \
        'object m kind=mutex' 'object j kind=join' '0 run main' '10ms start a by=main cpu=0 behind=main' \
        '10ms start b by=main cpu=0 behind=a' '10ms block main j' '10ms run a' '10ms preempt a' '10ms run b' \
        '10ms block b m' '10ms run a' '30ms wake b by=a cpu=0 behind=a' '40ms exit a' '40ms run b' \
        '70ms wake main by=b' '70ms exit b' '70ms run main' '70ms exit main' >plan
    predicts 70 --cpus 1
    predicts 60 --cpus 2
    predicts 40 --cpus 2 --without m
    predicts 55 --cpus 1 --faster b=2
    run 0 whywait whatif plan --json --cpus 1,2,64
    is '[.curve[].predicted_ns, .limit_ns, .recorded_ns | ms | round]' '[70,60,60,60,70]'
}

# idler waits longest for the lock, at another line, and nobody waits for idler.
test_an_objects_line_is_the_one_on_the_path() {
    printf '%s\n' 'whywait-events 1' 'cpus 4' 'thread main process=p' 'thread owner process=p' \
        'thread idler process=p' 'object m kind=mutex' '0 run main' '0 run owner' '0 run idler' \
        '1ms block idler m site=a.c:1:idle' '20ms block main m site=a.c:2:serve' '50ms wake main by=owner' \
        '50ms run main' '51ms wake idler by=main' '51ms run idler' '52ms exit idler' '52ms exit owner' \
        '60ms exit main' >plan
    report plan
    is '.objects[0].site' 'serve (a.c:2)'
    holds '.findings[0].text | test("Waiting: main, for m, at serve")'
    report plan --thread idler
    is '.objects[0].site' 'idle (a.c:1)'
}

test_a_static_programs_c_library_is_not_the_site() {
    printf '%s\n' 'whywait-events 1' 'object m kind=mutex' 'site 1 function=read file=a.c line=7' \
        'site 2 function=pthread_mutex_lock caller=1' 'site 3 function=__lll_lock_wait caller=2' \
        '0 run a' '0 run b' '1ms block a m site=3' '9ms wake a by=b' '9ms run a' '10ms exit a' >plan
    report plan
    is '.objects[0].site' 'read (a.c:7)'
}

test_a_file_lock_is_a_lock() {
    {
        at 0 0 idle && switch R a-1
        at 0 1 idle && switch R b-2
        at 1 0 a-1 && call flock 'fd: 3, cmd: 2' && switch S idle
        at 21 1 b-2 && call flock 'fd: 3, cmd: 8' && wake a-1 && returns flock 0 && switch X idle
        at 21 0 idle && switch R a-1
        at 22 0 a-1 && returns flock 0
        at 60 0 a-1 && switch X idle
    } >trace
    report trace
    holds '.findings[] | select(.kind == "lock-contention").text | contains("file fd 3 (flock)")'
    is '.stalls | map(select(.kind == "lock").length_ns | ms)' '[20]'
}

test_a_poller_that_often_finds_work_misses_no_period() {
    awk 'BEGIN {
        print "whywait-events 1\nobject nap kind=sleep\n0 run a"
        for (i = 1; i <= 600; i++) {
            t += i % 30 ? 5 : 12000
            print t "us block a nap"
            t += 250
            print t "us wake a cause=timer\n" t "us run a"
        }
        print t + 1 "us exit a"
    }' >plan
    report plan
    is '.findings | map(.kind)' '["polling"]'
}

test_a_run_that_ends_with_all_waiting_is_idle_to_its_end() {
    printf '%s\n' 'whywait-events 1' '0 run a' '2ms block a m' '300ms exit a' >plan
    report plan
    is '[.concurrency.serial_ns, .concurrency.idle_ns, .path.blocking_ns | ms]' '[2,298,298]'
}

test_a_retried_wait_is_no_older_than_its_thread() {
    printf '%s\n' 'whywait-events 1' 'object m kind=mutex' '100 run a' '101 block a m retry=1 since=1' '102 exit a' >plan
    report plan
    is '.stalls[0].length_ns | ms' 2000
}

test_a_guessed_join_is_owned_up_to() {
    printf '%s\n' 'whywait-events 1' 'cpus 4' 'thread main process=p' 'thread a process=p' 'thread b process=p' \
        'object j kind=join' '0 run main' '1ms start a by=main' '1ms start b by=main' '1ms block main j' '1ms run a' \
        '1ms run b' '81ms exit a' '101ms wake main by=b' '101ms exit b' '101ms run main' '102ms exit main' >plan
    predicts 82 --faster b=10
    has err 'if it does not, expect 12 ms'
}

test_a_prediction_is_refused_where_it_would_be_a_guess() {
    refuses 1 'cannot support a prediction' whatif "$TRACES/imbalance-samples.script.txt"
    refuses 1 "no object matches 'x'" whatif "$WORKED/plain.txt" --without x
    refuses 2 'NAME=FACTOR' whatif "$WORKED/plain.txt" --faster alpha
    refuses 2 'numbers above 0' whatif "$WORKED/plain.txt" --cpus 1,,2
}

test_diff_matches_by_name_and_can_fail_a_build() {
    cp "$WORKED/plain.txt" old
    sed 's/601040/777000/; s/100.020000/100.025000/' old >new
    run 0 whywait diff old new --json --fail-if-slower 30%
    is '.runs | map(.elapsed_ns | ms)' '[20,25]'
    is '.objects[] | select(.name == "mutex of beta").values_ns | ms' '[4,4]'
    run 1 whywait diff old new --fail-if-slower 10%
    has out 'elapsed +20 ms +25 ms +\+5 ms \(\+25%\)'
    has err 'new is 25.0% slower than old'
    run 0 whywait diff old new old --tsv
    has out $'^time\telapsed\t20000000\t25000000\t20000000$'
}
