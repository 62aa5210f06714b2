{{- range $kind, $workers := dict "sink" .Values.kafka.sinks "source" .Values.kafka.sources }}
{{- range $name, $worker := $workers }}
{{- $component := printf "%s-%s" $kind $name }}
{{- /* The name is the consumer group or the checkpoint's key, which no other release may share. */}}
{{- $config := include "couchdb-agent.kafkaProperties" (dict
      "root" $ "properties" $worker.properties
      "name" (printf "%s.%s.%s" $.Release.Namespace $.Release.Name $component)) }}
{{- $metrics := printf "%s:%d" $.Values.bindAddress (int $.Values.ports.metrics) }}
---
{{- /* Kafka hands a partition from sink to sink. Nothing would keep two sources apart. */}}
{{ include "couchdb-agent.workload" (dict
      "root" $ "component" $component "suffix" (printf "-%s" $component)
      "command" (list "couchsync" (printf "kafka-%s" $kind) "--metrics-listen" $metrics)
      "file" "kafka.properties" "config" (trim $config)
      "secrets" (dict "kafka" $.Values.kafka.existingSecret)
      "ports" (pick $.Values.ports "metrics") "service" (dict "clusterIP" "None")
      "replicas" (dig "replicas" 1 $worker)
      "strategy" (eq $kind "sink" | ternary "RollingUpdate" "Recreate")
      "graceSeconds" 35
      "resources" ($worker.resources | default $.Values.kafka.resources)) }}
{{- end }}
{{- end }}
