#!/usr/bin/env bash
# On x86-64 Linux: lints the code and its tests for Windows and macOS, and builds the Windows
# programs into target/cross. See .ci/run for the tools.
#
# Usage: cross.sh RUST [clippy|build]
# RUST is the folder of a toolchain that has the standard library of both targets.
set -euo pipefail
cd "$(dirname "$0")/.."
rust=$1
windows=x86_64-pc-windows-msvc
export PATH=$rust/bin:$PATH CARGO_TARGET_DIR=$PWD/target/cross
linker=$CARGO_TARGET_DIR/linker
export CC_x86_64_pc_windows_msvc=x86_64-w64-mingw32-gcc AR_x86_64_pc_windows_msvc=llvm-lib
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS="-C linker=$linker/link -C linker-flavor=msvc"

if [[ ${2-clippy} == clippy ]]; then
    for target in $windows aarch64-apple-darwin; do
        # Nothing is linked, so the build scripts that compile C are replaced by empty results.
        without_c=()
        for library in ring_core_0_17_14_ libdeflate git2 z; do
            without_c+=(--config "target.$target.$library.rustc-cfg=[]")
        done
        cargo clippy "${without_c[@]}" --target "$target" --all-targets --locked -- -D warnings
    done
fi

if [[ ${2-build} == build ]]; then
    bash ci/windows/linker.sh "$linker" "$rust"/lib/rustlib/x86_64-unknown-linux-gnu/bin/rust-lld
    cargo build --target $windows --locked
    cp "$linker/bcryptprimitives.dll" "$CARGO_TARGET_DIR/$windows/debug"
fi
