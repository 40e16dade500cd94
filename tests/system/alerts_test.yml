rule_files: [../../contrib/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'aiotune_mount_state{mount="a",state="missing"}', values: 1x1500}
      - {series: 'aiotune_mount_state{mount="b",state="missing"}', values: 0x1500}
      - {series: 'aiotune_mount_state{mount="b",state="stale"}', values: 1x1500}
      - {series: 'aiotune_mount_state{mount="d",state="mismatch"}', values: 1x1500}
      - {series: 'aiotune_check_verdict{mount="a",verdict="ok"}', values: 1x1500}
      - {series: 'aiotune_check_verdict{mount="b",verdict="drop"}', values: 1x1500}
      - {series: 'aiotune_mount_failing{mount="b"}', values: 0x1500}
      - {series: 'aiotune_mount_failing{mount="c"}', values: 1x1500}
    alert_rule_test:
      - eval_time: 1m
        alertname: AiotuneDriveFailing
        exp_alerts:
          - exp_labels: {mount: c, severity: critical}
            exp_annotations: {summary: The drive of c cannot be read or written; see tunectl mounts}
      - {eval_time: 5m, alertname: AiotuneDriveMissing, exp_alerts: []}
      - eval_time: 15m
        alertname: AiotuneDriveMissing
        exp_alerts:
          - exp_labels: {mount: a, state: missing, severity: critical}
            exp_annotations: {summary: The drive of a is missing}
      - eval_time: 24h30m
        alertname: AiotuneNeedsSweep
        exp_alerts:
          - exp_labels: {mount: b, state: stale, severity: warning}
            exp_annotations: {summary: b is in the state stale; run tunectl autotune}
          - exp_labels: {mount: d, state: mismatch, severity: warning}
            exp_annotations: {summary: d is in the state mismatch; run tunectl autotune}
      - eval_time: 1m
        alertname: AiotuneDriveSlower
        exp_alerts:
          - exp_labels: {mount: b, verdict: drop, severity: warning}
            exp_annotations: {summary: b is slower than it was; see tunectl check}
  - interval: 1m
    input_series:
      - {series: 'aiotune_hold_since_timestamp_seconds{hold="old"}', values: -604800x5}
      - {series: 'aiotune_hold_since_timestamp_seconds{hold="new"}', values: 0x5}
      - {series: 'aiotune_warning{mount="a",code="noisy"}', values: 1x5}
      - {series: 'aiotune_warning{mount="b",code="slow_for_kind"}', values: 1x5}
    alert_rule_test:
      - eval_time: 1m
        alertname: AiotuneDriveSlowForItsKind
        exp_alerts:
          - exp_labels: {mount: b, code: slow_for_kind, severity: warning}
            exp_annotations: {summary: b is slower than drives of its kind; see tunectl recommend}
      - eval_time: 2m
        alertname: AiotuneHoldForgotten
        exp_alerts:
          - exp_labels: {hold: old, severity: warning}
            exp_annotations: {summary: old has held all tuning for a week; see tunectl release}
