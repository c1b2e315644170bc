# `increase()` cannot see the value that a series is born with, and a new process may count its first event before it
# is first scraped. So each rule that must catch a single event also fires on a new series that is above zero.
groups:
  - name: sightline
    rules:
      - alert: SightlineFailOpen
        expr: |
          sum by (job, sightline_interceptor_name) (
            increase(sightline_interceptor_fail_opens_total[5m]) > 0
            or (
              max_over_time(sightline_interceptor_fail_opens_total[5m]) > 0
              unless last_over_time(sightline_interceptor_fail_opens_total[1h] offset 5m)
            )
          )
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.sightline_interceptor_name }} on {{ $labels.job }} failed and let messages pass unchecked'
          runbook: docs/runbooks.md#sightlinefailopen
          dashboard: /d/sightline-safety

      - alert: SightlineFailingClosed
        expr: |
          sum by (job, sightline_interceptor_name) (
            increase(sightline_interceptor_invocations_total{sightline_outcome="failed", sightline_effect="blocked"}[5m]) > 0
            or (
              max_over_time(sightline_interceptor_invocations_total{sightline_outcome="failed", sightline_effect="blocked"}[5m]) > 0
              unless last_over_time(sightline_interceptor_invocations_total{sightline_outcome="failed", sightline_effect="blocked"}[1h] offset 5m)
            )
          )
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.sightline_interceptor_name }} on {{ $labels.job }} failed and calls were refused'
          runbook: docs/runbooks.md#sightlinefailingclosed
          dashboard: /d/sightline-latency

      # Audit-mode interceptors are off the caller's path, so only active ones count.
      - alert: SightlineSlowInterceptor
        expr: |
          histogram_quantile(0.99, sum by (job, sightline_interceptor_name, le) (
            rate(sightline_interceptor_duration_seconds_bucket{sightline_mode="active"}[5m])
          )) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.sightline_interceptor_name }} on {{ $labels.job }} takes over 250 ms at p99'
          runbook: docs/runbooks.md#sightlineslowinterceptor
          dashboard: /d/sightline-latency

      - record: sightline:violation_share:rate5m
        expr: |
          sum by (job, sightline_interceptor_name) (
            rate(sightline_interceptor_violations_total{sightline_mode="active"}[5m])
          )
          / sum by (job, sightline_interceptor_name) (
            rate(sightline_interceptor_invocations_total{sightline_mode="active", sightline_outcome!="skipped"}[5m])
          )

      # Over 5% of runs, at least ten in five minutes, and more than three times the share in the hour before.
      - alert: SightlineViolationSpike
        expr: |
          sightline:violation_share:rate5m > 0.05
          and sum by (job, sightline_interceptor_name) (
            increase(sightline_interceptor_violations_total{sightline_mode="active"}[5m])
          ) >= 10
          unless sightline:violation_share:rate5m <= 3 * (
            sum by (job, sightline_interceptor_name) (
              rate(sightline_interceptor_violations_total{sightline_mode="active"}[1h] offset 15m)
            )
            / sum by (job, sightline_interceptor_name) (
              rate(sightline_interceptor_invocations_total{sightline_mode="active", sightline_outcome!="skipped"}[1h] offset 15m)
            )
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.sightline_interceptor_name }} on {{ $labels.job }} finds far more violations than usual'
          runbook: docs/runbooks.md#sightlineviolationspike
          dashboard: /d/sightline-rollout

      - alert: SightlineCircuitOpen
        expr: max by (job, sightline_interceptor_name) (sightline_interceptor_circuit_open) > 0
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} has stopped calling {{ $labels.sightline_interceptor_name }}'
          runbook: docs/runbooks.md#sightlinecircuitopen
          dashboard: /d/sightline-safety

      - alert: SightlineAuditBacklog
        expr: max by (job) (sightline_audit_backlog_age_seconds) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Audit events of {{ $labels.job }} have waited over five minutes for Kafka'
          runbook: docs/runbooks.md#sightlineauditbacklog
          dashboard: /d/sightline-safety

      - alert: SightlineAuditLoss
        expr: |
          sum by (job) (
            increase(sightline_audit_lost_total[5m]) > 0
            or (
              max_over_time(sightline_audit_lost_total[5m]) > 0
              unless last_over_time(sightline_audit_lost_total[1h] offset 5m)
            )
          )
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.job }} lost audit events'
          runbook: docs/runbooks.md#sightlineauditloss
          dashboard: /d/sightline-safety
