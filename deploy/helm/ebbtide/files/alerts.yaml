groups:
  - name: ebbtide
    rules:
      - alert: EbbtideForcedStop
        expr: increase(ebbtide_drains_total{outcome="forced"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A stop on {{ $labels.instance }} cut work, or needed SIGKILL.
          description: Its report lists what was cut. Raise --timeout, or ignore what is not work.

      - alert: EbbtideDrainGaveUp
        expr: increase(ebbtide_drains_total{outcome=~"aborted|error"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A drain on {{ $labels.instance }} ended as {{ $labels.outcome }}.
          description: If it was a preStop hook, the pod was signalled before it had drained.

      # The label `namespace` lets Alertmanager send these three to the workload's own team.
      - alert: EbbtideWorkloadCut
        expr: >
          sum by (pod_namespace, workload) (increase(ebbtide_workload_drains_total{outcome="forced"}[15m])) > 0
        labels: {severity: warning, namespace: "{{ $labels.pod_namespace }}"}
        annotations:
          summary: A pod of {{ $labels.pod_namespace }}/{{ $labels.workload }} was stopped in the middle of its work.
          description: Its grace period ended first, or it exited. Keep the hook's timeout under the grace period.

      - alert: EbbtideWorkloadTimedOut
        expr: >
          sum by (pod_namespace, workload) (increase(ebbtide_workload_drains_total{outcome="aborted"}[15m])) > 0
        labels: {severity: warning, namespace: "{{ $labels.pod_namespace }}"}
        annotations:
          summary: A pod of {{ $labels.pod_namespace }}/{{ $labels.workload }} got its SIGTERM before it had drained.
          description: The agent's log names the work. Raise the grace period, or ignore what is not work.

      # Only `serve --audit` has this series. A service that is not a pod has no namespace.
      - alert: EbbtideExitLostRequests
        expr: >
          sum by (pod_namespace, workload) (increase(ebbtide_workload_exit_lost_requests_total[15m])) > 0
        labels: {severity: warning, namespace: "{{ $labels.pod_namespace }}"}
        annotations:
          summary: >-
            {{ with $labels.pod_namespace }}{{ . }}/{{ end }}{{ or $labels.workload "A service" }}
            left requests unanswered when it exited.
          description: The agent's log has a line for each exit, which names them. Drain it before it is signalled.

      - alert: EbbtideLostRequests
        expr: increase(ebbtide_lost_requests_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: Requests on {{ $labels.instance }} went unanswered in a drain, or at an exit.
          description: The drain's report names them, and so does the log of `ebbtide serve --audit`.

      - alert: EbbtideHookErrors
        expr: increase(ebbtide_hook_errors_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A preStop hook on {{ $labels.instance }} had an error of the kind {{ $labels.reason }}.
          description: The agent's log names the pod and the cause. It may not have drained as was meant.

      # 20 s is near the default timeout of a hook. Prometheus 3 writes that bound as "20.0".
      - alert: EbbtideSlowDrains
        expr: >
          increase(ebbtide_drain_duration_seconds_bucket{le=~"20(.0)?"}[30m])
          < ignoring (le) 0.9 * increase(ebbtide_drain_duration_seconds_count[30m])
        labels: {severity: info}
        annotations:
          summary: More than a tenth of the drains on {{ $labels.instance }} took over 20 s.
          description: "`ebbtide top` shows what a drain is waiting for."

      - alert: EbbtideLeftGated
        expr: ebbtide_state{state="left"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} refuses connections since a drain timed out."
          description: Stop it, or reopen it with `ebbtide resume`.

      - alert: EbbtideCannotSee
        expr: ebbtide_incomplete == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Work of {{ $labels.cgroup }} on {{ $labels.instance }} may be missed.
          description: Its drains will run to their timeout. `ebbtide status` gives the cause.
