# shellcheck shell=bash
# However a recording ends, what came before is kept, and the user is told why.

test_any_signal_keeps_the_recording() {
    as_user
    local name pid
    for name in USR1 ALRM RTMIN; do
        rm -f started
        ./whywait record --no-kernel -o "$name.ww" sh -c 'touch started; exec sleep 10' 2>said &
        pid=$!
        until_true test -e started
        kill -s "$name" $pid
        run $((128 + $(kill -l "$name"))) wait $pid
        has said "stopped by (SIG$name|signal $(kill -l "$name"))"
        lacks said no-preload
        report "$name.ww"
    done
}

test_ctrl_c_stops_a_loop_around_the_recorder() {
    as_user
    # shellcheck disable=SC2016 # for the inner shell
    run 130 env --default-signal=INT setsid -w bash -c \
        'for i in 1 2; do ./whywait record --no-kernel -o "$i.ww" sh -c "kill -INT 0; sleep 5"; done'
    [[ $(echo ./*.ww) == ./1.ww ]]
}

test_the_command_inherits_ignored_signals() {
    as_user
    local show=(grep '^Sig[IB]' /proc/self/status)
    trap '' INT USR1 XFSZ
    "${show[@]}" >alone
    record --no-kernel "${show[@]}"
    diff alone record.out
}

test_a_command_that_dies_is_offered_no_preload() {
    as_user
    # shellcheck disable=SC2016 # for the recorded shell
    local dying=(sh -c 'ulimit -c 0; kill -SYS $$')
    STATUS=159 record --no-kernel "${dying[@]}"
    has record.err 'died of SIGSYS.*--no-preload'
    STATUS=3 record --no-kernel sh -c 'exit 3'
    lacks record.err no-preload
    echo 'int main(void) { return 0; }' >main.c
    cc -shared -o libgone.so main.c
    cc -o unloadable main.c -Wl,--no-as-needed -L. -lgone
    STATUS=127 record --no-kernel ./unloadable
    has record.err 'failed to load.*--no-preload'
}

# filled_by SCRIPT: records onto a small disk that the script fills.
filled_by() {
    stage
    unshare -m true 2>/dev/null || skip 'it needs to mount'
    mkdir small spare
    TMPDIR=$PWD/spare run 0 unshare -m sh -c "mount -t tmpfs -o size=4m none small &&
        ./whywait record --no-kernel -o small/run.ww sh -c './hot_lock; $1; sleep 0.1' &&
        { cp small/run.ww . || true; }"
    has err 'the disk filled up'
}

test_a_disk_that_another_program_fills() {
    filled_by 'cat /dev/zero >small/filler'
    has err 'kept elsewhere' "wrote $PWD/spare/run.ww"
    report spare/run.ww
    holds 'object("ledger_lock").waits > 0'
}

test_a_store_comes_back_to_a_disk_that_has_room_for_it() {
    filled_by 'head -c 3200k /dev/zero >small/filler'
    [[ -z $(ls spare) ]]
    report run.ww
    holds 'object("ledger_lock").waits > 0'
}

test_the_systems_tracefs_is_not_mounted_again() {
    as_root
    mkdir tracing
    # shellcheck disable=SC2016 # for the recorded shell
    run 0 unshare -m sh -c 'mount -t tracefs none tracing &&
        ./whywait record -o run.ww sh -c "readlink /proc/\$PPID/fd/*"'
    has out '^/.+/instances/whywait-'
    lacks out '^/instances'
}
