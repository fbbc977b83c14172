# Posts two check runs on every pull request and in the merge queue: `closeout / health` and
# `closeout / convergence`. On a fork's pull request the job carries the annotations instead.
# Copy to .github/workflows/, and replace CLOSEOUT-OWNER and CLOSEOUT-COMMIT.
name: closeout

on:
  pull_request:
    # A change of base is `edited`. Do not skip other edits with `if:`, as a skipped job passes.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions: {}

# Runs take turns, so the newest answers last. One cancelled midway could leave a failed check.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: false

jobs:
  closeout:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      checks: write # for the two check runs
      statuses: read # for github_check
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: CLOSEOUT-OWNER/closeout/ci@CLOSEOUT-COMMIT # v0.1.0
        with:
          enforce: both # `none` only watches
          # fetch-evidence: true # to count the records from `closeout evidence push`
