# shellcheck shell=bash
# The flight recorder and `top`, against the example server and redis, with slow requests planted.

# start_server DESIGN: sets ADDRESS and SERVER. Windows go to a folder that must end up empty.
start_server() {
    mkdir scratch
    export TMPDIR=$PWD/scratch
    ./server "$1" 127.0.0.1:0 >address &
    SERVER=$!
    until_true test -s address
    ADDRESS=$(<address)
}

ask() { ./server ask "$ADDRESS" keep "$@" >asked 2>ask.err </dev/null; }

fly() {
    rm -f err
    ./whywait record -o run.ww -p "$SERVER" "$@" 2>err &
    RECORDER=$!
    until_true grep -qs recording err
}

land() { kill "$RECORDER" && wait "$RECORDER"; }

is_clean() { [[ -z $(ls scratch) ]] && ! pgrep -f "whywait top -p $SERVER" >/dev/null; }

test_the_flight_recorder_saves_a_slow_request_and_opens_on_it() {
    as_root
    start_server pool
    fly --on-stall 140ms
    ask wwwwswww
    until_true test -e run.ww
    land
    has err 'wrote run.ww: worker.* stalled for .*sleeps.*server.c'
    why run.ww
    holds '.kind == "request" and .end_ns - .start_ns >= 1.5e8'
    is_clean
}

test_a_window_knows_what_threads_were_waiting_in_when_it_opened() {
    as_root
    start_server pool
    fly --on-stall 140ms
    sleep 4
    ask wwwwswww
    land
    run 0 ./whywait sql run.ww --json "SELECT state, object_name, start_ns FROM slices
        WHERE name LIKE 'worker%' GROUP BY thread HAVING start_ns = min(start_ns)"
    holds 'length > 1 and all(.state == "waiting" and .object_name != null)'
    is '[.[].start_ns] | unique | length' 1
}

test_the_flight_recorder_fires_when_every_request_is_slow() {
    as_root
    start_server thread
    fly --on-stall 140ms
    ask sss
    land
    why run.ww
    holds '.kind == "request"'
}

test_the_flight_recorder_does_not_fire_on_idleness() {
    as_root
    start_server pool
    fly --on-stall 500ms
    ask wwwwwwww wwwwwwww
    sleep 1.5
    ask wwwwwwww
    sleep 3
    land
    timing has err 'no stall lasted 500 ms'
    timing lacks err wrote
}

test_the_flight_recorder_fires_in_a_storm_of_hand_offs() {
    as_root
    run 0 ./whywait record --on-stall 300ms --buffer 64 -o run.ww ./token_storm
    has err wrote
    why run.ww
    holds '(.name | test("passer")) and .end_ns - .start_ns >= 3.9e8'
    holds '.totals[0].site | test("token_storm.c")'
}

test_the_flight_recorder_keeps_the_longest_stalls() {
    as_user
    run 0 "${AS[@]}" ./whywait record --on-stall 60ms --keep 1 ./features hiccups
    local stores=(features*.ww)
    [[ ${#stores[@]} == 1 ]]
    why "${stores[0]}"
    holds '.kind == "busy" and .end_ns - .start_ns > 1.5e8'
    run 0 "${AS[@]}" ./whywait record --on-stall 100ms --thread saver2 ./chained_stall
    timing has err 'no stall lasted 100 ms'
}

test_the_flight_recorder_removes_a_shorter_stall_for_a_longer() {
    as_root
    start_server loop
    fly --on-stall 140ms --keep 1
    ask wsw
    until_true test -e run.ww
    ask s s s s
    land
    has err 'removed run.ww, to keep only the 1 longest'
    has err 'wrote run-2.ww'
}

test_the_flight_recorder_saves_a_stall_that_never_ends_once() {
    as_root
    ./whywait record --on-stall 100ms ./deadlock 2>said &
    until_true test -e deadlock.ww
    sleep 3
    kill $!
    run 143 wait $!
    has said 'stalled for .* so far'
    [[ ! -e deadlock-2.ww ]]
    why deadlock.ww
    holds '.totals[0].text | test("held by transfer")'
}

test_the_flight_recorder_says_that_its_process_has_ended() {
    as_root
    start_server loop
    fly --on-stall 5s
    kill "$SERVER"
    wait "$RECORDER"
    has err 'stopped because the process has ended'
}

test_the_flight_recorder_outlives_its_folder() {
    as_root
    start_server pool
    fly --on-stall 140ms
    rmdir scratch/whywait-*
    ask wsw
    land
    has err 'wrote run.ww'
    is_clean
}

# The stall begins in the last moments of the second window, and is closed by a later one.
test_the_flight_recorder_does_not_call_judged_time_unseen() {
    as_root
    start_server pool
    fly --on-stall 50ms
    sleep 3.8
    ask s
    until_true test -e run.ww
    land
    lacks err unseen
}

test_the_flight_recorder_tells_of_a_window_that_it_cannot_judge_or_save() {
    as_root
    start_server pool
    mkdir gone
    ./whywait record -o gone/run.ww -p "$SERVER" --on-stall 140ms 2>said &
    RECORDER=$!
    until_true grep -qs recording said
    rmdir gone
    ask wsw
    kill "$RECORDER"
    run 1 wait "$RECORDER"
    has said 'a window is lost: worker.* stalled for .*cannot write gone/run.ww'
    fly --on-stall 140ms
    rm -r scratch
    kill "$RECORDER"
    wait "$RECORDER" && fail 'it succeeded'
    has err 'a window is lost: cannot make .*scratch'
    lacks err 'no stall lasted'
}

test_a_killed_flight_recorder_leaves_no_folder() {
    as_root
    start_server loop
    fly --on-stall 5s
    kill -KILL "$RECORDER"
    until_true is_clean
    # If all its processes are killed at once, the next recording removes the folder.
    fly --on-stall 5s
    kill -STOP "$RECORDER"
    kill -KILL "$(pgrep --oldest --parent "$RECORDER")" "$RECORDER"
    run 137 wait "$RECORDER"
    [[ -n $(ls scratch) ]]
    until_true record_and_look
}

record_and_look() { record true && is_clean; }

test_a_killed_top_leaves_no_folder() {
    as_root
    start_server loop
    view top -p "$SERVER"
    see 'Recent stalls'
    local screen
    screen=$(pgrep --oldest -f "^[^ ]*whywait top -p $SERVER")
    kill -KILL "$(pgrep --newest --parent "$screen")" "$screen"
    until_true is_clean
}

test_top_shows_a_planted_stall_and_freezes_and_saves_it() {
    as_root
    start_server pool
    SIZE=100x30 view top -p "$SERVER"
    see 'Recent stalls'
    ask wwwwswww wwwwwwww
    see "$ADDRESS: [0-9.]+ requests/s, median" '[0-9]{2}:[0-9]{2}:[0-9]{2}  +[0-9.]+ ms +[0-9]+% sleeps'
    press s Space
    see 'frozen'
    press q
    see 'Saved as server.ww'
    quit
    is_clean
    report server.ww
    holds '.services[0].requests > 0'
}

# It is so busy that windows are searched first, and analysed only if that finds something.
test_both_find_a_stall_in_a_busy_redis() {
    as_root
    local socket=$PWD/redis.socket
    mkdir scratch
    export TMPDIR=$PWD/scratch
    redis-server --port 0 --unixsocket "$socket" --save '' --enable-debug-command local >/dev/null &
    SERVER=$!
    until_true test -S "$socket"
    fly --on-stall 250ms
    SIZE=100x30 view top -p "$SERVER" --on-stall 250ms
    redis-cli -s "$socket" -r 200000 -i 0.0001 ping >/dev/null &
    timing see 'requests/s' 'It is busy'
    redis-cli -s "$socket" debug sleep 0.3 >/dev/null
    see '[0-9] +[0-9.]+ ms +[0-9]+% .*sleeps'
    timing see '[0-9] +3[0-9.]+ ms +[0-9]+% .*sleeps'
    land
    press Space
    see 'frozen' 'Findings'
    press q
    see 'Recent stalls'
    quit
    has err 'wrote run.ww: redis-server stalled for .*sleeps'
    timing has err 'wrote run.ww: redis-server stalled for 3[0-9.]+ ms.*sleeps'
    why run.ww
    holds '.kind == "request" and .end_ns - .start_ns >= 3e8'
    is_clean
}

test_top_cleans_up_after_a_hang_up() {
    as_root
    start_server loop
    view top -p "$SERVER"
    see 'Recent stalls'
    terminal kill-server
    until_true is_clean
}

test_top_keeps_the_last_window_of_a_process_that_ends() {
    as_root
    start_server loop
    view top -p "$SERVER"
    see 'Recent stalls'
    kill "$SERVER"
    see 'the recording has ended' 'Recent stalls'
    quit
    is_clean
}

test_top_lists_processes_that_wait_for_a_cpu() {
    local cpu
    cpu=$(taskset -pc $$ | grep -Eo '[0-9]+$')
    taskset -c "$cpu" timeout 20 sh -c 'while :; do :; done' first-rival &
    taskset -c "$cpu" timeout 20 sh -c 'while :; do :; done' second-rival &
    run 0 whywait top --arguments
    has out '^ +[0-9]+ +[0-9.]+ m?s .* sh -c .*first-rival'
    view top
    see 'for a CPU +for quota +for disk +running' 'Enter watch'
    quit
    refuses 2 'needs a terminal' top -p 1
}

# The clients ask the proxy, which is in no way the parent of what it calls.
test_top_puts_first_the_service_that_holds_up_another_and_watches_both() {
    as_root
    start_server thread
    local behind=$ADDRESS
    ./server thread 127.0.0.1:0 "$behind" >front &
    until_true test -s front
    ADDRESS=$(<front)
    SIZE=100x30 view top --arguments
    while ask ssss ssss; do :; done &
    timing see "▶server +${behind#*:} .* ms +[0-9]+ "
    press / "${ADDRESS#*:}" Enter
    see "▶server +${ADDRESS#*:} +.*[0-9] +[0-9.]+ ms +[0-9]+ "
    press Enter
    see 'and what it calls' "$behind .*requests/s" "$ADDRESS .*requests/s"
    quit
}

test_top_says_how_to_get_the_privilege_to_watch() {
    as_user
    shell "${AS[*]} ./whywait top"
    see 'sudo whywait top' 'for a CPU'
    quit
}
