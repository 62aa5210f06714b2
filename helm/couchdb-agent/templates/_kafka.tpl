{{/* A worker's properties file. Takes root, name and the worker's own properties, which win. */}}
{{- define "couchdb-agent.kafkaProperties" -}}
{{- $kafka := .root.Values.kafka -}}
{{- $properties := dict "name" .name "bootstrap.servers" $kafka.bootstrapServers -}}
{{- with .root.Values.couchdb -}}
  {{- $_ := merge $properties (dict "host" .host "port" .port "ssl" .tls) -}}
  {{- if .existingSecret -}}
    {{- $_ = set $properties "username" (printf "${file:/etc/couchdb-agent/couchdb/%s}" .usernameKey) -}}
    {{- $_ = set $properties "password" (printf "${file:/etc/couchdb-agent/couchdb/%s}" .passwordKey) -}}
  {{- end -}}
  {{- if .disableAuth }}{{ $_ = set $properties "couchdb.disableAuth" true }}{{ end -}}
  {{- if .caSecret }}{{ $_ = set $properties "ssl-truststore-path" "/etc/couchdb-agent/couchdb-ca/ca.crt" }}{{ end -}}
  {{- with .additionalHosts }}{{ $_ = set $properties "couchdb.additionalHosts" (join "," .) }}{{ end -}}
  {{- with .pathPrefix }}{{ $_ = set $properties "couchdb.pathPrefix" . }}{{ end -}}
{{- end -}}
{{- range $key, $value := mergeOverwrite $properties $kafka.properties .properties -}}
{{- /* As JSON, a large number keeps its digits. */ -}}
{{- $text := kindIs "string" $value | ternary (toString $value) (toJson $value) -}}
{{ $key }}={{ $text | replace "\\" "\\\\" | replace "\n" "\\n" | replace "\r" "\\r" }}
{{ end -}}
{{- end }}
