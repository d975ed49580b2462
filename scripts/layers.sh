#!/bin/sh
# Fails if a folder includes a header of a layer that it must not know, or a library that belongs
# to another folder, or if includes form a circle. docs/architecture.md shows the layers.
set -eu
cd "$(dirname "$0")/.."
status=0

# layer FOLDER ALLOWED...
layer() {
    folder=$1
    shift
    allowed=$(echo "${folder#src/} $*" | tr ' ' '|')
    ! grep -rn '#include ".*/' "$folder" | grep -Ev "#include \"($allowed)/" || status=1
}

# library HEADER PLACES: folders or files, joined by "|"
library() {
    ! grep -rnE "#include <$1" src importers db ui | grep -Ev "^($2)[/:]" || status=1
}

# private HEADER: only its own folder includes it.
private() {
    ! grep -rnF "#include \"${1#src/}\"" src importers db ui | grep -v "^${1%/*}/" || status=1
}

# stacked FOLDER INNER...: each inner folder includes only those before it, and no file above them
# but the headers that all of the analysis shares.
stacked() {
    folder=$1
    shift
    below=
    for inner; do
        below="$below${below:+|}$inner"
        ! grep -rn "#include \"${folder#src/}/" "$folder/$inner" |
            grep -Ev "#include \"${folder#src/}/(($below)/|analysis.h|thresholds.h)" || status=1
    done
}

layer src/base
layer src/model base
layer src/symbols base model
layer importers base model symbols
layer src/record base model symbols importers
layer src/track base model
stacked src/track order threads jobs sockets tasks waits sched
layer db base model
layer src/explain base model db
stacked src/explain program sites totals walk jobs causes findings why whatif derive
layer src/present base model db explain
stacked src/present wording tables pages
layer src/journal base model symbols
layer src/ingest base model symbols journal importers record track db explain present
layer src/watch base model symbols journal record track db explain present ingest
layer ui base model explain present
layer src/report base model explain present
library 'tracefs' src/record/tracefs
library 'bpf/' 'src/record/bpf/programs.c|src/record/bpf/first_bytes.c|src/record/bpf/kernel'
library 'sqlite3' db
library 'n?curses' ui
library 'jansson' 'src/report|importers/json.c'
library 'pb_decode' importers/perfetto/wire.h
private src/track/waits/waiter.h
[ $status = 0 ] || echo "These includes cross the layers." >&2

scripts/circles.sh || status=1
exit $status
