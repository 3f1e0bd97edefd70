name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, ${{ matrix.level }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, level: seatbelt }
          - { os: ubuntu-24.04, level: landlock }
          - { os: ubuntu-24.04, level: namespaces }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Allow user namespaces, which stock Ubuntu forbids
        if: matrix.level == 'namespaces'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make build
      # The sandbox's tests skip a level that the machine lacks, so they alone could pass with none.
      - name: Check the sandbox's level
        env:
          LEVEL: ${{ matrix.level }}
        run: |
          bin/hame doctor >doctor.txt || true
          cat doctor.txt
          grep -E "sandbox +$LEVEL" doctor.txt
      - run: make test
