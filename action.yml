name: gremio check
description: Find what is wrong with skills, agents and commands, and annotate the pull request
branding:
  icon: check-circle
  color: green
inputs:
  paths:
    description: Projects, folders or files, one to a line. By default, the project's definitions.
    default: ""
  for:
    description: Harnesses to report on, separated by commas, such as "opencode,codex"
    default: ""
  strict:
    description: Whether skills must pass the agentskills.io reference validator
    default: "false"
  fail-on-warnings:
    description: Whether warnings fail the step
    default: "false"
  sarif:
    description: A file to write SARIF to, for code scanning
    default: ""
runs:
  using: composite
  steps:
    - name: Build gremio, unless it is on PATH
      shell: bash
      run: |
        if ! command -v gremio >/dev/null; then
          cargo install --locked --no-default-features --features cli --root "$RUNNER_TEMP/gremio" \
            --path "$GITHUB_ACTION_PATH/crates/gremio"
          echo "$RUNNER_TEMP/gremio/bin" >>"$GITHUB_PATH"
        fi
    - name: Check
      shell: bash
      # Inputs go through the environment, so that none is read as shell.
      env:
        CHECK_PATHS: ${{ inputs.paths }}
        CHECK_FOR: ${{ inputs.for }}
        CHECK_STRICT: ${{ inputs.strict }}
        CHECK_WARNINGS: ${{ inputs.fail-on-warnings }}
        CHECK_SARIF: ${{ inputs.sarif }}
      run: |
        arguments=()
        if [ -n "$CHECK_FOR" ]; then arguments+=(--for "$CHECK_FOR"); fi
        if [ "$CHECK_STRICT" = true ]; then arguments+=(--strict); fi
        if [ "$CHECK_WARNINGS" = true ]; then arguments+=(--fail-on-warnings); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<<"$CHECK_PATHS"
        if [ -n "$CHECK_SARIF" ]; then
          gremio check --format sarif "${arguments[@]}" >"$CHECK_SARIF" || [ $? -eq 1 ]
        fi
        gremio check --format github "${arguments[@]}"
