groups:
  - name: skep-work
    rules:
      - alert: SkepServiceDown
        expr: skep_service_healthy_instances == 0 and skep_service_desired_instances > 0
        for: 2m
        labels: { severity: page }
        annotations: { summary: '{{ $labels.app }}/{{ $labels.service }} has no healthy instance' }
      - alert: SkepServiceDegraded
        expr: 0 < skep_service_healthy_instances < skep_service_desired_instances
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: '{{ $labels.app }}/{{ $labels.service }} lacks instances; ask skep why' }
      - alert: SkepDeployFailed
        expr: skep_app_deploy_failed == 1
        labels: { severity: ticket }
        annotations: { summary: 'The last deploy of {{ $labels.app }} failed' }
      - alert: SkepJobFailed
        expr: skep_job_last_run_failed == 1 and skep_job_next_run_timestamp_seconds
        labels: { severity: ticket }
        annotations: { summary: 'The last run of {{ $labels.app }}/{{ $labels.name }} failed' }
      - alert: SkepJobOverdue
        expr: time() - skep_job_next_run_timestamp_seconds > 300
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: '{{ $labels.app }}/{{ $labels.name }} has not started when it was due' }
      - alert: SkepInstancesWaiting
        expr: skep_instances{state="waiting"} > 0
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: '{{ $value }} instances have no cell' }
      - alert: SkepRouterErrors
        expr: sum(rate(skep_router_requests_total{status=~"5.."}[5m])) / sum(rate(skep_router_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: page }
        annotations: { summary: '{{ $value | humanizePercentage }} of routed requests fail' }

  # All that `skep problems` lists, some of which the other rules tell too.
  - name: skep-problems
    rules:
      - alert: SkepCriticalProblem
        expr: skep_problem_open{severity="critical"} > 0
        for: 2m
        labels: { severity: page }
        annotations: { summary: '{{ $labels.subject }}: {{ $labels.type }}; see skep problems' }
      - alert: SkepProblem
        expr: skep_problem_open{severity="warning"} > 0
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: '{{ $labels.subject }}: {{ $labels.type }}; see skep problems' }

  - name: skep-cluster
    rules:
      - alert: SkepNoActiveServer
        expr: absent(skep_server_active == 1)
        for: 1m
        labels: { severity: page }
        annotations: { summary: No server is active. Workloads run on but none is replaced }
      - alert: SkepClusterHeld
        expr: skep_cluster_held == 1
        labels: { severity: page }
        annotations: { summary: The store went back in time; see skep resume }
      - alert: SkepCellsLost
        expr: skep_cells{status="lost"} > 0
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: '{{ $value }} cells are lost' }
      - alert: SkepCellUnlinked
        expr: skep_cell_linked == 0
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: '{{ $labels.instance }} cannot reach a server' }
      - alert: SkepMemoryNearlyReserved
        expr: skep_reserved_memory_bytes / skep_capacity_memory_bytes > 0.9
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: '{{ $value | humanizePercentage }} of memory is reserved; add a cell' }
      - alert: SkepCommitsFailing
        expr: increase(skep_commit_failures_total[5m]) > 0
        labels: { severity: page }
        annotations: { summary: '{{ $labels.instance }} failed to write to its store' }
      - alert: SkepCommitsSlow
        expr: histogram_quantile(0.99, rate(skep_commit_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: 'The store of {{ $labels.instance }} is slow' }
      - alert: SkepEventLoopBlocked
        expr: rate(skep_event_loop_delay_seconds_sum[5m]) > 0.5
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: '{{ $labels.instance }} is blocked for more than half of its time' }
