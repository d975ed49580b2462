#!/usr/bin/env bash
# Usage: pictures.sh BUILD
# Records the examples, drives the viewer in tmux, and redraws docs/pictures from its screens.
BUILD=$(cd "$1" && pwd)
TESTS=$(cd "$(dirname "$0")/../tests" && pwd)
scratch=$(mktemp -d)
cd "$scratch" || exit
# shellcheck source=tests/harness.sh
source "$TESTS/harness.sh"
trap 'leave_nothing; rm -rf "$scratch"' EXIT
export SIZE=100x26

# picture NAME REGEX: once the screen shows that.
picture() {
    see "$2"
    terminal capture-pane -epN | LC_ALL=C awk -f "$TESTS/../scripts/picture.awk" >"$TESTS/../docs/pictures/$1.svg"
}

whywait record -o stall.ww "$BUILD/examples/chained_stall"
SIZE=100x20 view stall.ww
press e . . . .
picture stall 'Frame 5 of'
quit
close_terminal

whywait record -o lock.ww "$BUILD/examples/hot_lock"
view lock.ww
picture summary 'lock-contention'
press 4
picture objects 'stats_lock'
press Enter Enter
picture source 'planted'
press 8
picture stacks 'post_entry'
