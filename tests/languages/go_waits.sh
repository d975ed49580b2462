# shellcheck shell=bash
# The waits in one of Go's own traces, as Go's tool sees them and as whywait does. Each is a line of
# its goroutine, its start and its length in nanoseconds, its waker and its innermost function.

# waits_by_go GO TRACE: those that begin and end in it, and not in one tick of 64 ns. Whoever passes on
# the end of a sleep or of a wait for the network is no waker.
waits_by_go() {
    "$1" tool trace -d=parsed "$2" | awk '
        function value(key) { return match($0, " " key "=-?[0-9]+") ? substr($0, RSTART + length(key) + 2, RLENGTH - length(key) - 2) : "" }
        / StateTransition / { waiter = "" }
        /Running->Waiting/ && !/Reason="(preempted)?"/ {
            waiter = value("GoID")
            start[waiter] = value("Time")
            is_passed_on[waiter] = /Reason="(network|sleep)"/
            place[waiter] = ""
        }
        /^\t[^\t]/ && waiter != "" && place[waiter] == "" { place[waiter] = $1 }
        /Waiting->Runnable/ && value("GoID") in start {
            woken = value("GoID")
            waker = value("G") < 0 || is_passed_on[woken] ? 0 : value("G")
            if (value("Time") - start[woken] >= 32)
                printf "%s %s %.0f %s %s\n", woken, start[woken], value("Time") - start[woken], waker, place[woken]
            delete start[woken]
        }' | sort -k 1,1n -k 2,2n
}

waits_by_whywait() {
    whywait sql "$1" --tsv "SELECT waits.tid, waits.start_ns, duration_ns,
            CASE objects.kind WHEN 'socket' THEN 0 ELSE coalesce(other.tid, 0) END, function
        FROM waits JOIN stacks ON stacks.id = waits.stack JOIN objects ON objects.id = object
        LEFT JOIN threads AS other ON other.id = waker
        WHERE cause != 'unfinished' AND function NOT LIKE '%syscall%'
            AND waits.start_ns > (SELECT min(start_ns) FROM threads)
        ORDER BY 1, 2" | tail -n +2 | tr '\t' ' '
}

# differing_waits FILE FILE: Go's tool moves an event by some nanoseconds to keep times apart.
differing_waits() {
    paste -d ' ' "$1" "$2" | awk '$1 != $6 || ($2 - $7) ^ 2 > 4e6 || ($3 - $8) ^ 2 > 4e6 || $4 != $9 || $5 != $10'
}
