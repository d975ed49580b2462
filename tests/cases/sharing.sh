# shellcheck shell=bash disable=SC2016 # Markdown's backticks
# Going between traces, and handing one over.

# run_of MS [THREAD] [FUNCTION]: the main thread waits that long for a lock, whose holder computes.
run_of() {
    local at
    printf '%s\n' 'whywait-events 1' 'cpus 2' "process app pid=10 command=\"app --rounds $1\"" \
        'thread main process=app' "thread holder name=\"${2:-holder}\" process=app" 'object ledger kind=mutex' \
        "site work function=\"${3:-crunch}\"" '0 run main' '0 run holder' '1ms block main ledger'
    for ((at = 1; at <= $1; at += 2)); do echo "${at}ms sample holder site=work weight=2000000"; done
    printf '%s\n' "$(($1 + 1))ms wake main by=holder" "$(($1 + 1))ms run main" "$(($1 + 2))ms exit holder" \
        "$(($1 + 2))ms exit main"
}

test_a_folder_shows_commands_and_findings_and_esc_goes_back_to_it() {
    mkdir runs
    run_of 98 >runs/slow.events
    run_of 48 >runs/quick.events
    whywait import runs/slow.events -o whole.ww
    head -c 5000 whole.ww >runs/cut.ww
    view runs
    see 'slow.events +app --rounds 98 +100 ms' '^   ledger holds up the run: 98 ms' 'cut.ww +\(cannot be read\)'
    press /
    type_in '48 ms'
    press Enter Enter
    see '\[1 Summary\]' '50 ms' 'Esc back'
    press e Escape
    see '\[1 Summary\]'
    press Escape
    see '^▶quick.events'
    press /
    type_in cut
    press Enter Enter
    see '^ runs/cut.ww: ' '3 traces'
    quit
    run 0 whywait runs
    has out 'first finding' 'app --rounds 48 .*ledger'
}

test_diff_shows_before_beside_after() {
    run_of 98 >before
    run_of 48 >after
    run_of 8 >later
    view diff before after later
    see 'before: before .*▶after: after' '1 ledger holds up the run +│ 1 ledger holds up the run' \
        'elapsed +100 ms █+ +50 ms █+▌? +-50%' "a lock's holder runs in crunch +98 ms"
    press 3
    see '^ holder +█{22,} +holder +█{11,12}[^█]*$'
    press 4
    see 'crunch +98 ms █+ +48 ms █+▌? +-51%'
    press /
    type_in crun
    press Enter
    see '^▶  crunch'
    press v 2
    see 'after: later' 'size +98 ms'  '│ +size +8 ms'
    press h Enter
    see '\[1 Summary\]' 'before +.*100 ms'
    press t Enter
    see 'thread: '
    press Escape
    see '\[2 Summaries\]'
    press 1 2
    see_no 'Only thread'
    quit
}

test_diff_has_no_functions_in_json() {
    run_of 98 >before
    run_of 48 >after
    run 0 whywait diff before after --json
    holds 'has("runs") and (has("functions") | not)'
}

test_threads_can_be_chosen_after_another_program_is() {
    view "$TESTS/corpus/stack_n_plus_one.journal"
    press P Enter
    see '\[1 Summary\]'
    press t Enter
    see 'thread: '
    quit
}

test_diff_prints_in_a_pipe_and_with_any_option() {
    run_of 98 >before
    run_of 48 >after
    SIZE=100x200 shell 'whywait diff before after | cat; whywait diff after before --fail-if-slower 10%'
    see 'elapsed +100 ms +50 ms' 'elapsed +50 ms +100 ms' 'before is 100.0% slower'
    ends 1
}

test_markdown_fits_a_ticket() {
    run 0 whywait report --markdown "$TESTS/corpus/stack_n_plus_one.journal"
    has out '^#### 1\. Requests make many small calls$' '^- \*\*handler:\*\* `order_list` \(shop.py:[0-9]+\)' \
        '^- At 127.0.0.1:[0-9]+ \(nginx\): 181 requests' '^└→ gunicorn' '^```text$' '- 301 calls to postgres'
    (($(wc -l <out) < 80))
    run_of 98 >trace
    run 0 whywait report --markdown --view objects trace
    has out '^\| object \| kind \| held up \|' '^\|---\|---\|--:\|' '^\| ledger \| mutex \| 98 ms \|'
    refuses 2 'choose one of --markdown and --json' report --markdown --json trace
}

test_markdown_keeps_text_from_the_trace_as_text() {
    run_of 98 '@admin <b>|#12\x0a#' '[a](http://b) ``*c*' >trace
    run 0 whywait report --markdown trace
    has out '`@admin` `<b>\|#12\\x0a#`' '`\[a\]\(http://b\)` ``` ``\*c\* ```' '^\|.*`<b>\\\|#12'
    sed -E '/^```text/,/^```$/d; s/``` [^ ]* ```//g; s/`[^`]*`//g' out >outside
    lacks outside '[@`[]|<b|http'
}
