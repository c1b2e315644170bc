# OpenTelemetry Collector (the contrib distribution). Each address has a default for Docker Compose.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS:-0.0.0.0:4318}
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS:-0.0.0.0:4317}

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1024
    spike_limit_mib: 256

  # It can keep only what it is sent: run Sightline with OTEL_TRACES_SAMPLER=always_on.
  tail_sampling:
    # A trace is kept as soon as one span gives a reason, and given up only after decision_wait. With the default
    # strategy, a verdict on the request's spans would also discard a later fail-open on the response.
    sampling_strategy: span-ingest
    decision_wait: 10m
    num_traces: 20000
    decision_cache:
      sampled_cache_size: 200000
    policies:
      - name: blocked-or-let-through
        type: string_attribute
        string_attribute:
          key: sightline.effect
          values: [blocked, failed_open, would_block]
      - name: failed
        type: status_code
        status_code:
          status_codes: [ERROR]
      - name: slow
        type: latency
        latency:
          threshold_ms: 250
      - name: ordinary
        type: probabilistic
        probabilistic:
          sampling_percentage: 10

connectors:
  # Fed after sampling, so that every exemplar names a stored trace. These series are therefore biased towards slow
  # and failed calls: use them for their links, and the sightline_* metrics for numbers.
  span_metrics:
    histogram:
      unit: s
      explicit:
        buckets: [1ms, 5ms, 25ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s, 10s, 60s]
    dimensions:
      - name: sightline.interceptor.name
    # Span names hold tool names, which callers choose.
    exclude_dimensions: [span.name]
    resource_metrics_key_attributes: [service.name, service.namespace]
    aggregation_cardinality_limit: 2000
    metrics_flush_interval: 5s
    metrics_expiration: 1h
    exemplars:
      enabled: true

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_ADDRESS:-jaeger:4317}
    tls:
      insecure: true
    sending_queue:
      sizer: items
      queue_size: 200000
      batch: {}

  prometheus:
    endpoint: ${env:METRICS_ADDRESS:-0.0.0.0:8889}
    # Exemplars need it.
    enable_open_metrics: true
    without_scope_info: true
    # How long the gauges of a process that has ended linger. Keep it above OTEL_METRIC_EXPORT_INTERVAL.
    metric_expiration: 2m

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, tail_sampling]
      exporters: [otlp_grpc/jaeger, span_metrics]
    metrics:
      receivers: [otlp, span_metrics]
      processors: [memory_limiter]
      exporters: [prometheus]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:SELF_METRICS_HOST:-0.0.0.0}
                port: ${env:SELF_METRICS_PORT:-8888}
