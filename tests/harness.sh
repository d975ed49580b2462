# shellcheck shell=bash
# What every case can use. A case runs in an empty folder, and fails at its first failing command.
set -eEuo pipefail
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
export PATH="$BUILD:$PATH" XDG_CACHE_HOME="$PWD/.cache" XDG_STATE_HOME="$PWD/.state" LC_ALL=C.UTF-8
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99
export TRACES="$TESTS/traces" WORKED="$TESTS/worked"
readonly SCRATCH=$PWD
unset DEBUGINFOD_URLS NO_COLOR TMUX DEPENDS_ON_TIMING
# shellcheck source=tests/screen.sh
source "$TESTS/screen.sh"
# shellcheck source=tests/ftrace.sh
source "$TESTS/ftrace.sh"
# shellcheck source=tests/recording.sh
source "$TESTS/recording.sh"

# A failed case must not leave a recorder running.
leave_nothing() {
    jobs -p | xargs -r kill 2>/dev/null || true
    [[ ! -e tmux.socket ]] || close_terminal
}
trap leave_nothing EXIT

fail() {
    printf '%s\n' "$@" >&2
    [[ -n ${DEPENDS_ON_TIMING:-} ]] || exit 1
    touch "$SCRATCH/.mistimed"
    exit 75
}

# timing ASSERTION...: marks an assertion about a length of time or a rate, which other load on the
# machine can make false. If it fails, a case that records is run again, up to three times in all. Any
# other failure is final, and so is a wrong diagnosis: with three tries, one that is right half the
# time would pass seven runs in eight.
timing() {
    [[ $1 =~ ^(is|about|holds|has|lacks|see)$ ]] || fail "$1 cannot be marked with timing"
    [[ ! $* =~ \.(findings|causes|site|kind|name|text|waker_name)([^a-z_]|$) ]] ||
        fail "an assertion about the diagnosis cannot be marked with timing: $*"
    DEPENDS_ON_TIMING=yes "$@"
}

# known_miss WHAT ASSERTION...: states the right answer where whywait is known not to give it. If the
# assertion fails the case goes on, and is shown and counted as a known miss and not as passed.
known_miss() {
    ("${@:2}") 2>/dev/null || echo "$1" >>"$SCRATCH/.missed"
}

skip() {
    echo "$*"
    exit 77
}

# run STATUS COMMAND...: leaves its output in the files out and err.
run() {
    local wanted=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    ((status == wanted)) || fail "$* exited with $status, not $wanted" "$(cat out err)"
}

# has FILE REGEX...
has() {
    local file=$1 pattern
    shift
    for pattern; do grep -Eq -- "$pattern" "$file" || fail "no '$pattern' in:" "$(cat "$file")"; done
}

lacks() {
    ! grep -Eq -- "$2" "$1" || fail "'$2' is in:" "$(cat "$1")"
}

# refuses STATUS REGEX ARGUMENT...: whywait fails with one line, and prints no result.
refuses() {
    run "$1" whywait "${@:3}"
    has err "^whywait: .*$2"
    [[ $(wc -l <err) == 1 && ! -s out ]] || fail "more than one line:" "$(cat out err)"
}

# Whatever else a case asks of a report, its levels sum to its window.
report() {
    run 0 whywait report --json "$@"
    holds '.concurrency == null or .threads == [] or ((.concurrency | add) - (.detail_ns // (.end_ns - .start_ns)) | fabs) < 1000'
}

why() { run 0 whywait why --json "$@"; }

# shellcheck disable=SC2016 # jq's variables
readonly JQ_WORDS='
    def ms: if type == "number" then . / 1e6 else map_values(. / 1e6) end;
    def thread($name): first(.threads[] | select(.name == $name));
    def object($pattern): first(.objects[] | select(.name | test($pattern)));'

query() { jq -cr "$JQ_WORDS $1" out; }

# is FILTER VALUE: of the last JSON output.
is() {
    local found
    found=$(query "$1")
    [[ $found == "$2" ]] || fail "$1" "  is $found" " not $2"
}

# about FILTER MS: within a millisecond.
about() {
    [[ $(query "($1 | ms) - $2 | fabs < 1") == true ]] || fail "$1 is $(query "$1 | ms") ms, not $2"
}

# holds CONDITION
holds() {
    [[ $(query "$1") == true ]] || fail "not so: $1" "$(query . | cut -c 1-3000)"
}

# until_true COMMAND...: waits for a state, for ten seconds at most.
until_true() {
    local deadline=$((SECONDS + 10))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.02
    done
}

# unpacked NAME: the path of a bundled trace that is kept compressed.
unpacked() {
    xz -dc "$TRACES/$1.xz" >"$1"
    echo "$1"
}
