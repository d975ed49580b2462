# shellcheck shell=bash
# Wherever a program's debug information is kept, its waits get functions and lines.

# build FLAG...: the program `app`, which sleeps in an inlined function.
build() {
    command -v cc >/dev/null || skip 'it needs a compiler'
    printf '%s\n' '#include <unistd.h>' \
        'static inline __attribute__((always_inline)) int nap(void) { return usleep(20000); }' \
        '__attribute__((noinline)) static int rest(void) { return nap() + 1; }' \
        'int main(void) { return rest() - 1; }' >app.c
    cc -O1 -g -fno-omit-frame-pointer -Wl,--build-id "$@" -o app app.c
}

set_debug_apart() {
    objcopy --only-keep-debug app apart
    strip app
}

sleeps_at() {
    record ./app
    is 'object("sleep").site' "$1"
    lacks err 'no names'
}

test_compressed_split_and_separate_debug_information() {
    as_user
    build -gz && sleeps_at 'nap (app.c:2)'
    build -gsplit-dwarf && sleeps_at 'nap (app.c:2)'
    build && set_debug_apart
    objcopy --add-gnu-debuglink=apart app
    sleeps_at 'nap (app.c:2)'
}

test_mini_debug_information_and_none() {
    as_user
    build && set_debug_apart
    record ./app
    has err "functions in $PWD/app have no names; build it with -g"
    strip --strip-debug apart && xz apart
    objcopy --add-section .gnu_debugdata=apart.xz app
    sleeps_at rest
}

test_debuginfod_is_asked_only_if_it_is_named() {
    local folder
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libdebuginfod* ]] || skip 'it needs libdebuginfod'
    as_user
    build && set_debug_apart
    folder=served/buildid/$(readelf -n app | sed -n 's/.*Build ID: //p')
    mkdir -p "$folder" && mv apart "$folder/debuginfo"
    /usr/bin/python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >address 2>asked &
    until_true grep -q port address
    record ./app
    has err 'no names'
    lacks asked GET
    no_proxy=127.0.0.1 DEBUGINFOD_URLS=$(grep -o 'http://127[0-9.:]*' address) \
        DEBUGINFOD_CACHE_PATH=$PWD/fetched sleeps_at 'nap (app.c:2)'
    has asked "GET ${folder#served}/debuginfo .* 200"
}

test_a_packaged_program_without_names_is_referred_to_its_debug_package() {
    as_root
    build -s
    unshare -m sh -c 'mount -t tmpfs none /usr/games && cp app /usr/games && ./whywait record -o run.ww /usr/games/app'
    report run.ww
    has err 'functions in /usr/games/app have no names; .*-dbgsym.*whywait symbols'
}

test_calls_that_tracefs_spells_otherwise_are_traced() {
    as_root
    [[ $(uname -m) == x86_64 ]] || skip 'not every architecture has stat and lstat'
    # shellcheck disable=SC2016 # for the recorded shell
    record unshare -m sh -c 'mount -t tracefs none /sys/kernel && cat /sys/kernel/instances/whywait-$PPID-*/set_event'
    has record.out syscalls:sys_{enter,exit}_{sendfile64,newstat,newlstat}$
}

# by_perf FILE OPTION...
by_perf() {
    command -v perf >/dev/null || skip 'perf is not installed'
    HOME=$PWD perf record -q -o "$@" --call-graph dwarf,2048 --switch-events -e sched:sched_switch ./app
}

names_the_sleep() {
    HOME=$PWD run 0 whywait sql "$1" --json "SELECT DISTINCT function FROM stacks WHERE function IN ('nap', 'do_nanosleep') ORDER BY 1"
    is 'map(.function)' '["do_nanosleep","nap"]'
}

test_build_ids_in_mappings_and_a_folder_of_threads() {
    as_root
    build
    by_perf ids.data -N --buildid-mmap && names_the_sleep ids.data
    by_perf folder -N --threads --buildid-mmap && names_the_sleep folder
    run 0 whywait folder
    has out '^app \('
    lacks err 'cut short'
    refuses 1 'name the folder' report - <folder/data
}

test_perf_data_keeps_its_names_when_the_binary_is_touched_or_replaced() {
    as_root
    build
    by_perf first.data -N
    touch -d '-1 hour' app
    touch -d '-1 minute' first.data
    by_perf second.data --buildid-all
    [[ $(stat -c %h app) == 2 ]] || skip 'perf did not link the binary into its cache'
    names_the_sleep first.data
    rm app
    build -O0
    names_the_sleep second.data
}

# The program `app`, without symbols. Its main thread waits for a global lock, whose holder sleeps in an
# inlined function. Its debug file is where nothing looks for it.
build_with_lock() {
    command -v cc >/dev/null || skip 'it needs a compiler'
    printf '%s\n' '#include <pthread.h>' '#include <unistd.h>' \
        'static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER; static _Atomic int held;' \
        'static inline __attribute__((always_inline)) void nap(void) { usleep(50000); }' \
        'static void *hold(void *none) { pthread_mutex_lock(&ledger); held = 1; nap(); pthread_mutex_unlock(&ledger); return none; }' \
        'int main(void) { pthread_t t; pthread_create(&t, 0, hold, 0); while (!held) {} pthread_mutex_lock(&ledger); return pthread_join(t, 0); }' >app.c
    cc -O1 -g -pthread -fno-omit-frame-pointer -Wl,--build-id -o app app.c
    set_debug_apart
    mkdir -p elsewhere/deep && mv apart elsewhere/deep/
}

test_names_are_added_later_from_a_file_of_the_same_build() {
    as_user
    build_with_lock
    record ./app
    holds 'object("sleep").site | startswith("app+0x")'
    local id figures='[.end_ns, .concurrency, [.objects[] | [.waits, .wait_ns]], [.threads[].running_ns]]' before owner store
    owner=$(stat -c '%a %u' run.ww)
    before=$(query "$figures")
    id=$(readelf -n app | sed -n 's/.*Build ID: //p')
    cp run.ww bare.ww
    build # another program, at the same path
    run 1 whywait symbols run.ww
    has out " 0 +[0-9]+ +$id +$PWD/app"
    refuses 1 'app has build id [0-9a-f]+, which no stack' symbols run.ww app
    refuses 1 'app.c is no program' symbols run.ww app.c
    refuses 1 'bare.ww exists' symbols run.ww elsewhere -o bare.ww
    cmp run.ww bare.ww
    run 0 whywait symbols bare.ww elsewhere/deep/apart -o named.ww
    cmp run.ww bare.ww
    run 0 whywait symbols run.ww elsewhere
    has out '^Added [0-9]+ names to run.ww'
    [[ $(stat -c '%a %u' run.ww) == "$owner" ]]
    for store in run.ww named.ww; do
        report $store
        is 'object("sleep").site' 'nap (app.c:4)'
        is 'object("^ledger$").site' 'main (app.c:6)'
        is "$figures" "$before"
    done
    run 0 whywait report run.ww --view wait-stacks --tsv
    has out 'hold;nap;'
}

test_a_spin_that_is_named_later_has_one_pause() {
    command -v cc >/dev/null || skip 'it needs a compiler'
    [[ $(uname -m) == x86_64 ]] || skip 'it needs the pause instruction'
    as_user
    printf '%s\n' '#include <time.h>' \
        '__attribute__((noinline)) static void spin(void) { for (int i = 0; i < 100000; i++) __builtin_ia32_pause(); }' \
        'int main(void) { while (clock() < CLOCKS_PER_SEC / 3) spin(); return 0; }' >app.c
    cc -O1 -g -fno-omit-frame-pointer -Wl,--build-id -o whole app.c
    strip -o app whole
    record ./app
    run 0 whywait symbols run.ww whole
    run 0 whywait report run.ww --view stacks --tsv
    has out 'spin;\(pause\)'
    lacks out '\(pause\);\(pause\)'
}

test_names_are_added_later_from_debuginfod() {
    local folder
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libdebuginfod* ]] || skip 'it needs libdebuginfod'
    as_user
    build && set_debug_apart
    folder=served/buildid/$(readelf -n app | sed -n 's/.*Build ID: //p')
    mkdir -p "$folder" && mv apart "$folder/debuginfo"
    record ./app
    rm app
    DEBUGINFOD_URLS=file://$PWD/served DEBUGINFOD_CACHE_PATH=$PWD/fetched run 0 whywait symbols run.ww
    report run.ww
    is 'object("sleep").site' 'nap (app.c:2)'
}
