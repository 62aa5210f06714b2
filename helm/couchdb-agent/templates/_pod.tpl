{{/* What the agent, the Kafka workers and the test have in common. */}}

{{- define "couchdb-agent.podSettings" -}}
automountServiceAccountToken: false
# A Service named "couchdb" would set variables that couchsync reads.
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "couchdb-agent.containerSettings" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/*
Each takes a map from a folder of /etc/couchdb-agent to a Secret's name; an empty name mounts
nothing. Whole volumes are mounted, since the kubelet never updates a subPath.
*/}}
{{- define "couchdb-agent.secretMounts" -}}
{{- range $folder, $secret := . }}
{{- if $secret }}
- name: {{ $folder }}
  mountPath: /etc/couchdb-agent/{{ $folder }}
  readOnly: true
{{- end }}
{{- end }}
{{- end }}

{{- define "couchdb-agent.secretVolumes" -}}
{{- range $folder, $secret := . }}
{{- if $secret }}
- name: {{ $folder }}
  secret:
    secretName: {{ $secret | quote }}
    defaultMode: 288  # 0440
{{- end }}
{{- end }}
{{- end }}
