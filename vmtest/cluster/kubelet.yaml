apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
# The API server calls the kubelet for `kubectl logs`.
tlsCertFile: /run/cluster/certificate.pem
tlsPrivateKeyFile: /run/cluster/key.pem
authentication:
  x509: {clientCAFile: /run/cluster/certificate.pem}
# The guest has no DNS, no iptables rules and no disk.
resolvConf: ""
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 50Mi
