{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "couchdb-agent.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "couchdb-agent.releaseSelector" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [test]}
  ingress:
    - ports:
        - port: grpc
      from:
        - podSelector:
            matchLabels:
              {{ include "couchdb-agent.fullname" . }}-client: "true"
        {{- with .Values.networkPolicy.clients }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    - ports:
        - port: metrics
      from:
        - podSelector:
            matchLabels:
              {{- include "couchdb-agent.releaseSelector" . | nindent 14 }}
              app.kubernetes.io/component: test
        {{- with .Values.networkPolicy.scrapers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- toYaml . | nindent 4 }}
  policyTypes: [Ingress, Egress]
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
{{- end }}
