# For a tag such as v0.1.0: a draft release with a binary for each system, its notices, and their checksums.
# Started by hand on a branch, it only builds them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  # One file serves all archives, so the tool is built once.
  notices:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked --version 0.9.3 --features cli cargo-about
      - run: cargo about generate --locked --fail --config .github/about.toml --output-file THIRD-PARTY-NOTICES .github/about.hbs
      - uses: actions/upload-artifact@v7
        with:
          name: notices
          path: THIRD-PARTY-NOTICES
          if-no-files-found: error

  build:
    needs: notices
    strategy:
      fail-fast: false
      matrix:
        include:
          # Static, as in the image, so that one file runs on any Linux. `scripts/bench` measures this build.
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, rustflags: -C target-feature=+crt-static}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, rustflags: -C target-feature=+crt-static}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
          # Without a static C runtime, users would have to install Microsoft's.
          - {target: x86_64-pc-windows-msvc, runner: windows-2025, rustflags: -C target-feature=+crt-static}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo install --locked --path . --target "$TARGET" --root built
      - name: Mend the quick start
        run: |
          built/bin/caulk --config examples/quickstart/policy.yaml <examples/quickstart/rendered.yaml >mended.yaml
          grep "kind: PodDisruptionBudget" mended.yaml
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$(built/bin/caulk --version)" = "caulk ${GITHUB_REF_NAME#v}"
      - uses: actions/download-artifact@v8
        with: {name: notices, path: built/bin}
      - name: Pack
        run: |
          mkdir archives
          cp LICENSE README.md built/bin
          cd built/bin
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "../../archives/caulk-$TARGET.zip" caulk.exe LICENSE THIRD-PARTY-NOTICES README.md
          else
            tar -czf "../../archives/caulk-$TARGET.tar.gz" caulk LICENSE THIRD-PARTY-NOTICES README.md
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: archives
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: {merge-multiple: true}
      - run: sha256sum caulk-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "caulk ${GITHUB_REF_NAME#v}" caulk-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
