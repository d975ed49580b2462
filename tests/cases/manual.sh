# shellcheck shell=bash
# The manual is true: its commands and queries run, its links lead somewhere, and it leaves nothing out.
# record_manual.sh runs the commands that record.

# shellcheck source=tests/manual.sh
source "$TESTS/manual.sh"

give_store() { whywait import "$TESTS/corpus/$2.journal" -o "given/$1.ww" &>/dev/null; }

give_files() {
    mkdir given
    ln -s "$TESTS" given/tests
    give_store shop stack_n_plus_one
    give_store db postgres_row_lock
    give_store app hot_lock
    give_store build make_one_long_file
    give_store player chained_stall
    local name
    for name in run slow before after; do cp given/app.ww "given/$name.ww"; done
    xz -dc "$TRACES/stall-perf.data.xz" >given/perf.data
    gzip <"$TRACES/stall.ftrace.txt" >given/trace.txt.gz
}

test_the_commands_that_read_a_trace_run() {
    give_files
    report given/perf.data
    local pid command count=0
    pid=$(query .program.pid)
    while IFS= read -r command; do
        gives_something "${command//4242/$pid}"
        count=$((count + 1))
    done < <(manual_commands | grep -Ev -e "$BUILDS" -e "$NEEDS_RECORDING")
    ((count > 20))
}

# They would take minutes, so make is only asked whether it knows what to do.
test_the_commands_that_build_have_their_targets() {
    local words status
    manual_commands | grep -E "$BUILDS" | sed -E "s/$BUILDS//" >targets
    has targets demo
    while read -ra words; do
        status=0
        MAKEFLAGS='' make -q -C "$ROOT" "${words[@]}" >out 2>err || status=$?
        ((status < 2)) || fail "make ${words[*]}" "$(cat err)"
    done <targets
}

squeeze() { sed -E 's/ +/ /g; s/^ //; s/ $//'; }

test_the_output_that_is_shown_is_the_real_one() {
    give_files
    local line command real count=0
    while IFS= read -r line; do
        if [[ $line == '$ '* ]]; then
            command=${line#'$ '}
            as_typed "$command"
            real=$'\n'$(squeeze <out)$'\n'
            count=$((count + 1))
        elif [[ $line && $line != ... ]]; then
            [[ $line == *... ]] && line=${line%...} || line+=$'\n'
            [[ $real == *$'\n'"$line"* ]] || fail "$command does not print: $line" "$(cat out)"
            real=$'\n'${real#*$'\n'"$line"}
        fi
    done < <(blocks console | squeeze)
    ((count > 4))
}

test_the_examples_of_the_events_format_are_read() {
    blocks events >examples
    report examples
    lacks err 'unreadable'
    holds 'object("scene").waits == 1 and .services[0].requests == 2'
}

manual_queries() { blocks sql | grep -v '^--' | tr '\n;' ' \n' | grep SELECT; }

test_the_queries_give_rows_of_the_program_alone() {
    mkdir given
    give_store db postgres_row_lock
    give_store app hot_lock
    local query store count=0
    for store in given/*.ww; do
        run 0 whywait sql "$store" --json 'SELECT name FROM threads WHERE id IN (SELECT thread FROM thread_totals)'
        local own
        own=$(query 'map(.name) | unique')
        while IFS= read -r query; do
            [[ $query != *request* || $store == */db.ww ]] || continue
            run 0 whywait sql "$store" --json "$query"
            holds "length > 0 and (map(.name // empty) - $own == [])"
            count=$((count + 1))
        done < <(manual_queries)
    done
    ((count >= 10))
}

# anchors PAGE: as GitHub makes them of its headings.
anchors() {
    awk '/^```/ { inside = !inside } !inside && sub(/^#+ /, "")' "$1" |
        tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_links_and_anchors_lead_somewhere() {
    local page link file count=0
    for page in "${PAGES[@]}" "$ROOT"/db/*.md "$TESTS"/*/README.md; do
        while IFS= read -r link; do
            file=${link%%#*}
            [[ $file ]] && file=${page%/*}/$file || file=$page
            [[ -e $file ]] || fail "$page links to $link, which is not there"
            [[ $link != *#* ]] || grep -qx -- "${link#*#}" <<<"$(anchors "$file")" ||
                fail "$page links to $link, which has no such heading"
            count=$((count + 1))
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done
    ((count > 50))
    for page in "$ROOT"/docs/*.md; do has "$ROOT/README.md" "\(docs/${page##*/}\)"; done
    while IFS= read -r file; do
        [[ -e $ROOT/$file ]] || fail "the code refers to $file, which is not there"
    done < <(cd "$ROOT" && grep -rIohE '\bdocs/[a-z-]+\.md' Makefile src db ui importers include scripts packaging tests | sort -u)
}

# names_all PAGE: each word of the input stands there as code.
names_all() {
    local word count=0
    grep -oP '\x60[^\x60]+\x60' "$ROOT/docs/$1" >code
    while IFS= read -r word; do
        grep -qE -- "[\` ]${word}[\` ]" code || fail "docs/$1 lacks $word"
        count=$((count + 1))
    done
    ((count > 0))
}

command_names() { whywait --help | sed -n '/^Usage:/,/^$/s/^  whywait \([a-z]\+\).*/\1/p'; }

all_options() {
    local name
    for name in '' $(command_names); do
        whywait ${name:+"$name"} --help | sed -n '/^Options:/,/^$/p' | grep -oP '^  (-., )?--[a-z-]+'
    done | tr -s ', ' '\n' | grep . | sort -u
}

test_every_command_and_option_is_documented_and_no_other() {
    all_options >options
    { command_names && cat options; } | names_all commands.md
    grep -oP '[` ]\K--[a-z][a-z-]+' "$ROOT/docs/commands.md" | sort -u | comm -23 - options >unknown
    [[ ! -s unknown ]] || fail 'no such options:' "$(cat unknown)"
}

test_every_key_and_view_is_documented() {
    local line
    whywait --keys >keys
    while IFS= read -r line; do
        grep -qxF -- "$line" "$ROOT/docs/viewer.md" || fail "docs/viewer.md lacks: $line"
    done <keys
    whywait report --help | sed -n '/^Views:/,/^$/s/^  \([a-z-]\+\) .*/\1/p' | names_all viewer.md
}

test_every_kind_of_finding_is_documented() {
    tr -d ' \n' <"$ROOT/src/model/finding_kind.c" | grep -oP '\[FINDING_\w+\]=\{"\K[a-z-]+' | grep -vx harmless |
        names_all findings.md
}

test_the_keys_of_json_are_documented_and_no_others() {
    mkdir given
    give_store shop stack_n_plus_one
    give_store build make_one_long_file
    give_store player chained_stall
    printf '%s\n' 'whywait-events 1' 'process p pid=1 signal=11 born=1' 'thread t process=p' '0 run t' '1s exit t' >crashed
    {
        for store in given/*.ww crashed; do whywait report --json "$store"; done
        whywait report --json given/shop.ww --view peers
        whywait why --json given/player.ww
        whywait whatif --json given/build.ww --cpus 1
        whywait diff --json given/shop.ww given/shop.ww
    } >results 2>/dev/null
    jq -r 'keys[]' results | sort -u | names_all json.md
    { jq -r 'paths | .[-1] | strings' results && command_names; } | sort -u >known
    grep -oP '\x60\K[a-z][a-z0-9_]*(?=\x60)' "$ROOT/docs/json.md" | grep -vx null | sort -u | comm -23 - known >unknown
    [[ ! -s unknown ]] || fail 'no such keys:' "$(cat unknown)"
}

test_every_table_is_documented_with_columns_that_it_has() {
    mkdir given
    give_store db postgres_row_lock
    run 0 whywait sql given/db.ww --tsv "SELECT name FROM sqlite_master WHERE type = 'table'"
    tail -n +2 out | names_all store.md
    # A row names a table and then its columns, up to any remark.
    # shellcheck disable=SC2016 # backquotes of Markdown
    sed -nE 's/^\| `(\w+)` \| (`\w+`(, `\w+`)*).*/(SELECT count(*) FROM (SELECT \2 FROM \1 LIMIT 1)) +/p' \
        "$ROOT/docs/store.md" >tables
    (($(wc -l <tables) > 30))
    run 0 whywait sql given/db.ww "SELECT $(cat tables) 1"
}
