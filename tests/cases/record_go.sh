# shellcheck shell=bash
# Recordings of goroutines. Their waits never end, so nothing here depends on the machine's speed.

# Makes a stripped ./goroutines.
build_go() {
    go version >/dev/null 2>&1 || skip 'it needs go'
    GOCACHE=$BUILD/go-cache go build -ldflags='-s -w' -o goroutines "$TESTS/languages/goroutines.go"
}

# record_waiting [PREFIX...]: the program outlives the recording by a moment, until its input ends.
record_waiting() { record --duration 1500ms -- sh -c 'sleep 1.8 | "$@" ./goroutines' sh "$@"; }

has_every_wait() {
    holds 'any(.findings[]; .text | test("^Deadlock.*transfer.*transfer"))'
    holds 'any(.causes[]; .text | test("^locked out .*refreshRates.*mutex in main.quote"))'
    holds 'any(.causes[]; .text | test("^locked out .*refreshRates.*rwlock in main.search"))'
    lacks out peekAtRates
    run 0 whywait sql --tsv run.ww "SELECT site, object_name FROM waits WHERE name LIKE 'goroutine %'"
    has out '^main\.produce .*chan string of 2 slots'
    has out '^main\.consume .*chan int'
    has out '^main\.choose .*select'
    has out '^main\.gather .*wait group'
    has out '^main\.awaitSignal .*condition'
    has out '^main\.fetch .*socket 127\.0\.0\.1:[0-9]+'
    has out '^main\.doze .*timer'
}

test_a_stripped_go_server_shows_each_wait_and_the_holders() {
    as_root
    build_go
    record_waiting
    has_every_wait
}

test_goroutines_are_read_in_a_container() {
    as_root
    build_go
    record_waiting unshare --pid --fork
    has_every_wait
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
