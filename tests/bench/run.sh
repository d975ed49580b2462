#!/usr/bin/env bash
# Usage: run.sh BUILD [PART...]
# Each part is a file here. Figures are ratios within this one run; docs/performance.md has the method.
set -euo pipefail
# The imports' traces are recorded through tracefs. Where it is not mounted, only this run sees it.
if ((EUID == 0)) && ! mountpoint -q /sys/kernel/tracing && unshare --mount true 2>/dev/null; then
    exec unshare --mount sh -c 'mount -t tracefs tracefs /sys/kernel/tracing && exec "$@"' sh "$0" "$@"
fi
BENCH=$(cd "$(dirname "$0")" && pwd)
BUILD=$(cd "$1" && pwd)
shift
scratch=$(mktemp -d "$BUILD/bench/run.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PATH="$BUILD:$BUILD/bench:$PATH" XDG_CACHE_HOME="$scratch/cache" LC_ALL=C.UTF-8

calculate() { awk "BEGIN { printf \"%.${2:-2}f\", $1 }"; }
median() { sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

# verdict WHAT VALUE LIMIT UNIT
verdict() {
    printf '%-58s %9s %-3s at most %-7s %s\n' "$1" "$2" "$4" "$3" \
        "$(awk "BEGIN { print $2 <= $3 ? \"pass\" : \"MISS\" }")"
}

note() { printf '%-58s %9s %s\n' "$@"; }

family() {
    local child children=()
    echo "$1"
    { read -ra children <"/proc/$1/task/$1/children"; } 2>/dev/null || true
    for child in "${children[@]}"; do family "$child"; done
}

# of_family PID FILE: that file of /proc for it and its descendants.
of_family() {
    local pid files=()
    for pid in $(family "$1"); do files+=("/proc/$pid/$2"); done
    cat "${files[@]}" 2>/dev/null || true
}

# With those of the children that have ended.
cpu_ticks() { of_family "$1" stat | awk '{ sum += $14 + $15 + $16 + $17 } END { print sum }'; }
memory_kb() { of_family "$1" smaps_rollup | awk '$1 == "Pss:" { sum += $2 } END { print sum }'; }

echo "$(nproc) CPUs, Linux $(uname -r), as $(id -un)"
(($#)) || set -- import large record servers goroutines asyncio virtual_threads watch runtimes whatif
for part; do
    printf '\n%s\n' "$part"
    # shellcheck disable=SC1090 # each part is checked by itself
    source "$BENCH/$part.sh"
done
