- id: closeout
  name: closeout
  description: Judge the commits of a push for size, credentials and conflicts.
  entry: closeout-pre-push
  language: rust
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
