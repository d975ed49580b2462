# shellcheck shell=bash
# What `make install` leaves, used from another folder.

install_here() {
    make_here install
    chmod a+rwx .
    PATH=$PWD/root/opt/bin:$PATH
}

make_here() { MAKEFLAGS='' make -s -C "$TESTS/.." "$1" BUILD="$BUILD" -o all -o "$BUILD/whywait" DESTDIR="$PWD/root" PREFIX=/opt; }

test_an_installed_copy_records_and_uninstalls() {
    install_here
    cp "$BUILD/examples/hot_lock" .
    local as=()
    [[ $(id -u) != 0 ]] || as=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    "${as[@]}" root/opt/bin/whywait record ./hot_lock
    report hot_lock.ww
    holds 'object("ledger_lock").waits > 0'
    has root/opt/share/man/man1/whywait.1 '^\.SH WHATIF' 'on\\-stall T' 'next frame'
    make_here uninstall
    [[ -z $(find root -type f) ]]
}

completes() {
    local wanted=$1
    shift
    COMP_WORDS=(whywait "$@")
    COMP_CWORD=$#
    _whywait whywait "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    [[ ${COMPREPLY[*]} == "$wanted" ]] || fail "$* completes to: ${COMPREPLY[*]}"
}

test_bash_completes_commands_options_and_views() {
    # shellcheck source=packaging/completion.bash
    source "$TESTS/../packaging/completion.bash"
    completes 'record report' re
    completes '--output --on-stall' record --o
    completes 'concurrency' report x --view con
}

# Then "bare COMMAND..." runs it in ./root, which gets only the four folders that any system has.
write_bare_runner() {
    mkdir -p root/{proc,sys,dev,tmp}
    # shellcheck disable=SC2016 # for the script
    printf '%s\n' '#!/bin/sh' 'for folder in proc sys dev; do mount --rbind /$folder root/$folder; done' \
        'exec chroot root "$@"' >enter
    printf '%s\n' '#!/bin/sh' 'exec unshare -m ./enter "$@"' >bare
    chmod +x enter bare
}

test_the_bundle_records_reports_and_draws_with_nothing_installed() {
    [[ $BUILD != */sanitized ]] || skip 'the bundle is not made of this build'
    as_root
    write_bare_runner
    "$TESTS/../packaging/bundle.sh" "$BUILD" . >made
    tar -xzf whywait-*.tar.gz -C root --strip-components=1
    [[ -s root/share/licences/libc6 && -s root/share/licences/libsqlite3-0 ]]
    cc -D_GNU_SOURCE -I"$TESTS/../include" -O2 -g -static -pthread -o root/tmp/hot_lock "$TESTS/examples/hot_lock.c"
    run 0 ./bare /bin/whywait record -o /tmp/run.ww /tmp/hot_lock
    run 0 ./bare /bin/whywait report /tmp/run.ww
    has out 'ledger_lock' 'hot_lock.c:[0-9]+'
    shell 'LC_ALL=en_GB.UTF-8 ./bare /bin/whywait /tmp/run.ww'
    see 'q quit' '▶'
    quit
    run 0 root/bin/whywait record -o env.ww sh -c 'env; cat /proc/$$/maps'
    lacks out 'LOCPATH|TERMINFO_DIRS|LD_LIBRARY_PATH|lib/whywait/libc\.so'
    has out 'libwhywait-preload'
}
