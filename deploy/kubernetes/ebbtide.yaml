# The node agent, for `kubectl apply -f`. Set `image` to where you pushed ebbtide's image.
# `make manifest` writes this file from deploy/helm/ebbtide.
apiVersion: v1
kind: Namespace
metadata:
  name: ebbtide
  labels:
    # The other levels forbid host namespaces and host paths. The pods that it drains need no label.
    pod-security.kubernetes.io/enforce: privileged
---
# It limits nothing. GKE refuses this priority class in a namespace that has no quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: "ebbtide"
  namespace: "ebbtide"
  labels:
    app.kubernetes.io/instance: ebbtide
    app.kubernetes.io/name: ebbtide
    app.kubernetes.io/version: 0.2.0
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-node-critical"]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "ebbtide"
  namespace: "ebbtide"
  labels:
    app.kubernetes.io/instance: ebbtide
    app.kubernetes.io/name: ebbtide
    app.kubernetes.io/version: 0.2.0
spec:
  updateStrategy:
    rollingUpdate:
      maxSurge: 10%
      maxUnavailable: 0
    type: RollingUpdate
  selector:
    matchLabels:
      app.kubernetes.io/name: ebbtide
      app.kubernetes.io/instance: "ebbtide"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: ebbtide
        app.kubernetes.io/name: ebbtide
      annotations:
        cluster-autoscaler.kubernetes.io/enable-ds-eviction: "false"
    spec:
      # A pod's network and sockets are reached through its processes.
      hostPID: true
      # Only the addresses of the agent's own network may call a hook, and the kubelet has to.
      hostNetwork: true
      # It never calls the API server.
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Above --max-timeout: on SIGTERM it finishes the hooks that are waiting.
      terminationGracePeriodSeconds: 3630
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: ebbtide
          image: "ebbtide:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --kubernetes
            - --under=/host/cgroup
            - "--listen=127.0.0.1:9753"
            - --max-timeout=3600s
            - "--hook-from=127.0.0.6"
            - "--hook-from=::6"
            - "--hook-from=169.254.7.127"
            - "--hook-from=fd16:9254:7127:1337:ffff:ffff:ffff:ffff"
          securityContext:
            # Added capabilities reach no other user, and cgroup.freeze belongs to root.
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                # To listen inside a pod's network, and to probe a TLS library. It covers BPF and PERFMON.
                - SYS_ADMIN
                # To open that network through /proc, and to borrow a socket for a GOAWAY.
                - SYS_PTRACE
                # To redirect the hook's port, and for the tc filter that writes `Connection: close`.
                - NET_ADMIN
                # To open the TLS library of a pod that does not run as root.
                - DAC_READ_SEARCH
            seccompProfile:
              type: RuntimeDefault
            # The runtime's profile denies SYS_PTRACE's use on processes outside that profile.
            appArmorProfile:
              type: Unconfined
            # The default type may neither load BPF programs nor look at other containers.
            seLinuxOptions:
              type: spc_t
          # Not /healthz: during an upgrade, the old agent would answer for the new one.
          startupProbe:
            exec:
              command: [/usr/bin/ebbtide, serve, --ready]
            timeoutSeconds: 10
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet:
              host: "127.0.0.1"
              port: 9753
              path: /healthz
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              host: "127.0.0.1"
              port: 9753
              path: /healthz
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # To find the pods. Writable only to freeze one for the moment that a GOAWAY takes.
            - name: cgroup
              mountPath: /host/cgroup
            # Its listing gives the pods' names.
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
            # Not /run/ebbtide itself: that must be private, and anyone can write to an emptyDir.
            - name: run
              mountPath: /run
      volumes:
        - name: cgroup
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: pod-logs
          hostPath:
            path: /var/log/pods
            type: Directory
        - name: run
          emptyDir:
            medium: Memory
