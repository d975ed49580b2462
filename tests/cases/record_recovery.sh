# shellcheck shell=bash
# A recorder that dies leaves its journal, and opening its output saves the recording.

has_waits_in_journal() {
    cp run.ww.unsaved copy.journal 2>/dev/null &&
        whywait report --json copy.journal 2>/dev/null | jq -e 'any(.objects[]; .name == "ledger_lock")' >/dev/null &&
        [[ -e finished ]]
}

# begin_recording OPTION...: sets RECORDER, once the journal holds some of hot_lock's waits.
begin_recording() {
    "${AS[@]}" ./whywait record -o run.ww "$@" sh -c './hot_lock; echo $$ >finished; exec sleep 20' 2>said &
    RECORDER=$!
    until_true has_waits_in_journal
    rm copy.journal
}

# The cases open the recordings as the user who made them would with sudo.
as_user_with_sudo() {
    as_user
    export SUDO_UID=65534 SUDO_GID=65534
}

# die_of SIGNAL
die_of() {
    kill -s "$1" "$RECORDER"
    wait "$RECORDER" || true
    kill "$(<finished)" 2>/dev/null || true
    rm finished
}

test_a_killed_recording_is_recovered_with_its_names() {
    as_root
    mkdir tmp
    TMPDIR=$PWD/tmp begin_recording
    refuses 1 'run.ww: it is not saved yet' report run.ww
    refuses 1 'in use by another recording' record --force -o run.ww true
    die_of KILL
    [[ ! -e run.ww && -z $(ls tmp) ]]
    report run.ww
    has err '^whywait: recovered run.ww' 'its recorder died'
    holds 'object("ledger_lock").site | test("hot_lock.c:[0-9]+")'
    [[ $(echo run.ww*) == run.ww ]]
    run 0 whywait export run.ww --format events
    lacks err recovered
    has out 'futex_wait'
}

test_the_folders_list_recovers_a_crashed_recording() {
    as_user_with_sudo
    ulimit -c 0
    begin_recording --no-kernel
    die_of SEGV
    cp "$WORKED/plain.txt" .
    run 0 whywait .
    has err 'recovered ./run.ww'
    has out '^ *run\.ww +(sh|sleep)'
    [[ $(echo run.ww*) == run.ww ]]
}

test_an_earlier_store_stays_until_its_successor_is_whole() {
    as_user_with_sudo
    record --no-kernel true
    cp run.ww earlier
    run 1 "${AS[@]}" ./whywait record --force -o run.ww -p 2000000000
    cmp run.ww earlier
    [[ $(echo run.ww*) == run.ww ]]
    begin_recording --no-kernel --force
    die_of KILL
    cmp run.ww earlier
    report run.ww
    holds 'object("ledger_lock").waits > 0'
}

test_recovery_replaces_no_file_that_came_later() {
    as_user_with_sudo
    begin_recording --no-kernel
    "${AS[@]}" ./whywait import - -o run.ww <"$WORKED/plain.txt"
    cp run.ww later
    die_of KILL
    report run.ww
    has err 'run.ww.unsaved is the journal of a recording'
    cmp run.ww later
    report run.ww.unsaved
    holds 'object("ledger_lock").waits > 0'
}

test_a_new_recording_does_not_cost_an_unsaved_one() {
    as_user_with_sudo
    begin_recording --no-kernel
    die_of KILL
    cp run.ww.unsaved journal
    refuses 1 'run.ww is a recording that was not saved' record -o run.ww true
    run 1 "${AS[@]}" ./whywait record --force -o run.ww -p 2000000000
    cmp run.ww.unsaved journal
    record --no-kernel true
    [[ $(echo run.ww*) == run.ww ]]
}

test_recordings_that_begin_together_get_names_of_their_own() {
    as_user_with_sudo
    local pids=() pid
    for _ in {1..6}; do
        "${AS[@]}" ./whywait record --no-kernel sleep 0.2 2>>said &
        pids+=("$!")
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    [[ $(echo sleep*) == 'sleep-2.ww sleep-3.ww sleep-4.ww sleep-5.ww sleep-6.ww sleep.ww' ]]
}

test_an_ordinary_user_recovers_what_sudo_recorded() {
    as_root
    export SUDO_UID=65534 SUDO_GID=65534
    begin_recording
    die_of KILL
    run 0 setpriv --reuid=65534 --regid=65534 --clear-groups ./whywait report --json run.ww
    has err 'recovered run.ww'
    holds 'object("ledger_lock").site | test("hot_lock.c:[0-9]+")'
    # Where the kernel hides its addresses, the journal stays, so that root can do better.
    if [[ -e run.ww.unsaved ]]; then
        has err 'without the names of the kernel'
        rm run.ww
    fi
    run 0 whywait export run.ww --format events
    has out futex_wait
    [[ $(stat -c %u run.ww) == 65534 && ! -e run.ww.unsaved ]]
}
