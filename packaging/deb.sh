#!/bin/sh
# Usage: deb.sh BUILD
# Packs what `make install` has put in BUILD/debian/whywait. The binaries say what they depend on.
set -eu
licence=$PWD/LICENSE
maintainer=${DEBEMAIL:+${DEBFULLNAME:-whywait} <$DEBEMAIL>}
cd "$1"
root=debian/whywait
version=$("$root/usr/bin/whywait" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)

install -m 644 "$licence" "$root/usr/share/doc/whywait/copyright"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
gzip -9n "$root/usr/share/man/man1/whywait.1"
strip "$root/usr/bin/whywait" "$root"/usr/lib/whywait/*.so
mkdir "$root/DEBIAN"
printf 'Source: whywait\n\nPackage: whywait\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O "$root/usr/bin/whywait" "$root"/usr/lib/whywait/*.so)
cat >"$root/DEBIAN/control" <<END
Package: whywait
Version: $version
Architecture: $architecture
Maintainer: ${maintainer:-whywait <root@localhost>}
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#*=}
Section: devel
Priority: optional
Description: tells why a threaded Linux program waited
 It records a program or reads an ftrace or perf trace, and shows in the
 terminal the critical path, the stalls, and the lock and line at fault.
END
find "$root" -type d -exec chmod 755 {} +
dpkg-deb --root-owner-group --build "$root" "whywait_${version}_$architecture.deb" >/dev/null
echo "Wrote $1/whywait_${version}_$architecture.deb"
