interceptors:
  # To run it inside the proxy instead: `- module: ./dist/read-only-sql.js`
  - command: ./dist/server.js
    config: { writers: [migration-bot] }
