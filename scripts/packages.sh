#!/bin/sh
# Usage: packages.sh check|install GROUP...      GROUP is build, test, bench, truth, pictures, fuzz, deb or lint
# Finds what is missing by trying it, so that tools from anywhere count. `install` then installs
# it on Debian and Ubuntu; `check`, or any other system, names it and fails.
set -eu

action=$1
shift
missing=

need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

compiler() {
    ${CC:-cc} "$@"
}

has_header() {
    printf '#include <%s>\n' "$1" | compiler -E -x c -
}

can_link() {
    program=$(mktemp)
    echo 'int main(void) { return 0; }' | "$@" -x c -o "$program" -
    status=$?
    rm -f "$program"
    return $status
}

probe() {
    case $1 in
    build)
        need gcc compiler --version
        need libc6-dev has_header stdio.h
        need pkg-config command -v pkg-config
        need libncurses-dev pkg-config --exists ncursesw
        need libsqlite3-dev pkg-config --exists 'sqlite3 >= 3.31'
        need libjansson-dev pkg-config --exists jansson
        need libtracefs-dev pkg-config --exists 'libtracefs >= 1.6'
        need libtraceevent-dev pkg-config --exists libtraceevent
        need libdw-dev pkg-config --exists libdw
        need libtracecmd-dev pkg-config --exists 'libtracecmd >= 1.2'
        need libarchive-dev pkg-config --exists libarchive
        need libzstd-dev pkg-config --exists libzstd
        need libiberty-dev has_header libiberty/demangle.h
        ;;
    test)
        need default-jdk-headless command -v javac
        need nodejs command -v node
        need libcmocka-dev pkg-config --exists cmocka
        for tool in tmux jq sqlite3 zstd bzip2 zip; do need "$tool" command -v "$tool"; done
        need python3 test -x /usr/bin/python3
        need g++ command -v g++
        need xz-utils command -v xz
        need procps command -v pkill
        need musl-tools command -v musl-gcc
        ;;
    bench)
        need default-jdk-headless command -v javac
        need nodejs command -v node
        for tool in pigz jq trace-cmd; do need "$tool" command -v "$tool"; done
        need xz-utils command -v xz
        need linux-perf command -v perf
        need python3 test -x /usr/bin/python3
        need golang-go command -v go
        need rustc command -v rustc
        need g++ command -v g++
        need time test -x /usr/bin/time
        ;;
    truth)
        need default-jdk-headless command -v javac
        need nodejs command -v node
        for tool in jq sqlite3; do need "$tool" command -v "$tool"; done
        need procps command -v pkill
        need musl-tools command -v musl-gcc
        need g++ command -v g++
        need libboost-context-dev test -e /usr/include/boost/context/fiber.hpp
        need "libpython$(/usr/bin/python3 -V 2>&1 | cut -d ' ' -f 2 | cut -d . -f 1,2)-testsuite" \
            /usr/bin/python3 -c 'import test.test_threading'
        need golang-go command -v go
        need openssh-server test -x /usr/sbin/sshd
        need iproute2 command -v ss
        for server in memcached gunicorn; do need "$server" command -v "$server"; done
        for server in haproxy lighttpd pgbouncer slapd; do need "$server" test -x "/usr/sbin/$server"; done
        need apache2-bin test -x /usr/sbin/apache2
        need dovecot-imapd test -x /usr/lib/dovecot/imap
        need mariadb-server-core test -x /usr/sbin/mariadbd
        need mariadb-client-core command -v mariadb
        need php-fpm ls /usr/sbin/php-fpm*
        need postgresql ls /usr/lib/postgresql/*/bin/initdb
        need varnish test -x /usr/sbin/varnishd
        ;;
    pictures)
        need postgresql ls /usr/lib/postgresql/*/bin/initdb
        ;;
    deb)
        need dpkg-dev command -v dpkg-shlibdeps
        ;;
    fuzz)
        need clang command -v clang
        need libclang-rt-dev can_link clang -fsanitize=fuzzer-no-link,address
        ;;
    lint)
        for tool in clang-format clang-tidy shellcheck mypy rustfmt; do need "$tool" command -v "$tool"; done
        need golang-go command -v gofmt
        ;;
    esac
}

install_missing() {
    # shellcheck disable=SC2086 # one word a package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >&2
}

init_scripts() {
    find /etc/init.d -type f -printf '%f\n' | sort
}

# Debian starts a server when it is installed and at every boot, often on every address. Its
# policy-rc.d forbids the first, and a policy that this system already has is left to decide.
install_without_services() {
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap '$as_root rm -f $policy' EXIT
        trap 'exit 1' HUP INT TERM
        printf '#!/bin/sh\nexit 101\n' | $as_root install -m 755 /dev/stdin $policy
    fi
    earlier=$(init_scripts)
    status=0
    install_missing || status=$?
    for service in $(init_scripts | grep -vxF "$earlier"); do
        $as_root /usr/sbin/update-rc.d "$service" disable >&2
    done
    return $status
}

for group; do probe "$group"; done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
if [ "$action" != install ] || ! command -v apt-get >/dev/null ||
    ! command -v "${as_root:-true}" >/dev/null; then
    echo "whywait needs these packages, by their Debian names:$missing" >&2
    [ "$action" = install ] || echo "On Debian and Ubuntu, 'make demo' installs them." >&2
    exit 1
fi

echo "Installing:$missing" >&2
# One stale source should not stop packages that the others have.
$as_root apt-get update -qq >&2 || true
case " $* " in
*' truth '* | *' pictures '*) install_without_services ;;
*) install_missing ;;
esac

missing=
for group; do probe "$group"; done
if [ -n "$missing" ]; then
    echo "This system's release of these is too old for whywait, which needs Debian 12, Ubuntu 24.04 or later:$missing" >&2
    exit 1
fi
