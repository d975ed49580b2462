#!/bin/sh
# Usage: bundle.sh BUILD FOLDER
# Writes FOLDER/whywait-VERSION-ARCH.tar.gz: the program with all that it loads, and their licences.
# CC is the compiler that built it. Nothing is run, so that may be one for another architecture.
set -eu
compiler() { ${CC:-cc} "$@"; }
source=$(dirname "$0")/..
version=$(sed -n 's/^#define VERSION "\(.*\)"/\1/p' "$source/src/cli/main.c")
name=whywait-$version-$(compiler -dumpmachine | cut -d - -f 1)
root=$2/$name
lib=$root/lib/whywait
licences=$root/share/licences
rm -rf "$root"
mkdir -p "$root/bin" "$lib/locale" "$licences" "$root/share/doc"

cp "$1/launcher" "$root/bin/whywait"
cp "$1/whywait" "$lib/program"
cp "$1"/libwhywait-*.so "$lib"
"$(compiler -print-prog-name=strip)" "$root/bin/whywait" "$lib/program"
cp "$source"/docs/*.md "$root/share/doc"
cp "$source/LICENSE" "$licences/whywait"
cp -RL /usr/share/common-licenses "$licences/common"
cp -RL "$(dpkg --listfiles ncurses-base | sed -n 's|/x/xterm$||p')" "$lib"
cp -RL "$(dpkg --listfiles libc-bin | grep -x '/usr/lib/locale/C[^/]*')" "$lib/locale/C.utf8"

# The package is looked up by the end of the path, since /lib may be a link to /usr/lib.
add_licence() {
    package=$(dpkg --search "*/$1" | sed 's/:.*//; q')
    cp "/usr/share/doc/$package/copyright" "$licences/$package"
}

# Adds the libraries that the file needs, and those that they need.
add_libraries() {
    dynamic=$(LC_ALL=C "$(compiler -print-prog-name=readelf)" --dynamic "$1")
    for library in $(echo "$dynamic" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
        case $library in
        ld-linux*) copy=$lib/whywait ;;
        *) copy=$lib/$library ;;
        esac
        [ ! -e "$copy" ] || continue
        cp "$(compiler -print-file-name="$library")" "$copy"
        add_licence "$library"
        add_libraries "$copy"
    done
}

add_libraries "$lib/program"
add_licence libiberty.a
add_licence libprotobuf-nanopb.a
add_licence terminfo/x/xterm

tar -C "$2" --owner=0 --group=0 -czf "$root.tar.gz" "$name"
rm -rf "$root"
echo "Wrote $root.tar.gz"
