# shellcheck shell=bash
# Choosing running processes by pid, name, port, unit, cgroup or container.

# as NAME: a link to `sleep`, so that its processes have that name.
as() { ln -s "$(command -v sleep)" "$1"; }

has_name() { [[ $(<"/proc/$1/comm") == "$2" ]]; }

# start NAME [PREFIX...]: leaves a sleeping process of that name, whose pid is in $!.
start() {
    [[ -e $1 ]] || as "$1"
    "${@:2}" "./$1" 60 &
    until_true has_name $! "$1"
}

names_are() { is '[.threads[].name] | sort | join(" ")' "$1"; }

attach() {
    "${AS[@]}" ./whywait record --force -o run.ww "$@" 2>record.err &
    RECORDER=$!
    until_true grep -qs recording record.err
}

detach() { kill "$RECORDER" && wait "$RECORDER" && report run.ww; }

is_traced() { tracefs "cat instances/whywait-$RECORDER-*/set_event_pid" | grep -qx "$1"; }

# serve ADDRESS: sets SERVER and ADDRESS.
serve() {
    rm -f address
    ./server pool "$1" >address &
    SERVER=$!
    until_true test -s address
    ADDRESS=$(<address)
}

ask() { ./server ask "$ADDRESS" keep "$@" >asked 2>ask.err </dev/null; }

# make_cgroups PATH...: below a new cgroup, which is CGROUP. They last as long as the case.
make_cgroups() {
    local parent=/sys/fs/cgroup/cpu
    [[ -e $parent/tasks ]] || parent=/sys/fs/cgroup
    CGROUP=$parent/whywait-test-$BASHPID
    mkdir "$CGROUP" 2>/dev/null || skip 'it needs to make cgroups'
    trap 'leave_nothing; wait; until_true find "$CGROUP" -depth -type d -delete' EXIT
    (cd "$CGROUP" && mkdir -p "$@")
}

# start_in PATH NAME
start_in() {
    # shellcheck disable=SC2016 # for the inner shell
    start "$2" sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$CGROUP/$1"
}

test_pids_repeat_and_the_recording_lasts_until_the_last_has_ended() {
    as_root
    start first
    local first=$!
    start second
    local second=$!
    start third
    attach -p $first -p $second -p $second
    kill $first
    run 143 wait $first
    sleep 0.1
    kill $second
    wait "$RECORDER"
    report run.ww
    names_are 'first second'
    holds '(thread("second").waiting_ns - thread("first").waiting_ns) > 5e7'
    report run.ww --thread first --thread 'sec*'
    names_are 'first second'
    refuses 1 "matches 'third'" report run.ww --thread first --thread third
}

test_a_name_takes_processes_that_start_later() {
    as_root
    start "a$$-one"
    start "b$$"
    attach --name "a$$-*"
    start "a$$-two"
    until_true is_traced $!
    detach
    names_are "a$$-one a$$-two"
    holds "thread(\"a$$-two\").waiting_ns < thread(\"a$$-one\").waiting_ns"
    refuses 1 "no process is named 'c$$'; there are: " record --name "c$$"
}

test_a_name_takes_later_processes_without_root_too() {
    as_user
    needs_perf_events
    start "a$$" "${AS[@]}"
    local first=$!
    attach --name "a$$*"
    kill $first
    cp "$(command -v sha256sum)" "a$$-busy"
    "${AS[@]}" "./a$$-busy" /dev/zero &
    sleep 0.8
    detach
    timing holds "thread(\"a$$-busy\").running_ns > 5e7"
}

test_a_port_follows_its_server_through_a_restart() {
    as_root
    serve 127.0.0.1:0
    attach --port "${ADDRESS#*:}"
    ask www
    kill "$SERVER"
    wait "$SERVER" || true
    serve "$ADDRESS"
    until_true is_traced "$SERVER"
    sleep 0.1 # in which its sockets and stacks are read
    ask wwsw
    detach
    is '[.services[].requests] | add' 7
    is .program.pid "$SERVER"
    why run.ww
    holds '.kind == "request" and .end_ns - .start_ns >= 1.5e8'
    timing has out 'server\.c:[0-9]+'
    refuses 1 "no process listens on port '1'; there are: .*[0-9]+ \(" record --port 1
    refuses 2 'up to 65535' record --port 65536
}

test_a_port_of_several_network_namespaces_is_ambiguous() {
    as_root
    local listen='import socket, time; s = socket.create_server(("", 2)); print(flush=True); time.sleep(60)'
    unshare -n /usr/bin/python3 -c "$listen" >one &
    local first=$!
    until_true test -s one
    record --port 2 --duration 50ms
    is .program.pid $first
    unshare -n /usr/bin/python3 -c "$listen" >two &
    until_true test -s two
    refuses 1 "could mean any of these.* 2 in net:.*pid $first\), 2 in net:.*pid $!\)" record --port 2
}

# Python stands in for Docker's proxy, and everything is inside a network namespace of the case's own.
test_a_published_port_means_the_container_s_server() {
    as_root
    command -v ip >/dev/null || skip 'it needs ip'
    local listen='import socket, sys, time; s = socket.create_server(("", int(sys.argv[1]))); print(flush=True); time.sleep(60)'
    local address servers=()
    for address in 192.0.2.2 192.0.2.3; do
        unshare -n sh -c "ip link set lo up && ip address add $address dev lo && exec \"\$@\"" sh \
            /usr/bin/python3 -c "$listen" 80 >"$address" &
        servers+=($!)
        until_true test -s "$address"
    done
    ln -s /usr/bin/python3 docker-proxy
    unshare -n ./docker-proxy -c "$listen" 8080 -container-ip 192.0.2.3 -container-port 80 >published &
    until_true test -s published
    AS=(nsenter -n -t $!)
    record --port 8080 --duration 50ms
    is '[.threads[].pid]' "[${servers[1]}]"
}

test_a_unit_is_followed_through_a_restart() {
    as_root
    make_cgroups "web$$.service/inner" "web$$-other.service" {ann,bob}/"mail$$.service"
    start_in "web$$.service/inner" old
    local old=$!
    start_in "web$$-other.service" other
    attach --unit "web$$"
    kill $old
    start_in "web$$.service" new
    until_true is_traced $!
    detach
    names_are 'new old'
    refuses 1 "no process is in the unit 'web'; there are: " record --unit web
    start_in "ann/mail$$.service" mail
    start_in "bob/mail$$.service" mail
    refuses 1 "could mean any of these.*/ann/mail$$.service .*/bob/mail$$.service" record --unit "mail$$"
}

test_cgroups_and_containers_combine() {
    as_root
    local id
    id=$(printf 'fe%061x' $$)
    make_cgroups pod/app pod2 "docker-${id}a.scope" "docker/${id}b" "libpod-conmon-${id}b.scope"
    start_in pod/app app
    start_in pod2 bystander
    start_in "docker-${id}a.scope" first
    start_in "docker/${id}b" second
    start_in "libpod-conmon-${id}b.scope" monitor
    record --cgroup "$CGROUP/pod/" --container "${id}b" --duration 50ms
    names_are 'app second'
    record --cgroup "${CGROUP##*/}/pod" --duration 50ms
    names_are app
    refuses 1 'could mean any of these.*\(first, pid .*\(second, pid ' record --container "$id"
    refuses 1 "no container's id begins with 'xyz'; there are: " record --container xyz
    refuses 1 "no process is in the cgroup '$CGROUP/po'; there are: " record --cgroup "$CGROUP/po"
}

test_top_watches_a_port_through_a_restart() {
    as_root
    serve 127.0.0.1:0
    SIZE=100x30 view top --port "${ADDRESS#*:}"
    see 'Recent stalls'
    kill "$SERVER"
    wait "$SERVER" || true
    serve "$ADDRESS"
    RECORDER='*'
    until_true is_traced "$SERVER"
    ask wwwwswww wwwwwwww
    see "$ADDRESS: [0-9.]+ requests/s, median" '[0-9]{2}:[0-9]{2}:[0-9]{2}  +[0-9.]+ ms '
    quit
}

test_top_lists_a_service_with_its_unit() {
    as_root
    make_cgroups "shop$$.service"
    serve 127.0.0.1:0
    echo "$SERVER" >"$CGROUP/shop$$.service/cgroup.procs"
    SIZE=120x30 view top
    see 'unit or container'
    press / "shop$$" Enter
    see "server +${ADDRESS#*:} +shop$$ "
    quit
}

test_an_option_with_one_value_refuses_a_second() {
    refuses 2 "--duration takes one value, and was given both '1s' and '2s'" record -d 1s --duration 2s true
    refuses 2 'neither -a nor a command' record --name x true
}
