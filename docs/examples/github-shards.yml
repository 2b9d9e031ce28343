# Save as .github/workflows/powercut.yml. It checks every *.crash.* file on four machines.
name: powercut
on: [push, pull_request]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci
      # A finding (status 1) is for the merge to report. Status 2 fails the job.
      - run: >-
          npx powercut check --depth 2 --budget 300 --workers "$(nproc)" --no-out --json
          --shard ${{ matrix.shard }}/${{ strategy.job-total }} > shard-${{ matrix.shard }}.json || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json

  merge:
    needs: shard
    # A skipped job counts as passed, so this one runs, and names the shard that is missing.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          merge-multiple: true
      - run: npx powercut merge shard-*.json --out findings --junit findings/junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ failure() }}
        with:
          name: findings
          path: findings
