name: Test

on:
  push:
    branches: ["**"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The tests need Debian's packages, bubblewrap 0.11 among them, and the right to make namespaces.
    container:
      image: rust:1.95-trixie
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Let users other than root make namespaces
        run: echo 0 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # The runner comes with Xcode's tools, a JDK and Node.
      - name: Run real commands under Seatbelt
        run: cargo test -p gremio-sandbox --locked --no-fail-fast
      - name: Show what Seatbelt refused
        if: failure()
        run: log show --last 10m --style compact --predicate 'sender == "Sandbox"'
      - name: Run the unit tests of every crate
        if: ${{ !cancelled() }}
        run: cargo test --workspace --lib --locked --no-fail-fast
