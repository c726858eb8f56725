# What `.ci/run` does, but for the tests that need the corpus, which is not in the repository.
name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  lint-and-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v3
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: scripts/lint
      - run: cargo test --locked

  end-to-end:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The tests install Debian's packages, and start a kubelet.
    container:
      image: rust:1.95.0-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v3
      - name: Install kpt
        run: |
          curl --fail --silent --show-error --location --output /usr/local/bin/kpt \
            https://github.com/kptdev/kpt/releases/download/v1.0.0-beta.56/kpt_linux_amd64
          chmod +x /usr/local/bin/kpt
      - run: |
          built=$(scripts/build-static)
          echo "CAULK=$built" >>"$GITHUB_ENV"
      - run: cargo test --locked --test cli
      - run: "scripts/e2e --skip corpus::"

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Mend the quick start
        run: |
          cargo run --locked -- --config examples/quickstart/policy.yaml <examples/quickstart/rendered.yaml >mended.yaml
          grep "kind: PodDisruptionBudget" mended.yaml
