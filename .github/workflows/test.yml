name: test

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.9", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      # Test data is compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: ${{ matrix.python }}
      - run: go vet ./...
      - run: go test ./...
        env:
          TEST_PYTHON: ${{ steps.python.outputs.python-path }}

  dist:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the version comes from tags
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: npm ci --prefix testdata/clients
      - run: make test-release dist
        env:
          TEST_NODE_MODULES: ${{ github.workspace }}/testdata/clients/node_modules
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
