# One job an owner, and a last job that merges their receipts and posts the two verdicts.
# Copy to .github/workflows/, replace CLOSEOUT-OWNER, and list your owners: `closeout checks`
# shows them. A required check whose owner is missing here blocks.
name: closeout

on:
  pull_request:
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  owner:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        owner: [git, repo]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - id: closeout
        uses: CLOSEOUT-OWNER/closeout/ci@v0.1.0
        with:
          owner: ${{ matrix.owner }}
          enforce: none
          annotate: none
      - uses: actions/upload-artifact@v6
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
      checks: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: closeout-*
          path: ${{ runner.temp }}/receipts
      - uses: CLOSEOUT-OWNER/closeout/ci@v0.1.0
        with:
          command: report
          receipts: ${{ runner.temp }}/receipts
      - name: Fail if an owner's job broke
        if: needs.owner.result != 'success'
        run: exit 1
