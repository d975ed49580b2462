# shellcheck shell=bash
# Records the examples. The programs are copied here, where an ordinary user can reach them.

stage() {
    cp "$BUILD/whywait" "$BUILD"/libwhywait-*.so "$BUILD"/examples/* .
    chmod a+rwx .
}

# Other load would change what a recorded program waits for, and with that the right diagnosis. Where
# the kernel shares CPUs out by session, root can give the case's own session ten times the weight.
outrank_other_sessions() { echo -10 2>/dev/null >/proc/self/autogroup || true; }

# tracefs COMMAND: runs it in tracefs, mounted where nobody else sees.
tracefs() { unshare -m sh -c "mount -t tracefs none /sys/kernel && cd /sys/kernel && $1"; }

as_root() {
    stage
    AS=()
    if [[ $(id -u) != 0 || $(readlink /proc/self/ns/pid) != 'pid:[4026531836]' ]] ||
        ! tracefs 'test -w instances' 2>/dev/null; then
        skip 'it needs root and tracefs'
    fi
}

as_user() {
    stage
    AS=()
    [[ $(id -u) != 0 ]] || AS=(setpriv --reuid=65534 --regid=65534 --clear-groups)
}

needs_perf_events() {
    "${AS[@]}" ./whywait record --no-preload -o probe.ww true 2>err && return
    has err '^whywait: nothing to record with'
    skip 'perf events are not allowed'
}

needs_two_cpus() { (($(nproc) > 1)) || skip 'it needs two CPUs'; }

# record ARGUMENT...: into run.ww, leaving its report as the last JSON output, and its own output in
# record.out and record.err.
record() {
    run "${STATUS:-0}" "${AS[@]}" ./whywait record --force -o run.ww "$@"
    cp out record.out
    cp err record.err
    report run.ww
}

# record_undisturbed ARGUMENT...: the same, for a case whose right diagnosis another program can change.
# If one kept a thread off the CPU for a tenth of the run, the case starts again before it has looked at
# any answer. The last try is judged as it is.
record_undisturbed() {
    record "$@"
    [[ -z ${LAST_TRY:-} ]] || return 0
    local length pid
    length=$(query '.end_ns - .start_ns')
    pid=$(query .program.pid)
    run 0 whywait report --json --view rivals run.ww
    timing holds ".rows | map(select(.rival_pid != $pid and .rival_process != \"whywait\"))
        | group_by(.tid) | all(map(.time_ns) | add < $length / 10)"
    report run.ww
}

# line_of EXAMPLE MARK: "file.c:12", for the line with that comment.
line_of() { echo "$1.c:$(grep -n "/\* $2 \*/" "$TESTS/examples/$1.c" | cut -d: -f1)"; }

# at_line FILTER EXAMPLE MARK
at_line() { holds "$1 | endswith(\"($(line_of "$2" "$3"))\")"; }
