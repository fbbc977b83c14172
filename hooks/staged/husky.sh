# shellcheck shell=sh
# Add to .husky/pre-commit, below any command that changes what is staged.
closeout hook pre-commit
