# shellcheck shell=bash
# Which requests count, whose they are, and what they call. tests/sockets.sh has the words of the traces.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

corpus() { report "$TESTS/corpus/$1.journal" "${@:2}"; }

# blocked_until_pushed QUICK: a client waits 200 ms for each of four pushes, after so many quick requests.
blocked_until_pushed() {
    local at
    listens 5 6
    for ((at = 1; at <= $1; at++)); do polls $at && gets $at 5 && sends $at 5; done
    for ((at = 100; at < 900; at += 200)); do
        polls $at && gets $at 5 && polls $at
        gets $((at + 200)) 6 && sends $((at + 200)) 6 && sends $((at + 200)) 5
    done
}

test_a_connection_that_only_waits_for_other_clients_is_set_aside() {
    blocked_until_pushed 2 >trace
    report trace
    is '.services[0] | [.requests, .standing, .max_ns]' '[6,1,0]'
    is .findings '[]'
    holds 'any(.notes[]; test("Set aside.*1 connection to 10.0.0.1:80"))'
    report trace --not-idle 80
    is '.services[0] | [.requests, .standing, (.max_ns | ms)]' '[10,0,200]'
}

test_the_same_waits_among_many_quick_requests_count() {
    blocked_until_pushed 30 >trace
    report trace
    is '.services[0] | [.standing, (.max_ns | ms)]' '[0,200]'
    is '.findings[0].jobs' 4
}

test_real_long_polls_and_blocking_pops_get_no_finding() {
    local entry
    for entry in long_poll_healthy redis_queue_workers_healthy; do
        corpus $entry
        is .findings '[]'
        holds '.services[0] | .standing >= 4 and (.max_ns | ms) < 200'
    done
}

test_a_multiplexed_connection_has_no_percentiles() {
    awk 'BEGIN {
        print "whywait-events 1\n0 run a\n1 exit a"
        for (i = 1; i <= 20; i++) print i * 10 "ms request a :80 start=" i * 10 - 1 "ms connection=1 blurred=" i % 2
        print "500ms request a :80 start=499ms connection=2"
    }' >trace
    report trace
    is '.services[0] | [.requests, .p99_ns, .max_ns, .unframed]' '[null,null,null,1]'
    run 0 whywait report trace
    has out 'no request can be timed' 'no all-clear' 'Not timed: 1 connection'
}

test_a_worker_that_hangs_is_found_by_the_wake_up_that_gave_it_the_request() {
    printf '%s\n' 'whywait-events 1' 'thread loop process=p' 'thread worker process=p' 'object poll kind=poll' \
        'object todo kind=condition' 'object nap kind=sleep' '0 block loop poll reason=client' '0 block worker todo' \
        '10ms wake loop cause=network' '10ms run loop' '11ms wake worker by=loop' '11ms run worker' \
        '11ms block loop poll reason=client' '12ms request worker :80 start=10ms first=loop left=11ms resumed=11ms' \
        '12ms block worker todo' '20ms wake loop cause=network' '20ms run loop' '21ms wake worker by=loop' \
        '21ms run worker' '22ms block loop poll reason=client' '22ms block worker nap site=a.c:7:stuck' \
        '900ms request loop :80 start=20ms unfinished=1' '900ms unknown loop' '900ms unknown worker' >trace
    report trace
    holds '.findings[0].text | test("worker sleeps, at stuck")'
}

test_calls_in_a_row_are_counted_and_put_down_to_their_handler() {
    corpus stack_n_plus_one
    holds '.findings[0] | .kind == "many-calls" and (.text | test("301 calls one after another.*Handler: order_list"))'
    is '.services | map(.program)[0]' nginx
    is '.handlers[0] | [.name, .p50_ns > 2e8]' '["order_list",true]'
    is '.handlers[] | select(.name == "home") | .p99_ns' null
    holds '.peers[] | select(.program == "postgres") | .calls > 1200 and (.p50_ns | ms) < 1'
    corpus fifty_calls_in_a_row
    holds '.findings[0].text | test("50 calls one after another")'
}

test_a_pool_behind_an_event_loop_is_named_and_its_peer_is_not_blamed() {
    corpus fastapi_full_pool
    holds '.findings[0] | .kind == "full-pool" and (.text | test("2 threads of uvicorn work at a time, and at least 6[0-9]%"))'
}

test_a_limit_gives_the_time_of_a_peer_that_was_recorded_too() {
    corpus caddy_connection_limit
    holds '.findings[0] | .kind == "limit" and (.text | test("at most 2 calls.*answers in 4[0-9][.0-9]* ms"))'
}

test_an_answer_that_pauses_for_a_lock_is_no_push() {
    corpus cherrypy_background_gil
    is '.services[0] | [.requests, .p99_ns > 3e7]' '[210,true]'
}

test_one_stripped_program_makes_one_finding() {
    corpus tornado_child_process
    is '.findings | map(.kind)' '["slow-code"]'
}

test_an_idle_worker_that_takes_several_requests_for_each_task_is_set_aside() {
    corpus gearman_healthy
    is '[.findings, .services[0].max_ns < 1e7]' '[[],true]'
}

test_a_probe_of_an_idle_client_is_no_part_of_the_answer_before_it() {
    corpus nats_healthy
    is '[.findings, .services[0].max_ns < 2e7]' '[[],true]'
}

test_a_pool_is_not_called_full_from_a_guess_at_its_threads() {
    corpus thin_mutex
    holds '.findings[0].text | contains("rb_mutex_synchronize") and (contains("Pool:") | not)'
}

test_writers_to_one_full_pipe_wait_for_no_lock() {
    corpus starman_log_pipe
    is '.findings | map(.kind)' '["io"]'
}

test_a_pool_whose_threads_wait_at_different_objects_is_named_too() {
    corpus twisted_full_pool
    holds '.findings[0] | .kind == "full-pool" and (.text | test("2 threads.*at least 7[0-9]%"))'
}

test_a_request_is_counted_once_though_its_caller_sees_the_answer_end_later() {
    corpus tinyproxy_locked_origin
    is '.findings | map(.kind)' '["lock-contention"]'
    holds '.jobs.count < 320'
}

test_a_cost_that_slow_and_typical_requests_share_alike_is_no_finding() {
    corpus stack_healthy
    is .findings '[]'
}

test_long_polls_are_set_aside_though_the_thread_that_reads_never_answers() {
    corpus waitress_long_polls_healthy
    is '[.findings, .services[0].standing]' '[[],2]'
}

test_one_service_can_be_chosen() {
    corpus stack_n_plus_one --service postgres
    is '.services | map(.program)' '["postgres"]'
    holds '.jobs.count == .services[0].requests and .jobs.count > 1200'
    refuses 1 "no service matches 'x'" report "$TESTS/corpus/stack_n_plus_one.journal" --service x
}

test_middleware_and_packages_are_no_handlers() {
    awk 'BEGIN {
        print "whywait-events 1\nobject nap kind=sleep\nobject poll kind=poll"
        print "site top function=serve file=/lib/site-packages/web.py line=1"
        print "site log function=log_requests file=app.py line=2 caller=top"
        print "site route function=route file=/lib/site-packages/web.py line=3 caller=log"
        print "site 0 function=quick file=app.py line=4 caller=route\nsite 1 function=slow file=app.py line=5 caller=route"
        for (depth = 1; depth <= 5; depth++)
            print "site d" depth " function=orm" depth " file=/lib/site-packages/orm.py line=6 caller=" (depth > 1 ? "d" depth - 1 : 1)
        for (i = 0; i < 40; i++) {
            end = t + (i % 4 ? 1 : 50)
            print t "ms block a nap site=" (i % 4 ? 0 : "d5") "\n" end "ms wake a cause=timer\n" end "ms run a"
            print end "ms request a :80 start=" t + 0 "ms\n" end "ms block a poll reason=client site=top"
            t = end + 5
            print t "ms wake a cause=network\n" t "ms run a"
        }
    }' | sed 's/^ms/0ms/' >trace
    report trace
    is '.handlers | map([.name, .requests, (.p50_ns | ms)])' '[["slow",10,50],["quick",30,1]]'
    holds '.findings[0].text | test("at slow .app.py:5. . [.]{3} . orm3 . orm4 . orm5.*Handler: slow")'
}

test_the_services_of_a_whole_machine_are_explained_together() {
    printf '%s\n' 'whywait-events 1' 'process a pid=1' 'process b pid=2' 'thread web process=a' 'thread db process=b' \
        'endpoint :80 process=a' 'endpoint :5432 process=b' '0 run web' '0 run db' '1 unknown web' '0.5 unknown db' \
        '0.1 request web :80 start=0' '0.3 request db :5432 start=0' >trace
    report trace
    is '.services | map(.program) | sort' '["db","web"]'
}
