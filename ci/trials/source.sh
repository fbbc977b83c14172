#!/usr/bin/env bash
# Tries the ways of installing that compile closeout, as of the last commit:
# ci/trials/source.sh [wheel] [crate] [pre-commit] [prek]
# All make debug builds in one folder, CARGO_TARGET_DIR or target/trials, to compile dependencies once.
# shellcheck source=ci/trials/common.sh
. "$(dirname "$0")/common.sh"

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target/trials}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/closeout-ci/maturin-1.16.0-pre-commit-4.7.0-prek-0.6.1
if [[ ! -x $tools/bin/prek ]]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet maturin==1.16.0 pre-commit==4.7.0 prek==0.6.1
fi
git clone -q "$checkout" "$scratch/source"

# installs_hooks FOLDER_WITH_THE_PROGRAMS
installs_hooks() {
    exits 0 "$1/closeout" install
    exits 0 "$1/closeout" install --pre-commit
    gates_pushes env
    gates_commits env
}

try_wheel() {
    cd "$scratch/source/ci"
    exits 0 "$tools/bin/maturin" build --out "$scratch/wheels"
    python3 -m venv "$scratch/venv"
    exits 0 "$scratch/venv/bin/pip" install --no-index "$scratch"/wheels/*.whl
    new_repository wheel
    installs_hooks "$scratch/venv/bin"
}

try_crate() {
    cd "$scratch/source"
    exits 0 cargo package --no-verify --locked --target-dir "$scratch/packed"
    ! grep 'ignoring benchmark' "$log" || fail "the crate lacks a benchmark that it declares"
    mkdir "$scratch/unpacked"
    # With the archive's old times, Cargo would take an earlier build for this one's.
    tar -xzf "$scratch"/packed/package/*.crate --touch --strip-components 1 -C "$scratch/unpacked"
    exits 0 cargo install --debug --locked --path "$scratch/unpacked" --root "$scratch/cargo"
    says "Compiling closeout"
    new_repository crate
    installs_hooks "$scratch/cargo/bin"
}

# Both managers run `cargo install`. They get a toolchain whose cargo finds the dependencies built:
# it adds --debug, adds --locked, which pre-commit leaves out, and keeps the usual CARGO_HOME.
# prek asks rustup where the toolchains are.
debug_toolchain() {
    local real bin=$scratch/toolchain/bin
    real=$(rustc --print sysroot)/bin
    mkdir -p "$bin"
    ln -sf "$real/rustc" "$bin"
    cat >"$bin/cargo" <<SCRIPT
#!/bin/sh
export CARGO_HOME="${CARGO_HOME:-$HOME/.cargo}" RUSTC="$real/rustc"
# The manager's clone holds the same commit, so a build from this run serves for it.
[ "\$1" != install ] || git ls-files -z | xargs -0 touch -r "$scratch/source/Cargo.toml"
case "\$*" in
install*--locked*) set -- "\$@" --debug ;;
install*) set -- "\$@" --debug --locked ;;
esac
exec "$real/cargo" "\$@"
SCRIPT
    printf '#!/bin/sh\necho "stable %s"\n' "$scratch/toolchain" >"$bin/rustup"
    chmod +x "$bin/cargo" "$bin/rustup"
    PATH=$bin:$PATH "$@"
}

try_manager() {
    export PRE_COMMIT_HOME=$scratch/$1-home PREK_HOME=$scratch/$1-home
    new_repository "$1"
    cat >.pre-commit-config.yaml <<YAML
repos:
  - repo: $scratch/source
    rev: $(git -C "$scratch/source" rev-parse HEAD)
    hooks: [{ id: closeout }, { id: closeout-staged }]
YAML
    exits 0 debug_toolchain "$tools/bin/$1" install --hook-type pre-push --hook-type pre-commit --install-hooks
    gates_pushes debug_toolchain
    gates_commits debug_toolchain
}

(($#)) || set -- wheel crate pre-commit prek
for way; do
    case $way in
    wheel) try_wheel ;;
    crate) try_crate ;;
    pre-commit | prek) try_manager "$way" ;;
    *) echo "There is no trial $way: name wheel, crate, pre-commit or prek." >&2 && exit 2 ;;
    esac
done
