{{- if and .Values.agent.enabled .Values.tls.certManager.enabled }}
{{- $name := include "couchdb-agent.fullname" . }}
{{- $host := include "couchdb-agent.host" . }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "couchdb-agent.metadata" (dict "root" .) | nindent 2 }}
spec:
  secretName: {{ include "couchdb-agent.tlsSecret" . | quote }}
  issuerRef:
    {{- toYaml .Values.tls.certManager.issuerRef | nindent 4 }}
  dnsNames:
    {{- $names := list $name (trimSuffix ".svc" $host) $host (printf "%s.cluster.local" $host) }}
    {{- concat $names .Values.tls.certManager.extraDnsNames | toYaml | nindent 4 }}
  usages: [digital signature, key encipherment, server auth]
{{- end }}
