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
    completes 'concurrency cpus' report x --view c
}
