# A stack for one machine: nothing here asks for a password, so ports are published on 127.0.0.1 only.
#   docker compose up                  the proxy, Kafka, the Collector, Jaeger, Prometheus and Grafana
#   docker compose --profile demo up   also a second proxy with a slow, flaky interceptor, and traffic for it
name: sightline

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 24

x-sightline: &sightline
  build: .
  init: true
  # Sightline takes up to 10 s to finish its audit-mode steps and flush.
  stop_grace_period: 15s
  environment:
    OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
    # The Collector samples, so it has to see every span.
    OTEL_TRACES_SAMPLER: always_on
  healthcheck:
    <<: *health
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/healthz').then((r) => process.exit(r.ok ? 0 : 1))"]

services:
  proxy:
    <<: *sightline
    command: [proxy, --config, /app/examples/compose/sightline.yaml]
    ports: ['127.0.0.1:8080:8080']
    volumes:
      - ./examples/compose:/app/examples/compose:ro
      - proxy:/var/lib/sightline
    depends_on:
      kafka: { condition: service_healthy }
      collector: { condition: service_healthy }

  kafka:
    image: apache/kafka:4.3.1
    ports: ['127.0.0.1:9092:9092']
    volumes: ['kafka:/var/lib/kafka/data']
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Kafka's default would delete audit events after a week.
      KAFKA_LOG_RETENTION_MS: -1
    healthcheck:
      <<: *health
      interval: 15s
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, 'kafka:19092']

  collector:
    # The image holds only the Collector, so the health check needs a program added.
    build:
      dockerfile_inline: |
        FROM otel/opentelemetry-collector-contrib:0.159.0
        COPY --from=busybox:1.37.0-musl /bin/busybox /busybox
    command: [--config=/etc/otelcol/config.yaml]
    ports: ['127.0.0.1:4317:4317', '127.0.0.1:4318:4318']
    volumes: ['./collectors/otel-collector.yaml:/etc/otelcol/config.yaml:ro']
    healthcheck:
      <<: *health
      test: [CMD, /busybox, wget, -qO, /dev/null, 'http://127.0.0.1:8888/metrics']
    depends_on:
      jaeger: { condition: service_healthy }

  jaeger:
    image: jaegertracing/jaeger:2.19.0
    command: [--config=/etc/jaeger/config.yaml]
    ports: ['127.0.0.1:16686:16686']
    volumes: ['./collectors/jaeger.yaml:/etc/jaeger/config.yaml:ro']
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, 'http://127.0.0.1:16686/api/v3/services']

  prometheus:
    image: prom/prometheus:v3.13.1
    command:
      - --config.file=/etc/sightline/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
    ports: ['127.0.0.1:9090:9090']
    volumes:
      - ./collectors:/etc/sightline:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, 'http://127.0.0.1:9090/-/ready']

  grafana:
    image: grafana/grafana:13.1.0
    ports: ['127.0.0.1:3000:3000']
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      # Opening a trace needs Explore, which a viewer may not use.
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/latency.json
    volumes:
      - ./dashboards:/etc/grafana/dashboards:ro
      - ./dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, 'http://127.0.0.1:3000/api/health']
    depends_on:
      prometheus: { condition: service_healthy }

  demo-scanner:
    <<: *sightline
    profiles: [demo]
    command: [serve, --config, /app/examples/compose/scanner.yaml, --listen, '0.0.0.0:8080']
    # Exporting here too would count each scan twice.
    environment: {}
    volumes: ['./examples/compose:/app/examples/compose:ro']

  demo-proxy:
    <<: *sightline
    profiles: [demo]
    command: [proxy, --config, /app/examples/compose/demo.yaml]
    volumes:
      - ./examples/compose:/app/examples/compose:ro
      - demo:/var/lib/sightline
    depends_on:
      kafka: { condition: service_healthy }
      collector: { condition: service_healthy }
      demo-scanner: { condition: service_healthy }

  demo-traffic:
    build: .
    profiles: [demo]
    init: true
    restart: on-failure
    entrypoint: [node, /app/examples/compose/traffic.mjs, 'http://demo-proxy:8080/mcp']
    volumes: ['./examples/compose:/app/examples/compose:ro']
    depends_on:
      demo-proxy: { condition: service_healthy }

volumes:
  proxy:
  demo:
  kafka:
  prometheus:
