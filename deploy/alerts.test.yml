# Run with: promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  # Each instance has one fault, or none, and must raise that fault's alarm alone.
  - interval: 1m
    input_series:
      - { series: 'backscroll_searches_scoped_total{instance="scoped"}', values: 0x55 1x5 }
      - { series: 'backscroll_searches_scoped_total{instance="well"}', values: 0x5 1x55 }
      - { series: 'backscroll_searches_degraded_total{instance="degraded"}', values: 0x55 1x5 }
      - { series: 'backscroll_searches_degraded_total{instance="well"}', values: 0x60 }
      - { series: 'backscroll_search_seconds_bucket{instance="slow",le="1.0"}', values: 0+90x60 }
      - { series: 'backscroll_search_seconds_bucket{instance="slow",le="2.5"}', values: 0+100x60 }
      - { series: 'backscroll_search_seconds_bucket{instance="slow",le="+Inf"}', values: 0+100x60 }
      - { series: 'backscroll_search_seconds_bucket{instance="well",le="1.0"}', values: 0+97x60 }
      - { series: 'backscroll_search_seconds_bucket{instance="well",le="2.5"}', values: 0+100x60 }
      - { series: 'backscroll_search_seconds_bucket{instance="well",le="+Inf"}', values: 0+100x60 }
      - { series: 'backscroll_embedding_lag_messages{instance="lagging"}', values: 60x60 }
      - { series: 'backscroll_index_messages{instance="lagging"}', values: 1000x60 }
      - { series: 'backscroll_embedding_lag_messages{instance="well"}', values: 40x60 }
      - { series: 'backscroll_index_messages{instance="well"}', values: 1000x60 }
      - { series: 'backscroll_first_stage_recall{instance="missing"}', values: 0.9x60 }
      - { series: 'backscroll_first_stage_recall{instance="well"}', values: 0.99x60 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - { labels: '{alertname="search_scoped",instance="scoped"}', value: 1 }
          - { labels: '{alertname="search_degraded",instance="degraded"}', value: 1 }
          - { labels: '{alertname="search_slow",instance="slow"}', value: 1 }
          - { labels: '{alertname="recall_below_floor",instance="lagging"}', value: 1 }
          - { labels: '{alertname="recall_below_floor",instance="missing"}', value: 1 }
