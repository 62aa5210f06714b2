# No agent service: a source publishes one database, and two sinks copy it into another.
agent: {enabled: false}
couchdb:
  host: couchdb.example
  existingSecret: couchdb-login
  usernameKey: adminUsername
  passwordKey: adminPassword
kafka:
  bootstrapServers: kafka.example:9092
  existingSecret: kafka-login
  properties:
    kafka.client.id: ${file:/etc/couchdb-agent/kafka/client-id}
    kafka.message.max.bytes: 2000000
  sources:
    plants:
      properties:
        source-topics-to-databases-mapping: plants/plants
  sinks:
    copy:
      replicas: 2
      properties:
        topics: plants
        sink-topics-to-databases-mapping: plants/copy
        topics-to-id-fields-mapping: plants/_id
