#!/usr/bin/env bash
# Usage, as root: [ONLY='SCENE GROUP...'] [KEEP=DIR] [FROM=DIR] run.sh BUILD
# Plays scenes and prints a score. A scene is a function scene_NAME, written with what stage.sh
# offers, and its group is the name of its file. README.md has the method.
set -euo pipefail
TRUTH=$(cd "$(dirname "$0")" && pwd)
BUILD=$(cd "$1" && pwd)
export TRUTH BUILD PATH="$BUILD:$BUILD/truth:$PATH:/usr/sbin" LC_ALL=C.UTF-8
readonly SCENE_SECONDS_MAX=120
right=0
wrong=()
missed=()

# chosen WORD...: whether ONLY has one of the words, in which it may use * as the shell does.
chosen() {
    local word pattern patterns
    read -ra patterns <<<"${ONLY:-*}"
    for word; do
        for pattern in "${patterns[@]}"; do
            # shellcheck disable=SC2053 # it is meant as a pattern
            [[ $word != $pattern ]] || return 0
        done
    done
    return 1
}

# play FILE NAME: leaves NAME.ww, NAME.expected and NAME.latencies among the results.
play() {
    local stage status=0
    stage=$(mktemp -d /tmp/whywait-truth.XXXXXX)
    chmod a+rwx "$stage"
    # shellcheck disable=SC2016 # the inner shell expands them
    (cd "$stage" && exec timeout --foreground "$SCENE_SECONDS_MAX" \
        bash -c 'source "$TRUTH/stage.sh"; source "$1"; "scene_$2"' scene "$1" "$2") \
        </dev/null >"$results/$2.log" 2>&1 || status=$?
    rm -f "$results/$2".{ww,expected,latencies}
    if ((status == 0)); then
        mv "$stage/run.ww" "$results/$2.ww" &&
            mv "$stage/expected" "$results/$2.expected" &&
            cat "$stage"/latencies* >"$results/$2.latencies" || status=$?
    fi
    rm -rf "$stage"
    return $status
}

# judge NAME: prints its faults on one line, its known misses on the next, and then the first finding.
judge() {
    local from
    from=$(sed -n 's/^from //p' "$results/$1.expected")
    XDG_CACHE_HOME="$scratch/cache" whywait report --json ${from:+--from "$from"} "$results/$1.ww" 2>>"$results/$1.log" |
        jq -er --rawfile expected "$results/$1.expected" \
            --slurpfile latencies "$results/$1.latencies" -f "$TRUTH/judge.jq"
}

# count NAME FAULTS [KNOWN_MISSES]
count() {
    if [[ -n $2 ]]; then
        echo "FAIL $1: $2"
        wrong+=("$1")
    elif [[ -n ${3:-} ]]; then
        echo "miss $1: $3"
        missed+=("$1")
    else
        echo "pass $1"
        right=$((right + 1))
    fi
}

score_scene() {
    local file=$1 name=$2 verdict lines
    [[ -z ${FROM:-} || -e $results/$name.ww ]] || return 0
    if { [[ -n ${FROM:-} ]] || play "$file" "$name"; } && verdict=$(judge "$name"); then
        mapfile -t lines <<<"$verdict"
        count "$name" "${lines[0]}" "${lines[1]}"
        echo "     ${lines[2]}"
    else
        count "$name" 'did not run'
        tail -n 8 "$results/$name.log" | sed 's/^/     /'
    fi
}

# harmless.sh checks the recorded program instead of a finding, so it gives its own verdicts.
score_harmlessness() {
    local verdict name before=${#wrong[@]}
    while read -r verdict name; do
        case $verdict in
        pass) count "$name" '' ;;
        FAIL) count "$name" 'see harmless.sh' ;;
        *) echo "     $verdict $name" ;;
        esac
    done < <("$TRUTH/harmless.sh" "$BUILD")
    wait $! || ((${#wrong[@]} > before)) || count harmless 'did not run'
}

if [[ -z ${FROM:-} && $(id -u) != 0 ]]; then
    echo 'The scenes record the kernel, which needs root.' >&2
    exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
results=${FROM:-${KEEP:-$scratch}}
mkdir -p "$results"
results=$(cd "$results" && pwd)

while IFS=: read -r file function; do
    name=${function#scene_}
    if chosen "$name" "$(basename "$file" .sh)"; then score_scene "$file" "$name"; fi
done < <(grep -Ho '^scene_[a-z0-9_]*' "$TRUTH"/*.sh)
if [[ -z ${FROM:-} && -e $TRUTH/harmless.sh ]] && chosen harmless; then score_harmlessness; fi

played=$((right + ${#missed[@]} + ${#wrong[@]}))
echo "$right of $played right${missed[*]:+; known misses: ${missed[*]}}${wrong[*]:+; wrong: ${wrong[*]}}"
((played > 0 && ${#wrong[@]} == 0))
