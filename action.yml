name: hame
description: Run hame on the checked-out repository, in its sandbox and within a budget. Give the model's key in the step's env.

inputs:
  prompt:
    description: The task
    required: true
  model:
    description: The model, as PROVIDER/ID
    required: true
  base-url:
    description: The address of the model's API, if not the provider's own
  mode:
    description: auto may change the workspace, ask only what `allow` names, and plan nothing
    default: auto
  max-cost:
    description: The budget in US dollars. For a model of unknown price, set it to '' and give max-tokens
    default: "2"
  max-tokens:
    description: The budget in tokens
  timeout:
    description: The budget in time
    default: 20m
  allow:
    description: Allow rules, one to a line. What would need an approval is denied
  deny:
    description: Deny rules, one to a line
  allow-packages:
    description: With true, commands may reach the runner's package registries
    default: "false"
  working-directory:
    description: The folder to start in
    default: .
  version:
    description: The release of hame to install, such as v1.2.3
    default: latest
  sha256:
    description: The checksum that the release's archive must have

outputs:
  result:
    description: The result as JSON. Its text is the model's, so pass it to a script only through env
    value: ${{ steps.run.outputs.result }}

# No expression may stand in a script, where its value would be run as code.
runs:
  using: composite
  steps:
    - name: Install hame
      shell: bash
      env:
        INPUT_VERSION: ${{ inputs.version }}
        HAME_SHA256: ${{ inputs.sha256 }}
      run: HAME_INSTALL_DIR="$RUNNER_TEMP/hame-bin" sh "$GITHUB_ACTION_PATH/install.sh" "$INPUT_VERSION"
    - name: Run hame
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_DENY: ${{ inputs.deny }}
        INPUT_ALLOW_PACKAGES: ${{ inputs.allow-packages }}
      run: bash "$GITHUB_ACTION_PATH/dev/scripts/action.sh" "$RUNNER_TEMP/hame-bin/hame"
