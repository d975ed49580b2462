#!/usr/bin/env bash
# Usage: harmless.sh BUILD [REGEX]
# Runs real programs alone and recorded, and prints "pass NAME" if they behave the same. Each is
# recorded twice: with the kernel's events, and without, when the preload library wraps the most.
# OLD_SYSROOT may name the root of an old glibc with its headers, to check that too.
# shellcheck disable=SC2317 # the checks are called by name
set -u
build=$(cd "$1" && pwd)
chosen=${2:-.}
tests=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
export LC_ALL=C.UTF-8

# outcome FILTER COMMAND...: what it printed, through the filter, and its status.
outcome() {
    timeout -k 5 900 "${@:2}" >printed 2>said </dev/null
    local status=$?
    "$1" <printed
    echo "status $status"
}

counter() { "$build/whywait" sql run.ww --tsv "SELECT value FROM counters WHERE name = '$1'" 2>/dev/null | tail -n 1; }

# same FILTER PROOF COMMAND...: PROOF is a pattern in its output that shows that it did its work.
same() {
    # shellcheck disable=SC2016 # for the inner shell
    local flag command=(sh -c 'exec "$@" 2>&1' sh "${@:3}")
    outcome "$1" "${command[@]}" >alone
    grep -Eq "$2" alone || { echo "alone, it did not print '$2':" && cat printed && return 1; }
    for flag in '' --no-kernel; do
        rm -f run.ww
        outcome "$1" "$build/whywait" record -o run.ww ${flag:+"$flag"} -- "${command[@]}" >recorded
        diff alone recorded || return 1
        [[ $(counter unwatched) == 0 ]] || { echo 'the library was not loaded:' && cat said && return 1; }
    done
}

compile() { "$1" -D_GNU_SOURCE -O1 -g -o program "${@:2}" -pthread; }

# It never listens. Its folder for the sandbox is made where nobody else sees.
check_sshd() {
    [[ $(id -u) == 0 ]] || return 77
    ssh-keygen -q -t ed25519 -N '' -f host_key && ssh-keygen -q -t ed25519 -N '' -f user_key
    printf '%s\n' "HostKey $PWD/host_key" "AuthorizedKeysFile $PWD/user_key.pub" 'StrictModes no' \
        'UsePAM no' 'PermitUserRC no' >sshd_config
    echo "piped $(cat host_key.pub)" >known_hosts
    same cat '^logged in' unshare -m sh -c 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"' sh \
        ssh -F none -i user_key -o BatchMode=yes -o IdentityAgent=none -o "UserKnownHostsFile=$PWD/known_hosts" \
        -o "ProxyCommand=/usr/sbin/sshd -i -f $PWD/sshd_config" root@piped 'echo logged in'
}

verdicts() { grep -Eo '^(FAIL|ERROR): \w+|^Ran [0-9]+ tests|^(OK|FAILED).*'; }
python_suite() { same verdicts '^Ran [0-9]{2,} tests' /usr/bin/python3 -B -m unittest "test.$1"; }
check_python_threading() { python_suite test_threading; }
check_python_signal() { python_suite test_signal; }
check_python_subprocess() { python_suite test_subprocess; }

check_coroutines() {
    compile g++ "$tests/truth/harmless/fibers.cpp" -lboost_context && same cat '^8000 steps' ./program
}

check_musl() {
    compile musl-gcc "$tests/examples/forms.c" && same cat '^status 0' ./program &&
        compile musl-gcc "$tests/examples/imbalance.c" && same cat '^status 0' ./program
}

check_old_glibc() {
    [[ -d ${OLD_SYSROOT:-} ]] || return 77
    compile gcc --sysroot="$OLD_SYSROOT" -B "$OLD_SYSROOT/usr/lib64" -L "$OLD_SYSROOT/usr/lib64" \
        "-Wl,-rpath,$OLD_SYSROOT/lib64,--dynamic-linker=$OLD_SYSROOT/lib64/ld-linux-x86-64.so.2" \
        "$tests/examples/hot_lock.c" && same cat '^status 0' ./program &&
        "$build/whywait" report run.ww --view objects 2>&1 | grep -q '^ledger_lock  *mutex'
}

check_32_bit_child() {
    [[ -x /lib32/libc.so.6 ]] || return 77
    # shellcheck disable=SC2016 # for the inner shell
    same cat 'GNU C Library' sh -c '/lib32/libc.so.6; PATH=/lib32:$PATH env libc.so.6'
}

reports() { grep -Eo '(WARNING|ERROR): [A-Za-z]+: [a-z -]+|^done'; }

# sanitized COMPILER SANITIZER FAULT PROOF: the sanitizer finds that fault and no other.
sanitized() {
    command -v "$1" >/dev/null || return 77
    compile "$1" "-fsanitize=$2" "$tests/truth/harmless/faulty.c" &&
        same reports '^done' setarch -R ./program none && same reports "$4" setarch -R ./program "$3"
}
check_gcc_asan() { sanitized gcc address overflow heap-buffer-overflow; }
check_gcc_tsan() { sanitized gcc thread lock_order lock-order-inversion; }
check_clang_asan() { sanitized clang address overflow heap-buffer-overflow; }
check_clang_tsan() { sanitized clang thread lock_order lock-order-inversion; }
check_clang_msan() { sanitized clang memory none '^done'; }

check_a_million_threads() {
    compile gcc "$tests/truth/harmless/threads.c" &&
        "$build/whywait" record --force --no-samples -o run.ww ./program 2>&1 | grep 'limit of 1000000 threads' &&
        [[ $(counter cut_short) == 2 ]]
}

failed=0
while read -r check; do
    name="harmless: ${check#check_}"
    [[ $name =~ $chosen ]] || continue
    "$check" >log 2>&1 </dev/null
    case $? in
    0) echo "pass $name" ;;
    77) echo "skip $name" ;;
    *) failed=1 && echo "FAIL $name" && head -n 20 log | sed 's/^/    /' ;;
    esac
done < <(grep -o '^check_\w*' "$tests/truth/harmless.sh")
exit $failed
