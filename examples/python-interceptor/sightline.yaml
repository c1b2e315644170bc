interceptors:
  # Runs with the first `python3` on PATH, so activate the environment that has `mcp`.
  - command: ./pii_redactor.py
    config: { patterns: [email, ssn] }
