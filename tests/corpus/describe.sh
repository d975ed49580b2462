#!/usr/bin/env bash
# Usage: describe.sh WHYWAIT JOURNAL
# Prints what whywait says of an entry, as its .expected file has it.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LC_ALL=C.UTF-8 COLUMNS=200
store=$scratch/entry.ww

# quietly COMMAND...: the warnings are in the report already, so only a failure is shown.
quietly() { "$@" 2>"$scratch/errors" || { cat "$scratch/errors" >&2 && false; }; }

quietly "$1" import "$2" -o "$store" >/dev/null
quietly "$1" report --json "$store" | jq -r -f "$(dirname "$0")/describe.jq"
# The verdict is the first paragraph. A trace with no stall has none, and `why` then says so.
# A line of source is left out, since it is shown only where its file is at hand.
printf '\nWhy\n'
{ "$1" why "$store" 2>&1 || (($? == 1)); } |
    sed -e '/^whywait: warning/d' -e '/^$/,$d' -e '/^    /d' -e 's/:$/./' -e "s|$store|entry.ww|" -e 's/^/  /'
