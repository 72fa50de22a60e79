# Prometheus alerts for Yukta. A server is told apart by the labels `namespace` and `yukta_server`:
# see docs/monitoring.md.
#
# increase() cannot see what a process counted before its first scrape. So an alert on a single event also fires when
# a process that is younger than the alert's window has counted any.
groups:
  - name: yukta-leadership
    rules:
      # The operator's series stands in for a server that has no pod to scrape.
      - alert: YuktaNoLeader
        expr: |-
          group by (namespace, yukta_server) (up{yukta_server!=""} or yukta_operator_watched{kind="YuktaServer"})
          unless on (namespace, yukta_server) yukta_leader == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has no leader, so it accepts and runs nothing"
          runbook_url: docs/runbook.md#yuktanoleader

      # Pods are scraped at different moments, so a handover can show two for one interval.
      - alert: YuktaTwoLeaders
        expr: |-
          count by (namespace, yukta_server) (group by (namespace, yukta_server, instance) (yukta_leader == 1)) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has more than one pod that says it leads"
          runbook_url: docs/runbook.md#yuktatwoleaders

      - alert: YuktaNotLeader
        expr: |-
          sum by (namespace, yukta_server, reason) (rate(yukta_executions_rejected_total{reason="not_leader"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps getting starts on a standby"
          runbook_url: docs/runbook.md#yuktanotleader

      - alert: YuktaStoreUnavailable
        expr: |-
          sum by (namespace, yukta_server, reason) (rate(yukta_executions_rejected_total{reason="store_unavailable"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} refuses starts because it cannot commit"
          runbook_url: docs/runbook.md#yuktastoreunavailable

      - alert: YuktaShuttingDown
        expr: |-
          sum by (namespace, yukta_server, reason) (rate(yukta_executions_rejected_total{reason="shutdown"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps refusing starts while it stops"
          runbook_url: docs/runbook.md#yuktashuttingdown

  - name: yukta-admission
    rules:
      # Every session is affected, so one refusal is enough. The label names the one that has queued most, if any is known.
      - alert: YuktaQueueFull
        expr: |-
          sum by (namespace, yukta_server, reason) (
            increase(yukta_executions_rejected_total{reason="queue_full"}[5m]) > 0
            or (yukta_executions_rejected_total{reason="queue_full"} > 0
              and on (namespace, yukta_server, instance) time() - process_start_time_seconds < 300)
          )
          * on (namespace, yukta_server) group_left (session) group by (namespace, yukta_server, session) (
            topk by (namespace, yukta_server) (1, max_over_time(yukta_session_queued{session!="(other)"}[5m]) > 0)
            or on (namespace, yukta_server) yukta_executions_rejected_total{reason="queue_full"}
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} refuses starts because its queue is full{{ with $labels.session }}; session {{ . }} has queued most{{ end }}"
          runbook_url: docs/runbook.md#yuktaqueuefull

      - alert: YuktaSessionQueueFull
        expr: |-
          sum by (namespace, yukta_server, reason, session) (rate(yukta_session_rejected_total{reason="session_queue_full"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps refusing starts of session {{ $labels.session }}, whose queue is full"
          runbook_url: docs/runbook.md#yuktasessionqueuefull

      - alert: YuktaWorkflowQueueFull
        expr: |-
          sum by (namespace, yukta_server, reason, session) (rate(yukta_session_rejected_total{reason="workflow_queue_full"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps refusing starts of session {{ $labels.session }} because a workflow's queue is full"
          runbook_url: docs/runbook.md#yuktaworkflowqueuefull

      # A session's series is born with its first timeout, which increase() cannot see.
      - alert: YuktaQueueTimeout
        expr: |-
          sum by (namespace, yukta_server, reason, session) (
            increase(yukta_session_rejected_total{reason="queue_timeout"}[5m]) > 0
            or (yukta_session_rejected_total{reason="queue_timeout"}
              and on (namespace, yukta_server, instance) time() - process_start_time_seconds < 300)
            or (yukta_session_rejected_total{reason="queue_timeout"}
              unless max_over_time(yukta_session_rejected_total{reason="queue_timeout"}[1h] offset 5m))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} accepted runs of session {{ $labels.session }} that then timed out in the queue"
          runbook_url: docs/runbook.md#yuktaqueuetimeout

      # A session's series is born with its first refused tick, which increase() cannot see.
      - alert: YuktaTickRefused
        expr: |-
          sum by (namespace, yukta_server, session) (
            increase(yukta_session_ticks_refused_total[15m]) > 0
            or (yukta_session_ticks_refused_total
              and on (namespace, yukta_server, instance) time() - process_start_time_seconds < 900)
            or (yukta_session_ticks_refused_total
              unless max_over_time(yukta_session_ticks_refused_total[1h] offset 15m))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} refused a tick of a schedule of session {{ $labels.session }}, so its run never began"
          runbook_url: docs/runbook.md#yuktatickrefused

      # A session's series is born with its first refused tick, which increase() cannot see.
      - alert: YuktaTickRefused
        expr: |-
          sum by (namespace, yukta_server, session) (
            increase(yukta_session_ticks_refused_total[15m]) > 0
            or (yukta_session_ticks_refused_total
              and on (namespace, yukta_server, instance) time() - process_start_time_seconds < 900)
            or (yukta_session_ticks_refused_total
              unless max_over_time(yukta_session_ticks_refused_total[1h] offset 15m))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} refused a tick of a schedule of session {{ $labels.session }}, so its run never began"
          runbook_url: docs/runbook.md#yuktatickrefused

      - alert: YuktaConcurrencyLimit
        expr: |-
          sum by (namespace, yukta_server, reason, session) (rate(yukta_session_rejected_total{reason="limit"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps refusing starts of session {{ $labels.session }} that do not fit a cap"
          runbook_url: docs/runbook.md#yuktaconcurrencylimit

      - alert: YuktaStartRateLimit
        expr: |-
          sum by (namespace, yukta_server, reason, session) (rate(yukta_session_rejected_total{reason="rate_limit"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps refusing starts of session {{ $labels.session }} over maxStartsPerMinute"
          runbook_url: docs/runbook.md#yuktastartratelimit

      - alert: YuktaDraining
        expr: |-
          sum by (namespace, yukta_server, reason) (rate(yukta_executions_rejected_total{reason="draining"}[2m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} is still draining while clients send starts"
          runbook_url: docs/runbook.md#yuktadraining

      # Release 0.1.0 does not count by key.
      - alert: YuktaKeysThrottled
        expr: |-
          sum by (namespace, yukta_server, key) (rate(yukta_key_throttled_total[2m])) > 0
          or on (namespace, yukta_server) sum by (namespace, yukta_server) (rate(yukta_requests_throttled_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps throttling an API key{{ with $labels.key }}: {{ . }}{{ end }}"
          runbook_url: docs/runbook.md#yuktakeysthrottled

      - alert: YuktaMemoryShort
        expr: |-
          sum by (namespace, yukta_server, reason, session) (rate(yukta_session_rejected_total{reason="memory"}[2m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps refusing starts of session {{ $labels.session }} for lack of memory"
          runbook_url: docs/runbook.md#yuktamemoryshort

      - alert: YuktaSessionStorageFull
        expr: |-
          sum by (namespace, yukta_server, reason, session) (rate(yukta_session_rejected_total{reason="session_storage_full"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps refusing starts of session {{ $labels.session }}, whose share of the store is full"
          runbook_url: docs/runbook.md#yuktasessionstoragefull

      # A capacity of 0 leaves the ceiling of 1,000,000.
      - alert: YuktaQueueNearlyFull
        expr: |-
          max by (namespace, yukta_server) (yukta_executions_queued)
          / clamp_max(max by (namespace, yukta_server) (
            yukta_limit{name="queueCapacity"} > 0 or yukta_limit{name="queueCapacity"} + 1e6
          ), 1e6) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has a queue that stays over 80% full"
          runbook_url: docs/runbook.md#yuktaqueuenearlyfull

      - alert: YuktaQueueOld
        expr: |-
          max by (namespace, yukta_server) (yukta_queue_oldest_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has a run that has waited for over 15 minutes"
          runbook_url: docs/runbook.md#yuktaqueueold

      # A line that moves is a throttle at work, however long it is.
      - alert: YuktaThrottleStalled
        expr: |-
          sum by (namespace, yukta_server, throttle) (yukta_throttle_waiting) > 0
          and sum by (namespace, yukta_server, throttle) (rate(yukta_throttle_attempts_total[5m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has attempts that wait for throttle {{ $labels.throttle }}, which lets none begin"
          runbook_url: docs/runbook.md#yuktathrottlestalled

      - alert: YuktaThrottlePushedBack
        expr: |-
          sum by (namespace, yukta_server, throttle) (rate(yukta_throttle_push_backs_total[5m]))
          > 0.2 * sum by (namespace, yukta_server, throttle) (rate(yukta_throttle_attempts_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has over 20% of the calls through throttle {{ $labels.throttle }} pushed back"
          runbook_url: docs/runbook.md#yuktathrottlepushedback

      - alert: YuktaLimitsNotApplied
        expr: |-
          max by (namespace, yukta_server) (yukta_operator_limits_unapplied) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} does not enforce all that its SchedulerLimits say"
          runbook_url: docs/runbook.md#yuktalimitsnotapplied

      - alert: YuktaSessionsNotApplied
        expr: |-
          max by (namespace, yukta_server) (yukta_session_files_bad > 0 or yukta_operator_sessions_broken > 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has a session file or a YuktaSession that it cannot apply"
          runbook_url: docs/runbook.md#yuktasessionsnotapplied

  - name: yukta-execution
    rules:
      # Five minutes let a pool scale up from zero.
      - alert: YuktaPoolWithoutWorkers
        expr: |-
          max by (namespace, yukta_server, pool) (yukta_worker_backlog) > 0
          unless on (namespace, yukta_server, pool) yukta_pool_workers > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has work for pool {{ $labels.pool }}, which has no worker"
          runbook_url: docs/runbook.md#yuktapoolwithoutworkers

      - alert: YuktaRunsUnrunnable
        expr: |-
          max by (namespace, yukta_server) (yukta_executions_unrunnable) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} has accepted runs whose workflow it cannot run"
          runbook_url: docs/runbook.md#yuktarunsunrunnable

      # The abort usually comes before the first scrape. The last clause is for a process whose age is unknown, or that
      # was first scraped late.
      - alert: YuktaRunCrashedServer
        expr: |-
          sum by (namespace, yukta_server) (
            increase(yukta_executions_crash_aborted_total[15m]) > 0
            or (yukta_executions_crash_aborted_total > 0
              and on (namespace, yukta_server, instance) time() - process_start_time_seconds < 900)
            or (yukta_executions_crash_aborted_total > 0
              unless max_over_time(yukta_executions_crash_aborted_total[1h] offset 15m))
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} aborted a run that kept crashing it"
          runbook_url: docs/runbook.md#yuktaruncrashedserver

      # A session's series is born with its first failure, which increase() cannot see.
      - alert: YuktaCompensationFailed
        expr: |-
          sum by (namespace, yukta_server, session) (
            increase(yukta_session_compensations_failed_total[15m]) > 0
            or (yukta_session_compensations_failed_total
              and on (namespace, yukta_server, instance) time() - process_start_time_seconds < 900)
            or (yukta_session_compensations_failed_total
              unless max_over_time(yukta_session_compensations_failed_total[1h] offset 15m))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} could not undo or clean up after a run of session {{ $labels.session }}"
          runbook_url: docs/runbook.md#yuktacompensationfailed

      # These are the events of yukta_node_hogging_total, with the session. A series is born with its first.
      - alert: YuktaNodeHogging
        expr: |-
          sum by (namespace, yukta_server, session, module) (
            increase(yukta_session_hogging_total[15m]) > 0
            or (yukta_session_hogging_total unless max_over_time(yukta_session_hogging_total[1h] offset 15m))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} was held up by a {{ $labels.module }} node of session {{ $labels.session }}"
          runbook_url: docs/runbook.md#yuktanodehogging

      # A series is born with its first drops, which increase() cannot see.
      - alert: YuktaMessagesDropped
        expr: |-
          sum by (namespace, yukta_server, type) (
            increase(yukta_edge_dropped_total[5m]) > 0
            or (yukta_edge_dropped_total unless max_over_time(yukta_edge_dropped_total[1h] offset 5m))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} drops messages in front of a {{ $labels.type }} node"
          runbook_url: docs/runbook.md#yuktamessagesdropped

      - alert: YuktaStateDropped
        expr: |-
          sum by (namespace, yukta_server) (
            increase(yukta_tracker_dropped_total{type="state"}[5m]) > 0
            or (yukta_tracker_dropped_total{type="state"} > 0
              and on (namespace, yukta_server, instance) time() - process_start_time_seconds < 300)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} could not store a change to a run"
          runbook_url: docs/runbook.md#yuktastatedropped

      - alert: YuktaLogLinesDropped
        expr: |-
          sum by (namespace, yukta_server) (rate(yukta_tracker_dropped_total{type="log"}[2m])) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.yukta_server }} keeps dropping node log lines"
          runbook_url: docs/runbook.md#yuktaloglinesdropped
