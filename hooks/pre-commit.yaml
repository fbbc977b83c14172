# Add to .pre-commit-config.yaml, then run: pre-commit install --hook-type pre-push
# pre-commit and prek show a hook only the first ref of a push, and no deletion.
repos:
  - repo: local
    hooks:
      - id: closeout
        name: closeout
        entry: closeout-pre-push
        language: system
        stages: [pre-push]
        pass_filenames: false
        always_run: true
        verbose: true
