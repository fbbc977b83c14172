# Two jobs to make required checks of: `health` and `convergence`. They need no write access, so
# they also report on a fork's pull request.
# Copy to .github/workflows/, and replace CLOSEOUT-OWNER.
name: closeout

on:
  pull_request:
  merge_group:

permissions:
  contents: read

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
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: CLOSEOUT-OWNER/closeout/ci@v0.1.0
        with:
          enforce: ${{ matrix.verdict }}
          annotate: ${{ matrix.verdict }}
          check-runs: false
