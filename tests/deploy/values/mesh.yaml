# A service mesh encrypts and authenticates, and callers bring their own connection.
tls: {enabled: false}
auth:
  token: {enabled: false}
agent:
  allowedHosts: [127.0.0.1]
networkPolicy: {enabled: false}
podDisruptionBudget: {enabled: false}
