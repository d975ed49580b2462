# shellcheck shell=bash
# A child with several threads, as any runtime has, that a script waits for.

test_a_parent_waited_for_the_thread_that_ended_its_child_and_not_for_the_last_to_die() {
    cat >trace <<'END'
whywait-events 1
cpus 2
count recorded_pid 10
process script pid=10
process child pid=20 parent=script born=1
thread shell tid=10 name=shell process=script
thread main tid=20 name=main process=child creator=shell
thread helper tid=21 name=helper process=child creator=main
object children kind=child
object nap kind=sleep
0ms run shell
1ms start main by=shell
1ms run main
2ms block shell children
2ms start helper by=main
2ms run helper
3ms block helper idle
10ms block main nap site=app.c:7:settle
410ms wake main cause=timer
410ms run main
411ms wake helper cause=unresolved
412ms exit main
412ms run helper
413ms wake shell by=helper
414ms exit helper
414ms run shell
415ms exit shell
END
    report trace
    holds '.causes[0] | (.text | test("main.* sleeps, at settle")) and .time_ns == 400000000'
}

# As in a JVM, whose first thread only joins the one that runs main, and whose helper stops the others now and then.
test_a_run_follows_the_thread_that_exits_and_leaves_a_helper_again() {
    printf '%s\n' 'whywait-events 1' 'cpus 2' 'thread launcher process=p' 'thread main process=p' 'thread helper process=p' \
        'object ended kind=join' 'object tick kind=condition' 'object nap kind=sleep' \
        'site loop function=WatcherThread::run module=/lib/libjvm.so' \
        '0 run main' '0 block launcher ended' '0 block helper tick site=loop' '1ms block main nap site=App.java:7:settle' \
        '300ms wake main cause=timer' '300ms run main' '301ms wake helper cause=timer' '301ms run helper' \
        '302ms block main tick' '303ms wake main by=helper' '303ms run main' '304ms block helper tick site=loop' \
        '310ms wake launcher cause=unresolved' '310ms wake helper cause=unresolved' '311ms exit main' '311ms run launcher' \
        '312ms exit helper' '312ms exit launcher' >trace
    report trace
    holds '.causes[0] | (.text | test("^main sleeps, at settle")) and .time_ns == 299000000'
}
