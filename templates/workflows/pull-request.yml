# Posts two check runs on every pull request and in the merge queue: `closeout / health` and
# `closeout / convergence`. On a fork's pull request the job carries the annotations instead.
# Copy to .github/workflows/, and replace CLOSEOUT-OWNER.
name: closeout

on:
  pull_request:
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  closeout:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      checks: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: CLOSEOUT-OWNER/closeout/ci@v0.1.0
        with:
          enforce: both # `none` only watches
          # fetch-evidence: true # to count the records from `closeout evidence push`
