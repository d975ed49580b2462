# shellcheck shell=bash
# What recording costs a program in each language: its own wall time, timed from inside the recording.

# runtime_cost WHAT COMMAND: takes turns with and without the recorder.
runtime_cost() {
    local timed="TIMEFORMAT=%R; { time $2 >/dev/null 2>&1; } 2>>"
    rm -f alone recorded
    for _ in $(seq 11); do
        bash -c "$timed alone"
        whywait record --force -o run.ww -- bash -c "$timed recorded" >/dev/null 2>&1
    done
    verdict "$1, more wall time" \
        "$(calculate "100 * ($(median <recorded) / $(median <alone) - 1)" 1)" 5 %
}

# built_cost WHAT COMMAND BUILDER...: it is skipped if it cannot be built.
built_cost() {
    if "${@:3}" >/dev/null 2>&1; then
        runtime_cost "$1" "$2"
    else
        note "$1" skipped "it needs $3"
    fi
}

languages=$BENCH/../languages
export GOCACHE=$PWD/go-cache
built_cost 'Python, a pool of threads' "/usr/bin/python3 $languages/work.py" /usr/bin/python3 --version
built_cost 'Go, a pool of goroutines' ./work go build -o work "$languages/work.go"
built_cost 'Rust, a pool behind a channel' ./work rustc -O -g -o work "$languages/work.rs"
built_cost 'OpenMP, a stencil' './work 1000' g++ -O2 -g -fopenmp -o work "$languages/stencil.cpp"
built_cost 'Java, an HTTP server and its clients' 'java Shop 0 load' javac -g -d . "$languages/Shop.java"
built_cost 'Node, an HTTP server and its client' "node $languages/shop.js 0 load" node --version
