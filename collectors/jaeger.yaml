# Jaeger 2, keeping recent traces in memory. Each address has a default for Docker Compose.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS:-0.0.0.0:4317}

exporters:
  jaeger_storage_exporter:
    trace_storage: recent

extensions:
  jaeger_storage:
    backends:
      recent:
        memory:
          max_traces: 50000
  jaeger_query:
    storage:
      traces: recent
    http:
      endpoint: ${env:QUERY_HTTP_ADDRESS:-0.0.0.0:16686}
    grpc:
      endpoint: ${env:QUERY_GRPC_ADDRESS:-0.0.0.0:16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
