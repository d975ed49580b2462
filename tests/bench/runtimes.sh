# shellcheck shell=bash
# What recording costs a program in each language: its own wall time, timed from inside the recording.
# RUNTIMES='python java' chooses some.

readonly RUNTIME_PAIRS=21

# runtime_cost WHAT COMMAND: runs it with and without the recorder by turns. A machine's speed drifts,
# so each run is compared with its neighbour, and the figure is the median of those ratios.
runtime_cost() {
    local pair timed="TIMEFORMAT=%R; { time $2 >/dev/null 2>&1; } 2>>"
    rm -f alone recorded
    for ((pair = 0; pair < RUNTIME_PAIRS; pair++)); do
        ((pair % 2)) || bash -c "$timed alone"
        whywait record --force -o run.ww -- bash -c "$timed recorded" >/dev/null 2>&1
        ((pair % 2 == 0)) || bash -c "$timed alone"
    done
    paste alone recorded | awk '{ printf "%.1f\n", 100 * ($2 / $1 - 1) }' | sort -g >costs
    verdict "$1, more wall time" "$(median <costs)" 5 %
    note '  alone it takes' "$(median <alone)" "s; the pairs range from $(head -n 1 costs) to $(tail -n 1 costs)%"
}

# built_cost RUNTIME WHAT COMMAND BUILDER...: it is skipped if it cannot be built.
built_cost() {
    if [[ " ${RUNTIMES:-$1} " != *" $1 "* ]]; then
        return
    elif "${@:4}" >/dev/null 2>&1; then
        runtime_cost "$2" "$3"
    else
        note "$2" skipped "it needs $4"
    fi
}

languages=$BENCH/../languages
export GOCACHE=$BUILD/go-cache
built_cost python 'Python, a pool of threads' "/usr/bin/python3 $languages/work.py" /usr/bin/python3 --version
built_cost go 'Go, a pool of goroutines' ./work go build -o work "$languages/work.go"
built_cost rust 'Rust, a pool behind a channel' ./work rustc -O -g -o work "$languages/work.rs"
built_cost openmp 'OpenMP, a stencil' './work 1000' g++ -O2 -g -fopenmp -o work "$languages/stencil.cpp"
built_cost java 'Java, an HTTP server and its clients' 'java Shop 0 load' javac -g -d . "$languages/Shop.java"
built_cost node 'Node, an HTTP server and its client' "node $languages/shop.js 0 load" node --version
