# A token and TLS towards callers; one CouchDB, behind a TLS proxy, that they cannot change.
couchdb:
  host: couchdb.example
  port: 6984
  pathPrefix: /couch
  tls: true
  caSecret: authority
  existingSecret: couchdb-login
  usernameKey: adminUsername
  passwordKey: adminPassword
