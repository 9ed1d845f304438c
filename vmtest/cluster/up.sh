#!/bin/bash
# up.sh COMMAND...: makes this guest a one-node cluster, and runs COMMAND with KUBECONFIG set. The
# daemons' logs go to /run/job.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
"$here/guard.sh"

export BUILD=$here/../../build NODE_ADDRESS=192.0.2.1 KUBECONFIG=/run/cluster/kubeconfig
PATH=$BUILD/cluster/debian/usr/bin:$BUILD/cluster/debian/usr/sbin:$PATH:$BUILD/cluster/conda/bin
# An emulated core has little time to collect garbage.
export GOGC=400

"$here/machine.sh"
"$here/control-plane.sh"
"$here/node.sh"
exec "$@"
