# shellcheck shell=bash
# Jobs, their causes and the findings, on made-up traces whose answers can be worked by hand.

MISREAD=$TESTS/misread

# explain TRACE [OPTION]...: a report, whose causes must add up to its jobs.
explain() {
    report "$@"
    holds '([.causes[].time_ns] | add) == .jobs.time_ns and ([.causes[].slow_ns] | add) == .jobs.slow_ns'
}

# cause WHAT THROUGH: the jq filter for the time of such causes, in ms.
cause() { echo "[.causes[] | select(.what == \"$1\" and .through == \"$2\").time_ns] | add | ms"; }

# Eight backends serve a client each, 200 us a request. With STACKS=some, most waits lack a stack.
# At 500 ms the client of b0 leaves a transaction open for 600 ms, and b1 to b4 need its row.
row_lock() {
    awk -v stacks="${STACKS:-all}" 'BEGIN {
        print "whywait-events 1\ncpus 8\ncount recorded_pid 10\nprocess p0 pid=10 command=db\nendpoint db name=10.0.0.1:5432"
        print "site main function=main\nsite cmd function=read_command caller=main"
        print "site idle function=wait_for_events caller=cmd\nsite up function=update_row caller=main"
        print "site txn function=await_transaction file=lock.c line=7 caller=up"
        print "site held function=wait_for_events caller=txn\nthread master process=p0\n0 block master accept reason=client"
        for (b = 0; b < 8; b++) {
            print "process q" b " pid=" 20 + b " parent=p0 command=db:" (b ? "busy" : "open")
            print "thread b" b " name=db process=q" b " creator=master\nobject e" b " kind=poll name=epoll"
            print "0 block b" b " e" b " site=idle reason=client subject=10.0.0.1:5432"
            for (t = 1000 + b * 300; t < 2000000; t += 10000) {
                if (b == 0 && t > 510000 && t < 1110000) continue
                print t "us wake b" b " cause=network\n" t "us run b" b
                start = t
                if (b >= 1 && b <= 4 && t > 510000 && t < 520000) {
                    print t + 100 "us block b" b " e" b (stacks == "all" || b == 1 ? " site=held" : "")
                    print "1111100us wake b" b " by=b0\n1111100us run b" b
                    t += 600000
                    end = 1111200
                } else {
                    end = t + 200
                }
                print end "us request b" b " db start=" start "us"
                print end "us block b" b " e" b " site=idle reason=client subject=10.0.0.1:5432"
            }
        }
    }' >trace
}

test_backends_on_one_row_lock_are_one_finding() {
    row_lock
    explain trace
    is '.jobs.kind' requests
    is '.services[0] | [.name, .p50_ns]' '["10.0.0.1:5432",200000]'
    is '.findings | map([.kind, .labels, .jobs])' '[["lock-contention",["lock-contention","io"],4]]'
    holds '.findings[0].text | test("at main . update_row . await_transaction \\(lock.c:7\\).*\"db:open\", which waits for its client")'
    holds '.findings[0].text | contains("wait_for_events") | not'
    is '.causes[0] | [.what, .through, .jobs]' '["peer","lock",4]'
    holds '.stalls[0] | .kind == "request" and .length_ns > 598e6 and .idle == 0'
}

test_why_starts_at_the_worst_case_and_prints_both_stacks() {
    row_lock
    why trace
    is '[.kind, .site, .waiter_stack[0], .culprit_stack[1]]' '["request","await_transaction (lock.c:7)","wait_for_events","read_command"]'
    run 0 whywait why trace
    has out 'A request to 10.0.0.1:5432' 'The stack of the waiter' 'update_row' 'which held it up'
}

test_waits_without_a_stack_are_shared_among_those_like_them() {
    STACKS=some row_lock
    echo 'count rationed_stacks 1' >>trace
    explain trace
    is '.causes[0] | [.jobs, .scaled, (.text | contains("await_transaction"))]' '[4,1,true]'
    holds '.findings | length == 1 and (.[0].text | contains("only some waits have a stack"))'
}

test_a_wait_that_a_signal_interrupts_is_one_wait() {
    row_lock
    printf '%s\n' '800ms wake b1 cause=unresolved' '800ms run b1' '800.02ms block b1 e1 site=held' >>trace
    explain trace
    is '.jobs.unknown_ns' 0
    holds '.causes[0].time_ns > 2390e6'
}

# One loop serves GET in 100 us. Ten times, a scan of 100 ms keeps three other requests waiting.
test_requests_queue_behind_a_slow_command() {
    awk 'BEGIN {
        print "whywait-events 1\ncpus 2\nobject e kind=poll\nsite m function=main\nsite k function=scan_keys caller=m"
        print "site n function=next_entry caller=k\n0 block loop e reason=client"
        for (i = 0; i < 1000; i++) {
            t += 1000
            print t "us wake loop cause=network\n" t "us run loop"
            if (i % 100 != 50) {
                print t + 100 "us request loop kv start=" t "us"
                t += 100
            } else {
                for (s = 0; s < 25; s++) print t + 2000 + s * 4000 "us sample loop weight=4000000 site=" (s % 5 < 3 ? "n" : "k")
                print t + 100000 "us request loop kv start=" t "us"
                for (q = 0; q < 3; q++) {
                    read = t + 100000 + q * 100
                    print read + 100 "us request loop kv start=" t + 1000 "us taken=" read "us resumed=" read "us"
                }
                t += 100300
            }
            print t "us block loop e reason=client"
        }
    }' >trace
    explain trace
    is "$(cause running request)" 2973
    is '.findings | map(.kind)' '["queueing"]'
    holds '.findings[0].text | test("Behind: loop.* runs in main . scan_keys . next_entry")'
}

# A poller hands 40 requests at a time to two workers, each of which takes 10 ms in a query.
test_a_pool_that_is_all_busy_says_with_what() {
    awk 'BEGIN {
        print "whywait-events 1\ncpus 4\nobject e kind=poll\nobject q kind=condition\nobject s kind=socket"
        print "site w function=work\nsite t function=take caller=w\nsite h function=handle caller=w\nsite f function=fetch_row caller=h"
        print "0 block poller e reason=client\n1ms wake poller cause=network\n1ms run poller\n1.1ms block poller e reason=client"
        for (w = 0; w < 2; w++) {
            print "0 block w" w " q site=t\n1050us wake w" w " by=poller\n1050us run w" w
            for (t = 1050; t < 200000; t += 10000) {
                print t + 50 "us block w" w " s site=f reason=peer subject=db:1\n" t + 9950 "us wake w" w " cause=network"
                print t + 9950 "us run w" w
                print t + 10000 "us request w" w " api start=1ms taken=1010us left=1050us first=poller resumed=" t "us"
            }
            print t "us block w" w " q site=t"
        }
        print "300ms run other"
    }' >trace
    explain trace --all
    is '.findings | map(.labels)' '[["io","queueing"]]'
    holds '.findings[0].text | test("answer from db:1, at work . handle . fetch_row.*none of the 2 threads of w\\* was free")'
    is "$(cause peer nothing)" 396
}

# calls [KEY]: a loop passes each request on to a peer, whose every 20th answer takes 200 ms.
calls() {
    awk -v more="${1:-}" 'BEGIN {
        print "whywait-events 1\ncpus 2\nobject e kind=poll\nobject nap kind=sleep\nobject in kind=socket\nendpoint up name=10.0.0.2:80"
        print "process a pid=1\nprocess b pid=2\nthread loop process=a\nthread peer process=b"
        print "0 block loop e reason=client\n0 block peer in reason=client"
        for (i = 0; i < 100; i++) {
            t += 1000
            took = i % 20 ? 300 : 200000
            print t "us wake loop cause=network\n" t "us run loop\n" t + 50 "us wake peer by=loop\n" t + 50 "us run peer"
            print t + 60 "us block loop e reason=peer subject=10.0.0.2:80\n" t + 100 "us block peer nap site=slow_query"
            print t + took "us wake peer cause=timer\n" t + took "us run peer\n" t + took + 10 "us wake loop cause=network"
            print t + took + 10 "us run loop\n" t + took + 20 "us block peer in reason=client"
            print t + took + 60 "us request loop web start=" t "us\n" t + took + 10 "us call loop up start=" t + 50 "us " more
            t += took + 60
            print t "us block loop e reason=client"
        }
    }' >trace
}

test_a_slow_peer_is_named() {
    calls
    explain trace --pid 1
    is '.findings | map([.kind, (.text | split(":")[0:2] | join(":"))])' '[["io","Requests wait for 10.0.0.2:80"]]'
    is "$(cause peer nothing)" 1024.5
}

test_a_call_is_followed_into_a_peer_that_was_recorded() {
    calls answerer=peer
    explain trace --pid 1
    holds '.findings | length == 1 and (.[0].text | test("in 10.0.0.2:80, peer sleeps, at slow_query"))'
}

test_a_worker_that_an_idle_client_ties_up_keeps_others_queueing() {
    printf '%s\n' 'whywait-events 1' 'object s kind=socket' '0 block worker s reason=client' '500ms wake worker cause=timer' \
        '500ms run worker' '501ms request worker web start=10ms taken=500.5ms resumed=500.5ms' >trace
    explain trace --jobs requests
    holds '.findings[0].text | test("^Requests queue.*waits for another client")'
}

test_time_that_an_event_loop_sets_aside_is_unknown_and_no_all_clear() {
    printf '%s\n' 'whywait-events 1' 'object e kind=poll' '0 run loop' '1ms block loop e reason=client' \
        '300ms wake loop cause=network' '300ms run loop' '301ms request loop web start=0 left=1ms resumed=300ms' \
        '301ms block loop e reason=client' '400ms run other' >trace
    explain trace --all --jobs requests
    is '[(.findings | map(.kind)), (.jobs.unknown_ns | ms)]' '[["unexplained"],299]'
    sed -i 's/300ms/30ms/g; s/301ms/31ms/' trace
    run 0 whywait report trace --all --jobs requests
    has out 'no all-clear'
    lacks out 'Nothing stands out'
}

# A thousand spans are open at once, and every 30th takes 50 ms, in a wait for the disk.
test_spans_lead_where_there_is_no_exit_and_their_p99_is_right() {
    awk 'BEGIN {
        print "whywait-events 1\nobject f kind=file name=log\n0 run a"
        for (i = 1; i <= 9000; i++) {
            print t "us begin a frame"
            if (i % 30 == 0) print t + 50 "us block a f site=flush\n" t + 49950 "us wake a cause=disk\n" t + 49950 "us run a"
            t += i % 30 ? 100 : 50000
            print t "us end a"
        }
    }' >trace
    explain trace
    is '[.jobs.kind, .jobs.slow, .findings[0].kind, .stalls[0].kind]' '["spans",300,"io","span"]'
    report trace --view spans
    holds '.rows[0].p99_ns / 50e6 - 1 | fabs < 0.01'
}

test_a_wait_that_is_always_slow_is_not_idle() {
    explain "$MISREAD/slow-database.events"
    holds '.findings[0].text | contains("socket db:5432")'
    is '.stalls[0] | [.object, (.length_ns | ms), .idle]' '["socket db:5432",400,0]'
}

test_a_loop_that_goes_idle_has_no_stall() {
    explain "$MISREAD/idle-poll-worst-stall.txt"
    is '[.stalls, .findings]' '[[],[]]'
}

test_idle_and_not_idle_correct_the_evidence() {
    awk 'BEGIN {
        print "whywait-events 1\nobject q kind=condition\n0 run a\n0 run b"
        for (t = 1; t < 1000; t += 20) print t "ms block a q site=await_reply\n" t + 19 "ms wake a by=b\n" t + 19 "ms run a"
    }' >trace
    explain trace
    is '.stalls' '[]'
    explain trace --not-idle 'await_*'
    is "[($(cause running queue)), (.stalls | length)]" '[950,50]'
    sed -i 's/kind=condition/kind=file/' trace
    explain trace --idle await_reply
    is '.stalls' '[]'
    refuses 2 'requests, spans, run or cycles' report trace --jobs all
}

test_a_runs_own_pacing_is_a_note_and_comes_last() {
    awk 'BEGIN {
        print "whywait-events 1\nthread a process=p\nobject nap kind=sleep\nobject f kind=file name=log\n0 run a"
        for (t = 1; t < 2000; t += 20) print t "ms block a nap\n" t + 19 "ms wake a cause=timer\n" t + 19 "ms run a"
        print "2001ms block a f\n2301ms wake a cause=disk\n2301ms run a\n2302ms exit a"
    }' >trace
    explain trace
    is '[.jobs.kind, (.findings | map(.kind)), (.notes[0] | startswith("a paces itself"))]' '["run",["io"],true]'
}

test_a_helper_that_is_told_to_stop_does_not_explain_the_run() {
    printf '%s\n' 'whywait-events 1' 'cpus 2' 'thread main process=p' 'thread helper process=p' 'object m kind=mutex name=m' \
        'object j kind=join' '0 run main' '0 start helper by=main' '0 run helper' '10ms block main m' \
        '900ms wake main by=helper' '900ms run main' '999ms block main j' '1s wake main by=helper' '1s exit helper' \
        '1s run main' '1.001 exit main' >trace
    explain trace
    is "[($(cause running lock)), .findings[0].kind, .notes]" '[890,"lock-contention",[]]'
}

# The writer waits three times for a flusher that never rests, so the path stays on the flusher.
test_a_busy_background_thread_is_blamed_with_who_waits_for_it() {
    awk 'BEGIN {
        print "whywait-events 1\nthread writer process=p\nthread flusher process=p\nobject c kind=condition\nobject nap kind=sleep"
        print "0 run writer\n0 start flusher by=writer\n0 run flusher"
        for (t = 0; t < 900; t += 50) print t + 1 "ms block flusher nap site=limit_rate\n" t + 50 "ms wake flusher cause=timer\n" t + 50 "ms run flusher"
        for (t = 0; t < 900; t += 300) print t + 10 "ms block writer c site=delay_write\n" t + 300.5 "ms wake writer by=flusher\n" t + 300.5 "ms run writer"
        print "901ms block flusher c\n910ms exit writer"
    }' >trace
    explain trace
    holds '.findings[0] | .time_ns > 800e6 and (.text | test("writer, at delay_write.*flusher sleeps, at limit_rate"))'
}

test_two_threads_that_end_on_each_others_locks_are_a_probable_deadlock() {
    printf '%s\n' 'whywait-events 1' 'thread main process=p' 'thread a process=p' 'thread b process=p' \
        'object x kind=mutex' 'object y kind=mutex' 'object nap kind=sleep' '0 run main' '0 run a' '0 run b' '1ms block a x' \
        '2ms block b y' '3ms block main nap' '500ms wake main cause=timer' '500ms run main' \
        '501ms wake a cause=unresolved' '501ms wake b cause=unresolved' '501.1ms exit a' '501.1ms exit b' '502ms exit main' >trace
    explain trace
    is '[.findings[0].kind, (.findings[0].text | startswith("Probable")), .notes]' '["deadlock",true,[]]'
}

test_what_a_user_calls_a_function_changes_nothing() {
    explain "$MISREAD/spin-in-a-name.events"
    is '.findings' '[]'
    explain "$MISREAD/core-namespace.events"
    is '.objects[0].site' 'core::Ledger::post (ledger.cc:41)'
    holds '.findings[0].text | contains("core::Ledger::post (ledger.cc:41)")'
}

test_no_finding_is_cut() {
    explain "$MISREAD/long-deadlock.events"
    holds '.findings[0].text | test("(rpc-worker-. waits for [^;]*Initialise \\(buffer_pool.cc:10.\\), held by rpc-worker-.[;.] ?){4}")'
    explain "$MISREAD/path-with-brackets.events"
    holds '.findings[0].text | contains("/data/report (final).db")'
    sed "s/Initialise/$(printf 'x%.0s' {1..900})/" "$MISREAD/long-deadlock.events" >trace
    run 0 whywait sql trace --json 'SELECT length(text) n FROM findings'
    holds '.[0].n > 3600'
}

# Shortened, each of these would be the name of another file.
test_a_name_is_shown_whole_or_marked_as_cut() {
    local name width
    for name in '/data/report (final).db' '/data/report (2)' '/data/report<1>.db' '/data/a::b::report' \
        '/data/old › report' 'report (final)'; do
        sed "s|/data/report (final).db|$name|" "$MISREAD/path-with-brackets.events" >trace
        for width in 60 70 80 90; do
            COLUMNS=$width run 0 whywait why trace
            grep -E '^ .*waits for file' out >rows
            ! grep -vF "file $name" rows | grep -v '…' || fail "$name is not shown as it is"
        done
    done
    run 0 whywait why "$MISREAD/path-with-brackets.events"
    has out '100%.* waits for file /data/report \(final\)\.db, woken'
}

test_the_causes_under_a_filter_are_of_the_jobs_in_it() {
    row_lock
    explain trace --from 1.2 --to 1.5
    is '[.findings, .jobs.count]' '[[],240]'
    report trace --view services --to 0.1
    is '.rows[0].requests' 80
}

# In each of 400 rounds, a thread spins for 700 us and then sleeps for 300. Every fifth has a sample.
test_running_that_comes_in_steps_shorter_than_a_sample_is_a_finding() {
    awk 'BEGIN {
        print "whywait-events 1\ncpus 2\nobject nap kind=sleep\nsite put function=put file=log.c line=9"
        print "site down function=down_write kernel=1 caller=put\nsite write function=ext4_buffered_write_iter kernel=1 caller=put"
        print "site slow function=rwsem_down_write_slowpath kernel=1 caller=write\nsite spin function=rwsem_spin_on_owner kernel=1 caller=slow"
        for (t = 0; t < 400000; t += 1000) {
            print t "us run main"
            if (t % 5000 == 0) print t + 300 "us sample main site=spin weight=3500000"
            print t + 700 "us block main nap\n" t + 1000 "us wake main cause=timer"
        }
        print "400ms run main\n400ms exit main"
    }' >trace
    explain trace
    is "$(cause kernel-lock nothing)" 280
    holds '.findings[0] | .kind == "lock-contention" and (.text | test("280 ms.*inode lock.*log.c:9"))'
}

# starved WAIT WORK: each of 400 requests waits so many us for a CPU, and then runs for so many.
starved() {
    awk -v wait="$1" -v work="$2" 'BEGIN {
        print "whywait-events 1\ncpus 1\ncount recorded_pid 10\nprocess p pid=10 command=api\nthread api process=p"
        print "process q pid=20 command=hog\nthread hog process=q\nobject poll kind=poll"
        for (t = 0; t < 4000000; t += 10000) {
            print t "us block api poll reason=client subject=:80\n" t "us run hog cpu=0"
            print t + 1000 "us wake api cause=network cpu=0 behind=hog"
            print t + 1000 + wait "us preempt hog\n" t + 1000 + wait "us run api cpu=0"
            print t + 1000 + wait + work "us request api :80 start=" t + 1000 "us"
            print t + 1000 + wait + work "us block api poll reason=client subject=:80"
            print t + 1000 + wait + work "us run hog cpu=0"
        }
    }' >trace
}

test_a_wait_for_a_cpu_that_every_request_has_is_measured_against_its_work() {
    starved 3000 40
    explain trace
    holds '.findings[0] | .kind == "oversubscription" and (.text | test("400 requests lost 3 ms each.*behind hog"))'
    starved 3000 1000
    explain trace
    is '.findings' '[]'
}

# The second request queues while the first waits 194 ms for a lock, and then 177 ms for a peer.
test_a_queue_behind_a_call_is_followed_into_the_peer_only_as_far_as_the_call() {
    explain "$TESTS/frozen/2.events"
    is '.jobs.unknown_ns' 0
    is "$(cause quota lock)" 223
}

test_a_cause_says_first_that_it_came_through_a_lock() {
    report "$TESTS/frozen/2.events" --view causes
    holds '[.rows[] | select(.through == "lock").text | startswith("locked out while ")] | length > 0 and all'
}

test_a_servers_transitions_begin_with_waits_at_work() {
    local ms
    {
        printf '%s\n' 'whywait-events 1' 'process p pid=10' 'thread api process=p' 'thread timer process=p'
        printf '%s\n' 'object poll kind=poll' 'object nap kind=sleep' 'object row kind=mutex' '0 run timer' '0 run api'
        echo '1ms block api poll reason=client subject=:80'
        for ((ms = 0; ms < 1000; ms += 100)); do
            printf '%s\n' "$((ms + 2))ms block timer nap" "$((ms + 10))ms wake api cause=network" "$((ms + 10))ms run api"
            printf '%s\n' "$((ms + 11))ms block api row" "$((ms + 14))ms wake api" "$((ms + 14))ms run api"
            echo "$((ms + 15))ms request api :80 start=$((ms + 10))ms"
            echo "$((ms + 15))ms block api poll reason=client subject=:80"
            printf '%s\n' "$((ms + 80))ms wake timer cause=timer" "$((ms + 80))ms run timer"
        done
    } >trace
    report trace --view transitions
    is '[.rows[:10][].object] | unique' '["row"]'
}

# sharing CPUS: two threads take turns on the first of so many CPUs, and the run waits for both.
sharing() {
    local ms
    printf '%s\n' 'whywait-events 1' "cpus $1" 'process p pid=10' 'thread a process=p' 'thread b process=p'
    for ((ms = 0; ms < 400; ms += 40)); do
        printf '%s\n' "${ms}ms preempt b" "${ms}ms run a cpu=0" "$((ms + 20))ms preempt a" "$((ms + 20))ms run b cpu=0"
    done
    printf '%s\n' '400ms exit b' '400ms run a cpu=0' '401ms exit a'
}

test_fewer_threads_are_advised_only_if_they_outnumber_the_cpus() {
    sharing 1 >trace
    explain trace
    holds '.findings[0].advice | startswith("Run no more busy threads")'
    sharing 2 >trace
    explain trace
    holds '.findings[0].advice | startswith("Its threads are few enough")'
}

# passing TOKENS: twelve threads on one CPU pass so many tokens round, each through its own futex.
passing() {
    awk -v tokens="$1" 'BEGIN {
        print "whywait-events 1\ncpus 1\nprocess p pid=10"
        for (i = 0; i < 12; i++) print "thread t" i " process=p\nobject f" i " kind=futex"
        for (i = 0; i < 12; i++) print i < tokens ? "0 ready t" i : "0 block t" i " f" i
        for (turn = 0; turn < 600; turn++) {
            me = turn % 12
            print turn "ms run t" me " cpu=0"
            print turn + 1 "ms wake t" (me + tokens) % 12 " by=t" me "\n" turn + 1 "ms block t" me " f" me
        }
    }'
}

test_threads_that_only_the_lack_of_cpus_keeps_apart_take_no_turns_at_a_lock() {
    passing 1 >trace
    run 0 whywait report trace
    has out 'take turns'
    passing 5 >trace
    run 0 whywait report trace
    lacks out 'take turns'
}

# pooled [LAST LINE]: a worker takes requests from a listener, and once waits for a client itself.
pooled() {
    local ms
    printf '%s\n' 'whywait-events 1' 'process p pid=10' 'thread listener process=p' 'thread worker process=p'
    printf '%s\n' 'object poll kind=poll' 'object todo kind=condition' '0 run listener' '0 run worker'
    printf '%s\n' '0 block worker poll reason=client subject=:80' '1ms wake worker cause=network' '1ms run worker'
    echo '2ms block worker todo'
    for ((ms = 100; ms <= 1000; ms += 100)); do
        printf '%s\n' "$((ms - 98))ms block listener poll reason=client subject=:80" "${ms}ms wake listener cause=network"
        printf '%s\n' "${ms}ms run listener" "${ms}ms wake worker by=listener" "${ms}ms run worker"
        printf '%s\n' "$((ms + 1))ms request worker :80 start=${ms}ms" "$((ms + 2))ms block worker todo"
    done
    printf '%s\n' "$@" '1100ms exit listener'
}

test_a_pools_worker_that_also_waits_for_clients_is_idle_in_its_pool() {
    local query="SELECT role FROM wait_sites, objects o WHERE o.id = object AND o.name = 'todo'"
    pooled >trace
    run 0 whywait sql trace --json "$query"
    is 'map(.role)' '["work"]'
    pooled '1100ms request worker :80 start=1001ms unfinished=1' >owing
    run 0 whywait sql owing --json "$query"
    is length 0
}

test_a_probable_deadlock_names_each_place_at_which_threads_are_stuck() {
    printf '%s\n' 'whywait-events 1' 'site normal function=normal' 'site backwards function=backwards' \
        'object x kind=mutex' 'object y kind=mutex' 'thread a process=p' \
        'thread b process=p' 'thread c process=p' 'thread d process=p' '0 run a' '0 run b' '0 run c' '0 run d' \
        '1ms block a y site=normal' '2ms block b x site=normal' '3ms block c x site=backwards' '500ms exit d' >trace
    explain trace
    holds '.findings[0] | .kind == "deadlock" and (.text | test("for x, and never gets it, at backwards"))'
}


test_a_job_counts_once_for_a_cause_that_it_meets_under_several_stacks() {
    printf '%s\n' 'whywait-events 1' 'object nap kind=sleep' 'site f function=pause_briefly file=app.c line=3' \
        'site a function=usleep module=/lib/libc.so.6 caller=f' 'site b function=nanosleep module=/lib/libc.so.6 caller=f' \
        '0 run w' '1ms block w nap site=a' '101ms wake w cause=timer' '101ms run w' \
        '102ms block w nap site=b' '202ms wake w cause=timer' '202ms run w' '203ms request w api start=0' \
        '205ms request w api start=204ms' '207ms request w api start=206ms' '208ms exit w' >trace
    report trace --jobs requests
    is '.causes[0] | [.what, (.time_ns | ms), .jobs]' '["sleep",200,1]'
}
