# Builds a pushed tag for five targets. The release stays a draft until every archive and the
# checksums are attached.
name: release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  GH_REPO: ${{ github.repository }}
  TAG: ${{ github.ref_name }}

jobs:
  draft:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: The tag names the crate's version
        run: grep --fixed-strings --line-regexp "version = \"${TAG#v}\"" Cargo.toml
      - run: gh release create "$TAG" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  build:
    needs: draft
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-latest }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-latest }
          - { target: aarch64-apple-darwin, runner: macos-latest }
          - { target: x86_64-pc-windows-msvc, runner: windows-latest }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup toolchain install stable --profile minimal --target "$TARGET" && rustup default stable
      - run: bash ci/package.sh "$TARGET" dist
      - run: gh release upload "$TAG" --clobber dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - run: |
          gh release download "$TAG" --pattern 'closeout-*'
          sha256sum closeout-* > SHA256SUMS
          gh release upload "$TAG" --clobber SHA256SUMS
          gh release edit "$TAG" --draft=false
        env:
          GH_TOKEN: ${{ github.token }}
