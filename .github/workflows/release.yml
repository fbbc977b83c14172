# Builds a pushed tag for five targets. The release stays a draft until every archive, the npm
# packages and the checksums are attached.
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

  pack-npm:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: gh release download "$TAG" --dir archives --pattern '*.tar.gz' --pattern '*.zip'
        env:
          GH_TOKEN: ${{ github.token }}
      - run: |
          for archive in archives/*; do
            target=${archive#archives/closeout-}
            folder=programs/${target%%.*}
            mkdir -p "$folder"
            case $archive in
              *.zip) unzip -q "$archive" -d "$folder" ;;
              *) tar -xzf "$archive" -C "$folder" ;;
            esac
          done
          bash ci/npm/pack.sh programs dist
      - run: bash ci/trials/npm.sh programs/x86_64-unknown-linux-musl
      - run: gh release upload "$TAG" --clobber dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: pack-npm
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

  # Off until the repository's variable PUBLISH_TO_NPM is true. Each of the six packages must name
  # this workflow, with the environment npm, as its trusted publisher.
  publish-npm:
    needs: publish
    if: vars.PUBLISH_TO_NPM == 'true'
    runs-on: ubuntu-latest
    environment: npm
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version: 24
          package-manager-cache: false
      - run: gh release download "$TAG" --pattern '*.tgz'
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Publish the platforms' packages, then the one that depends on them
        run: |
          version=${TAG#v}
          channel=latest
          [[ $version != *-* ]] || channel=next
          for tarball in closeout-*-*-"$version.tgz" "closeout-$version.tgz"; do
            # A second run takes up where the first one failed.
            if [[ $(npm view "${tarball%"-$version.tgz"}@$version" version 2>/dev/null) != "$version" ]]; then
              npm publish "./$tarball" --provenance --access public --tag "$channel"
            fi
          done
