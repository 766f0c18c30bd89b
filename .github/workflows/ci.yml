name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: dirname "$MAMBA_EXE" >>"$GITHUB_PATH"
      # Ubuntu forbids the user namespaces that bubblewrap and unshare need.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup update stable
      - run: .ci/run

  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo test --locked --no-fail-fast
      - run: examples/tour.sh
        if: ${{ !cancelled() }}
