#!/usr/bin/env bash
# Usage: run.sh BUILD CACHE [SYSTEM...]
# Builds the source in Debian roots, and records with the bundle in emulated machines. It needs root.
# BUILD holds this machine's program and bundle. CACHE keeps the roots, kernels and results.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
SOURCE=$(cd "$HERE/../.." && pwd)
BUILD=$(realpath "$1")
CACHE=$(realpath -m "$2")
shift 2
# shellcheck source=tests/portability/roots.sh
source "$HERE/roots.sh"
# shellcheck source=tests/portability/guest.sh
source "$HERE/guest.sh"

EXAMPLES=(chained_stall endpoints forms fragile kernel_causes kernel_mechanisms server transports)
readonly ARM64_PACKAGES=(gcc-aarch64-linux-gnu clang pkgconf:arm64
    lib{c6,ncurses,sqlite3,jansson,traceevent,tracefs,tracecmd,dw,archive,zstd,iberty,bpf,nanopb}-dev:arm64
    zlib1g-dev:arm64)

# The project's own script chooses the libraries, as it would for a user.
prepare() {
    make_root "$1"
    add_packages "$1" make ccache
    inside "$1" scripts/packages.sh install build
}

# build ROOT FOLDER MAKE_ARGUMENT...: from nothing, since the cache may last have seen another
# copy of the source. ccache makes that quick.
build() {
    rm -rf "${CACHE:?}/$1$2"
    inside "$1" make -s -j"$(nproc)" BUILD="$2" "${@:3}" "${EXAMPLES[@]/#/$2/examples/}"
}

own_bundle() { echo "$BUILD/whywait-$("$BUILD/whywait" --version | cut -d ' ' -f 2)-x86_64.tar.gz"; }

# add_glibc ROOT TRIPLET LOADER
add_glibc() {
    local library
    for library in "$CACHE/$1/lib/$2"/lib{c,pthread,dl,gcc_s}.so.?; do
        install -D "$library" "$GUEST/files/lib/$2/${library##*/}"
    done
    install -D "$CACHE/$1/lib/$2/${3##*/}" "$GUEST/files$3"
}

# boot_glibc RELEASE: the guest gets this machine's bundle and that release's programs.
boot_glibc() {
    new_guest "$1" amd64 "$(own_bundle)" "$CACHE/$1/build/examples"
    add_glibc "$1" x86_64-linux-gnu /lib64/ld-linux-x86-64.so.2
    boot "$1" amd64 basic bpf glibc kernel
}

# build_examples RELEASE: only the recorded programs are built there.
build_examples() {
    make_root "$1"
    add_packages "$1" make ccache gcc libc6-dev
    build "$1" /build CC='ccache gcc'
}

# Its libtracefs is too old to build whywait with.
system_debian11() {
    build_examples bullseye
    boot_glibc bullseye
    check basic bpf glibc kernel
}

system_debian12() {
    build_examples bookworm
    boot_glibc bookworm
    check basic bpf glibc kernel
}

# Huge pages need more memory than the scenes that run short of it may have.
system_mechanisms() {
    build_examples bookworm
    new_guest bookworm amd64 "$(own_bundle)" "$CACHE/bookworm/build/examples"
    add_glibc bookworm x86_64-linux-gnu /lib64/ld-linux-x86-64.so.2
    add_modules bookworm amd64 aead crypto_null gf128mul ghash-generic ctr gcm tls
    MEGABYTES=700 boot bookworm amd64 mechanisms
    check mechanisms
}

system_cpus() {
    build_examples bookworm
    new_guest bookworm amd64 "$(own_bundle)" "$CACHE/bookworm/build/examples"
    add_glibc bookworm x86_64-linux-gnu /lib64/ld-linux-x86-64.so.2
    CPUS=32 boot bookworm amd64 cpus
    check cpus
}

system_debian13() {
    prepare trixie
    build trixie /build CC='ccache gcc' CFLAGS='-O0 -Werror' all
    boot_glibc trixie
    ROOT=$CACHE/trixie check basic bpf glibc kernel built
}

# As on Alpine, there is only musl and BusyBox.
system_musl() {
    prepare trixie
    add_packages trixie musl-tools
    local EXAMPLES=(chained_stall server)
    build trixie /build-musl CC=musl-gcc
    new_guest trixie amd64 "$(own_bundle)" "$CACHE/trixie/build-musl/examples"
    install -D "$CACHE/trixie/usr/lib/x86_64-linux-musl/libc.so" "$GUEST/files/lib/ld-musl-x86_64.so.1"
    boot trixie amd64 basic
    check basic
}

# It has a root of its own, since some libraries cannot be installed for two architectures at once.
system_arm64() {
    local root=trixie-arm64
    make_root $root
    add_architecture $root arm64
    add_packages $root make ccache "${ARM64_PACKAGES[@]}"
    build $root /build-arm64 CC='ccache aarch64-linux-gnu-gcc' PKG_CONFIG=aarch64-linux-gnu-pkg-config \
        CFLAGS='-O0 -Werror' bundle
    new_guest $root arm64 "$CACHE/$root"/build-arm64/whywait-*.tar.gz "$CACHE/$root/build-arm64/examples"
    add_glibc $root aarch64-linux-gnu /lib/ld-linux-aarch64.so.1
    boot $root arm64 basic bpf glibc kernel
    check basic bpf glibc kernel
}

# check GROUP...: runs those files of cases/ on what the guest left.
check() {
    local groups="$*"
    cat "$GUEST/results/system"
    CASES=$HERE/cases ONLY="^(${groups// /|})\\.sh" RESULTS=$GUEST/results "$SOURCE/tests/run.sh" "$BUILD"
}

[[ $(id -u) == 0 && $(uname -m) == x86_64 ]] || { echo 'This needs root, on x86-64.' >&2 && exit 1; }
mkdir -p "$CACHE"
(($#)) || set -- debian11 debian12 debian13 musl arm64 cpus mechanisms
failed=()
for system; do
    echo "== $system"
    GUEST=$CACHE/guests/$system
    # As a job, a system stops at its first failure and the next one is still tried.
    "system_$system" &
    wait $! || failed+=("$system")
done
((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}. The guests' files are in $CACHE/guests." && exit 1; }
echo "Passed in $SECONDS s: $*"
