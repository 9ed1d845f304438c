apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
# The tests read logs from the disk, so nothing calls the kubelet.
enableServer: false
# The guest has no DNS, no iptables rules and no disk.
resolvConf: ""
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 50Mi
