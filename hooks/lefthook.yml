# Add to lefthook.yml. It has to be a script: lefthook skips a `run` command when the checked-out
# branch has no changed files, whatever is being pushed.
#
# Save these two lines as .lefthook/pre-push/closeout.sh:
#   #!/bin/sh
#   exec closeout-pre-push "$@"
pre-push:
  scripts:
    closeout.sh:
      runner: sh
      use_stdin: true
