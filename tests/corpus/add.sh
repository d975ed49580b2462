#!/usr/bin/env bash
# Usage, as root: [SCRUB='OPTION...'] [INTO=DIR] add.sh BUILD NAME [COMMAND...]
# Records the entry NAME, and writes what whywait now says of it. With no command, it plays the scene
# NAME of tests/truth. A command must record once, with: "$WHYWAIT" record -o FILE ...
# scrub.c lists the options.
set -euo pipefail
corpus=$(cd "$(dirname "$0")" && pwd)
CORPUS_REPOSITORY=$(cd "$corpus/../.." && pwd)
CORPUS_BUILD=$(cd "$1" && pwd)
CORPUS_STAGE=$(mktemp -d)
trap 'rm -rf "$CORPUS_STAGE"' EXIT
export CORPUS_REPOSITORY CORPUS_BUILD CORPUS_STAGE WHYWAIT=$CORPUS_STAGE/whywait
name=$2
entry=${INTO:-$corpus}/$name.journal

make -s -C "$CORPUS_REPOSITORY" BUILD="$1" all "$1/corpus/scrub" "$1/truth/load" "$1/truth/wire"
ln -s "$corpus/keep_journal.sh" "$WHYWAIT"
ln -s "$CORPUS_BUILD/truth" "$CORPUS_STAGE/truth"
# A scene that whywait gets wrong is worth keeping too.
if (($# > 2)); then
    "${@:3}" || true
else
    ONLY=$name "$CORPUS_REPOSITORY/tests/truth/run.sh" "$CORPUS_STAGE" || true
fi

if [[ ! -s $CORPUS_STAGE/names ]]; then
    cat "$CORPUS_STAGE/errors" >&2 || true
    echo "Nothing was recorded for $name." >&2
    exit 1
fi
top_folder=/$(cut -d/ -f2 <<<"$CORPUS_REPOSITORY")
if grep -E -e "(^|[^[:alnum:]_.-])($HOME|$top_folder)/" -e "(^|[ @=])$(hostname)([ :]|$)" "$CORPUS_STAGE/names" >&2; then
    echo "Those names tell of this machine. Replace them with: SCRUB='--replace FROM=TO'" >&2
    exit 1
fi
cp "$CORPUS_STAGE/scrubbed" "$entry"
"$corpus/describe.sh" "$CORPUS_BUILD/whywait" "$entry" >"${entry%.journal}.expected"
