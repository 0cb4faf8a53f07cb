apiVersion: 1
providers:
  - name: routetuner
    type: file
    options:
      path: /etc/grafana/dashboards
