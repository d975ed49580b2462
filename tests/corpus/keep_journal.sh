#!/usr/bin/env bash
# Stands in for whywait while add.sh plays a scene. It runs the real one, and scrubs the journal of
# a recording into $CORPUS_STAGE before the scene removes the binaries that name its stacks.
set -u
[[ $1 == record && $2 == -o ]] || exec "$CORPUS_BUILD/whywait" "$@"

"$CORPUS_BUILD/whywait" "$@" &
recorder=$!
trap 'kill "$recorder"' TERM
# The recorder removes its journal once the store is whole, so it needs a second name by then.
journal=$3.kept
until ln "$3.unsaved" "$journal" 2>/dev/null || ! kill -0 "$recorder" 2>/dev/null; do sleep 0.01; done
# A signal ends the wait, and not yet the recorder.
status=0
while kill -0 "$recorder" 2>/dev/null; do wait "$recorder" && status=0 || status=$?; done

read -ra options <<<"${SCRUB:-}"
"$CORPUS_BUILD/corpus/scrub" "$journal" "$CORPUS_STAGE/scrubbed" "${options[@]}" \
    --replace "$PWD=/srv" --replace "$CORPUS_BUILD=/build" --replace "$CORPUS_REPOSITORY/=" \
    --replace /var/tmp/=/tmp/ --replace /tmp/=/srv/tmp/ >"$CORPUS_STAGE/names" 2>"$CORPUS_STAGE/errors"
exit "$status"
