name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target:
          - test
          - lint
          - test-majors TESTED='15 18'
          - test-sanitized
          - test-clients
          - test-packages
          - test-upgrade
          - test-java
          - fuzz
    env:
      PAIMON_REQUIRE_MINIO: 1
      FUZZ_SECONDS: 10
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # test-upgrade builds the last release
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: sudo apt-get update -qq
      - run: make deps
      - run: make -j4 all
      - run: make ${{ matrix.target }}
