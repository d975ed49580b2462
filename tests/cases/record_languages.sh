# shellcheck shell=bash
# Recordings of Python, Go, Rust, C++ and OpenMP. A case is skipped where its compiler is missing.

readonly LANGUAGES=$TESTS/languages

needs() { "$@" >/dev/null 2>&1 || skip "it needs $1"; }

# marked FILE MARK: "file.py:12", for the line that ends in that comment.
marked() { echo "$1:$(grep -En "(#|//) $2\$" "$LANGUAGES/$1" | cut -d: -f1)"; }

# says PATTERN...: some finding matches them all.
says() {
    query '.findings[].text' >found
    for pattern; do
        has found "$pattern"
        grep -E -- "$pattern" found >rest
        mv rest found
    done
}

# Sets PYTHON. Set PYTHON_UNDER_TEST to try another build.
needs_python() {
    PYTHON=${PYTHON_UNDER_TEST:-/usr/bin/python3}
    needs "$PYTHON" -c 'import sys; assert (3, 10) <= sys.version_info < (3, 16)'
    cp "$LANGUAGES/waits.py" .
}

test_the_gil_is_a_lock_and_its_hog_is_named() {
    as_root
    needs_python
    record "$PYTHON" waits.py gil
    is '[.objects[] | select(.name == "the GIL") | .kind]' '["mutex"]'
    says 'the GIL' 'Held by.*crunch \(waits.py:1[12]\)'
    run 0 ./whywait report run.ww
    has out 'another process'
}

test_a_python_lock_has_its_waiters_and_its_holders_line() {
    as_root
    needs_python
    record "$PYTHON" waits.py lock
    says "mutex in lock \\($(marked waits.py wants)" "Held by.*hold \\($(marked waits.py holds)"
}

test_an_ordinary_user_sees_what_blocked_an_event_loop() {
    as_user
    needs_python
    record "$PYTHON" waits.py loop
    says "blocks \\($(marked waits.py blocks)"
}

test_attaching_to_python_finds_a_sleep_that_began_before() {
    as_root
    needs_python
    "$PYTHON" waits.py forever >ready &
    until_true test -s ready
    record -p $! --duration 200ms
    report run.ww --view wait-stacks
    holds '.rows[0].stack | test(";<module>;forever;größe;.*(nanosleep|select)")'
}

# attach_to_python MODE: records a second of a state that lasts.
attach_to_python() {
    as_root
    needs_python
    "$PYTHON" waits.py "$1" >ready &
    until_true test -s ready
    record -p $! --duration 1s
}

test_a_lock_of_asyncio_has_its_waiter_and_its_holder() {
    attach_to_python tasks
    says "asyncio.Lock.*$(marked waits.py awaits)" "Held by: refresh .inferred.*$(marked waits.py keeps)"
    lacks found decoy
}

test_a_deadlock_among_tasks_of_asyncio_is_found() {
    attach_to_python deadlock
    says Deadlock "asyncio.Lock.*$(marked waits.py crosses)"
}

test_a_collection_that_python_asks_for_is_a_cause_with_its_line() {
    attach_to_python collector
    says "garbage collector.*CPython.*$(marked waits.py collects)"
}

test_the_global_lock_of_ruby_is_named_and_a_sleep_is_not_taken_for_it() {
    as_root
    needs ruby --version
    [[ $(uname -m) == x86_64 ]] || skip 'a stripped Ruby is searched only on x86-64'
    record ruby --disable-gems -e 'queue = Queue.new; idle = Thread.new { queue.pop }; sleep 0.01 until idle.stop?
        Thread.new { loop { 1 + 1 } }; 3.times { sleep 0.01 }; queue << 1; idle.join'
    holds 'any(.objects[]; .name == "Ruby'\''s global lock (GVL)" and .kind == "mutex")'
    holds 'any(.objects[]; .kind == "condition" and .wait_ns > 2e8)'
}

test_an_unknown_python_gives_a_warning_and_no_python_frames() {
    as_root
    needs cc --version
    cc -x c -rdynamic -o python3.99 - <<'END'
#include <unistd.h>
const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096], PyCode_Type[8], PyUnicode_Type[8], PyBytes_Type[8];
int main(void) { return usleep(200000); }
END
    record ./python3.99
    holds 'any(.warnings[]; test("3.10 to 3.15"))'
}

test_a_stripped_go_program_has_names_lines_and_inlined_calls() {
    as_root
    needs go version
    GOCACHE=$BUILD/go-cache go build -ldflags='-s -w' -o file_lock "$LANGUAGES/file_lock.go"
    record ./file_lock
    says "main.main › main.lock \\($(marked file_lock.go flock)"
    holds 'all(.objects[]; .kind != "mutex")'
}

test_a_program_with_the_loader_and_no_c_library_runs() {
    as_root
    echo 'void _start(void) { __asm__("syscall" : : "a"(60), "D"(7)); }' >bare.c
    needs cc -nostdlib -fPIE -pie -o bare bare.c
    STATUS=7 record ./bare
}

test_rusts_locks_and_channels_have_their_kinds_and_lines() {
    as_root
    needs rustc --version
    rustc -O -g "$LANGUAGES/waits.rs"
    record ./waits
    is 'object("LEDGER").kind' mutex
    is "object(\"$(marked waits.rs rwlock)\").kind" rwlock
    holds 'any(.objects[]; .kind == "channel" and (.name | test("waits.rs:")))'
}

test_a_future_awaited_in_a_loop_is_one_task_at_a_time() {
    as_root
    needs_two_cpus
    needs g++ --version
    g++ -O2 -g -gsplit-dwarf -pthread -o waits "$LANGUAGES/waits.cpp"
    record ./waits
    is "object(\"$(marked waits.cpp condition)\").kind" condition
    is "object(\"$(marked waits.cpp future)\").kind" future
    says 'one at a time' "$(marked waits.cpp future)"
}

test_spinning_in_a_stripped_openmp_library_is_waiting() {
    as_root
    needs_two_cpus
    needs g++ -O2 -g -fopenmp -o critical "$LANGUAGES/critical.cpp"
    OMP_WAIT_POLICY=active record ./critical
    says 'spin|critical section totals' 'critical.cpp:1[45]'
}

test_openmp_threads_that_hardly_spin_are_not_suspected_of_it() {
    as_root
    needs_two_cpus
    needs g++ -O2 -g -fopenmp -o stencil "$LANGUAGES/stencil.cpp"
    OMP_NUM_THREADS=2 record ./stencil 400
    holds 'all(.findings[]; .text | test("woke nobody") | not)'
}

test_a_users_function_is_not_a_runtimes_because_of_its_name() {
    as_root
    needs cc --version
    cc -x c -O0 -o namesake - <<'END'
#include <unistd.h>
void gomp_barrier_wait(void) { usleep(200000); }
int main(void) { gomp_barrier_wait(); }
END
    record ./namesake
    says 'sleeps, at main › gomp_barrier_wait'
}
