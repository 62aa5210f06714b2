{{/*
One program with its configuration file, Service and disruption budget. Takes root, component,
suffix, command (to which the file's path is added), file, config, secrets, ports, replicas,
strategy, graceSeconds, resources and service (more fields of the Service's spec).
*/}}
{{- define "couchdb-agent.workload" -}}
{{- $values := .root.Values -}}
{{- $component := dict "app.kubernetes.io/component" .component -}}
{{- $selector := merge (include "couchdb-agent.releaseSelector" .root | fromYaml) $component -}}
{{- $metadata := include "couchdb-agent.metadata" (dict "root" .root "suffix" .suffix "labels" $component) -}}
{{- $secrets := merge (dict "couchdb" $values.couchdb.existingSecret "couchdb-ca" $values.couchdb.caSecret) .secrets -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata | nindent 2 }}
data:
  {{ .file }}: |
    {{- .config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ .replicas }}
  strategy:
    type: {{ .strategy }}
    {{- if eq .strategy "RollingUpdate" }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge dict $selector $values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (sha256sum .config)) $values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "couchdb-agent.podSettings" .root | nindent 6 }}
      terminationGracePeriodSeconds: {{ .graceSeconds }}
      containers:
        - name: {{ .component }}
          {{- include "couchdb-agent.containerSettings" .root | nindent 10 }}
          command: {{ list (first .command) | toJson }}
          args: {{ concat (rest .command) (list "--config" (printf "/etc/couchdb-agent/config/%s" .file)) | toJson }}
          ports:
            {{- range $name, $port := .ports }}
            - name: {{ $name }}
              containerPort: {{ $port }}
            {{- end }}
          # The metrics port is plain HTTP even when gRPC has TLS, and never asks CouchDB or Kafka.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .resources | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/couchdb-agent/config
              readOnly: true
            {{- include "couchdb-agent.secretMounts" $secrets | trim | nindent 12 }}
      volumes:
        - name: config
          configMap:
            name: {{ include "couchdb-agent.fullname" .root }}{{ .suffix }}
        {{- include "couchdb-agent.secretVolumes" $secrets | trim | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
spec:
  {{- toYaml .service | nindent 2 }}
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    - name: {{ $name }}
      port: {{ $port }}
      targetPort: {{ $name }}
    {{- end }}
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- $metadata | nindent 2 }}
spec:
  maxUnavailable: {{ $values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
