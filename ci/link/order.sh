#!/usr/bin/env bash
# Rewrites order.ld from the functions that two small pushes run, one with a policy and one without.
# It needs valgrind. A stale list costs a little speed and nothing else: renew it before a release.
# Usage: ci/link/order.sh [PROGRAM], where PROGRAM is a release build that has its symbols.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

program=${1:-${CARGO_TARGET_DIR:-$root/target}/release/closeout-pre-push}
if (($# == 0)); then
    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release --locked --manifest-path "$root/Cargo.toml"
fi
program=$(realpath "$program")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HOME=$scratch XDG_CONFIG_HOME=$scratch GIT_CONFIG_NOSYSTEM=1
git config --global user.name Sample
git config --global user.email sample@example.invalid
git clone --quiet --bare --no-local "$root" remote.git
git clone --quiet --no-local remote.git clone
cd clone

# Usage: push NAME
push() {
    local old
    old=$(git rev-parse HEAD)
    echo "A line" | tee -a README.md >"src/$1.txt"
    git add --all
    git commit --quiet --message "Add a file"
    valgrind --quiet --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file="../$1.calls" \
        "$program" -- origin "$scratch/remote.git" <<<"refs/heads/topic $(git rev-parse HEAD) refs/heads/topic $old"
}

git switch --quiet --create topic
git push --quiet origin topic
push with-policy
git rm --quiet .closeout.toml
git commit --quiet --message "Do without a policy"
git push --quiet origin topic "topic:$(git -C ../remote.git symbolic-ref HEAD)"
push without-policy

# A name ends in a hash, or holds its crate's, and either changes with every compiler.
names=$(sed -nE "s/^fn=(_ZN|_R)([^']*).*/\1\2/p" ../*.calls |
    sed -E 's/17h[0-9a-f]{16}E.*/17h*/; /^_R/s/Cs[0-9A-Za-z]+_/Cs*_/g; s/^/    .text*./' | LC_ALL=C sort --unique)
cat >"$root/ci/link/order.ld" <<END
/* Written by order.sh. */
SECTIONS { .text.push : { *crt1.o(.text) *crtbegin*.o(.text) *(
$names
) } } INSERT BEFORE .text;
END
