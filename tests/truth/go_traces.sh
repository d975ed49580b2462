# shellcheck shell=bash
# One Go program writes its own trace while whywait records it from outside. Go's tool checks what
# whywait reads in that trace, and the trace checks what whywait saw from outside.

# shellcheck source=tests/truth/goroutines.sh
source "$TRUTH/goroutines.sh"
# shellcheck source=tests/languages/go_waits.sh
source "$TRUTH/../languages/go_waits.sh"

# Its goroutine, start, end, kind of object, place, and who ended it.
long_waits_of_goroutines() {
    whywait sql "$1" --tsv "SELECT waits.tid, waits.start_ns, waits.end_ns, objects.kind, site, coalesce(other.tid, 0)
        FROM waits JOIN objects ON objects.id = object LEFT JOIN threads AS other ON other.id = waker
        WHERE waits.name LIKE 'goroutine%' AND duration_ns > $2 AND site LIKE 'main.%'
            AND objects.kind IN ('mutex', 'sleep')" | tail -n +2
}

# Both have the same clock. A wait that polls saw must be one of the trace's, at the same place, with
# edges within 25 ms and the same holder.
compare_with_own_trace() {
    awk -F '\t' 'NR == FNR { exact[NR] = $0; next }
        {
            is_found = 0
            for (i in exact) {
                split(exact[i], own)
                if (own[1] != $1 || own[5] != $5 || (own[2] - $2) ^ 2 > 25e6 ^ 2 || (own[3] - $3) ^ 2 > 25e6 ^ 2) continue
                is_found = 1
                if ($4 == "mutex") { locks++; right += own[6] == $6; wrong += $6 && own[6] != $6 }
            }
            all++
            found += is_found
        }
        END {
            printf "timed %d of %d waits are in its trace; of %d holders %d agree and %d differ\n", found, all, locks, right, wrong
            if (locks < 20 || found < 0.95 * all || right < 0.9 * locks || wrong > 0.02 * locks) print "fault it disagrees with its trace"
        }' <(long_waits_of_goroutines trace.out 0) <(long_waits_of_goroutines run.ww 30e6) >>expected
}

scene_go_recorded_both_ways() {
    build_go 1.24 ../languages/traced.go
    expect 'main.post' 'main.audit'
    record -- "$program" server trace.out 50
    waits_by_go "$BUILD/truth/go-1.24/bin/go" trace.out >theirs
    waits_by_whywait trace.out >ours
    differing_waits theirs ours | tee differing
    [[ -s ours && ! -s differing ]] || echo "fault its waits are not those of go tool trace" >>expected
    compare_with_own_trace
}
