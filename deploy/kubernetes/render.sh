#!/bin/bash
# Prints ebbtide.yaml: a namespace, and the chart with its default values. It needs helm.
set -euo pipefail

cat <<'EOF'
# The node agent, for `kubectl apply -f`. Set `image` to where you pushed ebbtide's image.
# `make manifest` writes this file from deploy/helm/ebbtide.
apiVersion: v1
kind: Namespace
metadata:
  name: ebbtide
  labels:
    # The other levels forbid host namespaces and host paths. The pods that it drains need no label.
    pod-security.kubernetes.io/enforce: privileged
EOF
helm template ebbtide "$(dirname "$0")/../helm/ebbtide" --namespace ebbtide | grep -v -e '^# Source:' -e '^$'
