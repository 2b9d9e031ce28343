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
