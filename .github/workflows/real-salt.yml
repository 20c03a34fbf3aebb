name: real Salt

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  scenarios:
    strategy:
      fail-fast: false
      matrix:
        line: ["3006", "3008"]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      # Some scenarios need a second release's packages, and some a release that speaks the old protocol.
      RELEASES: 3006.26 3008.2
      OLD_PROTOCOL: "3007.1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Install the lab's tools
        run: sudo apt-get update && sudo apt-get install -y debian-archive-keyring mmdebstrap
      - name: Download Salt's own onedirs, debs and rpms
        run: |
          for release in $RELEASES; do
            scripts/download-salt.sh "$RUNNER_TEMP/salt" "$release" onedir deb rpm
          done
          scripts/download-salt.sh "$RUNNER_TEMP/salt" "$OLD_PROTOCOL" onedir
      - name: Run the scenarios
        run: >-
          sudo env "PATH=$PATH" CI=true "SALTUP_REAL_SALT=$RUNNER_TEMP/salt"
          go test -v -timeout 55m ./e2e/scenarios -run 'TestScenarios/^${{ matrix.line }}'
      - name: Upgrade from 3006 to 3008 through Salt
        if: ${{ !cancelled() && matrix.line == '3008' }}
        run: >-
          sudo env "PATH=$PATH" CI=true "SALTUP_REAL_SALT=$RUNNER_TEMP/salt"
          go test -v -timeout 25m ./e2e -run TestUpgradeThroughSalt
