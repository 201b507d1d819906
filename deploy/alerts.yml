# Prometheus alerting rules for the bot and its nodes. docs/reference/scaling.md explains each.
groups:
  - name: backscroll
    rules:
      - alert: search_scoped
        expr: increase(backscroll_searches_scoped_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Searches on {{ $labels.instance }} left part of the history out.
          remedy: A peer failed and the asker had no time to stand in. Look at the nodes' /readyz.

      - alert: search_degraded
        expr: increase(backscroll_searches_degraded_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Search by meaning failed on {{ $labels.instance }} ({{ $labels.reason }}).
          remedy: Run `backscroll doctor` there, and look for "semantic leg failed" in its log.

      - alert: search_slow
        expr: histogram_quantile(0.95, rate(backscroll_search_seconds_bucket[10m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: One search in twenty on {{ $labels.instance }} takes over a second.
          remedy: Compare the legs in backscroll_search_leg_seconds, and look for silent peers.

      - alert: recall_below_floor
        expr: >
          backscroll_embedding_lag_messages > 0.05 * backscroll_index_messages
          or backscroll_first_stage_recall < 0.97
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Search by meaning on {{ $labels.instance }} misses messages that it should find.
          remedy: If messages wait for vectors, check the provider. Otherwise run `backscroll reindex`.
