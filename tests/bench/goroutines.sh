# shellcheck shell=bash
# What reading goroutines costs. The method and ROW_SECONDS are those of servers.sh, whose own rows
# are left out here.
# shellcheck source=tests/bench/servers.sh
ROWS=' ' source "$BENCH/servers.sh"

# serve_go [WAITING_GOROUTINES]
serve_go() {
    while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
    address=$port
    serve setpriv --pdeathsig TERM ./page "$@" "$port"
}

stop_go() {
    kill "$server"
    wait "$server" || true
}

# measure_busy_go CONNECTIONS
measure_busy_go() {
    serve_go
    attach http "$port" "$1" 0 "$server" "$ROW_SECONDS" whywait record --force -o run.ww -p "$server" >figures.json
    verdict "a Go server with $1 busy connections, less throughput" "$(figure '0 - .recorded.rate_percent')" 3 %
    note '  more CPU for a request' "$(figure .recorded.cpu_percent)" "%, give or take $(figure .recorded.error)"
    note '  the placebo, less throughput' "$(figure '0 - .placebo.rate_percent')" %
    note '  requests a second' "$(figure .requests_a_second)" ''
    note '  the recorder, of one CPU' "$(figure .recorded.own_cpu_percent)" %
    stop_go
}

# measure_crowd WHAT OPTION...: the first look at all of them comes from time that was saved up, so
# it settles first.
measure_crowd() {
    local recorder clients ticks seconds=$((ROW_SECONDS / 3))
    serve_go 100000
    whywait record --force -o crowd.ww -p "$server" "${@:2}" 2>recorder.log &
    recorder=$!
    attach http "$port" 4 100 "$server" $((seconds + 3)) >figures.json &
    clients=$!
    sleep 3
    ticks=$(cpu_ticks "$recorder")
    sleep "$seconds"
    verdict "100,000 goroutines, $1, of one CPU" \
        "$(calculate "100 * ($(cpu_ticks "$recorder") - $ticks) / $(getconf CLK_TCK) / $seconds" 1)" 3 %
    note '  its memory' $(($(memory_kb "$recorder") / 1024)) MB
    wait "$clients"
    kill "$recorder" && wait "$recorder"
    stop_go
}

if ((EUID == 0 && $(nproc) > 1)); then
    GOPROXY=off GOTOOLCHAIN=local CGO_ENABLED=0 go build -ldflags='-s -w' -o page "$BENCH/pages/page.go"
    for row in ${GO_ROWS:-busy many crowd flight}; do
        case $row in
        busy) measure_busy_go 50 ;;
        many) measure_busy_go 900 ;;
        crowd) measure_crowd 'the recorder' ;;
        flight) measure_crowd 'the flight recorder' --on-stall 300ms ;;
        esac
    done
fi
