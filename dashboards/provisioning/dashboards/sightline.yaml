apiVersion: 1

providers:
  - name: Sightline
    folder: Sightline
    type: file
    options:
      path: /etc/grafana/dashboards
