# shellcheck shell=bash
# Every SQL table and column, JSON key, view and flag in frozen/1.interface works, on the stores of
# version 1 and on new ones.

# listed KIND: its lines, each as "SUBJECT:NAMES".
listed() { sed -n "s/^$1 \(.*\) : /\1:/p" "$TESTS/frozen/1.interface"; }

make_stores() {
    xz -dc "$TESTS/frozen/1.ww.xz" >old.ww
    whywait import "$TESTS/frozen/1.events" -o new.ww 2>/dev/null
}

old_store_is_unchanged() { xz -dc "$TESTS/frozen/1.ww.xz" | cmp - old.ww; }

test_released_tables_and_columns() {
    local store table columns
    make_stores
    xz -dc "$TESTS/frozen/1-large.ww.xz" | tee large.ww >large.before
    for store in old.ww large.ww new.ww; do
        run 0 whywait sql "$store" "SELECT $(while IFS=: read -r table columns; do
            echo "(SELECT count(*) FROM (SELECT ${columns// /, } FROM $table LIMIT 1)) +"
        done < <(listed table)) 1"
    done
    old_store_is_unchanged
    cmp large.ww large.before
}

# A key inside a list can be missing only if that list is empty. The last store has few such lists.
test_released_views_and_json_keys() {
    local store command keys
    make_stores
    whywait import "$TRACES/lock-stacks.script.txt.xz" -o stacks.ww 2>/dev/null
    for store in old.ww new.ww stacks.ww; do
        while IFS=: read -r command keys; do
            echo "\"$store $command\" \"$keys\""
            # shellcheck disable=SC2086 # the words of a command
            whywait ${command//STORE/$store} --json 2>err || fail "$store $command" "$(cat err)"
        done < <(listed json)
    done >all
    # shellcheck disable=SC2016 # jq's variables
    jq -rs 'range(0; length; 3) as $at | .[$at:$at + 3] as [$command, $keys, $result]
        | ($result | [paths | map(if type == "number" then "[]" else "." + . end) | add]) as $found
        | ($keys / " " - $found)[]
        | select((contains("[]") | not) or (sub("\\].*"; "]") | IN($found[])))
        | "\($command) lacks \(.)"' all >missing
    [[ ! -s missing ]] || fail "$(cat missing)"
    old_store_is_unchanged
}

test_released_flags() {
    local store command flags flag
    make_stores
    cp "$TESTS/frozen/1.events" .
    for store in old.ww new.ww; do
        while IFS=: read -r command flags; do
            command=${command//STORE/$store}
            for flag in $flags; do
                # shellcheck disable=SC2086 # the words of a command
                run 0 whywait ${command/EVENTS/1.events} "$flag"
                [[ ! -e made ]] || rm made
            done
        done < <(listed flags)
    done
    old_store_is_unchanged
}
