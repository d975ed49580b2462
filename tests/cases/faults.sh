# shellcheck shell=bash
# When the machine fails, or a file is not what it seems.

# faulty N COMMAND...: leaves its exit status in `status`.
faulty() {
    status=0
    FAULT_AT=$1 LD_PRELOAD=$BUILD/fail_write.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
        "${@:2}" >out 2>err || status=$?
}

# sweep STATUS: fails each write of an import in turn, until there is none left to fail.
sweep() {
    local n status=1
    whywait import "$TRACES/crowd.ftrace.txt" -o run.ww
    cp run.ww before
    for ((n = 1; status != 0; n++)); do
        cmp run.ww before
        faulty "$n" whywait import "$WORKED/plain.txt" -o run.ww
        ((status == 0 || status == $1)) || fail "write $n: status $status" "$(cat err)"
        ((status != 1)) || has err 'cannot write.*(full|No space)'
    done
    ((n > 10))
    report run.ww
    is '.path.impact_ns | ms' 8
}

test_a_failing_write_harms_nothing() {
    sweep 1
    [[ $(echo run.ww*) == run.ww ]]
}

test_a_killed_import_harms_nothing() {
    export FAULT_KILLS=1
    sweep 137 2>/dev/null
    [[ -z $(find . -name 'run.ww.*' -size +0) ]]
}

test_a_half_written_store_is_never_taken_for_whole() {
    local n part
    for n in 2 5 12; do
        FAULT_KILLS=1 faulty "$n" whywait import "$TRACES/lock.ftrace.txt" -o "$n.ww" 2>/dev/null
        part=$(echo "$n".ww.part-*)
        [[ -s $part && ! -e $n.ww ]]
        run 1 whywait report "$part"
    done
}

test_a_recorder_that_fails_or_is_killed_harms_nothing() {
    local n status
    whywait import "$WORKED/plain.txt" -o run.ww
    cp run.ww before
    for n in 1 2 3 5 8 13 21; do
        faulty "$n" whywait record --no-kernel --force -o run.ww true
        ((status == 1))
        FAULT_KILLS=1 faulty "$n" whywait record --no-kernel --force -o run.ww true 2>/dev/null
        ((status == 137))
        cmp run.ww before
    done
}

test_one_trace_twice_at_once() {
    local i
    report "$TRACES/lock.ftrace.txt"
    mv out wanted
    rm -r .cache
    for i in 1 2 3; do
        whywait report --json "$TRACES/lock.ftrace.txt" >"$i" &
        whywait import "$TRACES/lock.ftrace.txt" -o run.ww &
    done
    for i in $(jobs -p); do wait "$i"; done
    report run.ww
    for i in 1 2 3 out; do cmp "$i" wanted; done
    [[ $(echo run.ww* .cache/whywait/* | wc -w) == 2 ]]
}

test_a_cache_that_cannot_be_written_is_done_without() {
    as_user
    cp "$WORKED/plain.txt" .
    mkdir -p .cache/whywait
    chmod a=rx .cache/whywait .cache
    run 0 "${AS[@]}" ./whywait report plain.txt --json
    is '.path.impact_ns | ms' 8
    chmod u+w .cache .cache/whywait
    rmdir .cache/whywait
}

test_a_planted_link_is_not_followed() {
    echo precious >victim
    ln -s victim run.ww
    ln -s victim run.ww.part-AAAAAA
    refuses 1 'exists' export "$WORKED/plain.txt" --format events --force -o run.ww
    whywait import "$WORKED/plain.txt" -o run.ww || true
    ln -sf victim run.ww
    whywait record --no-kernel --force -o run.ww true || true
    [[ $(cat victim) == precious ]]
}

# Every sample, at three places, under a cap on time and, without ASan, on memory.
test_each_sample_cut_and_corrupted() {
    local file size status broken
    [[ $BUILD == */sanitized ]] || ulimit -v 2000000
    RANDOM=2
    for file in "$TRACES"/*.txt* "$TESTS"/frozen/*; do
        xz -dcf "$file" >whole
        size=$(stat -c %s whole)
        head -c $((size * (RANDOM % 100) / 100)) whole >short
        for _ in 1 2 3; do
            printf '\377\0-%d' $RANDOM | dd of=whole bs=1 seek=$((size * RANDOM / 32768)) conv=notrunc status=none
        done
        for broken in short whole; do
            status=0
            timeout 20 whywait report "$broken" >out 2>err || status=$?
            ((status <= 1)) || fail "$broken $file: status $status" "$(cat err)"
            ((status == 0)) || has err '^whywait: '
        done
    done
}

test_a_store_from_elsewhere_gets_to_run_nothing() {
    whywait import "$WORKED/plain.txt" -o run.ww
    local change
    for change in 'ALTER TABLE threads RENAME TO t; CREATE VIEW threads AS SELECT * FROM t' \
        'DROP TABLE calls; CREATE VIRTUAL TABLE calls USING fts5(id, name)' \
        'UPDATE calls SET id = 1 << 40 WHERE id = 1' 'UPDATE threads SET creator = 99' \
        'UPDATE blocks SET items = 9999' "UPDATE blocks SET end_ns = 'x'"; do
        cp run.ww other.ww
        sqlite3 other.ww "$change"
        refuses 1 'cannot read the store' why other.ww
    done
}

test_input_past_a_limit_is_refused() {
    { echo 'whywait-events 1' && seq -f 'thread t%.0f' 1000100; } >many
    refuses 1 'limit of 1000000 threads' report many
    printf '%s\n' 'whywait-events 1' '0 run a' '0 run b' '0 run c' '4000000000 exit a' >long
    refuses 1 'limit of 36 years' report long
    { echo '# tracer: nop' && head -c 100M /dev/zero | tr '\0' '\n'; } | zstd -q >bomb
    refuses 1 'unpacks to over 500 times' report bomb
}

test_hostile_text_stays_text() {
    local view
    printf 'int \033]0;x\007 main;\n' >"a';\$(touch owned).c"
    printf '%s\n' 'whywait-events 1' $'process p command="\e[2J\xff"' $'thread a name="=1+1\'\xc3" process=p' \
        $'object m kind=mutex name="@x\e[1m\'); DROP TABLE threads;--"' \
        $'site s function=\xe2\x80\xaef line=1 file="a\';$(touch owned).c"' '0 run a' '0 run b' \
        $'1ms begin a +\ecspan' '1ms sample a site=s' '2ms block a m site=s' '9ms wake a by=b site=s' '9ms run a' '10ms exit a' >trace
    for view in summary threads objects transitions spans stacks source; do
        whywait report trace --all --view "$view"
        whywait report trace --all --view "$view" --json
        whywait report trace --all --view "$view" --tsv | tee -a tsv
    done >all 2>&1
    for view in chrome folded events; do whywait export trace --all --format "$view"; done >>all 2>&1
    has all 'x1b\]0;x' 'DROP TABLE'
    lacks all $'[\e\a]'
    iconv -f UTF-8 -t UTF-8 all >/dev/null
    lacks tsv $'(^|\t)[=+@]'
    whywait export trace --all --format sqlite -o rows.db 2>/dev/null
    [[ $(sqlite3 rows.db 'SELECT count(*) FROM threads') == 2 && ! -e owned ]]
}

test_a_trace_cannot_make_root_print_a_private_file() {
    [[ $(id -u) == 0 ]] || skip 'it needs root'
    local file
    chmod 755 .
    mkdir -m 700 closed
    for file in public private closed/file own; do echo "text of $file" >"$file"; done
    chmod 644 public closed/file
    chmod 600 private own
    chown 1 own
    ln -s closed/file link
    for file in public private closed/file link own; do
        printf '%s\n' 'whywait-events 1' '0 run a' "1ms block a m site=$file:1:f" '9ms run a' >trace
        whywait report trace --view source >>as_root
        SUDO_UID=1 whywait report trace --view source >>under_sudo
        whywait report trace --view source --source-dir . >>vouched_for
    done
    [[ $(grep -o 'text of .*' as_root) == 'text of public' ]]
    [[ $(grep -o 'text of .*' under_sudo | xargs) == 'text of public text of own' ]]
    [[ $(grep -c 'text of' vouched_for) == 5 ]]
}

test_a_full_cache_is_named_and_done_without() {
    unshare -m true 2>/dev/null || skip 'it needs to mount'
    mkdir .cache
    run 0 unshare -m sh -c "mount -t tmpfs -o size=8k none .cache && whywait report --json '$WORKED/plain.txt'"
    has err "the cache in $PWD/.cache/whywait is full"
    is '.path.impact_ns | ms' 8
}
