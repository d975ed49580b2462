# shellcheck shell=bash
# The manual's commands that record, on the examples and for a moment each.

# shellcheck source=tests/manual.sh
source "$TESTS/manual.sh"

give_programs() {
    mkdir -p given/build
    cp hot_lock given/build/app.debug
    strip -o given/app hot_lock
    ln -s app given/player
    printf 'all:\n\t@true\n' >given/Makefile
    (cd given && whywait record -o stripped.ww ./app 2>/dev/null)
}

# Sets SERVER and PORT. The service has a name of its own, so that no other program is recorded.
start_service() {
    ln -s server "render$$"
    "./render$$" pool 127.0.0.1:0 >address &
    SERVER=$!
    until_true test -s address
    PORT=$(cut -d: -f2 address)
}

# The examples' pid, port and name become the service's, and whatever would go on is soon stopped.
aimed_at_service() {
    local command=${1//4242/$SERVER}
    command=${command//8000/$PORT}
    command=${command//--name postgres/--name render$$}
    [[ $command != *--on-stall* || $command == *--duration* ]] || command+=' --duration 10s'
    echo "${command//--duration 10s/--duration 200ms}"
}

watches() {
    shell "$1"
    see 'Recent stalls'
    quit
}

records() {
    local file
    gives_something "$1"
    for file in here/*.ww here/perf.data; do
        [[ ! -e $file || -e given/${file#*/} ]] || report "$file"
    done
}

# try_in FOLDER COMMAND
try_in() {
    trap - EXIT
    mkdir "$1" && cp -a given "$1" && cd "$1" || return
    case $2 in
    *--on-stall*) as_typed "$2" ;; # with no stall, it saves nothing
    *) HOME=$PWD records "$2" ;;   # perf keeps a cache there
    esac
}

# Most of a short recording is a wait for the kernel to let go, so three run at a time.
test_the_commands_that_record_run() {
    as_root
    give_programs
    start_service
    local command commands try tries=()
    mapfile -t commands < <(manual_commands | grep -E "$NEEDS_RECORDING")
    ((${#commands[@]} > 8))
    for command in "${commands[@]}"; do
        [[ $command != *'perf record'* ]] || command -v perf >/dev/null || continue
        command=$(aimed_at_service "$command")
        if [[ $command == *'top --'* ]]; then
            watches "${command#sudo }"
            continue
        fi
        ((${#tries[@]} < 3)) || wait "${tries[-3]}"
        try_in "try${#tries[@]}" "$command" &
        tries+=($!)
    done
    for try in "${tries[@]: -3}"; do wait "$try"; done
}
