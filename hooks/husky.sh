# shellcheck shell=sh
# Add to .husky/pre-push, above any other command that reads standard input.
closeout-pre-push "$@"
