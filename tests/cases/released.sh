# shellcheck shell=bash
# Every SQL table and column, JSON key, view and flag in frozen/N.interface works, on the frozen
# stores of that format and of later ones, and on new ones.

# listed FORMAT KIND: its lines, each as "SUBJECT:NAMES".
listed() { sed -n "s/^$2 \(.*\) : /\1:/p" "$TESTS/frozen/$1.interface"; }

make_stores() {
    local file
    for file in "$TESTS"/frozen/*.ww.xz; do xz -dc "$file" >"$(basename "$file" .xz)"; done
    for file in 1 2; do whywait import "$TESTS/frozen/$file.events" -o "new$file.ww" 2>/dev/null; done
}

frozen_stores_are_unchanged() {
    local file
    for file in "$TESTS"/frozen/*.ww.xz; do xz -dc "$file" | cmp - "$(basename "$file" .xz)"; done
}

# have_tables FORMAT STORE...
have_tables() {
    local store table columns
    for store in "${@:2}"; do
        run 0 whywait sql "$store" "SELECT $(while IFS=: read -r table columns; do
            echo "(SELECT count(*) FROM (SELECT ${columns// /, } FROM $table LIMIT 1)) +"
        done < <(listed "$1" table)) 1"
    done
}

# have_keys FORMAT STORE...: a key inside a list can be missing only if that list is empty.
have_keys() {
    local store command keys
    for store in "${@:2}"; do
        while IFS=: read -r command keys; do
            echo "\"$store $command\" \"$keys\""
            # shellcheck disable=SC2086 # the words of a command
            whywait ${command//STORE/$store} --json 2>err || fail "$store $command" "$(cat err)"
        done < <(listed "$1" json)
    done >all
    # shellcheck disable=SC2016 # jq's variables
    jq -rs 'range(0; length; 3) as $at | .[$at:$at + 3] as [$command, $keys, $result]
        | ($result | [paths | map(if type == "number" then "[]" else "." + . end) | add]) as $found
        | ($keys / " " - $found)[]
        | select((contains("[]") | not) or (sub("\\].*"; "]") | IN($found[])))
        | "\($command) lacks \(.)"' all >missing
    [[ ! -s missing ]] || fail "$(cat missing)"
}

# take_flags FORMAT STORE...
take_flags() {
    local store command flags flag words
    cp "$TESTS/frozen/$1.events" trace.events
    for store in "${@:2}"; do
        while IFS=: read -r command flags; do
            command=${command//STORE/$store}
            for flag in $flags; do
                # Two formats at once are refused, so the flag takes the place of the command's own.
                words=${command/EVENTS/trace.events}
                [[ $flag != --format=* ]] || words=${words% --format *}
                # shellcheck disable=SC2086 # the words of a command
                run 0 whywait $words "$flag"
                [[ ! -e made ]] || rm made
            done
        done < <(listed "$1" flags)
    done
}

test_released_tables_and_columns() {
    make_stores
    have_tables 1 {1,2}{,-large}.ww new1.ww
    have_tables 2 2{,-large}.ww new2.ww
    frozen_stores_are_unchanged
}

test_released_views_and_json_keys() {
    make_stores
    # It leaves few lists empty.
    whywait import "$TRACES/lock-stacks.script.txt.xz" -o stacks.ww 2>/dev/null
    have_keys 1 1.ww new1.ww stacks.ww
    have_keys 2 2.ww new2.ww
    frozen_stores_are_unchanged
}

test_released_flags() {
    make_stores
    take_flags 1 1.ww new1.ww
    take_flags 2 2.ww new2.ww
    frozen_stores_are_unchanged
}
