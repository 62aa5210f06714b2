groups:
  - name: couchdb-agent
    rules:
      - alert: CouchDBAgentDown
        expr: up{job="couchdb-agent"} == 0 or absent(up{job="couchdb-agent"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.instance $labels.job }} does not answer scrapes."
          runbook_url: docs/monitoring.md#couchdbagentdown
      - alert: CouchDBAgentStalled
        expr: couchdb_agent_oldest_batch_age_seconds > 120
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A batch of {{ $labels.pipeline }} has waited for more than two minutes."
          runbook_url: docs/monitoring.md#couchdbagentstalled
      - alert: CouchDBAgentBatchesFailing
        expr: sum by (pipeline, database) (increase(couchdb_agent_batches_total{result="failed"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Batches of {{ $labels.pipeline }} for {{ $labels.database }} keep failing."
          runbook_url: docs/monitoring.md#couchdbagentbatchesfailing
      - alert: CouchDBAgentRowsRefused
        # The first half sees refusals that came before the series' first scrape.
        expr: |
          sum by (pipeline, database, reason) (
            (couchdb_agent_refusals_total unless last_over_time(couchdb_agent_refusals_total[1h] offset 15m))
            or increase(couchdb_agent_refusals_total[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Rows for {{ $labels.database }} were refused: {{ $labels.reason }}."
          runbook_url: docs/monitoring.md#couchdbagentrowsrefused
      - alert: CouchDBAgentRequestsFailing
        expr: |
          sum by (pipeline) (rate(couchdb_agent_http_requests_total{status=~"none|5xx|401|403|408|429"}[5m]))
            / sum by (pipeline) (rate(couchdb_agent_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "CouchDB fails more than 5% of the requests of {{ $labels.pipeline }}."
          runbook_url: docs/monitoring.md#couchdbagentrequestsfailing
      - alert: CouchDBAgentConflicts
        expr: |
          sum by (pipeline, database) (rate(couchdb_agent_conflict_retries_total[5m]))
            / sum by (pipeline, database) (rate(couchdb_agent_documents_total{operation!="read"}[5m])) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "More than 20% of the rows for {{ $labels.database }} are written again after a conflict."
          runbook_url: docs/monitoring.md#couchdbagentconflicts
      - alert: CouchDBAgentBelowQuorum
        expr: sum by (pipeline, database) (increase(couchdb_agent_below_quorum_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "CouchDB stores documents of {{ $labels.database }} on too few nodes."
          runbook_url: docs/monitoring.md#couchdbagentbelowquorum
      - alert: CouchDBAgentBudgetFull
        # One pipeline alone is held back at three quarters.
        expr: |
          sum by (instance) (avg_over_time(couchdb_agent_queued_bytes[5m]))
            / sum by (instance) (couchdb_agent_budget_bytes) > 0.7
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has been holding its callers back for half an hour."
          runbook_url: docs/monitoring.md#couchdbagentbudgetfull
  - name: couchsync-kafka
    rules:
      - alert: CouchsyncSinkBehind
        expr: |
          sum by (topic) (couchsync_kafka_sink_lag_records) > 10000
            and sum by (topic) (deriv(couchsync_kafka_sink_lag_records[10m])) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The sink of {{ $labels.topic }} is behind and not catching up."
          runbook_url: docs/monitoring.md#couchsyncsinkbehind
      - alert: CouchsyncSourceBehind
        expr: |
          couchsync_kafka_source_lag_changes > 10000
            and deriv(couchsync_kafka_source_lag_changes[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The source of {{ $labels.database }} is behind and not catching up."
          runbook_url: docs/monitoring.md#couchsyncsourcebehind
      - alert: CouchsyncDeadLetters
        expr: |
          sum by (topic) (
            (couchsync_kafka_sink_records_total{outcome="dead_lettered"}
              unless last_over_time(couchsync_kafka_sink_records_total[1h] offset 15m))
            or increase(couchsync_kafka_sink_records_total{outcome="dead_lettered"}[15m])
            or (couchsync_kafka_source_dead_letters_total
              unless last_over_time(couchsync_kafka_source_dead_letters_total[1h] offset 15m))
            or increase(couchsync_kafka_source_dead_letters_total[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records of {{ $labels.topic }} went to the dead-letter topic."
          runbook_url: docs/monitoring.md#couchsyncdeadletters
      - alert: CouchsyncKafkaErrors
        expr: increase(couchsync_kafka_errors_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps getting errors from Kafka."
          runbook_url: docs/monitoring.md#couchsynckafkaerrors
