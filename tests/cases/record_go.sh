# shellcheck shell=bash
# Recordings of goroutines. Their waits never end, so nothing here depends on the machine's speed.

# build_go [FLAG...]: a stripped ./goroutines.
build_go() {
    go version >/dev/null 2>&1 || skip 'it needs go'
    GOCACHE=$BUILD/go-cache CGO_ENABLED=0 go build -ldflags='-s -w' "$@" -o goroutines "$TESTS/languages/goroutines.go"
}

# record_waiting [PREFIX...]: launches it, and ends it a second after all its requests wait.
record_waiting() {
    mkfifo -m a+rw said
    # shellcheck disable=SC2016 # for the inner shell
    record sh -c '(read -r _ <said && sleep 1) | "$@" ./goroutines >said' sh "$@"
}

# long_waits: lines of "function|object|the holder's function" in the file `waits`.
long_waits() {
    run 0 whywait sql --json run.ww "
        WITH long AS (SELECT * FROM waits WHERE name LIKE 'goroutine %' AND duration_ns > 3e8)
        SELECT site, object_name, (SELECT site FROM long AS held WHERE held.thread = long.waker) AS holder FROM long"
    jq -r '.[] | "\(.site)|\(.object_name)|\(.holder // "")"' out >waits
}

has_every_wait() {
    long_waits
    has waits '^main\.quote .*\|mutex.*\|main\.refreshRates '
    has waits '^main\.search .*\|rwlock.*\|main\.refreshRates '
    has waits '^main\.produce .*\|.*chan string of 2 slots.*\|$'
    has waits '^main\.consume .*\|.*chan int.*\|$'
    has waits '^main\.choose .*\|select.*\|$'
    has waits '^main\.gather .*\|wait group.*\|$'
    has waits '^main\.awaitSignal .*\|condition.*\|$'
    has waits '^main\.fetch .*\|socket 127\.0\.0\.1:[0-9]+\|$'
    has waits '^main\.doze .*\|timer\|$'
    lacks waits peekAtRates
}

test_a_stripped_go_server_shows_each_wait_and_the_holders() {
    as_root
    build_go
    record_waiting
    holds 'any(.findings[]; .text | test("deadlock.*transfer"; "i"))'
    has_every_wait
}

test_goroutines_are_read_in_a_container_and_at_any_address() {
    as_root
    build_go -buildmode=pie
    record_waiting unshare --pid --fork
    has_every_wait
    # Its main goroutine is in a system call, whose thread has another number inside.
    run 0 whywait sql --tsv run.ww "SELECT object_name FROM waits WHERE site LIKE 'main.main %'"
    has out '^pipe '
}

# The runtime never looks at the names of its own fields, so the program runs as before.
test_a_go_layout_that_does_not_check_out_gives_threads_and_a_warning() {
    as_root
    build_go
    LC_ALL=C sed -i 's/atomicstatus/atomicstatuz/g' goroutines
    record ./goroutines batch
    holds 'any(.warnings[]; test("Go program shows only its threads, since its runtime.s layout"))'
    holds '.threads != [] and all(.threads[]; .name | startswith("goroutine ") | not)'
}
