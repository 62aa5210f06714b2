apiVersion: v2
name: couchdb-agent
description: Writes table snapshots and change streams to Apache CouchDB, with optional Kafka sinks and sources
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [couchdb, cdc, grpc, kafka]
