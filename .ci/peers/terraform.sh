#!/usr/bin/env bash
# Terraform, OpenTofu and real providers, from conda-forge, for the tests in test/plugin.
set -euo pipefail
peers="${SKEP_TEST_PEERS:-$(dirname "$0")/../../.peers}/terraform"
mkdir -p "$peers"
peers="$(cd "$peers" && pwd -P)"

# One environment for each generation. The old providers depend on a Terraform of their own, which is not wanted.
install() {
  local folder="$peers/$1"
  shift
  [ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
  rm -rf "$folder"
  micromamba create --quiet --yes --no-deps --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder/.installed"
}

install terraform-0.11 terraform=0.11.14
install terraform-1 terraform=1.15.5
install opentofu opentofu=1.11.5
install providers-oldest terraform-provider-{null=1.0.0,random=1.3.1,local=1.1.0,tls=1.2.0,template=1.0.0}
install providers-both terraform-provider-{null=2.1.2,random=2.2.1,local=1.4.0,tls=2.1.1}
install providers-current terraform-provider-{null=3.3.0,random=3.9.0,local=2.9.0,tls=4.3.0,template=2.2.0}
install providers-services terraform-provider-{postgresql=1.26,restapi=3.0}
