# Start Prometheus with --enable-feature=exemplar-storage, or the dashboards have no links to single traces.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yaml

scrape_configs:
  - job_name: sightline
    # Keeps `job` as the proxy's service name, and `instance` as its process.
    honor_labels: true
    static_configs:
      - targets: ['collector:8889']

  - job_name: collector
    static_configs:
      - targets: ['collector:8888']
