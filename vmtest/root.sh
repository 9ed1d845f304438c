#!/bin/bash
# root.sh ARCH: unpacks the root of a guest of another architecture into build/ARCH/root. It has
# what the scenarios marked every_arch need.
set -euo pipefail

arch=$1
top=$(readlink -f "$(dirname "$0")/..")
root=$top/build/$arch/root
python=${PYTHON:-/usr/bin/python3}

packages=(base-files base-passwd bash busybox-static coreutils dash findutils grep sed util-linux mount iproute2
	kmod python3-pytest nginx openssl)
"$top/deploy/install/debian-root.sh" "$arch" "$root" "${packages[@]}"
[ ! -e "$root/etc/passwd" ] || exit 0

# Emulation would spend a minute compiling, in each guest. Bytecode suits every architecture.
"$python" -m compileall -qq -s "$root" -p / -x '/(tests?|lib2to3|encodings/(cp|iso|mac)[^/]*|pygments/lexers/[^_p][^/]*)(/|\.py$)' \
	"$root"/usr/lib/python3*

# The packages' scripts would have made these.
echo '127.0.0.1 localhost' >"$root/etc/hosts"
cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
