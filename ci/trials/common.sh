# shellcheck shell=bash
# What the trials share: a scratch folder outside the checkout, and pushes to a remote in it.
set -euo pipefail

# shellcheck disable=SC2034
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
log=$scratch/log

export GIT_CONFIG_GLOBAL=$scratch/gitconfig GIT_CONFIG_NOSYSTEM=1 XDG_CONFIG_HOME=$scratch/config
git config --global user.name Trial
git config --global user.email trial@example.invalid
git config --global init.defaultBranch main

fail() {
    cat "$log" >&2
    echo "FAILED: $*" >&2
    exit 1
}

# exits STATUS COMMAND... keeps the command's output for `says`.
exits() {
    local status=0
    "${@:2}" >"$log" 2>&1 || status=$?
    ((status == $1)) || fail "${*:2} exited with $status, not $1"
}

says() { grep -qF -- "$1" "$log" || fail "the output lacks: $1"; }

# Goes into a new repository, with one commit on its remote.
new_repository() {
    echo "$1"
    git init -q --bare "$scratch/$1.git"
    git init -q "$scratch/$1"
    cd "$scratch/$1"
    git remote add origin "$scratch/$1.git"
    echo node_modules >.gitignore
    git add .
    git commit -q -m Start
    git push -q -u origin main
}

# A good push passes, and a bad one leaves the remote as it was.
# The arguments, if any, stand before git.
gates_pushes() {
    echo more >>notes.txt
    git add .
    git commit -q --no-verify -m Good
    exits 0 "$@" git push origin HEAD
    local before
    before=$(git ls-remote origin)
    stage_large_file
    git commit -q --no-verify -m Bad
    exits 1 "$@" git push origin HEAD
    says file_too_large
    [[ $(git ls-remote origin) == "$before" ]] || fail "the bad push arrived"
    git reset -q --hard HEAD^
}

gates_commits() {
    echo more >>notes.txt
    git add .
    exits 0 "$@" git commit -m Good
    stage_large_file
    exits 1 "$@" git commit -m Bad
    says file_too_large
    git reset -q --hard
}

stage_large_file() {
    head -c 12M /dev/zero >large.bin
    git add large.bin
}
