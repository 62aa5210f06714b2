{{/* Short enough for a worker's suffix: "-source-" and 20 characters. */}}
{{- define "couchdb-agent.fullname" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name = .Values.fullnameOverride | default $name -}}
{{- if gt (len $name) 35 -}}
{{- $name = printf "%s-%s" (trunc 28 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "couchdb-agent.tlsSecret" -}}
{{- .Values.tls.existingSecret | default (printf "%s-tls" (include "couchdb-agent.fullname" .)) -}}
{{- end }}

{{- define "couchdb-agent.tokenSecret" -}}
{{- .Values.auth.token.existingSecret | default (printf "%s-token" (include "couchdb-agent.fullname" .)) -}}
{{- end }}

{{- define "couchdb-agent.host" -}}
{{- include "couchdb-agent.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "couchdb-agent.releaseSelector" -}}
app.kubernetes.io/name: couchdb-agent
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "couchdb-agent.labels" -}}
{{ include "couchdb-agent.releaseSelector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root, a suffix for the name, and optionally more labels. */}}
{{- define "couchdb-agent.metadata" -}}
name: {{ include "couchdb-agent.fullname" .root }}{{ .suffix }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (include "couchdb-agent.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}
