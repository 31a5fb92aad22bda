# yaml-language-server: $schema=../../skep.schema.json
app: hello

vars:
  greeting: Hello from skep
  host: localhost # every machine resolves this name, but not all of them resolve hello.localhost

services:
  web:
    source: ./web
    command: node server.mjs
    instances: 2
    memory: 64MB
    port: 8080
    health: { http: /healthz }
    routes:
      - ${{ vars.host }}
    env:
      GREETING: ${{ vars.greeting }}

jobs:
  count:
    command: for n in 1 2 3; do echo $n; sleep 1; done
