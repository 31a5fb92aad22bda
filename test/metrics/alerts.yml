# For `promtool test rules`.
rule_files: [../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'skep_service_desired_instances{app="shop",service="web"}', values: 3x40 }
      - { series: 'skep_service_healthy_instances{app="shop",service="web"}', values: 3x4 0x9 2x20 }
      - { series: 'skep_server_active{instance="a"}', values: 1x9 0x20 }
      - { series: 'skep_server_active{instance="b"}', values: 0x9 1x9 0x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: SkepServiceDown }
      - eval_time: 9m
        alertname: SkepServiceDown
        exp_alerts:
          - exp_labels: { severity: page, app: shop, service: web }
            exp_annotations: { summary: shop/web has no healthy instance }
      - { eval_time: 20m, alertname: SkepServiceDegraded }
      - eval_time: 30m
        alertname: SkepServiceDegraded
        exp_alerts:
          - exp_labels: { severity: ticket, app: shop, service: web }
            exp_annotations: { summary: shop/web lacks instances; ask skep why }
      - { eval_time: 15m, alertname: SkepNoActiveServer }
      - eval_time: 25m
        alertname: SkepNoActiveServer
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations: { summary: No server is active. Workloads run on but none is replaced }
  - interval: 1m
    input_series:
      - { series: 'skep_job_last_run_failed{app="shop",name="report"}', values: 0x4 1x20 }
      - { series: 'skep_job_last_run_failed{app="shop",name="unscheduled"}', values: 1x25 }
      - { series: 'skep_job_next_run_timestamp_seconds{app="shop",name="report"}', values: 600x25 }
      - { series: 'skep_problem_open{type="no-router",severity="critical",subject="shop/web",app="shop"}', values: 1x9 }
    alert_rule_test:
      - { eval_time: 4m, alertname: SkepJobFailed }
      - eval_time: 6m
        alertname: SkepJobFailed
        exp_alerts:
          - exp_labels: { severity: ticket, app: shop, name: report }
            exp_annotations: { summary: The last run of shop/report failed }
      - { eval_time: 15m, alertname: SkepJobOverdue }
      - eval_time: 22m
        alertname: SkepJobOverdue
        exp_alerts:
          - exp_labels: { severity: ticket, app: shop, name: report }
            exp_annotations: { summary: shop/report has not started when it was due }
      - { eval_time: 1m, alertname: SkepCriticalProblem }
      - eval_time: 3m
        alertname: SkepCriticalProblem
        exp_alerts:
          - exp_labels: { severity: page, type: no-router, subject: shop/web, app: shop }
            exp_annotations: { summary: 'shop/web: no-router; see skep problems' }
