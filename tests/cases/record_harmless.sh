# shellcheck shell=bash
# A recorded program behaves as it does alone, and is still read rightly.

# unchanged COMMAND...: it succeeds alone, and prints the same on both streams when it is recorded.
unchanged() {
    "${AS[@]}" "$@" >alone 2>&1 || fail "$* fails alone:" "$(cat alone)"
    # shellcheck disable=SC2016 # for the recorded shell
    record "${FLAGS[@]}" sh -c 'exec "$@" 2>&1' sh "$@"
    diff alone record.out || fail "$* differs when recorded"
}
FLAGS=()

# rows QUERY: of run.ww, as the last JSON output.
rows() { run 0 whywait sql run.ww --json "$1"; }

fragile_programs() {
    # shellcheck disable=SC2016 # for the recorded shell
    unchanged sh -ec 'for name; do echo "$name"; timeout 10 ./fragile "$name"; done' sh filter \
        unseen_filter inherited_filter strict coroutines robust tiny_stack locked_memory errors \
        cancel bare_fork old_versions address_limit
    has alone '^locked$' '^under 8 MB$' 'State not recoverable' '^intact$' '^room$'
    rows "SELECT DISTINCT site FROM waits WHERE site LIKE '%fragile.c%'"
    has out "$(line_of fragile locked)"
    has out "$(line_of fragile sandboxed)"
}

test_fragile_programs_as_root() { as_root; fragile_programs; }
test_fragile_programs_as_user() { as_user; fragile_programs; }
test_fragile_programs_with_the_library_alone() { as_user; FLAGS=(--no-kernel); fragile_programs; }

every_form_of_wait() {
    record "${FLAGS[@]}" ./forms
    rows "SELECT w.name, kind, waker_name, site FROM waits w JOIN objects o ON o.id = w.object
          WHERE duration_ns > 8e7 AND site LIKE '%forms.c%' ORDER BY w.name"
    is 'map(select(.name != "forms") | [.name, .kind])' \
        '[["c11","mutex"],["deep","mutex"],["fortified","socket"],["piped","pipe"],["sender","socket"]]'
    is '[.[] | select(.kind == "mutex" or .kind == "pipe") | .waker_name] | unique' '["forms"]'
    at_line '.[0].site' forms c11
    rows "WITH RECURSIVE up(id) AS (SELECT stack FROM waits WHERE name = 'deep'
              UNION SELECT caller FROM stacks JOIN up USING (id))
          SELECT function FROM stacks JOIN up USING (id)"
    has out go_deep
    rows "SELECT c.line, count(*) AS waits FROM waits w JOIN stacks s ON s.function = 'await_round'
              AND w.stack IN (WITH RECURSIVE down(id) AS (SELECT s.id UNION
                  SELECT stacks.id FROM stacks JOIN down ON caller = down.id) SELECT id FROM down)
          JOIN stacks c ON c.id = s.caller WHERE waker_name = 'forms' AND object_name = 'ready'
          GROUP BY c.line"
    is 'map("forms.c:\(.line) \(.waits)") | join(" ")' \
        "$(line_of forms even) 5 $(line_of forms odd) 5"
    report run.ww --view objects
    lacks out '"pipe fd'
    report run.ww --view transitions --object ready
    at_line '.rows[0].release_site' forms signalled
}

test_every_form_of_wait_as_root() { as_root; every_form_of_wait; }
test_every_form_of_wait_as_user() { as_user; every_form_of_wait; }
test_every_form_of_wait_with_the_library_alone() { as_user; FLAGS=(--no-kernel); every_form_of_wait; }

test_a_pipe_leads_to_a_writer_that_exits_at_once() {
    as_user
    record sh -c '(sleep 0.1; echo built-in) | cat; (sleep 0.1; dd if=/dev/zero count=1) | cat'
    rows "SELECT waker_name FROM waits WHERE name = 'cat' AND duration_ns > 8e7 ORDER BY start_ns"
    is 'map(.waker_name)' '["sh","dd"]'
}

test_the_library_needs_nothing_and_takes_little() {
    as_user
    readelf -dlW libwhywait-preload.so >elf
    lacks elf 'NEEDED|VERNEED'
    (($(awk '$1 == "TLS" { print $6 }' elf) <= 256))
    record --no-kernel ./fragile stack_use
    (($(cat record.out) - $(./fragile stack_use) <= 512))
}

test_a_program_on_musl() {
    as_user
    musl-gcc -D_GNU_SOURCE -O2 -g -o on_musl "$TESTS/examples/hot_lock.c"
    record ./on_musl
    is '.objects[0] | [.name, .kind]' '["ledger_lock","mutex"]'
    report run.ww --view transitions --object ledger_lock
    at_line '.rows[0].release_site' hot_lock released
}

test_a_sanitizer_sees_the_programs_own_calls() {
    as_user
    cc -D_GNU_SOURCE -g -fsanitize=thread -o with_tsan "$TESTS/examples/fragile.c"
    unchanged setarch -R ./with_tsan hand_over
    cc -D_GNU_SOURCE -g -fsanitize=address -o with_asan "$TESTS/examples/fragile.c"
    unchanged env ASAN_OPTIONS=detect_leaks=0 ./with_asan hand_over
}

test_the_library_stays_out_of_a_chroot() {
    as_root
    local file
    for file in /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*'); do install -D "$file" "jail$file"; done
    unchanged chroot jail /bin/sh -c '/bin/sh -c "echo inside"'
}

test_the_library_stays_away_from_a_user_who_may_not_read_it() {
    as_root
    chmod 600 libwhywait-preload.so
    unchanged setpriv --reuid=65534 --regid=65534 --clear-groups sh -c 'env echo dropped'
}
