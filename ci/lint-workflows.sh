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
workflows=("$filled"/*.yml templates/gitea/*.yml .github/workflows/*.yml)

actionlint "${workflows[@]}"
zizmor --offline --quiet --strict-collection ci/action.yml "${workflows[@]}"
