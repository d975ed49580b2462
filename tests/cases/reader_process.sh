# shellcheck shell=bash
# Only damage in the file may give a partial result. Any other failure of reading is an error.

long_trace() { "$BUILD/bench/generate" 1 200000 8 8 >trace; }

nothing_is_kept() {
    [[ -z $(find . -name '*.ww*' -o -path './.cache/*' -type f) ]] || fail "$(find . -type f)"
}

# faulty_reading ARGUMENT...: whywait fails, under the faults that the environment names.
faulty_reading() {
    LD_PRELOAD=$BUILD/fail_read.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
        run 1 whywait "$@"
    lacks err 'cut short|damaged'
    nothing_is_kept
}

# begin_reading ARGUMENT...: whywait has read most of a trace from a pipe, and waits for the rest.
begin_reading() {
    [[ -p pipe ]] || mkfifo pipe
    whywait "$@" >out 2>err &
    exec 3>pipe
    head -n -10 trace >&3
    reader=$(grep -ls "^PPid:.$!$" /proc/[0-9]*/status | cut -d / -f 3 || true)
}

test_a_killed_reader_is_an_error() {
    local signal reader
    long_trace
    for signal in KILL SEGV TERM; do
        begin_reading import pipe -o run.ww
        kill -s "$signal" "$reader"
        [[ $signal != TERM ]] || exec 3>&-
        wait $! && fail "SIG$signal: the import succeeded"
        exec 3>&-
        has err '^whywait: pipe: (the process that was reading it|cancelled)'
        lacks err 'cut short|damaged'
        nothing_is_kept
    done
}

test_a_stopped_reader_goes_on() {
    local reader
    long_trace
    begin_reading report --json pipe
    kill -STOP $! "$reader"
    kill -CONT $! "$reader"
    tail -n 10 trace >&3
    exec 3>&-
    wait $!
    is .switches "$(grep -c sched_switch trace)"
    lacks err 'cut short'
}

test_a_failing_disk_is_not_blamed_on_the_file() {
    local file
    long_trace
    gzip -1k trace
    for file in trace trace.gz "$(unpacked stall-perf.data)"; do
        FAULT_FILE=$file FAULT_BYTE=$(($(stat -c %s "$file") * 3 / 4)) faulty_reading report "$file"
        has err 'cannot read it: Input/output error'
    done
}

test_a_reader_without_memory_is_an_error() {
    long_trace
    FAULT_MEMORY=1000000 faulty_reading report trace
    has err 'trace: reading it ran out of memory'
}
