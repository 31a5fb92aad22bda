# Scrapes a cluster whose parts run on this machine. docs/guides/monitoring.md says how to get the three PEM files.
global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: skep-server
    scheme: https
    tls_config: { ca_file: ca.pem, cert_file: cert.pem, key_file: key.pem, server_name: server.skep.internal }
    static_configs:
      - targets: ['127.0.0.1:8889']
  - job_name: skep-cell
    static_configs:
      - targets: ['127.0.0.1:9101']
  - job_name: skep-router
    static_configs:
      - targets: ['127.0.0.1:9102']
