apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "ebbtide.namespaced" (list . dict) | nindent 2 }}
spec:
  {{- with .Values.updateStrategy }}
  updateStrategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "ebbtide.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "ebbtide.selector" . | fromYaml) .Values.podLabels .Values.labels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      # A pod's network and sockets are reached through its processes.
      hostPID: true
      # Only the addresses of the agent's own network may call a hook, and the kubelet has to.
      hostNetwork: true
      {{- if .Values.events.enabled }}
      serviceAccountName: {{ .Release.Name | quote }}
      {{- else }}
      # It never calls the API server.
      automountServiceAccountToken: false
      {{- end }}
      enableServiceLinks: false
      # Above --max-timeout: on SIGTERM it finishes the hooks that are waiting.
      terminationGracePeriodSeconds: {{ add .Values.maxTimeoutSeconds 30 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: ebbtide
          image: {{ include "ebbtide.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --kubernetes
            - --under=/host/cgroup
            - {{ print "--listen=" (include "ebbtide.listen" .) | quote }}
            - --max-timeout={{ int .Values.maxTimeoutSeconds }}s
            {{- range .Values.watchPods }}
            - {{ print "--watch-pods=" . | quote }}
            {{- end }}
            {{- range .Values.skipPods }}
            - {{ print "--skip-pods=" . | quote }}
            {{- end }}
            {{- if .Values.noFollow }}
            {{- if (.Values.audit).enabled }}
            {{- fail "audit.enabled needs the packet path, which noFollow leaves alone: drop one of them" }}
            {{- end }}
            - --no-follow
            {{- end }}
            {{- range .Values.hookFrom }}
            - {{ print "--hook-from=" . | quote }}
            {{- end }}
            {{- if has (toString .Values.tls) (list "off" "false" "announce") }}
            # A rule and not --tls, which would keep every pod probed for /metrics too.
            - {{ print "--pod-rule=" (include "ebbtide.rule" (dict "pods" "*" "options" (pick .Values "tls"))) | quote }}
            {{- end }}
            {{- range .Values.rules }}
            - {{ print "--pod-rule=" (include "ebbtide.rule" .) | quote }}
            {{- end }}
            {{- if .Values.events.enabled }}
            - --pod-events=/var/run/secrets/kubernetes.io/serviceaccount
            {{- end }}
            {{- if (.Values.audit).enabled }}
            - --audit
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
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
            {{- with .Values.seLinuxType }}
            # The default type may neither load BPF programs nor look at other containers.
            seLinuxOptions:
              type: {{ . }}
            {{- end }}
          # Not /healthz: during an upgrade, the old agent would answer for the new one.
          startupProbe:
            exec:
              command: [/usr/bin/ebbtide, serve, --ready]
            timeoutSeconds: 10
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            {{- include "ebbtide.healthz" . | nindent 12 }}
          livenessProbe:
            {{- include "ebbtide.healthz" . | nindent 12 }}
            failureThreshold: 6
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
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
