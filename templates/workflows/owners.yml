# One job an owner, and a last job that merges their receipts and posts the two verdicts.
# Copy to .github/workflows/, replace CLOSEOUT-OWNER and CLOSEOUT-COMMIT, and list your owners:
# `closeout checks` shows them. A required check whose owner is missing here blocks.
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
  owner:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      checks: read # for github_check
      statuses: read # for github_check
    strategy:
      fail-fast: false
      matrix:
        owner: [git, repo]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: closeout
        uses: CLOSEOUT-OWNER/closeout/ci@CLOSEOUT-COMMIT # v0.1.0
        with:
          owner: ${{ matrix.owner }}
          enforce: none
          annotate: none
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: closeout-${{ matrix.owner }}
          path: ${{ steps.closeout.outputs.receipt }}
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  closeout:
    needs: owner
    # A skipped job would count as a passed check.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      checks: write # for the two check runs
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          pattern: closeout-*
          path: ${{ runner.temp }}/receipts
      - uses: CLOSEOUT-OWNER/closeout/ci@CLOSEOUT-COMMIT # v0.1.0
        with:
          command: report
          receipts: ${{ runner.temp }}/receipts
      - name: Fail if an owner's job broke
        if: needs.owner.result != 'success'
        run: exit 1
