# The logic is in scripts under .ci/, so that it can be run without GitHub.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  every-check:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      # The tests of a full disk mount a small file system.
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  official-sail:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      - run: sudo apt-get update && sudo apt-get install -y libgmp-dev
      - run: .ci/full-build official

  portable:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      - run: .ci/portable
