#!/usr/bin/env bash
# Installs the programs that CI, the end-to-end tests and the benchmarks need, outside the checkout,
# and prints the directory to put on PATH:  export PATH="$(hack/tools.sh):$PATH"
set -euo pipefail

conda=(nodejs=24 kubernetes-client=1.34 golangci-lint=2.12)
npm=(typescript@6 @types/node@24)

# Not under a home directory: apps that run as users of their own must be able to reach Node.
prefix=${DAVIT_TOOLS:-/var/tmp/davit-tools-$(id -u)}
wanted="${conda[*]} ${npm[*]}"

if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$wanted" ]; then
  command -v micromamba >/dev/null || { echo "micromamba is needed to install: $wanted" >&2; exit 1; }
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${conda[@]}" >&2
  PATH="$prefix/bin:$PATH" npm install --global --silent --prefix "$prefix" "${npm[@]}" >&2
  echo "$wanted" >"$prefix/installed"
fi
echo "$prefix/bin"
