#!/usr/bin/env bash
# Usage: expect.sh BUILD [JOURNAL...]
# Rewrites the .expected files of those entries, or of all, with what that build says.
set -euo pipefail
corpus=$(dirname "$0")
whywait=$1/whywait
shift
(($#)) || set -- "$corpus"/*.journal
for journal; do
    text=$("$corpus/describe.sh" "$whywait" "$journal")
    echo "$text" >"${journal%.journal}.expected"
done
