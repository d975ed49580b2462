#!/bin/sh
# Usage: demo.sh BUILD
# Records an example with a planted stall and opens it there; failing that, a bundled recording.
set -eu
trace=$1/demo.ww
if ! "$1/whywait" record --force -o "$trace" -- "$1/examples/chained_stall"; then
    echo "Cannot record here, so this is a bundled trace of a similar program." >&2
    trace=$(dirname "$0")/../tests/traces/stall.ftrace.txt
fi
exec "$1/whywait" --stall "$trace"
