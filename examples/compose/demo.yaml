# One interceptor for each thing that the dashboards show.
service: helpdesk-demo
upstream: { command: node, args: [./server.mjs] }

listen: ${LISTEN:-0.0.0.0:8080}
auth: none
allowedHosts: [demo-proxy]

interceptors:
  - builtin: secret-scanner
  - builtin: pii-redactor
    mode: audit
  - endpoint: ${SCANNER:-http://demo-scanner:8080/mcp}
    name: content-scanner
    failOpen: true
    timeout: 800ms
  - module: ./policies.mjs
    name: tidy-queries
  - module: ./policies.mjs
    name: no-deletes
    mode: audit
  - module: ./policies.mjs
    name: second-opinion
    mode: audit
    # Too small for a burst, so that some runs are shed.
    shadow: { concurrency: 1, queue: 4 }

audit:
  kafka: { brokers: ['${KAFKA:-kafka:19092}'], topic: sightline.audit }
