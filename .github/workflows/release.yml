# A tag drafts a GitHub release, for a maintainer to publish. Nothing goes to a package registry.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        # A binary needs the glibc that built it, or a later one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
        libc: [""]
        include:
          - { os: ubuntu-24.04, libc: musl }
          - { os: ubuntu-24.04-arm, libc: musl }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
      - if: matrix.libc == 'musl'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          rustup target add "$(uname -m)-unknown-linux-musl"
      - run: .ci/release.py ${{ matrix.libc == 'musl' && '--musl' || '' }}
      - name: See that the tag names this version
        run: test -f "target/archives/checkride-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: target/archives

  draft:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: built
      - name: Verify and gather the files
        run: |
          for dir in built/*; do (cd "$dir" && sha256sum --check SHA256SUMS); done
          mkdir dist
          cp built/*/*.tar.gz built/ubuntu-22.04/*.tgz dist
          cd dist
          sha256sum checkride-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
