rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - name: quick drains raise nothing, and slow and forced ones do
    interval: 1m
    input_series:
      - {series: 'ebbtide_drains_total{instance="a", outcome="drained"}', values: 0+1x60}
      - {series: 'ebbtide_drains_total{instance="a", outcome="forced"}', values: 0x40 1x20}
      - {series: 'ebbtide_drains_total{instance="a", outcome="aborted"}', values: 0x40 1x20}
      - {series: 'ebbtide_workload_drains_total{pod_namespace="shop", workload="web", outcome="forced"}', values: 0x40 1x20}
      - {series: 'ebbtide_workload_drains_total{pod_namespace="shop", workload="db", outcome="aborted"}', values: 0x40 1x20}
      - {series: 'ebbtide_lost_requests_total{instance="a"}', values: 0x40 4x20}
      - {series: 'ebbtide_workload_exit_lost_requests_total{pod_namespace="shop", workload="api"}', values: 0x40 3x20}
      - {series: 'ebbtide_workload_exit_lost_requests_total{pod_namespace="shop", workload="db"}', values: 0x60}
      - {series: 'ebbtide_workload_exit_lost_requests_total{workload="cart.service"}', values: 0x40 1x20}
      - {series: 'ebbtide_hook_errors_total{instance="a", reason="path"}', values: 0x40 1x20}
      - {series: 'ebbtide_drain_duration_seconds_count{instance="a"}', values: 0+1x60}
      - {series: 'ebbtide_drain_duration_seconds_bucket{instance="a", le="20"}', values: 0+1x30 30x30}
      - {series: 'ebbtide_state{instance="a", cgroup="/web", state="left"}', values: 0x30 1x30}
      - {series: 'ebbtide_incomplete{instance="a", cgroup="/web"}', values: 0x30 1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 29m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="EbbtideForcedStop"}', value: 1}
          - {labels: '{alertname="EbbtideDrainGaveUp"}', value: 1}
          - {labels: '{alertname="EbbtideWorkloadCut"}', value: 1}
          - {labels: '{alertname="EbbtideWorkloadTimedOut"}', value: 1}
          - {labels: '{alertname="EbbtideExitLostRequests"}', value: 2}
          - {labels: '{alertname="EbbtideLostRequests"}', value: 1}
          - {labels: '{alertname="EbbtideHookErrors"}', value: 1}
          - {labels: '{alertname="EbbtideSlowDrains"}', value: 1}
          - {labels: '{alertname="EbbtideLeftGated"}', value: 1}
          - {labels: '{alertname="EbbtideCannotSee"}', value: 1}
    alert_rule_test:
      - alertname: EbbtideExitLostRequests
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod_namespace: shop, workload: api}
            exp_annotations:
              summary: shop/api left requests unanswered when it exited.
              description: &advice The agent's log has a line for each exit, which names them. Drain it before it is signalled.
          - exp_labels: {severity: warning, workload: cart.service}
            exp_annotations:
              summary: cart.service left requests unanswered when it exited.
              description: *advice
