name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Trust Debian's archive, for the lab's root
        run: sudo apt-get update && sudo apt-get install -y debian-archive-keyring
      - name: Lint and test
        run: sudo env "PATH=$PATH" .ci/run

  scenarios:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Install the lab's tools
        run: sudo apt-get update && sudo apt-get install -y debian-archive-keyring mmdebstrap
      - name: Run every scenario on the stand-in
        run: sudo env "PATH=$PATH" CI=true go test -v -timeout 25m ./e2e/scenarios

  freebsd:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Test, then install Salt for real
        uses: vmactions/freebsd-vm@v1
        with:
          usesh: true
          copyback: false
          prepare: pkg install -y go git
          run: |
            set -e
            export GOTOOLCHAIN=auto GOFLAGS=-buildvcs=false
            go test -short ./...
            go build ./cmd/saltup
            ./saltup install --master 127.0.0.1 --yes
            ./saltup install --master 127.0.0.1 --yes --json | grep '"changed": false'
            ./saltup doctor --plain
            ./saltup uninstall --yes
