# No value holds a secret: each one names a Secret of the release's namespace.

fullnameOverride: ""

image:
  # Build it from deploy/Dockerfile and push it where your cluster can pull it.
  repository: couchdb-agent
  # Empty is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Where the pods listen; "[::]" on an IPv6 cluster.
bindAddress: 0.0.0.0
ports:
  grpc: 50051
  metrics: 9464

# The server of the Kafka workers, and of callers that name none.
couchdb:
  # Empty lets each caller bring its own connection; see agent.allowedHosts.
  host: ""
  port: 5984
  # Other nodes as HOST:PORT, tried in order.
  additionalHosts: []
  pathPrefix: ""
  tls: false
  # A Secret with ca.crt. Empty trusts the image's public authorities.
  caSecret: ""
  # A Secret with the user and password, under these keys.
  existingSecret: ""
  usernameKey: username
  passwordKey: password
  disableAuth: false

# TLS between callers and the agent.
tls:
  # false serves plaintext, for a service mesh that encrypts.
  enabled: true
  # A Secret with tls.crt, tls.key and, for `helm test`, ca.crt. Empty is FULLNAME-tls.
  existingSecret: ""
  # Has cert-manager fill that Secret.
  certManager:
    enabled: false
    issuerRef:
      name: ""
      kind: Issuer
    extraDnsNames: []

# Who may call the agent. With TLS, one of the two is required.
auth:
  token:
    enabled: true
    # A Secret with the key `token`, one token a line. Empty is FULLNAME-token.
    existingSecret: ""
  # A Secret with ca.crt. Callers then need a certificate from that authority.
  clientCaSecret: ""

agent:
  # false leaves only the Kafka workers, which embed an agent of their own.
  enabled: true
  replicas: 1
  # Recreate never lets an old pod and a new one write at the same time.
  strategy: Recreate
  memoryBudgetMiB: 96
  maxMessageMiB: 16
  maxPipelines: 64
  maxStreams: 128
  # The pod's grace period is 10 seconds longer.
  drainTimeoutSeconds: 25
  logLevel: info
  # What callers may name: HOST, HOST:PORT, *.SUFFIX or *. Empty is only the nodes under `couchdb`
  # or, without those, any host.
  allowedHosts: []
  # Mergers by name, each the path of a shared library in your image.
  mergers: {}
  # The memory limit defaults to 2 budgets, 8 messages and 64Mi: 384Mi. A lower one is refused.
  resources:
    requests:
      cpu: 250m

kafka:
  bootstrapServers: ""
  # For every worker, as in docs/kafka.md. A value may be ${file:/etc/couchdb-agent/kafka/KEY}.
  properties: {}
  # A Secret whose keys become the files of /etc/couchdb-agent/kafka.
  existingSecret: ""
  # By name, each with `properties` and optional `replicas` and `resources`.
  sinks: {}
  # By name, each with `properties` and optional `resources`. A source is always one pod.
  sources: {}
  resources:
    requests:
      cpu: 250m
      memory: 384Mi
    limits:
      memory: 768Mi

networkPolicy:
  enabled: true
  # Peers that may call the agent, beside this namespace's pods labelled FULLNAME-client=true.
  clients: []
  # Peers that may read metrics.
  scrapers:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # If set, the only egress rules beside DNS: list CouchDB and Kafka.
  egress: []

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    # Where you publish docs/monitoring.md, for the alerts' links.
    runbookUrl: docs/monitoring.md
    labels: {}
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

test:
  # With auth.clientCaSecret, a Secret with the tls.crt and tls.key that `helm test` calls with.
  clientSecret: ""

# For every pod.
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
