#!/usr/bin/env bash
# Lints the action, this repository's workflows, and the templates as a user fills them in.
set -euo pipefail
cd "$(dirname "$0")/.."

filled=$(mktemp -d)
trap 'rm -rf "$filled"' EXIT
any_commit=$(printf '%040d' 1)
for template in templates/workflows/*.yml; do
    sed "s/@CLOSEOUT-COMMIT/@$any_commit/" "$template" >"$filled/${template##*/}"
done

actionlint "$filled"/*.yml .github/workflows/*.yml
zizmor --offline --quiet --strict-collection ci/action.yml "$filled"/*.yml .github/workflows/*.yml
