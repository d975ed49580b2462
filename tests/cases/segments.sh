# shellcheck shell=bash
# Where the time of an event loop's requests goes. tests/sockets.sh has the words of the traces.
# shellcheck source=tests/sockets.sh
source "$TESTS/sockets.sh"

# time_of CONDITION: the milliseconds of the causes that meet it.
time_of() { echo "[.causes[] | select($1).time_ns] | add // 0 | ms | round"; }

# The first request awaits a call, computes for 150 ms, and awaits another. The second waits for it.
computes_between_calls() {
    listens 5 6 7
    polls 1 && gets 2 7 && polls 3
    gets 10 5 && connects 10 20 && sends 10 20 && polls 10
    gets 30 20 && arrives 80 6 && sends 180 20 && reads 180 6 && sends 180 6 && polls 180
    gets 200 20 && sends 200 5 && closes 200 7 && polls 200
}

test_what_a_handler_computes_between_two_calls_is_its_own() {
    computes_between_calls >trace
    report trace
    is "$(time_of '.what == "running" and .through == "nothing"')" 150
    is "$(time_of '.what == "running" and .through == "request"')" 100
    is "$(time_of '.what == "peer"')" 40
}

test_fifty_calls_in_a_row_are_all_the_peer_s() {
    local at
    {
        listens 5 6
        polls 1 && gets 2 6 && polls 3 && gets 10 5 && connects 10 20 && sends 10 20 && polls 10
        for ((at = 16; at < 310; at += 6)); do gets $at 20 && sends $at 20 && polls $at; done
        gets 310 20 && sends 310 5 && closes 310 6
    } >trace
    rows_are 'SELECT calls FROM requests' 50
    report trace
    is "$(time_of '.what == "peer" and .through == "nothing"')" 300
}

# While the first request is put aside, the loop makes a call for another and computes for it.
test_parked_time_goes_to_nothing_that_is_only_near_it() {
    {
        listens 5 6
        polls 1 && gets 10 5 && polls 10
        gets 20 6 && connects 20 20 && sends 20 20 && polls 20
        gets 120 20 && sends 170 6 && polls 170
        wakes 310 && does 310 read 9 8 && sends 310 5 && polls 310
    } >trace
    why trace --at 100.3
    is '[.start_ns, .end_ns | ms - 100000]' '[10,310]'
    report trace
    is "$(time_of '.what == "unknown"')" 300
    is "$(time_of '.what == "peer"')" 100
    is "$(time_of '.through == "request"')" 0
}

# Five requests arrive together, and share one connection to a peer that answers in 40 ms.
share_a_connection() {
    local client at=10
    listens 5 6 7 8 9
    polls 1 && gets 10 5 && connects 10 20 && sends 10 20
    for client in 6 7 8 9; do arrives 10 $client && reads 10 $client; done
    for client in 5 6 7 8 9; do
        polls $at && gets $((at += 40)) 20 && sends $at $client
        ((client == 9)) || sends $at 20
    done
}

test_requests_that_wait_for_a_connection_are_at_a_limit() {
    share_a_connection >trace
    report trace
    is '.findings | map(.kind)' '["limit"]'
    holds '.findings[0].text | test("10.0.0.9:5432.*at most 1 call at a time.*answers in 40 ms")'
    is "$(time_of '.through == "request"')" 400
}

test_an_export_keeps_every_segment() {
    local scene
    for scene in computes_between_calls share_a_connection; do
        $scene >trace
        run 0 whywait export --format events -o "$scene" trace
        diff <(whywait report --json trace | jq '.causes, .findings') \
            <(whywait report --json "$scene" | jq '.causes, .findings')
    done
}

test_totals_stand_in_for_the_oldest_of_very_many_calls() {
    awk 'BEGIN {
        print "whywait-events 1\n0 run loop\n2 exit loop\n2 request loop api start=0 left=0 resumed=2"
        for (i = 0; i < 100000; i++)
            printf "%dus call loop %s start=%dus\n", 20 * i + (i % 2 ? 15 : 5), i % 2 ? "db" : "cache", 20 * i
    }' >trace
    run 0 whywait export --format events -o again trace
    for FILE in trace again; do
        rows_are 'SELECT calls FROM requests' 100000
        report "$FILE" --jobs requests
        is "$(time_of '.text | test("from db")')" 750
        is "$(time_of '.text | test("from cache")')" 250
    done
}

# Each call has a connection of its own, as with HTTP and no keep-alive.
test_a_connect_is_not_counted_as_a_call() {
    local at
    {
        listens 5 6
        polls 1 && gets 2 6 && sends 2 6 && polls 3 && gets 10 5
        for ((at = 10; at < 310; at += 10)); do
            connects $at 20 && polls $at
            wakes $((at + 2)) && sends $((at + 2)) 20 && polls $((at + 2))
            gets $((at + 10)) 20 && closes $((at + 10)) 20
        done
        sends 310 5 && closes 310 6
    } >trace
    whywait export trace --format events -o exported
    for FILE in trace exported; do
        rows_are 'SELECT max(calls) FROM requests' 30
        rows_are 'SELECT handshake, count(*) FROM request_calls GROUP BY 1' '0 30, 1 30'
        report $FILE
        is '.peers[0] | [.calls, (.p50_ns | ms)]' '[30,8]'
        holds '.findings[0].text | test("30 calls one after another")'
        run 0 whywait why $FILE
        has out '30 calls to 10.0.0.9:5432' '30 connects to 10.0.0.9:5432'
    done
}
