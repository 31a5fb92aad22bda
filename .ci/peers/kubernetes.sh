#!/usr/bin/env bash
# The node Agent's peers: a Kubernetes API server with its etcd, and grpcurl.
set -euo pipefail
prefix="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/kubernetes"

for program in kube-apiserver etcd kubectl grpcurl; do
  if [ ! -x "$prefix/bin/$program" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 grpcurl=1.9.3
  fi
done
