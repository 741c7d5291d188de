name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    # Until it has passed there once, macOS informs and does not block.
    continue-on-error: ${{ startsWith(matrix.os, 'macos') }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: |
          rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt
          rustup default 1.95.0
      - name: Install what the toolbox cannot
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap fuse3
          # The remote execution server's sandbox needs user namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install what the toolbox cannot
        if: runner.os == 'macOS'
        run: |
          brew install bash flock
          printf '#!/bin/sh\nexec "%s" "$@"\n' \
            '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome' >"$(brew --prefix)/bin/chromium"
          chmod +x "$(brew --prefix)/bin/chromium"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/checkride-toolbox
          key: toolbox-${{ matrix.os }}-${{ hashFiles('tests/toolbox', 'crates/setup/templates/ts.txt') }}
      - run: .ci/run
