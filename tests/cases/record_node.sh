# shellcheck shell=bash
# Node, and the perf maps that name its code.

with_node() {
    as_root
    command -v node >/dev/null || skip 'Node is not installed'
    cp "$TESTS/languages/shop.js" .
}

test_a_launched_node_has_names_and_leaves_nothing() {
    with_node
    record -- node shop.js 0 report
    local pid options line
    read -r pid options <record.out
    line=$(grep -n '/\* renders \*/' shop.js | cut -d: -f1)
    [[ $options == undefined && ! -e /tmp/perf-$pid.map && -z $(find . -name '*.log' -o -name 'isolate*') ]] || fail 'it left a trace'
    holds "any(.causes[]; .text | test(\"renderReport .shop.js:$line\"))"
}

test_cached_code_passes_between_a_recorded_node_and_one_alone() {
    with_node
    local save='fs.writeFileSync(process.argv[1], new vm.Script("6 * 7").createCachedData())'
    local use='assert(!new vm.Script("6 * 7", {cachedData: fs.readFileSync(process.argv[1])}).cachedDataRejected)'
    node -e "$save" alone
    record -- node -e "$use; process.argv[1] = 'recorded'; $save" alone
    lacks record.err 'Node wrote no perf map'
    node -e "$use" recorded
}

test_a_scripts_options_are_not_taken_for_nodes() {
    with_node
    record -- node shop.js 0 report --prof --log-level=info
    holds 'any(.causes[]; .text | test("renderReport"))'
    record -- node --no-warnings shop.js 0 report --log-level=info
    holds 'any(.causes[]; .text | test("renderReport"))'
    record -- node --require fs --prof -e 0
    [[ -n $(find . -name 'isolate*.log') ]] || fail 'the log that the user asked for is missing'
}

test_a_node_that_starts_after_the_recording_leaves_no_map() {
    with_node
    mkfifo ended
    record -- sh -c '(cat ended; node -p process.pid >pid) >/dev/null 2>&1 &'
    : >ended
    until_true test -s pid
    [[ ! -e /tmp/perf-$(cat pid).map ]] || fail 'it left a map'
}

test_a_blocked_loop_is_not_diluted_by_the_start_up() {
    with_node
    record -- node shop.js 0 tick
    holds '.findings[0] | .kind == "missed-period" and (.text | test("renderReport") and (test("% of it") | not))'
}

test_a_full_pool_is_named() {
    with_node
    UV_THREADPOOL_SIZE=2 record -- node shop.js 0 sign-up
    holds '.findings[0] | .kind == "full-pool" and (.text | test("libuv.s pool is full.*2 threads"))'
}

test_a_map_that_the_user_asked_for_stays() {
    with_node
    record -- node --perf-basic-prof-only-functions shop.js 0 report
    rm "/tmp/perf-$(cut -d ' ' -f 1 record.out).map"
    holds 'any(.causes[]; .text | test("renderReport"))'
}

# Each map names all of the process's generated code, among lines that make no sense.
test_only_a_plain_map_of_the_right_owner_is_read() {
    with_node
    node -e 'console.log("ready"); for (const end = Date.now() + 20000; Date.now() < end;) for (let i = 0; i < 1e7; i++);' >node.out &
    local node=$! map=/tmp/perf-$!.map range
    until_true grep -qs ready node.out
    {
        printf '%s\n' 'zz 10 a' '10' 'ffffffffffffffff 10 wraps' '0 ffffffffffff huge' '-1 5 negative'
        head -c 100000 /dev/zero
        echo
        awk '$2 ~ /x/ && NF == 5 { sub("-.*", "", $1); print $1 }' "/proc/$node/maps" | while read -r range; do
            echo "$range 400000 JS:o*spin here /srv/my app.js:7:3"
        done
    } >names
    sampled() {
        record -p "$node" --duration 150ms
        rm "$map"
        run 0 whywait sql run.ww --tsv 'SELECT function, file, line FROM stacks'
    }
    cp names "$map"
    sampled
    has out $'^spin here\t/srv/my app.js\t7$'
    lacks out 'huge|wraps'
    ln -s "$PWD/names" "$map"
    sampled
    lacks out 'spin here'
    install -o 65534 names "$map"
    sampled
    lacks out 'spin here'
    has record.err 'Node wrote no perf map.*--perf-basic-prof-only-functions'
}

test_an_imported_perf_data_uses_the_map() {
    with_node
    command -v perf >/dev/null || skip 'perf is not installed'
    perf record -q -N -g -e cpu-clock -o perf.data node --perf-basic-prof-only-functions shop.js 0 report >node.out
    report perf.data --view stacks
    rm "/tmp/perf-$(cut -d ' ' -f 1 node.out).map"
    holds 'any(.rows[]; .stack | test("renderReport"))'
}
