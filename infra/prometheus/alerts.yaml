groups:
  - name: pulsync
    rules:
      # Assumes sweeps at least every 15 minutes. A clean sweep is a success.
      - alert: PulsyncSourceStale
        expr: time() - max by (source) (max_over_time(pulsync_source_last_success_timestamp_seconds[1h])) > 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Source {{ $labels.source }} has had no successful run for an hour.
          description: Run `pulsync status`. If its last run is old, the log names what cannot be reached.
      - alert: PulsyncLastingFailures
        expr: max by (source) (pulsync_source_failures) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Source {{ $labels.source }} has had failures for half an hour.
          description: Run `pulsync status --source {{ $labels.source }}` to list them.
      - alert: PulsyncBlockedDeletions
        expr: max by (source) (pulsync_source_blocked_deletions) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Source {{ $labels.source }} has deletions that are blocked or wait for approval.
          description: Run `pulsync status --source {{ $labels.source }}` for the cause, or the command that approves them.
