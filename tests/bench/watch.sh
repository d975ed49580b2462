# shellcheck shell=bash
# What `top` and the flight recorder cost while they watch redis answer 10,000 requests a second.
# CPU time and memory are those of all our processes together.

# In seconds. A stretch is a whole number of both watchers' periods.
WATCH_SETTLE=5 WATCH_STRETCH=4

answered() { redis-cli -p "$port" info stats | awk -F: '/^total_commands_processed/ { print $2 + 0 }'; }

# Each client pauses before each request, so the rate hardly depends on the server's speed.
offer_load() {
    while "$BUILD/truth/load" "127.0.0.1:$port" --request request --until '$-1' \
        --clients 25 --pause 2 --each 1000 >/dev/null 2>&1; do :; done
}

# measure_watcher WHAT PID: the first analyses also load symbols and learn which waits are idle, so
# the verdict is on the median of three stretches.
measure_watcher() {
    local most=0 now ticks requests began seconds
    sleep "$WATCH_SETTLE"
    rm -f rates shares
    for _ in 1 2 3; do
        ticks=$(cpu_ticks "$2") requests=$(answered) began=$EPOCHREALTIME
        while ((${EPOCHREALTIME/./} < ${began/./} + WATCH_STRETCH * 1000000)); do
            now=$(memory_kb "$2")
            most=$((now > most ? now : most))
            sleep 0.05
        done
        ticks=$(($(cpu_ticks "$2") - ticks)) seconds=$(calculate "$EPOCHREALTIME - $began" 3)
        printf '%s\n' "$(calculate "($(answered) - $requests) / $seconds" 0)" >>rates
        printf '%s\n' "$(calculate "100 * $ticks / $(getconf CLK_TCK) / $seconds" 1)" >>shares
    done
    note "$1, requests a second" "$(median <rates)" ''
    verdict "$1, of one CPU" "$(median <shares)" 10 %
    note "$1, of one CPU in the worst stretch" "$(sort -g shares | tail -n 1)" %
    verdict "$1, memory" $((most / 1024)) 128 MB
}

measure_watchers() {
    local watcher terminal=(tmux -u -f /dev/null -S "$PWD/tmux.socket")
    whywait record -p "$server" --on-stall 300ms -o stall.ww 2>recorder.log &
    watcher=$!
    measure_watcher 'the flight recorder' "$watcher"
    redis-cli -p "$port" debug sleep 0.4 >/dev/null
    sleep 0.2
    kill "$watcher" && wait "$watcher"
    verdict 'the flight recorder, planted stalls missed' "$(grep -qs 'wrote.*stalled' recorder.log && echo 0 || echo 1)" 0 ''

    "${terminal[@]}" new-session -d -x 100 -y 30 "exec whywait top -p $server"
    watcher=$("${terminal[@]}" display -p '#{pane_pid}')
    measure_watcher top "$watcher"
    "${terminal[@]}" send-keys q
    while [[ -e /proc/$watcher/fd/0 ]]; do sleep 0.05; done
}

if ((EUID == 0)) && command -v redis-server >/dev/null; then
    while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
    printf 'GET key\r\n' >request
    # It is stopped even if this script is.
    setpriv --pdeathsig TERM redis-server --bind 127.0.0.1 --port "$port" --save '' --enable-debug-command local >/dev/null &
    server=$!
    until redis-cli -p "$port" ping >/dev/null 2>&1; do sleep 0.05; done
    offer_load &
    clients=$!
    measure_watchers
    kill "$server"
    wait "$server" "$clients"
else
    note 'watching redis' skipped 'it needs root and redis-server'
fi
