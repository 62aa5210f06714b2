{{- if .Values.agent.enabled }}
{{- $host := include "couchdb-agent.host" . }}
{{- $labels := dict "app.kubernetes.io/component" "test" (printf "%s-client" (include "couchdb-agent.fullname" .)) "true" }}
{{- $secrets := dict
      "token" (.Values.auth.token.enabled | ternary (include "couchdb-agent.tokenSecret" .) "")
      "client" .Values.test.clientSecret }}
{{- /* The whole path can be tried only with a pinned server, and with a way to get in. */}}
{{- $canLogIn := and .Values.couchdb.host (or (not .Values.auth.clientCaSecret) .Values.test.clientSecret) }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "couchdb-agent.metadata" (dict "root" . "suffix" "-test" "labels" $labels) | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "couchdb-agent.podSettings" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      {{- include "couchdb-agent.containerSettings" . | nindent 6 }}
      resources:
        requests: {cpu: 50m, memory: 64Mi}
        limits: {memory: 64Mi}
      {{- if not $canLogIn }}
      command: [curl]
      args: [-fsS, --max-time, "30", "http://{{ $host }}:{{ .Values.ports.metrics }}/readyz"]
      {{- else }}
      command: [couchsync]
      args:
        - check
        - --agent={{ $host }}:{{ .Values.ports.grpc }}
        {{- if .Values.tls.enabled }}
        - --agent-ca=/etc/couchdb-agent/ca/ca.crt
        {{- end }}
        {{- if $secrets.token }}
        - --agent-token-file=/etc/couchdb-agent/token/token
        {{- end }}
        {{- if $secrets.client }}
        - --agent-cert=/etc/couchdb-agent/client/tls.crt
        - --agent-key=/etc/couchdb-agent/client/tls.key
        {{- end }}
      volumeMounts:
        {{- if .Values.tls.enabled }}
        - {name: ca, mountPath: /etc/couchdb-agent/ca, readOnly: true}
        {{- end }}
        {{- include "couchdb-agent.secretMounts" $secrets | trim | nindent 8 }}
  volumes:
    {{- if .Values.tls.enabled }}
    - name: ca
      secret:
        secretName: {{ include "couchdb-agent.tlsSecret" . | quote }}
        items: [{key: ca.crt, path: ca.crt}]
    {{- end }}
    {{- include "couchdb-agent.secretVolumes" $secrets | trim | nindent 4 }}
      {{- end }}
{{- end }}
