# Add to .pre-commit-config.yaml, as the last hook.
repos:
  - repo: local
    hooks:
      - id: closeout-staged
        name: closeout-staged
        entry: closeout hook pre-commit
        language: system
        stages: [pre-commit]
        pass_filenames: false
        always_run: true
        verbose: true
