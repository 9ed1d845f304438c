#!/bin/bash
# Unpacks the programs of a Kubernetes node into build/cluster. Nothing is installed on this
# machine, so no container runtime starts here.
set -euo pipefail

# From skopeo on, these are for the guide, which pushes the image to a registry.
from_debian=(containerd runc containernetworking-plugins apparmor
	skopeo libgpgme11 libassuan0 libdevmapper1.02.1 docker-registry)
from_conda=(kubernetes-{node,server,client}'=1.34' kubernetes-helm etcd)

dir=$(dirname "$(readlink -f "$0")")/../../build/cluster
mkdir -p "$dir"
cd "$dir"

# The list is written last, so a fetch that was interrupted, or is out of date, is made again.
has() {
	[ "$(cat "$1/fetched" 2>/dev/null)" = "${*:2}" ]
}

if ! has debian "${from_debian[@]}"; then
	echo "Unpacking ${from_debian[*]}"
	rm -rf debian
	mkdir debian
	if ! (cd debian && apt-get -qq -o APT::Sandbox::User=root download "${from_debian[@]}"); then
		echo "$0: cannot download ${from_debian[*]}. Run 'apt-get update' and try again." >&2
		exit 1
	fi
	for package in debian/*.deb; do
		dpkg -x "$package" debian
		rm "$package"
	done
	echo "${from_debian[*]}" >debian/fetched
fi

if ! has conda "${from_conda[@]}"; then
	if ! command -v micromamba >/dev/null; then
		echo "$0: Debian 12 has no kubelet, so Kubernetes comes from conda-forge." \
			"Install micromamba, put it on PATH and try again." >&2
		exit 1
	fi
	echo "Unpacking ${from_conda[*]}"
	rm -rf conda
	micromamba create --quiet --yes --prefix "$PWD/conda" --override-channels -c conda-forge "${from_conda[@]}"
	echo "${from_conda[*]}" >conda/fetched
fi
