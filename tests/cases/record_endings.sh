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

# The disk is gone with its namespace, so it is opened once in there, and once as a copy.
test_a_recording_that_cannot_be_saved_is_kept_and_still_opens() {
    stage
    unshare -m true 2>/dev/null || skip 'it needs to mount'
    mkdir small
    cat >script <<'EOF'
mount -t tmpfs -o size=4m none small
./whywait record --no-kernel -o small/run.ww sh -c './hot_lock; sleep 0.3; cat /dev/zero >small/filler' 2>said
echo $? >status
cp small/run.ww* .
./whywait report --json small/run.ww
EOF
    run 0 unshare -m sh script
    has status '^1$'
    has said 'disk is full; the recording is kept in small/run.ww.unsaved'
    has err 'small/run.ww is read from small/run.ww.unsaved'
    holds 'object("ledger_lock").waits > 0'
    report run.ww
    has err 'recovered run.ww'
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
