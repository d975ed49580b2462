# shellcheck shell=bash
# A Java server with a virtual thread for each request, among decoys.

# shellcheck source=tests/languages/java.sh
source "$TRUTH/../languages/java.sh"

# virtual_serve VERSION KIND [JAVA_OPTION...]: attaches to a server that has that kind of guard.
virtual_serve() {
    local backend pid
    fetch_jdk "$1"
    TESTS=$TRUTH/.. compile_java . Virtual
    backend=$(free_port)
    server=127.0.0.1:$(free_port)
    serve "127.0.0.1:$backend" "$jdk/bin/java" -Djava.net.preferIPv4Stack=true Virtual "$backend" backend
    serve "$server" "$jdk/bin/java" -Djava.net.preferIPv4Stack=true "-Dbackend=$backend" "${@:3}" \
        Virtual "${server#*:}" "$2" >>held
    pid=$STARTED
    at_end rm -f "/tmp/.java_pid$pid"
    virtual_ask unmeasured / --clients 2 --each 1000
    virtual_ask unmeasured /slow
    sleep 0.2
    : >held
    attach "$pid" --agent
}

virtual_ask() { "$1" "$server" --request <(http_get_keeping "$2") --until served "${@:3}"; }

virtual_load() {
    meanwhile 0.2 virtual_ask measured /slow --each 25 --pause 110
    virtual_ask measured / --clients 4 --each 700 --pause 4
    detach
}

# Of the requests that the server itself found to be held up, nine in ten must have the right holder,
# and at most one in fifty a wrong one. A holder that was ahead in the same queue leads on to its own.
count_virtual_holders() {
    whywait sql run.ww --tsv "SELECT waits.tid, holder.tid, waker_name, object FROM waits
        JOIN threads AS holder ON holder.id = waker WHERE waits.name LIKE 'virtual thread%'
        GROUP BY waits.tid, holder.tid, object HAVING sum(duration_ns) > 30e6" >holders
    awk -F '[\t ]' 'NR == FNR { named[$1] = $2; name[$1] = $3; object[$1] = $NF; next }
        {
            for (waiter = $1; named[waiter] in object && object[named[waiter]] == object[waiter] && ++steps < 1e4;)
                waiter = named[waiter]
            if (named[waiter] == $2 || name[waiter] == "refresher") right++
            else if (named[waiter]) wrong++
            all++
        }
        END {
            printf "timed %d of %d holders right and %d wrong\n", right, all, wrong
            if (all < 20 || right < 0.9 * all || wrong > 0.02 * all) print "fault too few holders are right"
        }' holders held >>expected
}

# virtual_scene VERSION KIND PATTERN...
virtual_scene() {
    # With as few carriers as CPUs, most would wait for a carrier that is pinned, and not for the guard.
    virtual_serve "$1" "$2" -Djdk.virtualThreadScheduler.parallelism=8
    expect refreshToken "${@:3}"
    never linger
    virtual_load
    count_virtual_holders
}

scene_virtual_lock() { virtual_scene 25 lock ReentrantLock; }
scene_virtual_lock_21() { virtual_scene 21 lock ReentrantLock; }
scene_virtual_monitor() { virtual_scene 25 monitor 'monitor of Virtual.Token'; }
scene_virtual_pinned_monitor_21() { virtual_scene 21 monitor 'monitor of Virtual.Token'; }
scene_virtual_writer() { virtual_scene 25 writer ReadWriteLock; }
scene_virtual_reader() { virtual_scene 25 reader ReadWriteLock; }
scene_virtual_semaphore() { virtual_scene 25 semaphore Semaphore; }
scene_virtual_semaphore_held_elsewhere_21() { virtual_scene 21 elsewhere Semaphore withPermitElsewhere; }
scene_virtual_pool() { virtual_scene 25 pool pool; }
scene_virtual_future() { virtual_scene 25 future; }
scene_virtual_completable_future() { virtual_scene 25 completable; }
scene_virtual_join() { virtual_scene 25 join; }
scene_virtual_background_holder() { virtual_scene 25 background ReentrantLock; }
scene_virtual_platform_holder() { virtual_scene 25 platform refresher; }
scene_virtual_computing_holder() { virtual_scene 25 computing runs; }

scene_virtual_healthy() {
    virtual_serve 25 healthy
    expect_no_finding
    virtual_load
}
