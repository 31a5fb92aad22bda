# yaml-language-server: $schema=../../skep.schema.json
# Needs the random and tls providers: skep dev --plugin-dir FOLDER
app: vault

services:
  web:
    source: ./web
    command: node server.mjs
    port: 8443
    env:
      PASSWORD: ${{ resources.password.result }}
      KEY: ${{ resources.key.private_key_pem }}
      CERTIFICATE: ${{ resources.certificate.cert_pem }}

jobs:
  password:
    command: echo "$PASSWORD"
    env:
      PASSWORD: ${{ resources.password.result }}

providers:
  random: { version: '~> 3.0' }
  tls: { version: '~> 4.0' }

resources:
  password: { type: random_password, with: { length: 24, special: false } }
  key: { type: tls_private_key, with: { algorithm: ECDSA, ecdsa_curve: P256 } }
  certificate:
    type: tls_self_signed_cert
    with:
      private_key_pem: ${{ resources.key.private_key_pem }}
      subject: { common_name: localhost }
      dns_names: [localhost]
      validity_period_hours: 2160
      early_renewal_hours: 720
      allowed_uses: [digital_signature, server_auth]
