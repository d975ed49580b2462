#!/bin/sh
# Usage: bundle.sh BUILD FOLDER
# Writes FOLDER/whywait-VERSION-ARCH.tar.gz: the program with all that it loads, and their licences.
set -eu
source=$(dirname "$0")/..
name=whywait-$("$1/whywait" --version | cut -d ' ' -f 2)-$(uname -m)
root=$2/$name
lib=$root/lib/whywait
licences=$root/share/licences
rm -rf "$root"
mkdir -p "$root/bin" "$lib/locale" "$licences" "$root/share/doc"

cp "$1/launcher" "$root/bin/whywait"
cp "$1/whywait" "$lib/program"
cp "$1"/libwhywait-*.so "$lib"
strip "$root/bin/whywait" "$lib/program"
cp "$source"/docs/*.md "$root/share/doc"
cp "$source/LICENSE" "$licences/whywait"
cp -RL /usr/share/common-licenses "$licences/common"
cp -RL /lib/terminfo "$lib"
cp -RL /usr/lib/locale/C.utf8 "$lib/locale"

# The package is looked up by the end of the path, since /lib may be a link to /usr/lib.
add_licence() {
    package=$(dpkg --search "*/$1" | sed 's/:.*//; q')
    cp "/usr/share/doc/$package/copyright" "$licences/$package"
}

for library in $(ldd "$1/whywait" | grep -Eo '/[^ ]+'); do
    case $library in
    */ld-linux*) cp "$library" "$lib/whywait" ;;
    *) cp "$library" "$lib" ;;
    esac
    add_licence "$(basename "$library")"
done
add_licence libiberty.a
add_licence terminfo/x/xterm

tar -C "$2" --owner=0 --group=0 -czf "$root.tar.gz" "$name"
rm -rf "$root"
echo "Wrote $root.tar.gz"
