# The stack's proxy. Put your own server under `upstream`.
service: helpdesk
upstream: { command: node, args: [./server.mjs] }

listen: ${LISTEN:-0.0.0.0:8080}
# Compose publishes the port on 127.0.0.1 only. Use `bearer` or `jwt` anywhere else.
auth: none
allowedHosts: [proxy]

interceptors:
  - builtin: secret-scanner
  - builtin: pii-redactor
    mode: audit

audit:
  kafka: { brokers: ['${KAFKA:-kafka:19092}'], topic: sightline.audit }
