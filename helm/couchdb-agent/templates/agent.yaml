{{- if .Values.agent.enabled }}
{{- $secrets := dict
      "tls" (.Values.tls.enabled | ternary (include "couchdb-agent.tlsSecret" .) "")
      "token" (.Values.auth.token.enabled | ternary (include "couchdb-agent.tokenSecret" .) "")
      "client-ca" .Values.auth.clientCaSecret }}
{{- /* A caller that reconnects returns to its pod, which then cancels the caller's old stream. */}}
{{- $service := dict
      "sessionAffinity" "ClientIP"
      "sessionAffinityConfig" (dict "clientIP" (dict "timeoutSeconds" 86400)) }}
{{- include "couchdb-agent.workload" (dict
      "root" . "component" "agent" "suffix" ""
      "command" (list "couchdb-agent")
      "file" "agent.json" "config" (include "couchdb-agent.config" .)
      "secrets" $secrets "ports" .Values.ports "service" $service
      "replicas" .Values.agent.replicas "strategy" .Values.agent.strategy
      "graceSeconds" (add .Values.agent.drainTimeoutSeconds 10)
      "resources" (include "couchdb-agent.resources" .Values.agent | fromYaml)) }}
{{- end }}
