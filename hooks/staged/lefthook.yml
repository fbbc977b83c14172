# Add to lefthook.yml.
pre-commit:
  commands:
    closeout-staged:
      run: closeout hook pre-commit
