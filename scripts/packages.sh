#!/bin/sh
# Usage: packages.sh check|install GROUP...
# GROUP is build, test, bench, truth, portability, pictures, fuzz, deb or lint.
# Finds what is missing by trying it, so that tools from anywhere count. `install` then installs
# it on Debian and Ubuntu; `check`, or any other system, names it and fails.
set -eu

action=$1
shift
missing=

# Each row has a package's name for apt, dnf and apk, and the oldest version that will do, as apt
# counts it. A dash is none. Debian numbers libtracecmd as it does trace-cmd.
PACKAGES='
gcc               gcc                 gcc                    -
libc6-dev         glibc-devel         musl-dev               -
linux-libc-dev    kernel-headers      linux-headers          -
pkg-config        pkgconf-pkg-config  pkgconf                -
libncurses-dev    ncurses-devel       ncurses-dev            -
libsqlite3-dev    sqlite-devel        sqlite-dev             3.31
libjansson-dev    jansson-devel       jansson-dev            -
libtraceevent-dev libtraceevent-devel libtraceevent-dev      1.7
libtracefs-dev    libtracefs-devel    libtracefs-dev         1.6
libdw-dev         elfutils-devel      elfutils-dev           0.183
libarchive-dev    libarchive-devel    libarchive-dev         -
libzstd-dev       libzstd-devel       zstd-dev               1.4
zlib1g-dev        zlib-devel          zlib-dev               -
libnanopb-dev     nanopb-devel        nanopb-dev             0.4
libiberty-dev     binutils-devel      binutils-dev           -
libtracecmd-dev   libtracecmd-devel   -                      3.1.4
libbpf-dev        libbpf-devel        libbpf-dev             1.0
clang             clang               clang                  11'
# Only trace.dat needs this. A build goes on without it, but the tests do not.
DAT_PACKAGE=libtracecmd-dev

# lookup PACKAGE dnf|apk|oldest: prints that column of its row, if it has one.
lookup() {
    echo "$PACKAGES" | awk -v package="$1" -v wanted="$2" '
        BEGIN { column["dnf"] = 2; column["apk"] = 3; column["oldest"] = 4 }
        $1 == package && wanted in column && $column[wanted] != "-" { print $column[wanted] }'
}

need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

has_library() {
    ${PKG_CONFIG:-pkg-config} --exists "$1" 2>/dev/null
}

# need_library PACKAGE MODULE
need_library() {
    oldest=$(lookup "$1" oldest)
    need "$1" has_library "$2${oldest:+ >= $oldest}"
}

can_read_dat() {
    has_library 'libtracecmd >= 1.2'
}

# Only the BPF source needs these. A build goes on without them, but the tests do not.
missing_for_bpf() {
    has_library 'libbpf >= 1.0' || echo libbpf-dev
    ${CLANG:-clang} --print-targets 2>/dev/null | grep -q bpf || echo clang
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
        need linux-libc-dev has_header linux/perf_event.h
        need pkg-config command -v "${PKG_CONFIG:-pkg-config}"
        need_library libncurses-dev ncursesw
        need_library libsqlite3-dev sqlite3
        need_library libjansson-dev jansson
        need_library libtraceevent-dev libtraceevent
        need_library libtracefs-dev libtracefs
        need_library libdw-dev libdw
        need_library libarchive-dev libarchive
        need_library libzstd-dev libzstd
        need_library zlib1g-dev zlib
        has_header nanopb/pb_decode.h >/dev/null 2>&1 || need libnanopb-dev has_header pb_decode.h
        has_header demangle.h >/dev/null 2>&1 || need libiberty-dev has_header libiberty/demangle.h
        ;;
    test)
        can_read_dat || missing="$missing $DAT_PACKAGE"
        for package in $(missing_for_bpf); do missing="$missing $package"; done
        need default-jdk-headless command -v javac
        need nodejs command -v node
        need_library libcmocka-dev cmocka
        for tool in tmux jq sqlite3 zstd bzip2 zip; do need "$tool" command -v "$tool"; done
        need bpftool test -x /usr/sbin/bpftool
        need python3 test -x /usr/bin/python3
        need libdebuginfod1 sh -c '/sbin/ldconfig -p | grep libdebuginfod'
        need g++ command -v g++
        need xz-utils command -v xz
        need procps command -v pkill
        need musl-tools command -v musl-gcc
        need redis-server command -v redis-server
        ;;
    bench)
        need default-jdk-headless command -v javac
        need nodejs command -v node
        for tool in pigz zstd bzip2 jq tmux trace-cmd; do need "$tool" command -v "$tool"; done
        need xz-utils command -v xz
        need linux-perf command -v perf
        need procps command -v pgrep
        need python3 test -x /usr/bin/python3
        need golang-go command -v go
        need rustc command -v rustc
        need g++ command -v g++
        need time test -x /usr/bin/time
        for tool in redis-server wrk; do need "$tool" command -v "$tool"; done
        need iproute2 command -v ss
        need nginx-light test -x /usr/sbin/nginx
        need postgresql ls /usr/lib/postgresql/*/bin/initdb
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
        need nftables command -v nft
        need nginx-light test -x /usr/sbin/nginx
        need xfsprogs test -x /usr/sbin/mkfs.xfs
        need btrfs-progs test -x /usr/sbin/mkfs.btrfs
        need_library liburing-dev liburing
        for server in memcached gunicorn; do need "$server" command -v "$server"; done
        for server in haproxy lighttpd pgbouncer slapd; do need "$server" test -x "/usr/sbin/$server"; done
        for server in squid nutcracker; do need "$server" test -x "/usr/sbin/$server"; done
        for tool in h2o stunnel4 openssl redis-server; do need "$tool" command -v "$tool"; done
        need tinyproxy-bin command -v tinyproxy
        for module in bottle twisted waitress; do need "python3-$module" /usr/bin/python3 -c "import $module"; done
        for tool in cargo ffmpeg bzip2 pigz; do need "$tool" command -v "$tool"; done
        need ninja-build command -v ninja
        need golang-github-gin-gonic-gin-dev test -d /usr/share/gocode/src/github.com/gin-gonic/gin
        need_library libmicrohttpd-dev libmicrohttpd
        need_library libcpp-httplib-dev cpp-httplib
        need apache2-bin test -x /usr/sbin/apache2
        need dovecot-imapd test -x /usr/lib/dovecot/imap
        need mariadb-server-core test -x /usr/sbin/mariadbd
        need mariadb-client-core command -v mariadb
        need sysbench command -v sysbench
        for server in nats-server mosquitto; do need "$server" test -x "/usr/sbin/$server"; done
        for tool in beanstalkd puma thin unicorn starman curl openssl; do need "$tool" command -v "$tool"; done
        need gearman-job-server test -x /usr/sbin/gearmand
        need libjetty9-java test -e /usr/share/java/jetty9-server.jar
        need ruby-sinatra ruby -e 'require "sinatra/base"'
        need libmojolicious-perl perl -MMojolicious -e 1
        need libio-socket-ssl-perl perl -MIO::Socket::SSL -e 1
        need php-fpm ls /usr/sbin/php-fpm*
        need postgresql ls /usr/lib/postgresql/*/bin/initdb
        need etcd-server command -v etcd
        need golang-google-grpc-dev test -d /usr/share/gocode/src/google.golang.org/grpc
        need e2fsprogs command -v mkfs.ext4
        for server in caddy uvicorn; do need "$server" command -v "$server"; done
        need uwsgi-plugin-python3 command -v uwsgi_python3
        for module in aiohttp fastapi flask tornado; do need "python3-$module" /usr/bin/python3 -c "import $module"; done
        need python3-cherrypy3 /usr/bin/python3 -c 'import cherrypy'
        for module in express ws; do need "node-$module" test -d "/usr/share/nodejs/$module"; done
        need graphicsmagick command -v gm
        need xz-utils command -v xz
        need zstd command -v zstd
        for module in numpy filelock; do need "python3-$module" /usr/bin/python3 -c "import $module"; done
        need varnish test -x /usr/sbin/varnishd
        ;;
    portability)
        for tool in debootstrap cpio jq; do need "$tool" command -v "$tool"; done
        need e2fsprogs command -v mke2fs
        need xz-utils command -v xz
        need qemu-system-x86 command -v qemu-system-x86_64
        need qemu-system-arm command -v qemu-system-aarch64
        ;;
    pictures)
        need postgresql ls /usr/lib/postgresql/*/bin/initdb
        ;;
    deb)
        need dpkg-dev command -v dpkg-shlibdeps
        ;;
    fuzz)
        need clang command -v clang
        need golang-go command -v go
        need libclang-rt-dev can_link clang -fsanitize=fuzzer-no-link,address
        ;;
    lint)
        for tool in clang-format clang-tidy shellcheck mypy rustfmt eslint rubocop; do need "$tool" command -v "$tool"; done
        need_library liburing-dev liburing
        need libperl-critic-perl command -v perlcritic
        need libjetty9-java test -e /usr/share/java/jetty9-server.jar
        need default-jdk-headless command -v javac
        need golang-go command -v gofmt
        ;;
    esac
}

init_scripts() {
    [ ! -d /etc/init.d ] || find /etc/init.d -type f -printf '%f\n' | sort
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
    # shellcheck disable=SC2086 # one word a package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >&2 ||
        status=$?
    for service in $(init_scripts | grep -vxF "$earlier"); do
        $as_root /usr/sbin/update-rc.d "$service" disable >&2
    done
    return $status
}

# Prints what is missing as this system's package manager calls it.
name_missing() {
    for command in 'apt-get install' 'dnf install' 'apk add' ''; do
        manager=${command% *}
        ! command -v "$manager" >/dev/null || break
    done
    own='' debian=''
    for package in $missing; do
        name=$(lookup "$package" "$manager")
        if [ -n "$name" ]; then own="$own $name"; else debian="$debian $package"; fi
    done
    [ -z "$own" ] || echo "whywait needs these packages: $command$own"
    [ -z "$debian" ] || echo "whywait needs these packages, by their Debian names:$debian"
    [ "$manager" != apt-get ] || [ "$action" = install ] || echo "'make demo' installs them."
}

# not_offered PACKAGE...: prints those of which apt has no version that will do.
not_offered() {
    for package; do
        offered=$(LC_ALL=C apt-cache policy "$package" | sed -n 's/^  Candidate: \([0-9]*:\)\{0,1\}\([0-9]\)/\2/p' | head -n 1)
        oldest=$(lookup "$package" oldest)
        if [ -z "$offered" ]; then
            printf ' %s' "$package"
        elif dpkg --compare-versions "$offered" lt "${oldest:-0}"; then
            printf ' %s' "$package (has $offered, needs $oldest)"
        fi
    done
}

as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
can_install() {
    [ "$action" = install ] && command -v apt-get >/dev/null && command -v "${as_root:-true}" >/dev/null
}

for group; do probe "$group"; done
if ! can_install; then
    [ -n "$missing" ] || exit 0
    name_missing >&2
    exit 1
fi

# One stale source should not stop packages that the others have.
[ -z "$missing" ] || $as_root apt-get update -qq >&2 || true
# shellcheck disable=SC2086 # one word a package
lacking=$(not_offered $missing)
if [ -n "$lacking" ]; then
    echo "Nothing was installed, because this system does not offer:$lacking" >&2
    echo "The folder that 'make bundle' builds on a newer system runs here too." >&2
    exit 1
fi
# add_if_offered PACKAGE...: all of them or none.
add_if_offered() {
    [ -z "$(not_offered "$@")" ] || return 0
    for package; do
        case "$missing " in *" $package "*) ;; *) missing="$missing $package" ;; esac
    done
}
can_read_dat || add_if_offered $DAT_PACKAGE
# shellcheck disable=SC2046 # one word a package
add_if_offered $(missing_for_bpf)
[ -n "$missing" ] || exit 0

echo "Installing:$missing" >&2
install_without_services

missing=
for group; do probe "$group"; done
if [ -n "$missing" ]; then
    echo "These are installed, and still cannot be used:$missing" >&2
    exit 1
fi
