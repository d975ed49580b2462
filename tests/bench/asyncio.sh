# shellcheck shell=bash
# What reading asyncio's tasks costs. The method and ROW_SECONDS are those of servers.sh, whose own
# rows are left out here.
# shellcheck source=tests/bench/servers.sh
ROWS=' ' source "$BENCH/servers.sh"

# serve_asyncio IDLE_TASKS
serve_asyncio() {
    while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
    address=$port
    serve setpriv --pdeathsig TERM /usr/bin/python3 "$BENCH/pages/tasks_page.py" "$port" "$1"
}

stop_asyncio() {
    kill "$server"
    wait "$server" || true
}

measure_busy_asyncio() {
    serve_asyncio 0
    attach http "$port" 50 0 "$server" "$ROW_SECONDS" whywait record --force -o run.ww -p "$server" >figures.json
    verdict 'asyncio with 50 busy connections, less throughput' "$(figure '0 - .recorded.rate_percent')" 3 %
    note '  more CPU for a request' "$(figure .recorded.cpu_percent)" "%, give or take $(figure .recorded.error)"
    note '  requests a second' "$(figure .requests_a_second)" ''
    stop_asyncio
}

# The first look at the tasks comes from time that was saved up, so the recorder settles first.
measure_idle_tasks() {
    local recorder clients ticks seconds=$((ROW_SECONDS / 3))
    serve_asyncio 20000
    whywait record --force -o crowd.ww -p "$server" 2>recorder.log &
    recorder=$!
    attach http "$port" 4 100 "$server" $((seconds + 3)) >figures.json &
    clients=$!
    sleep 3
    ticks=$(cpu_ticks "$recorder")
    sleep "$seconds"
    verdict '20,000 tasks of asyncio, the recorder, of one CPU' \
        "$(calculate "100 * ($(cpu_ticks "$recorder") - $ticks) / $(getconf CLK_TCK) / $seconds" 1)" 3 %
    wait "$clients"
    kill "$recorder" && wait "$recorder"
    stop_asyncio
}

if ((EUID == 0 && $(nproc) > 1)); then
    for row in ${ASYNCIO_ROWS:-busy crowd}; do
        case $row in
        busy) measure_busy_asyncio ;;
        crowd) measure_idle_tasks ;;
        esac
    done
fi
