#!/bin/bash
# make-image FILE: writes an image of the installed program to FILE, in the format of `docker save`.
# It is installed beside pack.sh, in share/ebbtide/image, for those who have no checkout.
set -euo pipefail

if [ $# != 1 ] || [[ $1 = -* ]]; then
	echo "Usage: $0 FILE, such as ebbtide-image.tar" >&2
	exit 2
fi

here=$(dirname "$(readlink -f "$0")")
prefix=$here/../../..
version=$("$prefix/bin/ebbtide" --version)
name=ebbtide:${version#ebbtide }

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
install -D -t "$root/usr/bin" "$prefix/bin/ebbtide"
# The Debian package has the licence under Debian's name for it.
for licence in "$prefix"/share/doc/ebbtide/{LICENSE,copyright}; do
	[ ! -e "$licence" ] || install -D -m 644 "$licence" "$root/usr/share/doc/ebbtide/LICENSE"
done

"$here/pack.sh" "$root" "$name" /usr/bin/ebbtide --help >"$1"
echo "$1 holds $name"
