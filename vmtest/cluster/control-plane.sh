#!/bin/bash
# Starts the control plane, with only the controllers that the tests need, and writes $KUBECONFIG.
set -euo pipefail
"$(dirname "$0")/guard.sh"

here=$(dirname "$(readlink -f "$0")")
mkdir -p "$(dirname "$KUBECONFIG")"
cd "$(dirname "$KUBECONFIG")"

# One key is the authority, the server, the administrator and the signer of tokens.
openssl ecparam -genkey -noout -name prime256v1 -out key.pem
openssl req -new -x509 -key key.pem -subj /O=system:masters/CN=admin \
	-addext subjectAltName=IP:127.0.0.1,IP:198.51.100.1 -out certificate.pem
cat >"$KUBECONFIG" <<EOF
apiVersion: v1
kind: Config
clusters:
  - name: guest
    cluster: {server: "https://127.0.0.1:6443", certificate-authority: $PWD/certificate.pem}
users:
  - name: admin
    user: {client-certificate: $PWD/certificate.pem, client-key: $PWD/key.pem}
contexts:
  - name: guest
    context: {cluster: guest, user: admin}
current-context: guest
EOF

# This etcd is too old to keep the API server's watch cache up to date.
etcd --data-dir=etcd &>/run/job/etcd.log &
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$NODE_ADDRESS" \
	--tls-cert-file=certificate.pem --tls-private-key-file=key.pem --client-ca-file=certificate.pem \
	--kubelet-client-certificate=certificate.pem --kubelet-client-key=key.pem \
	--service-account-issuer=guest --service-account-key-file=certificate.pem \
	--service-account-signing-key-file=key.pem --service-cluster-ip-range=198.51.100.0/24 \
	--disable-admission-plugins=TaintNodesByCondition --enable-priority-and-fairness=false \
	--authorization-mode=RBAC --admission-control-config-file="$here/admission.yaml" \
	--feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true \
	--watch-cache=false &>/run/job/apiserver.log &

until curl -sf -m 20 -o /dev/null --cacert certificate.pem --cert certificate.pem --key key.pem \
	https://127.0.0.1:6443/readyz; do
	if ! kill -0 $! || [ $SECONDS -gt 400 ]; then
		echo "$0: the API server did not become ready. Its log ends:" >&2
		tail /run/job/apiserver.log >&2
		exit 1
	fi
	sleep 3
done

alone=(--kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0)
kube-scheduler "${alone[@]}" &>/run/job/scheduler.log &
kube-controller-manager "${alone[@]}" --root-ca-file=certificate.pem \
	--controllers=daemonset,deployment,replicaset,endpointslice,resourcequota,serviceaccount,root-ca-cert-publisher \
	--controllers=namespace,garbagecollector \
	&>/run/job/controllers.log &
