# shellcheck shell=bash
# What the agent costs a JVM with virtual threads. The method and ROW_SECONDS are those of servers.sh,
# whose own rows are left out here. JDKS chooses the versions, and VIRTUAL_ROWS the rows.
# shellcheck source=tests/bench/servers.sh
ROWS=' ' source "$BENCH/servers.sh"
# shellcheck source=tests/languages/java.sh
source "$BENCH/../languages/java.sh"

# serve_virtual PARKED_THREADS
serve_virtual() {
    while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
    address=$port
    serve_page "$jdk/bin/java" "-Dparked=$1" "$BENCH/pages/Page.java"
}

stop_virtual() {
    kill "$server"
    wait "$server" || true
}

measure_busy_virtual() {
    serve_virtual 0
    # On its one CPU the JVM goes on compiling for this long.
    attach http "$port" 50 0 "$server" "${WARM_SECONDS:-25}" >/dev/null
    attach http "$port" 50 0 "$server" "$ROW_SECONDS" whywait record --force -o run.ww -p "$server" --agent >figures.json
    verdict "JDK $version, a busy server, less throughput" "$(figure '0 - .recorded.rate_percent')" 3 %
    note '  more CPU for a request' "$(figure .recorded.cpu_percent)" "%, give or take $(figure .recorded.error)"
    note '  the placebo, less throughput' "$(figure '0 - .placebo.rate_percent')" %
    note '  requests a second' "$(figure .requests_a_second)" ''
    attach http "$port" 50 0 "$server" "$ROW_SECONDS" whywait record --force -o run.ww -p "$server" >figures.json
    note '  without the agent, less throughput' "$(figure '0 - .recorded.rate_percent')" "%, give or take $(figure .recorded.error)"
    stop_virtual
}

agents_nanoseconds() {
    local name
    name=$(grep -lx whywait "/proc/$server"/task/*/comm)
    cut -d ' ' -f 1 "${name%comm}schedstat"
}

measure_virtual_crowd() {
    local recorder clients before seconds=$((ROW_SECONDS / 2))
    serve_virtual 100000
    whywait record --force -o crowd.ww -p "$server" --agent 2>recorder.log &
    recorder=$!
    attach http "$port" 4 100 "$server" $((seconds + 2)) >figures.json &
    clients=$!
    sleep 2
    before=$(agents_nanoseconds)
    sleep "$seconds"
    verdict "JDK $version, 100,000 parked, the agent, of one CPU" \
        "$(calculate "($(agents_nanoseconds) - $before) / 1e7 / $seconds" 1)" 3 %
    wait "$clients"
    kill "$recorder" && wait "$recorder"
    stop_virtual
}

# A machine's speed drifts, so each figure is the least time of all rounds in five runs by turns.
measure_yields() {
    local yields=("$jdk/bin/java" -Djdk.virtualThreadScheduler.parallelism=1 Virtual yields 2 15)
    TESTS=$BENCH/.. compile_java . Virtual
    rm -f alone recorded
    for _ in {1..5}; do
        "${yields[@]}" >>alone
        whywait record --force -o run.ww -- "${yields[@]}" >>recorded 2>recorder.log
    done
    verdict "JDK $version, a loop of yields, more time" \
        "$(calculate "100 * ($(sort -n recorded | head -n 1) / $(sort -n alone | head -n 1) - 1)" 1)" 5 %
}

if ((EUID == 0 && $(nproc) > 1)); then
    for version in ${JDKS:-21 25}; do
        fetch_jdk "$version"
        for row in ${VIRTUAL_ROWS:-yields busy crowd}; do
            case $row in
            yields) measure_yields ;;
            busy) measure_busy_virtual ;;
            crowd) measure_virtual_crowd ;;
            esac
        done
    done
fi
