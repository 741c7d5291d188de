# Both check the whole repo, since the cache already spares what a commit cannot have broken.
- id: checkride
  name: checkride
  description: Run the gate, with a checkride that pre-commit builds
  entry: checkride --strict
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
- id: checkride-system
  name: checkride
  description: Run the gate, with the checkride on PATH
  entry: checkride --strict
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
