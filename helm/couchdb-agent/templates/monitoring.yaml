{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "couchdb-agent.metadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  # The alerts look for job="couchdb-agent".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "couchdb-agent.releaseSelector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "couchdb-agent.metadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | replace "docs/monitoring.md" .runbookUrl | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "couchdb-agent.metadata" (dict "root" $ "suffix" "-dashboard" "labels" .labels) | nindent 2 }}
data:
  couchdb-agent.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
