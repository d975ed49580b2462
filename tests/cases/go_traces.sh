# shellcheck shell=bash
# Go's own traces.

# shellcheck source=tests/languages/go_waits.sh
source "$TESTS/languages/go_waits.sh"

go_line() { echo "traced.go:$(grep -n "// $1\$" "$TESTS/languages/traced.go" | cut -d: -f1)"; }

test_every_wait_and_waker_is_as_gos_tool_has_it() {
    local waits
    for waits in "$TRACES"/go/*.waits; do
        waits_by_whywait "${waits%.waits}.trace.xz" >ours 2>err
        [[ -s ours && ! -s err && -z $(differing_waits "$waits" ours) ]] ||
            fail "$waits" "$(cat err)" "$(differing_waits "$waits" ours)"
    done
}

test_a_lock_has_its_waiter_and_its_holder_in_every_version() {
    local file
    for file in "$TRACES"/go/locks-*.trace.xz; do
        report "$file"
        holds ".findings[0] | .kind == \"lock-contention\" and (.text | test(\"$(go_line posts).*sleeps.*$(go_line audits)\"))"
        is '[.cpus, .jobs.kind, .warnings]' '[2,"run",[]]'
        run 0 whywait sql "$file" --tsv "SELECT count(*) FROM spans WHERE span = 'posting'"
        has out '^12$'
    done
}

test_the_programs_log_is_not_kept() {
    run 0 whywait import "$TRACES/go/locks-1.26.trace.xz" -o run.ww
    grep -qa posting run.ww || fail 'the regions have no names'
    if grep -qa secret run.ww; then fail 'the store has the log'; fi
}

test_requests_are_timed_and_have_their_handlers() {
    report "$TRACES/go/server-1.26.trace.xz"
    is '.services | map([.name, .requests])' '[["HTTP",44]]'
    holds 'any(.handlers[]; .name == "main.handleAudit" and .requests == 4 and .max_ns > 60e6)'
    holds ".findings[0].text | test(\"Requests wait for a lock.*$(go_line posts).*$(go_line audits)\")"
}

test_the_path_leads_through_generations_to_what_ran() {
    report "$TRACES/go/pipeline-1.24.trace.xz"
    holds '.threads[0] | .name == "goroutine main.compress" and .path_ns > 0.9 * 12 * 25e6'
    holds '.findings[0] | .kind == "serial" and (.text | test("runs alone in main.compress . main.compute"))'
}

test_a_cut_trace_gives_its_whole_generations() {
    local size
    xz -dc "$TRACES/go/pipeline-1.24.trace.xz" >whole
    size=$(stat -c %s whole)
    report - < <(head -c $((size - 100)) whole)
    has err 'cut short'
    holds '.end_ns - .start_ns | . > 90e6 and . < 12 * 25e6'
    head -c 1000 whole >first
    refuses 1 'Go trace that is cut short.*trace.Stop' report first
}

test_other_versions_are_refused_by_name() {
    printf 'go 1.21 trace\0\0\0more' >old
    printf 'go 1.5 trace\0\0\0\0more' >older
    printf 'go 1.31 trace\0\0\0more' >new
    refuses 1 'Go trace in the format of Go 1.21.*from 1.22 on' report old
    refuses 1 'format of Go 1.5,' report older
    refuses 1 'format of Go 1.31, which this whywait does not know' report new
}

# A thread creates 30,000 goroutines, and runs each to its end. All of them are short, and 1 is main.
test_the_rows_of_a_crowd_of_goroutines_are_shared() {
    LC_ALL=C awk 'function number(value, text) {
            for (text = ""; value > 127; value = int(value / 128)) text = text sprintf("%02X", 128 + value % 128)
            return text sprintf("%02X", value)
        }
        function batch(ticks, data) { print "010101" number(ticks) number(length(data) / 2) data }
        BEGIN {
            print "676F20312E3232207472616365000000"
            for (id = 1; id <= 30000; id++) batch(100 * id, "0E01" number(id) "0000" "1001" number(id) "01" "1105")
            batch(0, "08" number(1000000))
            batch(0, "0405010161")
        }' | basenc --decode --base16 >crowd
    run 0 whywait sql crowd --tsv "SELECT count(*) < 21000, sum(running_ns) FROM threads"
    has out $'^1\t150000000$'
}
