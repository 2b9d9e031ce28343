name: ci
on: [push, pull_request]
jobs:
  ci:
    runs-on: ubuntu-latest
    container: { image: 'node:20-bookworm', options: --privileged -v /dev:/dev }
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*' && .ci/run
  hosts:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - run: npm ci
      - run: node test/hosts/verdicts.mjs
      - run: node --test test/runners/fixtures/node.test.mjs
