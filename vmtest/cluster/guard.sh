#!/bin/bash
# Fails outside a guest of boot.sh: a kubelet rewrites the machine's cgroups, sysctls and firewall.
set -euo pipefail

# Bridges and veths have no "device".
if [ "${EBBTIDE_TEST_GUEST:-}" != 1 ] || ! findmnt --types 9p /run/job >/dev/null ||
	compgen -G '/sys/class/net/*/device' >/dev/null; then
	echo "The cluster runs only in a QEMU guest with no network device: use 'make test-cluster'." >&2
	exit 1
fi
