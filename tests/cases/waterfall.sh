# shellcheck shell=bash
# A request as a waterfall, and the map of services.

# asks_database FROM TO [OBJECT]: the worker calls the database, which runs or else waits for that.
asks_database() {
    printf '%s\n' "$1ms block worker socket reason=peer subject=127.0.0.1:5432 site=shop.py:7:fetch" \
        "$1ms wake backend by=worker" "$1ms run backend"
    [[ -z ${3:-} ]] || printf '%s\n' "$(($1 + 1))ms block backend $3 reason=disk-sync" \
        "$(($2 - 1))ms wake backend cause=disk" "$(($2 - 1))ms run backend"
    printf '%s\n' "$2ms wake worker by=backend" "$2ms run worker" \
        "$2ms block backend socket reason=client subject=127.0.0.1:5432" \
        "$2ms request backend database start=$1ms connection=3"
}

# One request of 100 ms through three tiers. The application makes ten quick calls to its database and
# a slow one, and then calls a cache that is not recorded.
three_tiers() {
    local at
    cat <<'END'
whywait-events 1
cpus 4
process nginx pid=10
process python pid=20
process postgres pid=30
thread proxy tid=10 name=nginx process=nginx
thread worker tid=20 name=shop process=python
thread backend tid=30 name=postgres process=postgres
endpoint front name=127.0.0.1:80 process=nginx
endpoint application name=127.0.0.1:8000 process=python
endpoint database name=127.0.0.1:5432 process=postgres
endpoint cache name=10.0.0.9:6379
object socket kind=socket
object journal kind=file
0 block proxy socket reason=client subject=127.0.0.1:80
0 block worker socket reason=client subject=127.0.0.1:8000
0 block backend socket reason=client subject=127.0.0.1:5432
11ms wake proxy cause=network
14ms run proxy
15ms block proxy socket reason=peer subject=127.0.0.1:8000
15ms wake worker by=proxy
15ms run worker
100ms block worker socket reason=peer subject=10.0.0.9:6379
105ms wake worker cause=network
105ms run worker
109ms wake proxy by=worker
109ms run proxy
109ms block worker socket reason=client subject=127.0.0.1:8000
110ms block proxy socket reason=client subject=127.0.0.1:80
1s unknown proxy
110ms request proxy front start=10ms taken=14ms connection=1
109ms call proxy application start=15ms answerer=worker inferred=1
END
    for at in {20..65..5}; do asks_database "$at" $((at + 2)); done
    asks_database 70 98 journal
    echo '109ms request worker application start=15ms connection=2'
    for at in {20..65..5}; do
        echo "$((at + 2))ms call worker database start=${at}ms answerer=backend site=shop.py:7:fetch"
    done
    printf '%s\n' '98ms call worker database start=70ms answerer=backend site=shop.py:7:fetch' \
        '105ms call worker cache start=100ms'
}

test_a_request_opens_into_its_tiers_with_like_calls_counted() {
    three_tiers >trace
    view trace
    press 9
    see 'O waterfall'
    press O
    see '^▶- request to nginx:80 +100 ms █+$' 'unread; its thread waits for a CPU +3 ms' \
        '^  - call to shop:8000 +~94 ms .*░░░' '~ ░ inferred' '^     runs +41 ms' \
        '^   - 10 calls to postgres:5432, from fetch +20 ms' '^      runs +20 ms' \
        '^   - call to postgres:5432, from fetch +28 ms' '^      waits for .* 26 ms +[▕█]+' \
        '^     call to 10.0.0.9:6379 +5 ms'
    press /
    type_in '10 calls'
    press Enter
    see 'calls 127.0.0.1:5432 \(postgres\) 10 times, for 2 ms each'
    press j j Enter
    see '^▶   - the same, call by call' '^     \+ call to postgres:5432, from fetch +2 ms'
    press j Enter
    see '^        runs +2 ms'
    press Z Z
    see_no postgres
    press Escape
    see 'The slowest'
}

test_a_row_of_the_waterfall_leads_to_its_moment() {
    three_tiers >trace
    view trace
    press 9 Enter
    see 'O waterfall'
    press O /
    type_in 'waits for the'
    press Enter
    see '26 ms, 26% of the whole, from \+71.000ms'
    press Enter
    see '\[2 Timeline\]' '^▶ *postgres' 'waits 26 ms'
    press Escape
    see '^▶ +waits for the'
}

test_a_waterfall_is_legible_in_ascii_and_needs_a_request() {
    three_tiers >trace
    LC_ALL=C view trace
    press O
    see 'This is the slowest' 'request to nginx:80 +100 ms #+$' '~94 ms .*~~~'
    close_terminal
    until_true hides . 2>/dev/null
    view "$WORKED/plain.txt"
    press O
    see 'Only a request or a span has a waterfall'
}

test_the_map_says_who_calls_whom() {
    three_tiers >trace
    view trace
    press 9
    see '^ nginx:80 +1.0 +100 ms +100 ms' '^ └→ shop:8000 +1.0 +94 ms +94 ms( +94 ms)? +1.0' \
        '^    ├→ postgres:5432 +11.0( +2 ms)? +28 ms +28 ms +11.0' '^    └→ 10.0.0.9:6379 \(not recorded\) +1.0 +5 ms'
    see '^▶100 ms .* in shop, runs'
    see_no '^ +94 ms '
    run 0 whywait report trace --view map --json
    is '[.rows[] | [.caller, .name, .calls, .recorded]]' \
        '[[null,"127.0.0.1:80",null,1],["127.0.0.1:80","127.0.0.1:8000",1,1],["127.0.0.1:8000","127.0.0.1:5432",11,1],["127.0.0.1:8000","10.0.0.9:6379",1,0]]'
}

test_why_prints_the_waterfall_of_a_real_stack() {
    run 0 whywait why "$TESTS/corpus/stack_n_plus_one.journal"
    has out '^- request to nginx:[0-9]+ ' '^ - call to gunicorn:[0-9]+, in order_list ' \
        '^    runs in order_list ' '^  - 301 calls to postgres:[0-9]+'
}

test_a_limit_on_calls_has_its_row() {
    view "$TESTS/corpus/limit_before_a_healthy_peer.journal"
    press O
    see 'queued; at most [0-9]+ calls? at a time'
}

# The threads of this pool do not show whose task they are on.
test_what_a_pool_does_is_not_called_the_requests_own() {
    view "$TESTS/corpus/twisted_full_pool.journal"
    press O
    see '^ +waits, while .* ~[0-9.]+ ms' 'sleeps, at print_label'
    see_no '^ +sleeps'
}

test_time_in_the_network_shows_inside_the_call_that_it_held() {
    {
        three_tiers
        echo '104ms network worker retransmission start=100ms peer=cache count=1'
    } >trace
    view trace
    press O /
    type_in 10.0.0.9
    press Enter
    see '^▶  \+ call to 10.0.0.9:6379 +5 ms'
    press Enter
    see '^      network: waits for TCP to retransmit.* 4 ms' '^      waits for an answer.* 1 ms'
}

test_a_wait_for_a_lock_names_its_holder_and_shows_both_stacks() {
    view "$TESTS/corpus/postgres_row_lock.journal"
    press O /
    type_in 'its holder'
    press Enter
    see '^▶ +waits for a lock; its holder' 'idle in'
    press S
    see ProcSleep 'Where .* held it up'
}
