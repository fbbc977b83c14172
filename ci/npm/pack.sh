#!/usr/bin/env bash
# Builds the npm packages: ci/npm/pack.sh PROGRAMS FOLDER
# PROGRAMS holds a folder for each target, named after it, with the two programs. FOLDER gets
# closeout-VERSION.tgz, and closeout-OS-CPU-VERSION.tgz for each target.
set -euo pipefail

programs=$(cd "$1" && pwd)
mkdir -p "$2"
folder=$(cd "$2" && pwd)
cd "$(dirname "$0")/../.."

declare -A targets=(
    [linux-x64]=x86_64-unknown-linux-musl
    [linux-arm64]=aarch64-unknown-linux-musl
    [darwin-x64]=x86_64-apple-darwin
    [darwin-arm64]=aarch64-apple-darwin
    [win32-x64]=x86_64-pc-windows-msvc
)

# A string of Cargo.toml's [package], with its quotes.
field() { sed -n "/^\[package\]/,/^\$/s/^$1 = //p" Cargo.toml; }

# npm accepts a package's provenance only from the repository that the package names.
repository=$(field repository)
[[ -z ${GITHUB_REPOSITORY:-} ]] || repository=\"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

# stage NAME, with the rest of the manifest's members on stdin.
stage() {
    mkdir -p "$staging/$1/bin"
    cp LICENSE-APACHE LICENSE-MIT "$staging/$1"
    cat >"$staging/$1/package.json" <<JSON
{
  "name": "$1",
  "version": $(field version),
  "license": $(field license),${repository:+
  \"repository\": $repository,}
  "preferUnplugged": true,
$(cat)
}
JSON
}

dependencies=
for platform in "${!targets[@]}"; do
    name=closeout-$platform libc='' suffix=''
    # The Linux programs are static.
    [[ $platform != linux-* ]] || libc='"libc": ["glibc", "musl"], '
    [[ $platform != win32-* ]] || suffix=.exe
    stage "$name" <<JSON
  "description": "The programs of the package closeout for $platform",
  $libc"os": ["${platform%-*}"], "cpu": ["${platform#*-}"]
JSON
    install -m 755 "$programs/${targets[$platform]}"/closeout{,-pre-push}"$suffix" "$staging/$name/bin"
    dependencies+="${dependencies:+, }\"$name\": $(field version)"
done

stage closeout <<JSON
  "description": $(field description),
  "keywords": $(field keywords),
  "type": "commonjs",
  "engines": { "node": ">=18" },
  "bin": { "closeout": "closeout.js", "closeout-pre-push": "bin/closeout-pre-push" },
  "optionalDependencies": { $dependencies }
JSON
cp README.md "$staging/closeout"
install -m 755 ci/npm/closeout.js "$staging/closeout"
install -m 755 ci/npm/program.sh "$staging/closeout/bin/closeout"
install -m 755 ci/npm/program.sh "$staging/closeout/bin/closeout-pre-push"

npm pack --loglevel=warn --pack-destination "$folder" "$staging"/*
