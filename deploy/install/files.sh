#!/bin/bash
# files.sh install|uninstall: under $DESTDIR$PREFIX. Run it from the top of the checkout.
# $PROGRAM is the binary, and $EMULATOR runs it if it is for another architecture.
set -euo pipefail

prefix=${PREFIX?}
prefix=${prefix%/}
root=${DESTDIR:-}$prefix
program=${PROGRAM:-build/ebbtide}
ebbtide=(${EMULATOR:+"$EMULATOR"} "$program")

# The prefix is written into units, scripts and roff, which have no way of quoting in common.
if [[ ! $prefix =~ ^(/[[:alnum:]\ /._+@~-]*)?$ ]]; then
	echo "PREFIX=$PREFIX: give an absolute path of letters, digits, spaces and ._+@~-" >&2
	exit 2
fi

# Debian's zsh does not search site-functions under /usr.
zsh_dir=share/zsh/site-functions
if [ "$prefix" = /usr ] && [ -e /etc/debian_version ]; then
	zsh_dir=share/zsh/vendor-completions
fi

with_prefix() {
	sed -e "s|@PREFIX@|$prefix|g" "$@"
}

# systemd finds a bare name only under /usr and /usr/local, and splits a command at spaces.
unit() {
	sed -E "s|^(Exec[A-Za-z]+=[-+]*)ebbtide |\1${prefix// /\\\\x20}/bin/ebbtide |" "$1"
}

help_table() {
	deploy/install/help-table.sh "${ebbtide[@]}"
}

# The profiles come from the source, as the program would list this machine's own too.
completion_table() {
	local path
	help_table
	for path in deploy/profiles/*.yaml; do
		printf 'profile\t%s\t%s\n' "$(basename "$path" .yaml)" "$(sed -n 's/^summary: //p' "$path")"
	done
}

man_page() {
	help_table | awk -F '\t' -f deploy/install/man.awk - docs/ebbtide.8.in |
		with_prefix -e "s|@VERSION@|$("${ebbtide[@]}" --version)|" -e "s|@DATE@|$(date -ud "@$epoch" +%F)|"
}

# each_file ACTION: calls ACTION MODE PATH COMMAND..., where the command prints the file.
each_file() {
	local page
	"$1" 755 bin/ebbtide cat "$program"
	"$1" 644 lib/systemd/system/ebbtide.service unit deploy/systemd/ebbtide.service
	"$1" 644 share/ebbtide/drain.conf unit deploy/systemd/drain.conf
	"$1" 644 share/ebbtide/alerts.yaml cat deploy/monitoring/alerts.yaml
	"$1" 644 share/ebbtide/dashboard.json cat deploy/monitoring/dashboard.json
	"$1" 644 share/ebbtide/workloads.json cat deploy/monitoring/workloads.json
	for page in deploy/{plans,kubernetes,kustomize/hook}/*.yaml deploy/helm/ebbtide/{,files/,templates/}*.*; do
		"$1" 644 "share/ebbtide/${page#deploy/}" cat "$page"
	done
	"$1" 755 share/ebbtide/image/make-image cat deploy/image/make-image.sh
	"$1" 755 share/ebbtide/image/pack.sh cat deploy/image/pack.sh
	"$1" 644 share/ebbtide/image/tar.sh cat deploy/image/tar.sh
	"$1" 644 share/man/man8/ebbtide.8 man_page
	"$1" 644 share/ebbtide/help.tsv completion_table
	"$1" 755 share/ebbtide/candidates cat deploy/completion/candidates.sh
	"$1" 644 share/bash-completion/completions/ebbtide with_prefix deploy/completion/ebbtide.bash
	"$1" 644 "$zsh_dir/_ebbtide" with_prefix deploy/completion/ebbtide.zsh
	"$1" 644 share/fish/vendor_completions.d/ebbtide.fish with_prefix deploy/completion/ebbtide.fish
	for page in LICENSE README.md docs/*.md; do
		"$1" 644 "share/doc/ebbtide/$page" unit "$page"
	done
}

put() {
	"${@:3}" >"$scratch"
	install -D -m "$1" -- "$scratch" "$root/$2"
}

remove() {
	rm -f -- "$root/$2"
}

case $1 in
install)
	epoch=$(deploy/install/source-date.sh)
	scratch=$(mktemp)
	trap 'rm -f "$scratch"' EXIT
	each_file put
	;;
uninstall)
	each_file remove
	# With any page that only an earlier version had.
	rm -rf -- "$root/share/ebbtide" "$root/share/doc/ebbtide"
	;;
*) exit 2 ;;
esac
