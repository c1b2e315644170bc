# The demo copies this file to a scratch folder, and edits the copy while the proxy runs.
service: files

interceptors:
  # Enforced from the start.
  - builtin: pii-redactor

  - module: ./link-reputation.mjs
    timeout: 250ms
    failOpen: true

  # On trial: these block and change nothing.
  - builtin: secret-scanner
    mode: audit

  - builtin: tool-policy
    as: read-only
    mode: audit
    config:
      rules:
        - { name: no-writes, effect: deny, tools: [write_file], message: Agents may only read }

  - builtin: pii-redactor
    as: ip-masker
    mode: audit
    config: { patterns: [ip] }

audit:
  dir: ./audit
  signingKey: ./audit.pem
  digestKey: ${DEMO_DIGEST_KEY}
