image:
  # Where you pushed the image. The default suits nodes that have imported it.
  repository: ebbtide
  # The chart's appVersion, if empty.
  tag: ""
  # Such as sha256:0123...; it takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# NAMESPACE[/NAME], with wildcards. An empty watchPods means every pod.
watchPods: []
skipPods: []

# The agent follows each pod's connections from its start, so that a hook knows of every request.
# With noFollow, nothing is on a pod's packet path outside its hook. The hook then guesses at what
# began before it, /metrics has no request counter, and audit cannot be enabled.
noFollow: false

# What a hook does inside TLS. With read, it counts requests there. With announce, it also tells
# HTTPS and gRPC clients to leave, by editing responses in the memory of the pod's TLS library. With
# off, it probes nothing. A rule can set tls for some pods, and a hook can only ask for less.
tls: read

# Options for the hooks of some pods. Later rules add to earlier ones. For example:
#   - pods: shop/worker-*
#     options:
#       consumer: 10.96.0.7:6379=pull
#       ignore-port: [9090, 9091]
#   - pods: shop/db-*
#     options: {profile: postgresql}
rules: []

# Who may call a hook besides the node. These are Istio's addresses. Without Istio, they let a pod
# call its own hook, and [] closes that.
hookFrom:
  # The sidecar passes the kubelet's call on from inside the pod.
  - 127.0.0.6
  - "::6"
  # Ambient mode gives the node's connections to a pod these sources.
  - 169.254.7.127
  - fd16:9254:7127:1337:ffff:ffff:ffff:ffff

# Gives the hook to each new pod of a namespace that is labelled ebbtide.io/drain=enabled. With
# auto, the policy is installed if the cluster has MutatingAdmissionPolicy.
admissionPolicy:
  enabled: auto

# Posts an Event on a pod whose drain cut work. The agent then gets a service account that may
# create Events, and nothing else.
events:
  enabled: false

# Whenever a pod or one of its containers exits, with or without a hook, logs the requests that it
# left unanswered, and counts them by workload. The log then has their paths and client addresses.
audit:
  enabled: false

monitoring:
  # For the Prometheus Operator. Its Prometheus may select by a label, such as release: NAME.
  podMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap, with the label that Grafana's sidecar looks for.
  dashboards:
    enabled: false
    labels:
      grafana_dashboard: "1"

# On the node, for the probes, /metrics and the hooks of hostNetwork pods. Other pods' hooks go to
# port 9753 of the pod, whatever this says. With a PodMonitor, this default becomes 0.0.0.0:9753;
# on an IPv6 cluster, give "[::]:9753".
listen: 127.0.0.1:9753

# The longest timeout that a hook gets. The agent's own grace period is a little longer, so that an
# upgrade cuts no hook short. With no hook waiting, it exits at once.
maxTimeoutSeconds: 3600

# More options of `ebbtide serve`, such as --settle=1s.
extraArgs: []

# A new agent is ready before the old one is deleted, so no hook goes unanswered.
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 10%
    maxUnavailable: 0

# No limits: a throttled agent keeps a pod frozen for longer, a killed one fails every waiting hook,
# and its memory grows with the node's pods and connections.
resources:
  requests:
    cpu: 10m
    memory: 64Mi

nodeSelector:
  kubernetes.io/os: linux
affinity: {}

# A pod on a node without the agent gets its SIGTERM at once.
tolerations:
  - operator: Exists

# Evicted last, and stopped after the ordinary pods when the node shuts down.
priorityClassName: system-node-critical

# GKE admits a system-* priority class outside kube-system only if a ResourceQuota covers it.
resourceQuota:
  enabled: true

# On nodes with SELinux, the default type may neither load BPF programs nor look at other containers.
seLinuxType: spc_t

# For every object of the chart.
labels: {}
annotations: {}

podLabels: {}
podAnnotations:
  # When the Cluster Autoscaler empties a node, the agent has to outlast the other pods.
  cluster-autoscaler.kubernetes.io/enable-ds-eviction: "false"
