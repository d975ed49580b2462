# shellcheck shell=bash
# Loops that must keep time, on made-up traces.

# loop KEY=VALUE...: 200 rounds, whose timer is up to 40 us late. Times are in us.
#   period, work    of each round
#   extra, every    so much more code runs in every so manieth round
#   queued          the 100th round waits so long for a CPU, behind a neighbour
#   overslept       its timer comes so much too late before that round
#   fixed=1         it sleeps for the period, and not until a deadline
#   nap             it reaches the deadline in naps of this length
#   reader=N        a second thread waits for the output of so many rounds, and ends the run
loop() {
    awk "${@/#/-v}" 'function at(t, text) { print int(t) "us " text }
    function compute(time, site,   end) {
        for (end = t + time; t + 500 <= end; t += 500) at(t + 250, "sample a site=" site " weight=500000")
        t = end
    }
    function pause(until) {
        at(t, "block a timer site=pace")
        seed = (seed * 1103 + 12345) % 65521
        t = until + seed % 40 + (i == 99 ? overslept : 0)
        at(t, "wake a cause=timer" (i == 99 && queued ? " behind=hog" : ""))
        t += i == 99 ? queued : 0
        at(t, "run a")
    }
    BEGIN {
        print "whywait-events 1\ncpus 2\ncount recorded_pid 10\ncount whole_machine 1\nobject timer kind=sleep\nobject out kind=pipe"
        print "process p pid=10\nprocess q pid=20\nthread hog process=q\nsite main function=main"
        if (reader) print "thread reader process=p\n0 block reader out"
        print "thread a name=game process=p\n0 run a"
        split("pace draw autosave", names)
        for (n in names) print "site " names[n] " function=" names[n] " caller=main"
        for (i = 1; i <= 200; i++) {
            compute(work, "draw")
            if (every && i % every == 0 && i < 200) compute(extra, "autosave")
            if (reader && i % reader == 0) print int(t) "us wake reader by=a\n" int(t) "us run reader\n" int(t) + 5 "us " (i < 200 ? "block reader out" : "exit reader")
            if (i == 200) break
            if (fixed) pause(t + period)
            else if (nap) while (t < i * period) { pause(t + nap); t += 10 }
            else if (t < i * period) pause(i * period)
        }
        at(t + 1, "exit a")
    }' >trace
    report trace
}

test_a_punctual_loop_has_no_finding_and_no_stall_whoever_waits_for_it() {
    loop period=33333.33 work=1000 reader=1
    is '[.findings, .stalls]' '[[],[]]'
    is '.loops[0] | [.name, .late, .deadlines, (.period_ns / 1e4 | round)]' '["game",0,1,3333]'
    holds '.notes[0] | test("rounds kept their period of 33.33 ms")'
}

test_a_period_that_nobody_would_choose_shows_by_not_drifting() {
    loop period=23220 work=1000 reader=1
    is '[.findings, .loops[0].deadlines]' '[[],1]'
}

test_a_fixed_sleep_holds_up_those_that_wait_for_its_thread() {
    loop period=20000 work=1100 fixed=1 reader=1
    is '[.findings[0].kind, .loops[0].deadlines]' '["sleep",0]'
}

test_a_short_period_that_is_missed_by_five_is_told() {
    loop period=1000 work=50 queued=5000
    holds '.findings[0] | .kind == "missed-period" and (.text | test("every 1.000 ms.*5 periods.*behind hog"))'
    holds '.findings[0].advice | test("real-time priority")'
}

test_one_small_miss_is_counted_and_not_told() {
    loop period=1000 work=50 queued=1500
    is '[.findings, .loops[0].late]' '[[],1]'
}

test_a_loop_that_overslept_is_not_called_punctual() {
    loop period=10000 work=50 overslept=50000
    holds '.notes[0] | test("1 sleep lasted longer, up to 59") and (test("kept") | not)'
}

test_late_frames_are_blamed_on_what_was_added_to_them() {
    loop period=16666.67 work=12000 extra=7000 every=10
    holds '.findings[0].text | test("was late 19 times.*autosave") and (test("draw") | not)'
}

test_a_long_round_within_its_period_is_not_late() {
    loop period=16666.67 work=1000 extra=14000 every=10
    is '[.findings, .loops[0].late]' '[[],0]'
}

test_naps_until_a_deadline_are_not_polling() {
    loop period=16666.67 work=5000 nap=1000
    is '[.findings, (.loops[0].period_ns / 1e5 | round)]' '[[],167]'
    loop period=16666.67 work=5000 nap=1000 extra=30000 every=90
    holds '.findings[0].text | test("every 16.*was late 2 times.*autosave")'
}

test_a_prediction_keeps_a_loops_deadlines() {
    loop period=10000 work=4000 every=3 extra=2000 >trace
    run 0 whywait whatif trace --faster draw=2 --json
    holds '.predicted_ns / .recorded_ns | . > 0.99 and . < 1.01'
    loop period=10000 work=4000 every=3 extra=2000 fixed=1 >trace
    run 0 whywait whatif trace --faster draw=2 --json
    holds '.predicted_ns / .recorded_ns < 0.9'
}

test_gstreamer_is_judged_by_its_frames() {
    report "$TESTS/corpus/gstreamer_healthy.journal"
    is '[.findings, .loops[0].deadlines]' '[[],1]'
    holds '.stalls | all(.length_ns < 30e6)'
    report "$TESTS/corpus/gstreamer_blocked_reader.journal"
    holds '.findings[0] | .kind == "missed-period" and (.text | test("every 33.3.*Cause: sleep"))'
}

test_a_loop_that_keeps_another_waiting_for_many_rounds_throttles_it() {
    loop period=10000 work=4000 every=3 extra=2000 reader=20 >trace
    report trace
    holds '.findings[0].text | test("reader.*game sleeps, at main.*pace")'
}
