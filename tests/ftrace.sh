# shellcheck shell=bash
# Writes small tracefs traces. `at MS CPU TASK [FLAGS]` says when and by whom; the other words each
# print one event there. A task is name-tid, or idle.

at() {
    local task=${3/#idle/<idle>-0} micros
    printf -v micros '%.0f' "${1}e3"
    printf -v PREFIX '%16s [%03d] %s %d.%06d:' "$task" "$2" "${4:-d..2.}" \
        $((100 + micros / 1000000)) $((micros % 1000000))
    CURRENT=${3/#idle/swapper-0}
}

# switch STATE NEXT
switch() {
    local next=${2/#idle/swapper-0}
    echo "$PREFIX sched_switch: prev_comm=${CURRENT%-*} prev_pid=${CURRENT##*-} prev_prio=120" \
        "prev_state=$1 ==> next_comm=${next%-*} next_pid=${next##*-} next_prio=120"
}

wake() { echo "$PREFIX sched_${2:-waking}: comm=${1%-*} pid=${1##*-} prio=120 target_cpu=000"; }

spawn() {
    echo "$PREFIX task_newtask: pid=${1##*-} comm=${1%-*} clone_flags=3d0f00 oom_score_adj=0"
    wake "$1" wakeup_new
}

# futex ADDRESS OP VALUE [TIMEOUT], in hex
futex() { echo "$PREFIX sys_futex(uaddr: $1, op: $2, val: $3, utime: ${4:-0}, uaddr2: 0, val3: 0)"; }
call() { echo "$PREFIX sys_$1($2)"; }
returns() { printf '%s sys_%s -> 0x%x\n' "$PREFIX" "$1" "$2"; }
