# Several replicas that know their callers by certificate, with every optional object.
tls:
  certManager:
    enabled: true
    issuerRef: {name: internal, kind: ClusterIssuer}
    extraDnsNames: [agent.example]
auth:
  token: {enabled: false}
  clientCaSecret: authority
test:
  clientSecret: caller
agent:
  replicas: 3
  strategy: RollingUpdate
  memoryBudgetMiB: 512
  drainTimeoutSeconds: 120
  resources:
    limits: {memory: 2Gi}
networkPolicy:
  clients:
    - namespaceSelector:
        matchLabels: {team: data}
  egress:
    - ports: [{port: 6984}]
podDisruptionBudget:
  maxUnavailable: 50%
monitoring:
  serviceMonitor:
    enabled: true
    labels: {release: prometheus}
  prometheusRule: {enabled: true, runbookUrl: "https://docs.example/monitoring"}
  dashboard: {enabled: true}
image:
  pullSecrets: [{name: pull}]
podLabels: {team: data}
podAnnotations: {note: "a: b"}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
