groups:
  - name: aiotune
    rules:
      - alert: AiotuneDriveMissing
        expr: aiotune_mount_state{state="missing"} == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The drive of {{ $labels.mount }} is missing"

      - alert: AiotuneDriveFailing
        expr: aiotune_mount_failing == 1
        labels: {severity: critical}
        annotations:
          summary: "The drive of {{ $labels.mount }} cannot be read or written; see tunectl mounts"

      - alert: AiotuneNeedsSweep
        expr: aiotune_mount_state{state=~"stale|untuned|mismatch"} == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mount }} is in the state {{ $labels.state }}; run tunectl autotune"

      - alert: AiotuneDriveSlower
        expr: aiotune_check_verdict{verdict=~"drop|decline"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mount }} is slower than it was; see tunectl check"

      - alert: AiotuneDriveSlowForItsKind
        expr: aiotune_warning{code="slow_for_kind"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mount }} is slower than drives of its kind; see tunectl recommend"

      # Set the limit above the longest job that the scheduler allows.
      - alert: AiotuneHoldForgotten
        expr: time() - aiotune_hold_since_timestamp_seconds > 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hold }} has held all tuning for a week; see tunectl release"
