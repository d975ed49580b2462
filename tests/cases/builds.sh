# shellcheck shell=bash
# Builds, their CPUs and their endings, on made-up traces whose answers can be worked by hand.

# build JOB...: make runs the jobs, each of which is NAME:FILE:START:END in ms, on two CPUs. It waits
# for whichever ends next. MAKE holds more keys for its own process.
build() {
    printf '%s\n' "$@" | awk -F: -v more="${MAKE:-}" '
        BEGIN {
            print "whywait-events 1\ncpus 2\ncount recorded_pid 10\nobject child kind=child"
            print "process p0 pid=10 born=1 command=make " more "\nthread make tid=10 process=p0\n0 run make\n10us block make child"
        }
        function make_runs(t, waker) {
            if (t in ran) return
            ran[t] = 1
            print t "ms wake make " waker "\n" t "ms run make\n" t * 1000 + 10 "us block make child"
        }
        {
            print "process p" NR " pid=" 10 + NR " parent=p0 born=1 command=" $1 "_" $2 " works_on=" $2 " " $5
            print "thread t" NR " tid=" 10 + NR " name=" $1 " process=p" NR " creator=make"
            print $3 * 1000 + 5 "us start t" NR " by=make\n" $3 * 1000 + 5 "us run t" NR "\n" $4 "ms exit t" NR
            ends[$4] = NR
            last = $4 > last ? $4 : last
        }
        END {
            for (t in ends) if (t + 0 < last) make_runs(t, "by=t" ends[t])
            print last "ms wake make by=t" ends[last] "\n" last "ms run make\n" last + 1 "ms exit make"
        }' >trace
}

test_a_launcher_that_starts_one_job_at_a_time_is_named() {
    build cc:a.c:0:100 cc:b.c:100:230 cc:c.c:230:330 cc:d.c:330:430
    report trace
    holds '.findings[0] | .kind == "serial" and (.advice | test("-j"))'
    holds '.findings[0].text | test("^make starts one job at a time.* 4 jobs .*the longest, cc b.c, took 130")'
    run 0 whywait whatif trace --cpus 2,8
    has out 'make starting one job at a time'
    lacks out 'No number of CPUs'
}

test_the_same_jobs_side_by_side_get_no_finding() {
    build cc:a.c:0:100 cc:b.c:0:110 cc:c.c:100:210 cc:d.c:110:215
    report trace
    is .findings '[]'
}

test_a_launcher_that_can_run_several_is_not_told_to() {
    build cc:a.c:0:100 cc:b.c:0:101 gen:x.in:101:300 gen:y.in:300:500 gen:z.in:500:700
    report trace
    holds '.findings[0] | (.text | test("^make has only one job at a time.*depend on each other")) and (.advice | test("-j") | not)'
}

test_three_unlike_steps_are_not_called_jobs() {
    build gen:x.in:0:100 cc:x.c:100:220 ld:x:220:320
    report trace
    holds '.findings[0].text | test("one job at a time") | not'
}

test_the_job_that_a_build_ends_with_is_named_by_its_file() {
    build cc:a.c:0:100 cc:b.c:0:110 cc:c.c:100:200 cc:giant.c:110:1000
    report trace
    holds '.findings[0].text | test("^cc giant.c runs alone.*make started it 110")'
    is '.commands | map(.name)' '["make","cc b.c","cc giant.c"]'
    about '.commands[2].path_ns' 890
    about '.commands[2].alone_ns' 800
    run 0 whywait report trace
    has out '^Commands on the critical path' '89% .* cc giant.c$'
}

test_two_processes_on_one_file_are_told_apart() {
    build sqlite3:db:0:100 sqlite3:db:100:300
    report trace
    is '.commands[1:] | map(.name)' '["sqlite3/11 (db)","sqlite3/12 (db)"]'
}

# workers KEYS AFFINITY KEYS AFFINITY: two processes that run for 100 ms, under a shell with 8 CPUs.
workers() {
    cat >trace <<END
whywait-events 1
cpus 8
count recorded_pid 10
process sh pid=10 cpus=8 quota_cpus=4294967295 cgroup=/
process pa pid=11 parent=sh $1
process pb pid=12 parent=sh $3
thread sh process=sh affinity=0-7
thread a process=pa creator=sh affinity=$2
thread b process=pb creator=sh affinity=$4
0 run sh
1ms block sh child
1ms run a
1ms run b
101ms exit a
101ms exit b
END
    report trace
}

test_cpus_are_the_union_of_affinities_within_quotas() {
    workers cpus=1 0 cpus=1 1
    is .cpus 2
    workers cpus=1 3 cpus=1 3
    is .cpus 1
    workers cpus=3 0-1,7 cpus=3 1-3
    is .cpus 5
    workers 'cpus=2 quota_cpus=2 cgroup=/a' 0-7 'cpus=2 quota_cpus=2 cgroup=/a' 0-7
    is .cpus 2
    workers 'cpus=2 quota_cpus=2 cgroup=/a' 0-7 'cpus=1 quota_cpus=1 cgroup=/b' 0-7
    is .cpus 3
}

test_a_crash_is_told_and_is_no_speed_up() {
    build cc:a.c:0:100 cc:b.c:0:110 && mv trace good
    MAKE=signal=11 build cc:a.c:0:50
    report trace
    is '.ending | [.crashed, .signal]' '[true,"SIGSEGV"]'
    run 0 whywait report trace
    has out '^make crashed with SIGSEGV after 51.* not a whole run'
    run 0 whywait report --markdown trace
    has out 'Ending:.* make crashed'
    run 0 whywait diff good trace
    has out '^In trace, make crashed'
    run 1 whywait diff good trace --fail-if-slower 10%
    has err 'in trace, make crashed with SIGSEGV'
    run 1 whywait diff trace good --fail-if-slower 500%
    report good
    is .ending null
}

test_a_run_that_fails_or_loses_a_child_is_no_speed_up() {
    build cc:a.c:0:100 && mv trace good
    MAKE=status=2 build cc:a.c:0:50 && mv trace failed
    run 1 whywait diff good failed --fail-if-slower 10%
    has err 'make failed with exit status 2'
    build cc:a.c:0:50:signal=6
    run 1 whywait diff good trace --fail-if-slower 10%
    has err 'cc a.c crashed with SIGABRT'
    # grep and diff exit with 1 as a matter of course, and a test suite may crash a child each time.
    run 0 whywait diff failed failed --fail-if-slower 10%
    run 0 whywait diff trace trace --fail-if-slower 10%
}

test_the_viewer_marks_a_crash() {
    MAKE=signal=11 build cc:a.c:0:50
    view trace
    see CRASHED
    see 'make crashed with SIGSEGV'
}

test_a_recording_that_took_much_of_the_run_says_so() {
    local head=('whywait-events 1' 'count capabilities 31' 'count unwatched 1')
    printf '%s\n' "${head[@]}" 'thread a traced-calls=200000' '0 run a' '1000ms exit a' >trace
    report trace
    holds '.notes | any(test("^The recording itself took about 12% of this run.*system calls"))'
    printf '%s\n' "${head[@]}" 'thread a traced-calls=50000' '0 run a' '1000ms exit a' >trace
    report trace
    holds '.notes | any(test("recording itself")) | not'
}
