#!/bin/bash
# Starts containerd with the images that make has packed, then the kubelet and kube-proxy.
set -euo pipefail
here=$(dirname "$0")
"$here/guard.sh"

install -D "$here/network.conflist" /etc/cni/net.d/network.conflist
mount --mkdir --bind "$BUILD/cluster/debian/usr/lib/cni" /opt/cni/bin

containerd --config "$here/containerd.toml" &>/run/job/containerd.log &
until grep -q 'successfully booted' /run/job/containerd.log; do
	kill -0 $!
	sleep 1
done
for image in "$BUILD/ebbtide-image.tar" "$BUILD/cluster/workload.tar"; do
	ctr --namespace k8s.io images import "$image" >/dev/null
done

kubelet --kubeconfig="$KUBECONFIG" --config="$here/kubelet.yaml" --node-ip="$NODE_ADDRESS" \
	--housekeeping-interval=5m &>/run/job/kubelet.log &
kube-proxy --kubeconfig="$KUBECONFIG" --proxy-mode=nftables --conntrack-max-per-core=0 &>/run/job/proxy.log &
