# For `promtool test rules`. A series has one value a minute.
rule_files: [../../helm/couchdb-agent/files/alerts.yaml]
tests:
  - name: "CouchDBAgentDown: a short outage and another job's stay quiet"
    interval: 1m
    input_series:
      - {series: 'up{job="couchdb-agent", instance="bad"}', values: 0x10}
      - {series: 'up{job="couchdb-agent", instance="brief"}', values: 1x8 0 0}
      - {series: 'up{job="other", instance="other"}', values: 0x10}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CouchDBAgentDown", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}
  - name: "CouchDBAgentDown: the last target has gone"
    interval: 1m
    input_series:
      - {series: 'up{job="couchdb-agent", instance="gone"}', values: 1 1 stale}
    alert_rule_test:
      - {alertname: CouchDBAgentDown, eval_time: 4m}
      - alertname: CouchDBAgentDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: couchdb-agent, severity: critical}
            exp_annotations:
              summary: couchdb-agent does not answer scrapes.
              runbook_url: docs/monitoring.md#couchdbagentdown
  - name: "CouchDBAgentStalled: a slow batch is no stall"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_oldest_batch_age_seconds{pipeline="bad"}', values: 0+60x10}
      - {series: 'couchdb_agent_oldest_batch_age_seconds{pipeline="slow"}', values: 30x10}
    promql_expr_test:
      - expr: count by (pipeline) (ALERTS{alertname="CouchDBAgentStalled", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{pipeline="bad"}', value: 1}
  - name: "CouchDBAgentBatchesFailing: one failed batch is not enough"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_batches_total{database="bad", result="failed"}', values: 0+1x15}
      - {series: 'couchdb_agent_batches_total{database="once", result="failed"}', values: 0x12 1 1 1}
      - {series: 'couchdb_agent_batches_total{database="good", result="acknowledged"}', values: 0+9x15}
    promql_expr_test:
      - expr: count by (database) (ALERTS{alertname="CouchDBAgentBatchesFailing", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{database="bad"}', value: 1}
  - name: "CouchDBAgentRowsRefused: one row is enough, even before the first scrape, but not for ever"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_refusals_total{database="bad"}', values: 0x35 1x4}
      - {series: 'couchdb_agent_refusals_total{database="new"}', values: _x35 1x5}
      - {series: 'couchdb_agent_refusals_total{database="old"}', values: 0 3x39}
      - {series: 'couchdb_agent_refusals_total{database="good"}', values: _x35 0x5}
    promql_expr_test:
      - expr: count by (database) (ALERTS{alertname="CouchDBAgentRowsRefused", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{database="bad"}', value: 1}
          - {labels: '{database="new"}', value: 1}
  - name: "CouchDBAgentRequestsFailing: a missing database is no failure"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_http_requests_total{pipeline="bad", status="none"}', values: 0+10x15}
      - {series: 'couchdb_agent_http_requests_total{pipeline="bad", status="2xx"}', values: 0+90x15}
      - {series: 'couchdb_agent_http_requests_total{pipeline="good", status="5xx"}', values: 0+1x15}
      - {series: 'couchdb_agent_http_requests_total{pipeline="good", status="404"}', values: 0+99x15}
    promql_expr_test:
      - expr: count by (pipeline) (ALERTS{alertname="CouchDBAgentRequestsFailing", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{pipeline="bad"}', value: 1}
  - name: "CouchDBAgentConflicts: a few retries are normal"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_conflict_retries_total{database="bad"}', values: 0+30x35}
      - {series: 'couchdb_agent_documents_total{database="bad", operation="write"}', values: 0+100x35}
      - {series: 'couchdb_agent_conflict_retries_total{database="good"}', values: 0+5x35}
      - {series: 'couchdb_agent_documents_total{database="good", operation="write"}', values: 0+100x35}
    promql_expr_test:
      - expr: count by (database) (ALERTS{alertname="CouchDBAgentConflicts", alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{database="bad"}', value: 1}
  - name: "CouchDBAgentBelowQuorum: a node's restart stays quiet"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_below_quorum_total{database="bad"}', values: 0+9x15}
      - {series: 'couchdb_agent_below_quorum_total{database="brief"}', values: 0x12 9 9 9}
    promql_expr_test:
      - expr: count by (database) (ALERTS{alertname="CouchDBAgentBelowQuorum", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{database="bad"}', value: 1}
  - name: "CouchDBAgentBudgetFull: pipelines add up"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_budget_bytes{instance="bad"}', values: 100x35}
      - {series: 'couchdb_agent_queued_bytes{instance="bad", pipeline="a"}', values: 50x35}
      - {series: 'couchdb_agent_queued_bytes{instance="bad", pipeline="b"}', values: 45x35}
      - {series: 'couchdb_agent_budget_bytes{instance="good"}', values: 100x35}
      - {series: 'couchdb_agent_queued_bytes{instance="good", pipeline="a"}', values: 50x35}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CouchDBAgentBudgetFull", alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}
  - name: "CouchDBAgentBudgetFull: one pipeline that has filled its share"
    interval: 1m
    input_series:
      - {series: 'couchdb_agent_budget_bytes{instance="bad"}', values: 100x35}
      - {series: 'couchdb_agent_queued_bytes{instance="bad", pipeline="a"}', values: 75x35}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CouchDBAgentBudgetFull", alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}
  - name: "CouchsyncSinkBehind: a sink that catches up stays quiet"
    interval: 1m
    input_series:
      - {series: 'couchsync_kafka_sink_lag_records{topic="bad", partition="0"}', values: 6000+9x20}
      - {series: 'couchsync_kafka_sink_lag_records{topic="bad", partition="1"}', values: 6000x20}
      - {series: 'couchsync_kafka_sink_lag_records{topic="good", partition="0"}', values: 90000-900x20}
    promql_expr_test:
      - expr: count by (topic) (ALERTS{alertname="CouchsyncSinkBehind", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{topic="bad"}', value: 1}
  - name: "CouchsyncSourceBehind: a source that catches up stays quiet"
    interval: 1m
    input_series:
      - {series: 'couchsync_kafka_source_lag_changes{database="bad"}', values: 20000+9x20}
      - {series: 'couchsync_kafka_source_lag_changes{database="good"}', values: 90000-900x20}
    promql_expr_test:
      - expr: count by (database) (ALERTS{alertname="CouchsyncSourceBehind", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{database="bad"}', value: 1}
  - name: "CouchsyncDeadLetters: one record is enough"
    interval: 1m
    input_series:
      - {series: 'couchsync_kafka_sink_records_total{topic="bad", outcome="dead_lettered"}', values: 0 0 1 1 1 1}
      - {series: 'couchsync_kafka_sink_records_total{topic="good", outcome="written"}', values: 0+9x5}
    promql_expr_test:
      - expr: count by (topic) (ALERTS{alertname="CouchsyncDeadLetters", alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{topic="bad"}', value: 1}
  - name: "CouchsyncDeadLetters: those before the first scrape count, for a while, and a source's too"
    interval: 1m
    input_series:
      - {series: 'couchsync_kafka_sink_records_total{topic="sink", outcome="dead_lettered"}', values: 2x30}
      - {series: 'couchsync_kafka_source_dead_letters_total{topic="early"}', values: 1x30}
      - {series: 'couchsync_kafka_source_dead_letters_total{topic="late"}', values: 0x25 1x4}
    promql_expr_test:
      - expr: count by (topic) (ALERTS{alertname="CouchsyncDeadLetters", alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{topic="sink"}', value: 1}
          - {labels: '{topic="early"}', value: 1}
      - expr: count by (topic) (ALERTS{alertname="CouchsyncDeadLetters", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{topic="late"}', value: 1}
  - name: "CouchsyncKafkaErrors: a broker's restart stays quiet"
    interval: 1m
    input_series:
      - {series: 'couchsync_kafka_errors_total{instance="bad"}', values: 0+1x15}
      - {series: 'couchsync_kafka_errors_total{instance="brief"}', values: 0x12 4 4 4}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CouchsyncKafkaErrors", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}
