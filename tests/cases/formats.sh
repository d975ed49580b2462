# shellcheck shell=bash
# Every way in and every way out.

# The figures of the last report, to a tenth of a millisecond.
figures() { query '[.switches, .program, (.path, .concurrency, (.objects | map(.held_up_ns)) | map(. / 1e5 | round))]'; }

same_figures() {
    local file wanted
    report "$1"
    wanted=$(figures)
    for file in "${@:2}"; do
        report "$file"
        [[ $(figures) == "$wanted" ]] || fail "$file: $(figures)" "not $wanted"
        lacks err 'unreadable|cut short'
    done
}

test_one_recording_in_every_form_gives_one_report() {
    same_figures "$TRACES"/stall.{ftrace.txt,bare.txt,report.txt,report-raw.txt.xz,dat.xz,v7.dat.xz}
    same_figures "$TRACES"/stall.{dat,big-endian.dat,instance.dat}.xz
    same_figures "$TRACES"/stall-perf.{data.xz,script-ns.txt.xz}
}

test_any_of_them_packed_or_piped() {
    cp "$TRACES/stall.ftrace.txt" text
    echo 'not this one' >README
    gzip -k text && xz -k text && bzip2 -k text && zstd -q text && zip -q both.zip README text
    same_figures text text.{gz,xz,bz2,zst} both.zip
    for file in text.gz both.zip "$TRACES"/stall{.dat,-perf.data}.xz; do
        why - < <(cat "$file")
        is .name collector
    done
}

test_old_line_ends_and_systrace_pages() {
    tr '\n' '\r' <"$WORKED/plain.txt" >mac
    {
        echo '<!DOCTYPE html><title>Android System Trace</title><script>'
        head -c 1500000 /dev/zero | tr '\0' x
        echo '</script><script class="trace-data" type="application/text">'
        cat "$WORKED/plain.txt"
        echo '</script>'
    } >new.html
    { printf '<html><script>var linuxPerfData = "\\\n' && sed 's/$/\\n\\/' "$WORKED/plain.txt"; } >old.html
    same_figures "$WORKED/plain.txt" mac new.html old.html
}

test_markers_become_spans_and_counters() {
    mark() { at "$1" 0 app-1 && echo "$PREFIX tracing_mark_write: $2"; }
    {
        echo 'TRACE:'
        at 0 0 idle && switch R app-1
        mark 1 'B|1|draw' && mark 2 'B|1|text' && mark 3 'E|1' && mark 3 'S|1|load|9' && mark 4 'C|1|frames|5'
        mark 5 E && mark 7 'F|1|load|9' && mark 8 'free text'
    } >trace
    report trace --view spans
    is '.rows | map([.name, (.mean_ns | ms)]) | sort' '[["draw",4],["load",4],["text",1]]'
    run 0 whywait sql trace --json "SELECT value FROM spans WHERE span = 'frames'"
    is . '[{"value":5}]'
}

test_a_partial_trace_says_what_it_lacks() {
    grep -v sched_wak "$WORKED/plain.txt" >trace
    report trace
    has err 'no wake-up events'
    grep -v '\[001\]' "$WORKED/plain.txt" >trace
    report trace
    has err 'only one of the 2 CPUs'
    grep -v 'prev_pid=0 ' "$TRACES/stall.ftrace.txt" >trace
    report trace
    has err "one process's switch-outs"
}

test_formats_that_are_not_read_are_named() {
    printf '\301\037\374\301 and more' >ctf
    printf '\0\0\1\0@\0t\0z\0r\0e\0s\0.\0d\0l\0l\0' >etl
    refuses 1 'CTF trace' report ctf
    refuses 1 'ETL trace' report etl
    head -c 200000000 /dev/zero | zstd -q >zeros
    { printf PERFILE2 | zstd -q && cat zeros; } >bomb
    refuses 1 'unpacks to over 500 times' report bomb
}

test_cut_and_corrupted_files_give_a_result_or_an_error() {
    local file size status
    gzip <"$TRACES/lock.ftrace.txt" >text.gz
    whywait export "$WORKED/plain.txt" --format events -o events
    whywait import "$WORKED/plain.txt"
    RANDOM=1
    for file in "$(unpacked stall.dat)" "$(unpacked stall.v7.dat)" "$(unpacked stall-perf.data)" text.gz events plain.ww; do
        size=$(stat -c %s "$file")
        for percent in 1 35 70 96 99; do
            head -c $((size * percent / 100)) "$file" >short
            cp "$file" spoilt
            printf '\377\0\200%d' $RANDOM | dd of=spoilt bs=1 seek=$((size * percent / 100)) conv=notrunc status=none
            for broken in short spoilt; do
                status=0
                whywait report "$broken" >out 2>err || status=$?
                ((status <= 1)) || fail "$broken $file at $percent%: status $status" "$(cat err)"
                ((status == 0)) || has err '^whywait: '
            done
        done
    done
    head -c -2000 <(xz -dc "$TRACES/fsync.ftrace.txt.xz" | gzip) >short.gz
    report short.gz
    has err 'cut short'
}

test_exported_events_give_the_same_report() {
    for file in "$WORKED/plain.txt" "$TRACES"/{names.ftrace.txt,overrun.ftrace.txt,lock-stacks.script.txt.xz,python-gil.ftrace.txt.xz}; do
        report "$file"
        mv out first
        whywait export "$file" --format=events >events
        lacks events $'\e'
        report events
        cmp out first
    done
    whywait export "$WORKED/plain.txt" --format=events --thread beta --from +6ms --to +9ms >events
    report events
    is '.threads | map([.name, (.waiting_ns | ms)])' '[["beta",3]]'
}

test_a_program_can_write_the_own_format_with_printf() {
    "$BUILD/examples/own_format" >frames
    report frames --view stalls --thread main
    why frames --thread main --object frame_drawn --at "$(query '.rows | max_by(.length_ns).start_ns + 3e7')ns"
    is '[.object, .totals[0].name, (.site | test("^main \\(own_format.c:"))]' '["frame_drawn","render",true]'
    report frames --view spans
    is '[.rows[0].count, .warnings]' '[30,[]]'
    echo 'whywait-events 2' >newer
    refuses 1 'version 2 of the events format' report newer
}

test_chrome_has_states_flows_and_the_path() {
    run 0 whywait export "$WORKED/plain.txt" --format chrome
    is '[.traceEvents[] | select(.cat == "path").dur] | add' 20000
    is '[.traceEvents[] | select(.cat == "wake-up") | [.ph, .tid]] | sort' '[["f",500],["f",502],["s",501],["s",502]]'
    is '[.traceEvents[] | select(.name == "mutex 0x601040") | [.tid, .ts, .dur]]' '[[502,100006000,3000]]'
}

test_folded_stacks() {
    run 0 whywait export "$WORKED/plain.txt" --format folded --stacks waits --thread beta
    [[ $(sort out) == $'beta;[mutex 0x601040] 3000000\nbeta;[sleep] 3000000' ]]
    run 0 whywait export "$WORKED/plain.txt" --format folded --stacks path
    [[ $(awk '{ sum += $NF } END { print sum }' out) == 20000000 ]]
}

test_plain_rows_for_stock_sqlite() {
    whywait export "$WORKED/plain.txt" --format sqlite -o rows.db
    [[ $(sqlite3 rows.db 'SELECT sum(duration_ns) FROM path; SELECT count(*) FROM waits') == $'20000000\n3' ]]
    refuses 1 'rows.db exists' export "$WORKED/plain.txt" --format sqlite -o rows.db
}

test_sql_narrows_by_thread_and_time_and_only_reads() {
    whywait import "$TRACES/lock.ftrace.txt" -o run.ww
    cp run.ww before
    local condition='tid = 164 AND end_ns > 28.9e9 AND start_ns <= 29e9 OR thread = 3'
    run 0 whywait sql run.ww --json "SELECT count(*) AS n FROM slices WHERE $condition UNION ALL
        SELECT count(*) FROM slices WHERE +($condition)"
    holds '.[0].n == .[1].n and .[0].n > 5'
    refuses 1 'only read' sql run.ww 'DELETE FROM threads'
    refuses 1 'not authorized' sql run.ww "ATTACH 'other' AS other"
    refuses 1 'only read' sql run.ww "VACUUM INTO 'copy'"
    refuses 1 'one statement' sql run.ww 'SELECT 1; SELECT 2'
    cmp run.ww before
}

test_the_own_format_with_any_line_end() {
    local end
    for end in '\r\n' '\r'; do
        sed -z "s/\n/$end/g" "$TESTS/frozen/1.events" >trace
        report trace
        is '.objects[0].held_up_ns | ms' 14
    done
}
