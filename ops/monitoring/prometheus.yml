# Prometheus in docker-compose.yml. A service's name resolves to each of its replicas.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: routetuner
    dns_sd_configs:
      - names: [route-expander, gpu-builder, gpu-builder-nvidia, accuracy-validator, selector]
        type: A
        port: 8081
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
