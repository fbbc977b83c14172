# Runs the tests on real machines of each system. A test skips itself where a tool is missing;
# .ci/run, on Linux, installs them all and adds the linters.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    defaults:
      run:
        # On Windows this is Git Bash, which puts `sh` on PATH.
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo test --locked --no-fail-fast
      # The runner's image has this linter, which neither Debian nor conda-forge packages.
      - if: runner.os == 'Windows'
        shell: pwsh
        run: Invoke-ScriptAnalyzer -Path templates -Recurse -EnableExit
