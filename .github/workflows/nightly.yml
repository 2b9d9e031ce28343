name: nightly
on:
  schedule: [{ cron: '17 2 * * *' }]
  workflow_dispatch:
jobs:
  long:
    strategy:
      fail-fast: false
      matrix:
        job:
          [
            '22',
            '24',
            search,
            interleavings,
            processes,
            real-races,
            loader,
            differential,
            slow-clients,
            gallery,
            recipes,
            packages,
            native,
            native-slips,
            commands,
            spins,
            store,
            store-kills,
            real-profiles,
            real-store,
            wine,
          ]
    runs-on: ubuntu-latest
    container: { image: 'node:20-bookworm', options: --privileged -v /dev:/dev }
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/nightly ${{ matrix.job }}
