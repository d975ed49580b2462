#!/bin/sh
# Usage, from the top of the tree: circles.sh
# Fails if files include each other in a circle, or if folders do, and names them. x.c and x.h count
# as one file. A folder counts with all that is inside it, against the folders beside it; those in
# src/ lie beside db/, importers/ and ui/.
set -eu

# Prints "FROM TO" for each include of one of the project's own headers.
includes() {
    grep -rE --include='*.[ch]' '^#include "' src importers db ui | awk -F '[:"]' '
        function exists(path,    line, found) {
            found = (getline line <path) >= 0
            close(path)
            return found
        }
        {
            beside = $1
            sub(/[^\/]*$/, "", beside)
            if (exists(beside $3)) print $1, beside $3
            else if (exists("src/" $3)) print $1, "src/" $3
            else if (exists($3)) print $1, $3
        }'
}

# Turns those into the arrows between files, and those between folders.
arrows() {
    awk '
        function between_files(from, to) {
            sub(/[.][ch]$/, "", from)
            sub(/[.][ch]$/, "", to)
            print from, to
        }
        function between_folders(from, to,    a, b, parts_a, parts_b, i, shared) {
            sub(/^src\//, "", from)
            sub(/^src\//, "", to)
            parts_a = split(from, a, "/")
            parts_b = split(to, b, "/")
            for (i = 1; i < parts_a && i < parts_b && a[i] == b[i]; i++) shared = shared a[i] "/"
            if (i < parts_a && i < parts_b) print shared a[i] "/", shared b[i] "/"
        }
        {
            between_files($1, $2)
            between_folders($1, $2)
        }'
}

includes | arrows | sort -u | tsort >/dev/null
