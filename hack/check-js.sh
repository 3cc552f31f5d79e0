#!/usr/bin/env bash
# Type-checks the JavaScript that Davit ships. It needs the programs of hack/tools.sh on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
types="$(dirname "$(command -v tsc)")/../lib/node_modules/@types"
git ls-files -z 'internal/*.js' 'internal/*.mjs' 'internal/*.cjs' ':!*/testdata/*' |
  xargs -0 tsc --checkJs --allowJs --noEmit --strict --skipLibCheck --target es2023 --module nodenext --typeRoots "$types" --types node
