name: Release

on:
  push:
    tags: ['v[0-9]*']

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        include:
          # The programs need a glibc that is no older than the runner's.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo build --locked --release --target "$TARGET"
      - run: .ci/archive "$TARGET" "target/$TARGET/release" archives
      - name: The archive has the tag's version, and does the main job
        run: |
          tar -xzf "archives/git-boop-$TARGET.tar.gz" -C "$RUNNER_TEMP"
          export BOOP_BIN=$RUNNER_TEMP/git-boop-$TARGET
          test "$("$BOOP_BIN/git-boop" --version)" = "git-boop ${GITHUB_REF_NAME#v}"
          examples/tour.sh
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: archives

  release:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: archives
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
        working-directory: archives
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md archives/*
        env:
          GH_TOKEN: ${{ github.token }}

  crate:
    needs: release
    if: vars.PUBLISH_CRATE == 'true'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: Tell cargo binstall where the archives are
        run: sed -i -e '/^repository = /d' -e "/^\[package\]$/a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
      - run: cargo publish --locked --allow-dirty
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
