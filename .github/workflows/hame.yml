# Has hame do a task on this repository, and hands its changes back as a patch.
name: hame

on:
  workflow_dispatch:
    inputs:
      prompt:
        description: The task
        required: true

permissions:
  contents: read

jobs:
  hame:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - uses: ./ # In another repository: hame/hame@TAG
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          prompt: ${{ inputs.prompt }}
          model: anthropic/claude-sonnet-5-5
          allow-packages: true
      - run: git add --all && git diff --binary --cached "$GITHUB_SHA" >"$RUNNER_TEMP/hame.patch"
      - uses: actions/upload-artifact@v4
        with:
          name: patch
          path: ${{ runner.temp }}/hame.patch
