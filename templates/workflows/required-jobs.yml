# Two jobs to make required checks of: `health` and `convergence`. They need no write access, so
# they also report on a fork's pull request.
# Copy to .github/workflows/, and replace CLOSEOUT-OWNER and CLOSEOUT-COMMIT.
name: closeout

on:
  pull_request:
    # A change of base is `edited`. Do not skip other edits with `if:`, as a skipped job passes.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read
  checks: read # for github_check
  statuses: read # for github_check

# Runs take turns, so the newest answers last. One cancelled midway could leave a failed check.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: false

jobs:
  verdict:
    name: ${{ matrix.verdict }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        verdict: [health, convergence]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: CLOSEOUT-OWNER/closeout/ci@CLOSEOUT-COMMIT # v0.1.0
        with:
          enforce: ${{ matrix.verdict }}
          annotate: ${{ matrix.verdict }}
          check-runs: false
