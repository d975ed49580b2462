#!/bin/sh
# shellcheck shell=dash
# What a guest records. Each scene leaves a folder in /results, which cases/ then judges.
readonly CGROUP=/sys/fs/cgroup/outer
readonly FRAGILE='filter unseen_filter inherited_filter strict coroutines robust tiny_stack locked_memory
    errors cancel bare_fork old_versions'

# scene NAME COMMAND...
scene() {
    echo "$1 begins at $(cut -d ' ' -f 1 /proc/uptime) s"
    mkdir -m 777 "/results/$1"
    (cd "/results/$1" && shift && "$@" >out 2>err; echo $? >status)
}

as_user() { su -s /bin/sh user -c "PATH=$PATH; $*"; }

record() { whywait record -o run.ww "$@"; }

stall() { record chained_stall && whywait why --json run.ww >why.json && whywait report run.ww >report.txt; }

# With "attach" the server is older than the recording, and otherwise it is the recorded command.
requests() {
    if [ "$1" = attach ]; then
        server thread 127.0.0.1:8000 >address &
        until [ -s address ]; do sleep 0.1; done
        server=$!
        whywait record -o run.ww -p $server &
        until grep -q recording err; do sleep 0.1; done
    else
        su -s /bin/sh user -c "PATH=$PATH; exec whywait record -o run.ww server thread 127.0.0.1:8001" >address &
        until [ -s address ]; do sleep 0.1; done
    fi
    recorder=$!
    server ask "$(cat address)" keep wvmfpdsw wwwwww >asked
    kill $recorder
    wait $recorder
    status=$?
    [ "$1" != attach ] || kill "$server"
    return $status
}

# bpf HOOKS ADDRESS keep|reconnect CLIENTS: a server is recorded with just those hooks. One of its
# requests is slow.
bpf() {
    server thread "$2" >address &
    server=$!
    until [ -s address ]; do sleep 0.1; done
    WHYWAIT_BPF_LOG=1 WHYWAIT_BPF_HOOKS=$1 whywait record -o run.ww -p $server &
    recorder=$!
    until grep -q recording err; do sleep 0.1; done
    quick=$(printf 'wvm%.0s' $(seq 20))
    # shellcheck disable=SC2046 # one word a client
    server ask "$(cat address)" "$3" "${quick}s$quick" $(seq 2 "$4" | sed "s/.*/$quick/") >asked
    sleep 0.3
    kill $recorder
    wait $recorder
    status=$?
    kill $server
    return $status
}

fragile() {
    programs="for name in $(echo "$FRAGILE" | xargs); do echo \$name; /examples/fragile \$name || exit; done 2>&1"
    sh -c "$programs" >alone && record sh -c "$programs"
}

# limited FILE VALUE COMMAND...: records it in a cgroup whose parent has that limit.
limited() {
    mkdir -p $CGROUP/inner
    echo "$2" >"$CGROUP/$1"
    shift 2
    record sh -c "echo \$\$ >$CGROUP/inner/cgroup.procs && cd /disk && exec $*"
    status=$?
    cp $CGROUP/cpu.stat $CGROUP/memory.events .
    rm -f /disk/data
    rmdir $CGROUP/inner $CGROUP
    return $status
}

killed() {
    whywait record -o killed.ww -a &
    until grep -q recording err; do sleep 0.1; done
    kill -KILL $!
    wait $!
    for _ in $(seq 100); do
        pidof tracefs-cleanup >/dev/null && sleep 0.1
    done
    ls /tracing/instances >instances
    record true
}

# All that a recording could leave changed. tracefs is looked at where nobody else sees.
state() {
    cat /proc/mounts /proc/sys/kernel/perf_event_paranoid
    find /tmp /dev/shm /sys/fs/cgroup -maxdepth 1 ! -name '*.*' -o -name '*whywait*' 2>/dev/null
    pidof whywait
    unshare -m sh -c 'mount -t tracefs none /tmp && cd /tmp && ls instances && cat set_event tracing_on trace_clock trace_options'
}

# transport NAME: one of those of transports.c.
transport() {
    transports serve "$1" 8002 &
    server=$!
    until netstat -ltn | grep -q :8002; do sleep 0.1; done
    whywait record -o run.ww -p $server &
    until grep -q recording err; do sleep 0.1; done
    transports ask "$1" 8002 >asked
    kill $!
    wait $!
    status=$?
    kill $server
    return $status
}

# fragmented COMMAND...: runs it while free memory lies in single pages, which nothing else compacts.
fragmented() {
    echo madvise >/sys/kernel/mm/transparent_hugepage/enabled
    echo 0 >/proc/sys/vm/compaction_proactiveness
    kernel_mechanisms fragment >ready &
    until [ -s ready ]; do sleep 0.1; done
    "$@"
    status=$?
    kill $!
    return $status
}

# names ADDRESS HOW: as endpoints.c takes them. The second statement is known only from an answer.
names() {
    printf '\013\0\0\0\026DO slow(7)' >prepare
    printf '\012\0\0\0\027\007\0\0\0\0\001\0\0\0' >execute
    WHYWAIT_BPF_LOG=1 record --names endpoints "$1" "$2" 1 prepare execute execute </dev/null
}

group_basic() {
    scene stall stall
    scene requests requests attach
    # Debian allows an ordinary user no perf events, which leaves the preload library alone.
    scene library_stall as_user whywait record -o run.ww chained_stall
    scene library_requests requests launch
    paranoia=$(cat /proc/sys/kernel/perf_event_paranoid)
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    scene user_stall as_user whywait record -o run.ww chained_stall
    echo "$paranoia" >/proc/sys/kernel/perf_event_paranoid
    mkdir /tracing && mount -t tracefs none /tracing
    scene killed killed
    umount /tracing
}

group_bpf() {
    scene bpf_calls bpf calls 127.0.0.1:8010 keep 2
    scene bpf_arrivals bpf arrivals '[::1]:8011' reconnect 2
    scene bpf_reads bpf reads 127.0.0.1:8012 keep 2
    scene bpf_reconnects bpf reads 127.0.0.1:8013 reconnect 2
    scene bpf_unix bpf sends /disk/socket keep 2
    scene names_tcp names tcp read
    scene names_unix names /disk/named recvmsg
}

group_cpus() {
    nproc >/results/cpus
    scene cpus_calls bpf calls 127.0.0.1:8020 keep 64
    scene cpus_reads bpf reads 127.0.0.1:8021 keep 64
}

group_glibc() {
    scene fragile fragile
    scene forms record forms
}

group_kernel() {
    scene quota limited cpu.max '30000 100000' kernel_causes burn
    scene memory limited memory.max 8M dd if=/dev/zero of=data bs=1M count=24
    swapon /dev/swap
    scene swap limited memory.max 8M dd if=/dev/zero of=/dev/null bs=12M count=2
    scene reclaim record dd if=/dev/zero of=/dev/null bs=160M count=1
}

group_mechanisms() {
    for module in /modules/*; do insmod "$module"; done
    scene tls transport tls
    scene compaction fragmented record kernel_mechanisms huge
    scene small_pages fragmented record kernel_mechanisms huge fixed
}

state >/results/before
read -r groups </groups
for group in $groups; do "group_$group"; done
state >/results/after
