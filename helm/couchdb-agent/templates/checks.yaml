{{- /* Combinations that the schema cannot explain well. This file renders nothing. */ -}}
{{- with .Values }}
{{- if and .agent.enabled .tls.enabled (not .auth.token.enabled) (not .auth.clientCaSecret) }}
  {{- fail "anyone could call the agent: set auth.token.enabled or auth.clientCaSecret" }}
{{- end }}
{{- if and (not .tls.enabled) (or .auth.clientCaSecret .tls.certManager.enabled) }}
  {{- fail "auth.clientCaSecret and tls.certManager need tls.enabled" }}
{{- end }}
{{- if and .tls.certManager.enabled (not .tls.certManager.issuerRef.name) }}
  {{- fail "tls.certManager.issuerRef.name must name the issuer" }}
{{- end }}
{{- if and .couchdb.host (eq (empty .couchdb.existingSecret) (not .couchdb.disableAuth)) }}
  {{- fail "with couchdb.host, set one of couchdb.existingSecret and couchdb.disableAuth" }}
{{- end }}
{{- if and (not .couchdb.host) (or .couchdb.existingSecret .couchdb.caSecret .couchdb.additionalHosts) }}
  {{- fail "the values under couchdb need couchdb.host" }}
{{- end }}
{{- if and .couchdb.caSecret (not .couchdb.tls) }}
  {{- fail "couchdb.caSecret needs couchdb.tls" }}
{{- end }}
{{- if and (or .kafka.sinks .kafka.sources) (not (and .kafka.bootstrapServers .couchdb.host)) }}
  {{- fail "Kafka workers need kafka.bootstrapServers and couchdb.host" }}
{{- end }}
{{- if eq (int .ports.grpc) (int .ports.metrics) }}
  {{- fail "ports.grpc and ports.metrics must differ" }}
{{- end }}
{{- end }}
