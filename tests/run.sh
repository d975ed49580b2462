#!/usr/bin/env bash
# Usage: run.sh BUILD...      ONLY=regex chooses some of the tests
# Runs each build's unit tests, and every test_* function in cases/, or in the folder CASES, against its binary.
# With SAMPLE=N, each build after the first runs only every Nth of those functions. Which those
# are changes with each commit, so that N commits in a row cover them all.
set -u
tests=$(cd "$(dirname "$0")" && pwd)
readonly MISTIMED=75 SKIPPED=77 TRIES=3

# Prints the result. Returns MISTIMED if an assertion marked with `timing` was what failed.
run_case() {
    local build=$1 file=$2 name=$3 scratch status first=true
    [[ $file != */record*.sh ]] || first=outrank_other_sessions
    scratch=$(mktemp -d)
    # shellcheck disable=SC2016 # for the inner shell
    (cd "$scratch" && BUILD=$build TESTS=$tests setsid --wait timeout -k 5 120 bash -c \
        'source "$TESTS/harness.sh"; source "$1"; "$3"; "$2"' case "$file" "$name" "$first") \
        >"$scratch.log" 2>&1 </dev/null
    status=$?
    name="${build##*/} $(basename "$file" .sh): ${name#test_}"
    case $status in
    0) if [[ -e $scratch/.missed ]]; then echo "miss $name ($(paste -sd ';' "$scratch/.missed"))"; else echo "pass $name"; fi ;;
    "$SKIPPED") echo "skip $name ($(tail -n 1 "$scratch.log"))" ;;
    *) printf 'FAIL %s\n%s\n' "$name" "$(sed 's/^/    /' "$scratch.log")" ;;
    esac
    [[ $status == "$MISTIMED" && -e $scratch/.mistimed ]] || status=0
    rm -rf "$scratch" "$scratch.log"
    return "$status"
}

# Another program's burst of work changes the times in a recording, so such a failure is tried again.
run_recording() {
    local try result
    for ((try = 1; ; try++)); do
        ((try < TRIES)) || local -x LAST_TRY=yes
        if result=$(run_case "$@") || ((try == TRIES)); then break; fi
        echo "again: ${result#FAIL }" | head -n 3 | cut -c 1-200
    done
    echo "$result"
}

run_units() {
    local output
    output=$("$1/unit-tests" 2>&1) || printf 'FAIL %s unit\n%s\n' "${1##*/}" "$output"
    sed -n "s/^\[ *OK *\] /pass ${1##*/} unit: /p" <<<"$output"
}

# run_build BUILD EVERY
run_build() {
    local file name seen=$commits
    [[ unit =~ ${ONLY:-.} ]] && run_units "$1"
    for file in "${CASES:-$tests/cases}"/*.sh; do
        while read -r name; do
            [[ "$(basename "$file") $name" =~ ${ONLY:-.} ]] || continue
            ((seen++ % $2 == 0)) || continue
            if [[ $file == */record*.sh ]]; then
                run_recording "$1" "$file" "$name" # it measures real time, so it runs alone
            else
                while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n; done
                run_case "$1" "$file" "$name" &
            fi
        done < <(grep -o '^test_\w*' "$file")
        wait
    done
}

log=$(mktemp)
trap 'rm -f "$log"' EXIT
# A shallow clone has too few to count, and there the commit's hash stands in for their number.
if [[ $(git -C "$tests" rev-parse --is-shallow-repository 2>/dev/null) == true ]]; then
    commits=$((16#$(git -C "$tests" rev-parse HEAD | cut -c 1-7)))
else
    commits=$(git -C "$tests" rev-list --count HEAD 2>/dev/null || echo 0)
fi
every=1
for build; do
    run_build "$(cd "$build" && pwd)" "$every"
    every=${SAMPLE:-1}
done | tee "$log" | grep -a --line-buffered -v '^pass '
passed=$(grep -ac '^pass ' "$log")
failed=$(grep -ac '^FAIL ' "$log")
skipped=$(grep -ac '^skip ' "$log")
missed=$(grep -ac '^miss ' "$log")
((missed == 0)) || echo "$missed with a known miss"
((skipped == 0)) || echo "$skipped skipped"
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
