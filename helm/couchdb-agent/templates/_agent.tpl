{{/* The agent's configuration file. */}}
{{- define "couchdb-agent.config" -}}
{{- $agent := .Values.agent -}}
{{- $config := pick $agent "maxPipelines" "maxStreams" "drainTimeoutSeconds" "logLevel" "allowedHosts" "mergers" -}}
{{- $_ := set $config "listen" (printf "%s:%d" .Values.bindAddress (int .Values.ports.grpc)) -}}
{{- $_ = set $config "metricsListen" (printf "%s:%d" .Values.bindAddress (int .Values.ports.metrics)) -}}
{{- $_ = set $config "memoryBudgetBytes" (mul $agent.memoryBudgetMiB 1048576) -}}
{{- $_ = set $config "maxMessageBytes" (mul $agent.maxMessageMiB 1048576) -}}
{{- if .Values.tls.enabled -}}
  {{- $_ = set $config "tlsCertificateFile" "/etc/couchdb-agent/tls/tls.crt" -}}
  {{- $_ = set $config "tlsKeyFile" "/etc/couchdb-agent/tls/tls.key" -}}
{{- else -}}
  {{- $_ = set $config "allowPlaintext" true -}}
{{- end -}}
{{- if .Values.auth.token.enabled -}}
  {{- $_ = set $config "tokenFile" "/etc/couchdb-agent/token/token" -}}
{{- end -}}
{{- if .Values.auth.clientCaSecret -}}
  {{- $_ = set $config "tlsClientCaFile" "/etc/couchdb-agent/client-ca/ca.crt" -}}
{{- end -}}
{{- if .Values.couchdb.host -}}
  {{- $_ = set $config "couchdb" (include "couchdb-agent.pinnedConnection" .Values.couchdb | fromYaml) -}}
{{- end -}}
{{- toPrettyJson $config -}}
{{- end }}

{{- define "couchdb-agent.pinnedConnection" -}}
hostCredentials:
  host: {{ .host | quote }}
  port: {{ .port }}
  additionalHosts: {{ join "," .additionalHosts | quote }}
  enableTls: {{ .tls }}
  disableAuth: {{ .disableAuth }}
  {{- if .caSecret }}
  certificatePath: /etc/couchdb-agent/couchdb-ca/ca.crt
  {{- end }}
customHostCredentials:
  pathPrefix: {{ .pathPrefix | quote }}
{{- if .existingSecret }}
usernameFile: /etc/couchdb-agent/couchdb/{{ .usernameKey }}
passwordFile: /etc/couchdb-agent/couchdb/{{ .passwordKey }}
{{- end }}
{{- end }}

{{/*
The agent's resources. Beside the budget it holds remembered revisions, request bodies, replies,
and messages that are being read.
*/}}
{{- define "couchdb-agent.resources" -}}
{{- $needed := add (mul 2 .memoryBudgetMiB) (mul 8 .maxMessageMiB) 64 | max 128 -}}
{{- $limit := dig "limits" "memory" (printf "%dMi" $needed) .resources -}}
{{- $limitMiB := mulf (regexFind "^[0-9.]+" $limit) (hasSuffix "Gi" $limit | ternary 1024 1) -}}
{{- if lt $limitMiB (float64 $needed) -}}
  {{- fail (printf "agent.resources.limits.memory is %s, but the budget needs %dMi: raise it, or lower agent.memoryBudgetMiB" $limit $needed) -}}
{{- end -}}
{{- $memory := dict "requests" (dict "memory" $limit) "limits" (dict "memory" $limit) -}}
{{- merge (deepCopy .resources) $memory | toYaml -}}
{{- end }}
