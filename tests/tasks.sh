# shellcheck shell=bash
# Words for made-up traces of a Go server, in the events format. Its one thread is idle throughout,
# so all that is known comes from the notes about its goroutines. Times are in milliseconds.

# at_line NAME LINE [CALLER]: declares the site NAME, in the program's own code.
at_line() { echo "site $1 function=main.$1 file=/app/shop.go line=$2 caller=${3:-serve}"; }

go_program() {
    cat <<-EOT
		whywait-events 1
		cpus 2
		process shop pid=100 born=1
		thread m0 tid=100 name=shop process=shop
		object poll kind=poll
		site goexit function=runtime.goexit file=/go/src/runtime/asm_amd64.s line=1
		site serve function="net/http.(*conn).serve" file=/go/src/net/http/server.go line=1 caller=goexit
		$(at_line checkout 10 && at_line price 20 checkout && at_line charge 30 checkout)
		$(at_line repeat 35 goexit && at_line refresh 40 repeat && at_line nap 50 repeat)
		$(at_line audit 60 goexit)
		$(at_line main 70 goexit && at_line crunch 80 goexit)
		1ms run m0
	EOT
}

go_server() {
    go_program
    echo 'endpoint api name=10.0.0.1:80 process=shop'
    echo "2ms block m0 poll reason=unseen"
    echo '1000ms wake m0'
}

# g MS GOROUTINE STEP...: a note from a source that polls.
g() { echo "$1ms task ${*:2} slack=${SLACK:-2ms}"; }

# serves GOROUTINE: it has the connection of the same number, and waits for its client.
serves() { g 3 "$1" connection "connection=$1" && idles 3 "$1"; }
idles() { g "$1" "$2" wait network "connection=$2" site=serve; }
locks() { g "$1" "$2" wait "${KIND:-mutex}" "address=${4:-0x100}" "site=${3:-price}"; }
calls() { g "$1" "$2" wait network label=10.0.0.9:5432 "site=$3"; }
naps() { g "$1" "$2" wait timer "site=${3:-nap}"; }

# request CONNECTION FROM TO
request() { echo "$3ms request m0 api start=$2ms left=$2ms resumed=$3ms connection=$1"; }

quick_requests() {
    local at
    for ((at = 700; at < 900; at += 2)); do request 99 $at $((at + 1)); done
}

# Goroutine 7 holds a mutex across a call from 100 to 400 ms, and two requests wait for it.
# The argument is the note that names the holder.
held_across_a_call() {
    go_server
    serves 1 && serves 2 && naps 3 7 && naps 3 8
    calls 100 7 refresh && naps 400 7
    locks 110 1 && locks 200 2 && idles 400 1 && idles 400 2
    [[ -z $1 ]] || echo "$1"
    request 1 110 400 && request 2 200 400 && quick_requests
}

first_finding_has() {
    report trace
    query '.findings[0].text' >finding
    has finding "$@"
}

tasks_are() { rows_of "SELECT name FROM threads WHERE kind != 'thread' ORDER BY tid" "$1"; }

rows_of() {
    run 0 whywait sql --json trace "$1"
    is '[.[] | [.[] | select(. != null) | tostring] | join(" ")] | join(", ")' "$2"
}

# holders_of GOROUTINE EXPECTED: of each part of its waits for locks, "FROM-TO HOLDER CERTAINTY".
holders_of() {
    rows_of "SELECT (w.start_ns / 1000000) || '-' || (w.end_ns / 1000000) AS time, h.tid,
                    iif(h.tid, w.certainty, NULL) AS how
             FROM waits w JOIN threads t ON t.id = w.thread JOIN objects o ON o.id = w.object
             LEFT JOIN threads h ON h.id = w.waker
             WHERE t.tid = $1 AND o.kind NOT IN ('socket', 'sleep') ORDER BY w.start_ns" "$2"
}

# Six goroutines take turns at two slots, each for a call of 20 ms.
take_turns() {
    local at g
    go_server
    for g in 1 2 3 4 5 6; do serves $g; done
    for ((at = 100, g = 0; at < 600; at += 10, g = (g + 1) % 6)); do
        KIND=$1 locks $at $((g + 1)) charge
        calls $((at + 38)) $((g + 1)) charge && idles $((at + 58)) $((g + 1))
    done
    for ((at = 100, g = 0; at < 600; at += 10, g = (g + 1) % 6)); do
        request $((g + 1)) $at $((at + 58))
    done
}

# streams GOROUTINE FROM TO HANDLER: one that makes a call.
streams() { g "$2" "$1" serve "label=$4" site=charge && calls "$2" "$1" charge && g "$3" "$1" end; }

# The main goroutine starts two workers and waits for both. One computes, on the thread m1.
batch() {
    local at
    go_program
    echo 'thread m1 tid=101 name=shop process=shop'
    echo '10ms block m0 poll reason=unseen' && echo '10ms run m1'
    g 2 1 run on=m0 main=1 && g 10 1 wait group site=main
    g 10 2 start by=1 && g 10 2 run on=m1
    g 10 3 start by=1 && naps 10 3 && g 200 3 end
    for ((at = 12; at < 900; at += 4)); do echo "${at}ms sample m1 site=crunch weight=4000000"; done
    g 900 2 end && g 900 1 run on=m0
    printf '%s\n' '900ms wake m0' '900ms run m0' '900ms block m1 poll reason=unseen' \
        '910ms exit m1' '910ms exit m0'
}

# Two goroutines take two mutexes in opposite orders.
crosswise() {
    go_server
    g 3 1 wait group site=main main=1
    locks 100 2 refresh 0x100 && locks 101 3 audit 0x200
    [[ $1 == unnamed ]] || { g 110 2 holder by=3 inferred=1 && g 110 3 holder by=2 inferred=1; }
}

# random_notes SEED: notes that follow no rule, about a few tasks, locks and connections.
random_notes() {
    go_server
    awk -v seed="$1" '
        function pick(words,    all) { return all[1 + int(rand() * split(words, all))] }
        function below(limit) { return int(rand() * limit) }
        BEGIN {
            srand(seed)
            steps = "start run ready wait wait wait wait wait unseen end holder holder connection serve served"
            waits = "other mutex mutex rwmutex semaphore pool send receive select group join timer network idle"
            for (time = 3; time < 990; time += below(4)) {
                step = pick(steps)
                printf "%dms task %d %s %s by=%d address=%d connection=%d site=%s slack=%dms at=%dms", time,
                    1 + below(8), step, step == "wait" ? pick(waits) : "", below(9), below(3), below(4),
                    pick("price charge nap"), below(3) * below(9), below(4) ? time : below(time)
                printf " inferred=%d main=%d exact=%d %s\n", below(2), !below(200), !below(300), pick("on=m0 x=")
            }
            for (count = below(2) * 40; count--;) {
                start = 3 + below(800)
                printf "%dms request m0 api start=%dms connection=%d\n", start + below(180), start, below(4)
            }
        }'
}
