# shellcheck shell=bash
# Why a run does not scale when its CPUs are busy: the CPU budget, overhead, and what whatif makes of them.

# The stacks that the runs below are sampled in. `own` is the program's, and the rest lie inside it.
stacks() {
    local libc=module=/lib/libc.so.6
    printf '%s\n' 'whywait-events 1' 'cpus 2' 'site own function=count_words file=words.c line=7' \
        "site lock function=pthread_mutex_lock $libc caller=own" \
        "site fight function=__lll_lock_wait $libc caller=lock" \
        "site rwlock function=pthread_rwlock_rdlock $libc caller=own" \
        "site random function=random $libc caller=own" \
        "site hidden function=__lll_lock_wait_private $libc caller=random" \
        "site malloc function=malloc $libc caller=own" \
        "site arena function=__lll_lock_wait_private $libc caller=malloc" \
        'site fault function=exc_page_fault kernel=1 caller=own' \
        'site mine function=pthread_mutex_lock file=words.c line=30 caller=own' \
        'site pause function=(pause) caller=own' \
        'object table kind=mutex name=table_lock site=lock'
}

# busy_run THREADS SITE...: the threads share two CPUs for 400 ms, in turns of 10 ms, and their samples
# go round the sites.
busy_run() {
    stacks
    awk -v threads="$1" -v sites="${*:2}" 'BEGIN {
        count = split(sites, site)
        for (t = 0; t < threads; t++) print "thread w" t " process=p"
        for (turn = 0; turn < 40; turn++) for (t = 0; t < threads; t++) {
            at = turn * 10
            if (threads > 2 && int(t / 2) != turn % 2) {
                print at "ms preempt w" t " cpu=" t % 2 " behind=w" (t + 2) % 4
                continue
            }
            print at "ms run w" t " cpu=" t % 2
            for (ms = 0; ms < 10; ms++) print (at + ms) * 1000 + 500 "us sample w" t " weight=1000000 site=" site[ms % count + 1]
        }
        for (t = threads - 1; t >= 0; t--) print "400ms exit w" t
    }'
}

explain_run() {
    busy_run "$@" >run
    report run --jobs run
}

test_the_cpu_budget_adds_up_and_leads_to_its_places() {
    explain_run 2 own own lock fight fault
    about .cpu_budget.work_ns 320
    about .cpu_budget.overhead_ns 480
    about '[.cpu_budget[] // 0] | add' 800
    is '[.overhead[].reason] | sort | join(" ")' 'contended-lock lock-calls page-faults'
    holds 'all(.overhead[]; .site == "count_words (words.c:7)")'
    run 0 whywait report run --jobs run
    has out '^CPU budget ' 'work 40% .* overhead 60%'
}

test_without_samples_no_overhead_is_claimed() {
    busy_run 2 own | grep -v ' sample ' >run
    report run --jobs run
    is .cpu_budget.overhead_ns null
    about .cpu_budget.work_ns 800
}

test_a_lock_that_is_fought_over_is_found_though_nobody_sleeps() {
    explain_run 2 own lock fight lock own
    is '.findings | length' 1
    holds '.findings[0] | .kind == "lock-contention" and (.text | test("60% of the CPU time.*count_words"))'
    explain_run 2 own hidden
    holds '.findings[0].text | test("contended lock of random, at count_words")'
    explain_run 2 own rwlock
    holds '.findings[0].advice | test("^Readers too")'
    explain_run 2 own arena malloc
    holds '.findings[0].advice | test("MALLOC_ARENA_MAX")'
}

test_locks_that_nobody_else_wants_and_a_few_faults_are_no_finding() {
    local sites
    for sites in 'own lock' 'own malloc' 'own own own own fault' 'own mine'; do
        # shellcheck disable=SC2086 # they are several words
        explain_run 2 $sites
        is .findings '[]'
    done
    is .cpu_budget.overhead_ns 0
}

test_each_kind_of_overhead_has_its_own_finding() {
    explain_run 2 own fault
    holds '.findings[0] | .kind == "page-faults" and (.text | test("count_words"))'
    explain_run 2 own pause
    is '.findings[0].kind' spinning
}

test_a_wait_for_a_cpu_passes_to_what_the_rivals_did() {
    explain_run 4 own lock fight lock fight
    is '[.findings[].kind] | join(" ")' lock-contention
    about '.findings[0].time_ns' 320
    explain_run 4 own
    holds '.findings[0] | .kind == "oversubscription" and (.text | test("full with its own work.*count_words"))'
}

test_a_program_with_one_thread_is_told_so() {
    explain_run 1 own
    holds '.findings[0].text | test("^w0 has a single thread.*count_words \\(words.c:7\\)")'
    report run --jobs run --cpus 1
    is .findings '[]'
}

# tasks WOKEN: 400 times, main wakes so many of eight workers, and sleeps until one has done the task.
tasks() {
    stacks
    awk -v woken="$1" 'BEGIN {
        print "thread main process=p\nobject posted kind=condition\nobject done kind=condition\n0 run main"
        for (w = 0; w < 8; w++) print "thread w" w " process=p\n0 block w" w " posted site=own"
        for (task = 0; task < 400; task++) {
            at = task * 500 + 10
            print at + 1 "us block main done site=submit"
            for (w = 0; w < woken; w++) {
                print at "us wake w" w " by=main site=submit"
                ran = at + 450 - 50 * w
                print ran "us run w" w "\n" ran + 20 "us block w" w " posted site=own" (w ? " woken-along=1" : "")
            }
            print at + 465 "us wake main by=w0\n" at + 490 "us run main"
        }
        print "201ms exit main"
    }'
}

test_a_herd_is_told_from_tiny_tasks() {
    tasks 8 >run
    report run --jobs run
    holds '.findings[0] | .kind == "thundering-herd" and (.text | test("main wakes 8 threads at once through posted"))'
    tasks 1 >run
    report run --jobs run
    is '.findings[0].kind' overhead
}

test_a_serial_stage_is_no_lock_and_no_straggler() {
    {
        stacks
        printf '%s\n' 'thread writer process=p' 'thread reader process=p' 'object room kind=condition' '0 run writer' '0 run reader'
        awk 'BEGIN { for (ms = 0; ms < 400; ms += 10) print ms + 1 "ms block reader room site=words.c:20:put\n" \
            ms + 5 "ms sample writer site=own weight=10000000\n" ms + 10 "ms wake reader by=writer\n" ms + 10 "ms run reader" }'
        printf '%s\n' '401ms exit reader' '402ms exit writer'
    } >run
    report run --jobs run
    is '[.findings[].labels] | flatten | any(test("lock|imbalance"))' false
    holds '.findings[0].text | test("^writer is a serial stage.*waited for it 40 times, at put.*count_words")'
}

# Both ends of the queue wait at one line, and now and then the writer waits too.
test_a_queue_whose_ends_share_their_code_is_no_lock() {
    {
        stacks
        printf '%s\n' 'thread writer process=p' 'thread reader process=p' 'object queue kind=condition' '0 run writer' '0 run reader'
        awk 'BEGIN { for (ms = 0; ms < 400; ms += 10) {
            print ms + 0.1 "ms block writer queue site=q.c:4:change\n" ms + 0.5 "ms wake writer by=reader\n" ms + 0.5 "ms run writer"
            print ms + 1 "ms block reader queue site=q.c:4:change\n" ms + 10 "ms wake reader by=writer\n" ms + 10 "ms run reader"
        } }'
        printf '%s\n' '401ms exit reader' '402ms exit writer'
    } >run
    report run --jobs run
    holds '.findings[0].text | test("^writer is a serial stage")'
}

# file_lock EVENT OWNER TYPE FIRST LAST RESULT
file_lock() {
    echo "$PREFIX $1_lock_inode: fl=00000000a1b2c3d4 dev=0xfe:0x0 ino=0x4d2 fl_blocker=0000000000000000" \
        "fl_owner=00000000$2 fl_pid=1 fl_flags=FL_POSIX fl_type=$3 fl_start=$4 fl_end=$5 ret=$6"
}

# polling EVENT RESULT: a bystander holds other bytes, and the holder gives up some of its own.
polling() {
    local ms
    echo '# tracer: nop'
    at 0 0 idle && switch R holder-11
    at 0 1 idle && switch R bystander-13
    at 1 0 holder-11 && file_lock "$1" aaaa0011 F_WRLCK 0 99 0 && file_lock "$1" aaaa0011 F_UNLCK 50 99 0
    at 1 1 bystander-13 && file_lock "$1" aaaa0013 F_WRLCK 200 299 0 && switch S poller-12
    for ((ms = 2; ms < 300; ms += 50)); do
        at "$ms" 1 poller-12 && file_lock "$1" aaaa0012 F_WRLCK 10 10 "$2"
        call clock_nanosleep 'which_clock: 0, flags: 0, rqtp: 7ffc, rmtp: 0' && switch S idle
        at $((ms + 49)) 1 idle d.h2. && wake poller-12
        at $((ms + 49)) 1 idle && switch R poller-12
        at $((ms + 49)) 1 poller-12 && returns clock_nanosleep 0
    done
    at 302 0 holder-11 && switch X idle
    at 303 1 poller-12 && switch X idle
}

test_a_polled_lock_has_its_file_and_its_holder() {
    local event
    for event in posix flock; do
        polling "$event" -11 >trace
        report trace --jobs run --all --end-thread poller
        holds '.findings[0] | .kind == "lock-contention" and (.text | test("inode 1234.*polls for the lock.*Held by: holder"))'
        about '.findings[0].time_ns' 294
    done
    polling posix 0 >trace
    report trace --jobs run --all --end-thread poller
    holds 'all(.findings[]; .kind != "lock-contention")'
}

test_a_polled_lock_on_bytes_beyond_4_gib_has_its_holder() {
    local gib
    for gib in 4 8 12 16 20 24; do
        polling posix -11 | sed -E "s/fl_start=0 fl_end=99/fl_start=$((gib << 30)) fl_end=$(((gib << 30) + 99))/
            s/fl_start=50 fl_end=99/fl_start=$(((gib << 30) + 50)) fl_end=$(((gib << 30) + 99))/
            s/fl_start=10 fl_end=10/fl_start=$(((gib << 30) + 10)) fl_end=$(((gib << 30) + 10))/" >trace
        has trace "fl_start=$((gib << 30)) "
        report trace --jobs run --all --end-thread poller
        holds '.findings[0].text | test("Held by: holder")'
    done
}

test_other_numbers_of_cpus_are_not_predicted_for_a_fight_over_a_lock() {
    busy_run 2 own lock fight lock own >run
    refuses 1 'cannot be predicted for 1 CPU: .*fighting over a lock' whatif run --jobs run --cpus 1
    busy_run 2 own lock >run
    refuses 1 'cannot be predicted for 4 CPUs: .*taking locks' whatif run --jobs run --cpus 4
    run 0 whywait whatif run --jobs run --cpus 1 --json
    about .predicted_ns 800
}

test_a_lock_that_is_gone_takes_its_calls_with_it() {
    busy_run 2 own lock fight lock own |
        sed 's/^10ms run w1 .*/9900us block w1 table site=lock\n10ms wake w1 by=w0\n&/' >run
    run 0 whywait whatif run --jobs run --without table_lock --json
    holds '.predicted_ns | . > 150e6 and . < 170e6'
    is .limit_ns null
    has err 'the gain may be larger'
}

test_spinning_makes_a_prediction_a_range() {
    busy_run 2 own pause >run
    run 0 whywait whatif run --jobs run --faster w1=2 --json
    about '.curve[0].most_ns' 400
    about '.curve[0].least_ns' 200
}
