#!/bin/bash
# pack.sh ROOT NAME:TAG ENTRYPOINT [ARGUMENT...]: prints an image of the directory ROOT, in the format
# of `docker save`. It holds no date and no owner, so the same files give the same bytes.
set -euo pipefail

root=$1 name=$2 entrypoint=$3
shift 3

case $(uname -m) in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) architecture=$(uname -m) ;;
esac

archive() {
	tar --create --format=ustar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner \
		--mode='a=rX,u+w,a-st' "$@"
}

digest() {
	sha256sum <"$1" | cut -d' ' -f1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

archive --directory "$root" . >"$work/layer.tar"
arguments=
[ $# = 0 ] || printf -v arguments ', "%s"' "$@"
cat >"$work/config" <<EOF
{
  "architecture": "$architecture",
  "os": "linux",
  "config": {"Entrypoint": ["$entrypoint"], "Cmd": [${arguments#, }], "Env": ["PATH=/usr/bin"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$(digest "$work/layer.tar")"]}
}
EOF
config=$(digest "$work/config").json
mv "$work/config" "$work/$config"
cat >"$work/manifest.json" <<EOF
[{"Config": "$config", "RepoTags": ["$name"], "Layers": ["layer.tar"]}]
EOF
archive --directory "$work" manifest.json "$config" layer.tar
