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

# The cases for requests write traces of sockets, which no bundled text has.
sockets() {
    # shellcheck disable=SC2016 # for the inner shell
    TESTS=$tests bash -c 'source "$1/ftrace.sh" && source "$1/cases/requests.sh" && "$2"' sockets "$tests" "$1"
}

# unpacked_frame JOURNAL: its first frame, as journal.c takes one. The sizes follow 20 bytes of header.
unpacked_frame() {
    local facts events
    read -r facts events < <(od -An -j 20 -N 8 -t u4 "$1")
    head -c $((28 + facts)) "$1" | tail -c "$facts" | zstd -d
    printf %s --events--
    head -c $((28 + facts + events)) "$1" | tail -c "$events" | zstd -d
}

seed_journals() {
    local name
    cp "$tests/corpus/cpu_quota.journal" seeds/journal/whole
    for name in noisy_neighbour:0.1 php_full_pool:0.1 python_lock:0.06 go_file_lock:0.05; do
        ../corpus/scrub "$tests/corpus/${name%:*}.journal" short --seconds "${name#*:}"
        unpacked_frame short >"seeds/journal/${name%:*}"
    done
    # Only a recorder's own journal has modules and mappings.
    ../whywait record --force -o own.ww ln -f own.ww.unsaved own || true
    unpacked_frame own >seeds/journal/recorded || true
}

# names.c says what the first byte of each read means.
seed_names() {
    mkdir -p seeds/names
    printf '0GET /api/v2/users/ann/81/a.jpg?x=1 HTTP/1.1\r\n\r\n~~2PUT http://a/b/c' >seeds/names/http
    printf '0*2\r\n%s5\r\ndebug\r\n%s5\r\nsleep\r\n~~0KEYS a\r\n' '$' '$' >seeds/names/redis
    printf '0P\0\0\0\x11s\0TABLE t\0\0\0\0~~0B\0\0\0\x0d\0s\0\0\0\0\0\0\0E\0\0\0\x09\0\0\0\0\0' >seeds/names/postgres
    printf '2Q\0\0\x20\0%s' "SELECT a, (SELECT \"b\" FROM c) FROM t_1 WHERE d IN (-1, E'x', \$a\$y\$a\$) /* z */;" \
        >seeds/names/query
    printf '2Q\0\0\x20\0INSERT INTO t VALUES (1, f()), (2, f()), (%05000d' 0 | tr 0 '(' >seeds/names/long
    printf '0\x08\0\0\0~~0\x16DO a(?)~~8\x0a\0\0\0\x17\x03\0\0\0\0\x01\0\0\0' >seeds/names/mysql
}

seed_perfetto() {
    local options
    for options in '' '--compact --bundle 5' '--pack zlib --clock raw' '--pack zstd --compact' \
        '--named-calls --overwritten' '--named-calls --descriptors --copy writer' '--no-arguments --clock global'; do
        # shellcheck disable=SC2086 # several options
        { cat "$tests"/worked/plain.txt "$tests"/misread/blocked-reason.txt && sockets two_clients &&
            echo '# process 500 1 /bin/app'; } | "$tests/to_perfetto.py" $options >"seeds/perfetto/form${options// /}"
    done
}

seed() {
    local file name
    rm -rf seeds
    mkdir -p found seeds/{text,events,journal,perf,perfetto,store,perf_map}
    for file in "$tests"/traces/*.txt* "$tests"/worked/*.txt; do
        name=${file##*/}
        xz -dcf "$file" | sed -n '1,14p; 150,200p' >"seeds/text/$name"
    done
    cp "$tests/misread/throttled.txt" seeds/text/
    sockets two_clients >seeds/text/requests
    sockets chained_calls >seeds/text/calls
    for file in seeds/text/calls "$tests"/worked/plain.txt "$tests"/frozen/1.events; do
        ../whywait export "$file" --format events -f -o "seeds/events/${file##*/}"
    done
    cp "$tests"/frozen/1.events seeds/events/written
    cp "$tests/fuzz/seed.events" seeds/events/server
    seed_journals
    CGO_ENABLED=0 go build -ldflags='-s -w' -o waiting "$tests/languages/goroutines.go"
    seed_names
    seed_perfetto
    xz -dc "$tests/frozen/1.ww.xz" >seeds/store/frozen
    ../whywait import "$tests/worked/plain.txt" -o seeds/store/plain
    ../whywait import "$tests/fuzz/seed.events" -o seeds/store/server
    printf '%s\n' '1000 40 JS:*get size /srv/my app.js:12:7' '1020 2000 JS:~ file:///a.mjs:1' >seeds/perf_map/v8
    printf '%s\n' '0x1000 0x40 Interpreter' '0x1040 0x8 void shop.Cart.add(int)' >seeds/perf_map/hotspot
    mkdir seeds/go_trace
    for file in "$tests"/traces/go/*.trace.xz; do xz -dc "$file" >"seeds/go_trace/${file##*/}"; done
    xz -dc "$tests/traces/stall-perf.data.xz" >seeds/perf/stall
    # Small ones, of the kinds that are not bundled, where perf may record.
    perf record -B -N -g --switch-events -e cpu-clock -o seeds/perf/samples true || true
    perf record -B -N -z -e cpu-clock -o seeds/perf/zstd true || true
    perf record -B -N -e sched:sched_switch,raw_syscalls:sys_enter -o - true >seeds/perf/pipe || true
}

fuzz() {
    mkdir -p "corpus/$1" "seeds/$1"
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
