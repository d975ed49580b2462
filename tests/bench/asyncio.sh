# shellcheck shell=bash
# What reading asyncio's tasks costs. The method and ROW_SECONDS are those of servers.sh, whose own
# rows are left out here.
# shellcheck source=tests/bench/servers.sh
ROWS=' ' source "$BENCH/servers.sh"

# measure_asyncio CONNECTIONS IDLE_TASKS
measure_asyncio() {
    while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
    address=$port
    serve setpriv --pdeathsig TERM /usr/bin/python3 "$BENCH/pages/tasks_page.py" "$port" "$2"
    attach http "$port" "$1" 0 "$server" "$ROW_SECONDS" whywait record --force -o run.ww -p "$server" >figures.json
    verdict "asyncio with $1 busy connections and $2 idle tasks, less throughput" \
        "$(figure '0 - .recorded.rate_percent')" 3 %
    note '  more CPU for a request' "$(figure .recorded.cpu_percent)" "%, give or take $(figure .recorded.error)"
    note '  requests a second' "$(figure .requests_a_second)" ''
    note '  the recorder, of one CPU' "$(figure .recorded.own_cpu_percent)" %
    kill "$server"
    wait "$server" || true
}

if ((EUID == 0 && $(nproc) > 1)); then
    measure_asyncio 50 0
    measure_asyncio 50 20000
fi
