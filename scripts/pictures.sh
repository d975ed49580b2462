#!/usr/bin/env bash
# Usage: pictures.sh BUILD
# Records PostgreSQL, a build and the examples, drives the viewer in tmux, and redraws docs/pictures from its
# screens. It needs root.
BUILD=$(cd "$1" && pwd)
SCRIPTS=$(cd "$(dirname "$0")" && pwd)
TESTS=$SCRIPTS/../tests
PICTURES=$SCRIPTS/../docs/pictures
PORT=${PORT:-5433}
SECONDS_A_SCREEN=3
scratch=$(mktemp -d)
cd "$scratch" || exit
# shellcheck source=tests/harness.sh
source "$TESTS/harness.sh"
((EUID == 0)) || fail 'Recording a server needs root: sudo make pictures'
server=
trap 'leave_nothing; [[ -z $server ]] || wait "$server" || true; rm -rf "$scratch"' EXIT
export SIZE=100x28

# draw [CAPTION]: prints the screen as SVG.
draw() {
    {
        terminal capture-pane -epN
        (($# == 0)) || printf '\e[0m\n\e[1;7m %-*s\n' $((${SIZE%x*} - 1)) "$1"
    } | LC_ALL=C awk -f "$SCRIPTS/picture.awk"
}

# picture NAME REGEX: once the screen shows that.
picture() {
    see "$2"
    draw >"$PICTURES/$1.svg"
}

screens=()

# screen REGEX CAPTION: adds it to the animation.
screen() {
    see "$1"
    screens+=("screen-${#screens[@]}.svg")
    draw "$2" >"${screens[-1]}"
}

# Prints the screens as one SVG that shows them in turn. What cannot animate shows the first.
animation() {
    local number other values
    head -n 1 "${screens[0]}"
    for number in "${!screens[@]}"; do
        values=()
        for other in "${!screens[@]}"; do
            if ((other == number)); then values+=(visible); else values+=(hidden); fi
        done
        printf '<g visibility="%s"><animate attributeName="visibility" calcMode="discrete" ' "${values[0]}"
        printf 'values="%s" dur="%ss" repeatCount="indefinite"/>\n' "$(IFS=';' && echo "${values[*]}")" \
            $((${#screens[@]} * SECONDS_A_SCREEN))
        sed '1d; s|</svg>|</g>|' "${screens[number]}"
    done
    echo '</svg>'
}

# The walk-through's scene: a transaction holds a row while its client says nothing.
record_postgres() {
    local programs=(/usr/lib/postgresql/*/bin) as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    local recorder load
    export PATH=${programs[-1]}:$PATH PGHOST=127.0.0.1 PGPORT=$PORT PGUSER=postgres
    chmod 755 . && install -d -o nobody data
    "${as_nobody[@]}" initdb --no-sync --auth=trust -U postgres data >/dev/null
    "${as_nobody[@]}" postgres -D data -h "$PGHOST" -k '' -F 2>postgres.log &
    server=$!
    until_true pg_isready -q
    pgbench --quiet --initialize 2>/dev/null
    pgbench --no-vacuum --client 4 --rate 100 --time 5 >/dev/null &
    load=$!
    sleep 0.5
    whywait record -o postgres.ww -p "$server" --duration 4s &
    recorder=$!
    sleep 1.8
    { echo 'BEGIN; UPDATE pgbench_branches SET bbalance = 0;' && sleep 0.6 && echo 'COMMIT;'; } | psql --quiet
    wait "$recorder" "$load"
    kill -INT "$server"
}

# Small files side by side, and then a large one that waits for them all.
record_build() {
    cp -r "$SCRIPTS/../src/base" .
    printf '%s\n' '#include <regex>' 'bool matches(const char *text) { return std::regex_match(text, std::regex("a+")); }' >match.cc
    # shellcheck disable=SC2016 # these are make's variables
    printf '%s\n' 'CPPFLAGS = -I. -D_GNU_SOURCE' 'CFLAGS = -O2' 'CXXFLAGS = -fsyntax-only' \
        'match.o: $(patsubst %.c,%.o,$(wildcard base/*.c))' >Makefile
    MAKEFLAGS='' whywait record -o build.ww -- make -s -j3 match.o
}

leave_viewer() {
    quit
    close_terminal
}

record_postgres
view postgres.ww
picture summary 'Requests wait for a lock'
screen 'Findings' 'The viewer opens on the answer.'
press 2
screen 'released by' '2  shows who worked, on what, and who held up whom.'
press 9
picture requests 'The slowest'
screen 'The slowest' '9  shows when requests were slow, and what the slow ones lost their time to.'
press Enter
screen 'the request arrives' 'Enter  opens the slowest, with only the threads that it involved.'
for _ in {1..10}; do
    shows 'waits [0-9]{3}[0-9.]* ms for a lock' && break
    press .
    sleep 0.2
done
picture request 'ms for a lock'
screen 'ms for a lock' '.  steps through it, and the pane says who waits for whom.'
press S
screen 'in ProcSleep' 'S  shows the stack at which it waited.'
animation >"$PICTURES/tour.svg"
leave_viewer

awk -v cpus=64 -f "$TESTS/many_cpus.awk" >render
SIZE=120x32 view render
press 2
picture timeline 'refract'
press F
picture flames 'lookup_texture'
leave_viewer

record_build
SIZE=120x32 view build.ww
press 2
picture build 'hardly ran'
leave_viewer

whywait record -o stall.ww "$BUILD/examples/chained_stall"
SIZE=100x24 view stall.ww
press e . . . .
picture stall 'Frame 5 of'
leave_viewer

whywait record -o lock.ww "$BUILD/examples/hot_lock"
view lock.ww
press 4
picture objects 'stats_lock'
press Enter Enter
picture source 'planted'
press 8
picture stacks 'post_entry'
