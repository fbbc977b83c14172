#!/usr/bin/env bash
# Builds the release archive for one target: ci/package.sh TARGET FOLDER
# The action and cargo-binstall both rely on its name, and on the programs being at its top.
set -euo pipefail

target=$1
mkdir -p "$2"
folder=$(cd "$2" && pwd)
cd "$(dirname "$0")/.."

cargo build --release --locked --target "$target"

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
suffix=
[[ $target != *windows* ]] || suffix=.exe
for program in closeout closeout-pre-push; do
    cp "${CARGO_TARGET_DIR:-target}/$target/release/$program$suffix" "$staging"
done
cp README.md LICENSE-APACHE LICENSE-MIT "$staging"

cd "$staging"
if [[ $target == *windows* ]]; then
    7z a -tzip "$folder/closeout-$target.zip" -- *
else
    tar -czf "$folder/closeout-$target.tar.gz" -- *
fi
