#!/usr/bin/env bash
# Usage: run.sh BUILD SECONDS TARGET...
# Runs the targets, one to a CPU. What they find is left in BUILD/fuzz/found.
set -euo pipefail
tests=$(cd "$(dirname "$0")/.." && pwd)
cd "$1/fuzz"
seconds=$2
shift 2
# Each run writes a store and syncs it.
TMPDIR=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR XDG_CACHE_HOME=$TMPDIR WHYWAIT_THREADS=1
export ASAN_OPTIONS=malloc_context_size=4:quarantine_size_mb=32 UBSAN_OPTIONS=print_stacktrace=1

seed() {
    local file name
    mkdir -p found seeds/{text,events,perf,store,notes}
    for file in "$tests"/traces/*.txt* "$tests"/worked/*.txt; do
        name=${file##*/}
        xz -dcf "$file" | sed -n '1,14p; 150,200p' >"seeds/text/$name"
    done
    for file in "$tests"/worked/plain.txt "$tests"/frozen/1.events; do
        ../whywait export "$file" --format events -f -o "seeds/events/${file##*/}"
    done
    cp "$tests"/frozen/1.events seeds/events/written
    xz -dc "$tests/frozen/1.ww.xz" >seeds/store/frozen
    ../whywait import "$tests/worked/plain.txt" -o seeds/store/plain
    xz -dc "$tests/traces/stall-perf.data.xz" >seeds/perf/stall
    # Small ones, of the kinds that are not bundled, where perf may record.
    perf record -B -N -g --switch-events -e cpu-clock -o seeds/perf/samples true || true
    perf record -B -N -z -e cpu-clock -o seeds/perf/zstd true || true
    perf record -B -N -e sched:sched_switch,raw_syscalls:sys_enter -o - true >seeds/perf/pipe || true
}

fuzz() {
    mkdir -p "corpus/$1"
    if "./$1" -max_total_time="$seconds" -entropic=0 -timeout=20 -rss_limit_mb=2048 -artifact_prefix="found/$1-" \
        "corpus/$1" "seeds/$1" >"$1.log" 2>&1; then
        echo "$1: nothing found; $(tail -n 1 "$1.log")"
    else
        echo "$1: FOUND $(grep -m 1 -E 'SUMMARY|ERROR' "$1.log"); see $PWD/$1.log"
    fi
}

seed >/dev/null 2>&1
for target; do
    while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n; done
    fuzz "$target" &
done | tee results
wait
! grep -q FOUND results
