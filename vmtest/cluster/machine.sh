#!/bin/bash
# Gives the guest what a distribution gives a node.
set -euo pipefail
"$(dirname "$0")/guard.sh"

hostname node
echo '127.0.0.1 localhost node' >/etc/hosts
systemd-id128 new >/etc/machine-id

# The root is an overlay, and cannot hold the upper layer of another.
for directory in /var/lib/containerd /var/lib/kubelet /var/log/pods; do
	mount --mkdir -t tmpfs -o mode=755 tmpfs $directory
done
mount --make-rshared /
mount -o remount,nsdelegate /sys/fs/cgroup

# With these, containerd confines containers as it does on Debian and Ubuntu.
mountpoint -q /sys/kernel/security || mount -t securityfs securityfs /sys/kernel/security
cp "$BUILD/cluster/debian/sbin/apparmor_parser" /sbin/
cp -r "$BUILD"/cluster/debian/etc/apparmor{,.d} /etc/
cp -r "$BUILD/cluster/debian/usr/share/apparmor-features" /usr/share/

# A Service's address needs a route before it is translated.
modprobe -a dummy bridge br_netfilter
ip link add uplink up type dummy
ip address add "$NODE_ADDRESS/24" dev uplink
ip route add default dev uplink
echo 1 >/proc/sys/net/ipv4/ip_forward
