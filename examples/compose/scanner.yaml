service: content-scanner
auth: none
allowedHosts: [demo-scanner]

interceptors:
  - module: ./scanner.mjs
