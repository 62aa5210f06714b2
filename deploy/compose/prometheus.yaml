global:
  scrape_interval: 5s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: couchdb-agent
    static_configs:
      - targets: ["agent:9464"]
