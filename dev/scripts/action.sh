#!/usr/bin/env bash
# The work of action.yml, whose inputs are the INPUT_ variables. Usage: action.sh PROGRAM
set -euo pipefail

: "${INPUT_MODE:=auto}"

fail() {
    echo "::error::$1"
    exit 2
}

# GitHub does not enforce an action's required inputs.
[[ $INPUT_PROMPT && $INPUT_MODEL ]] || fail "Give hame's action a prompt and a model."
[[ $INPUT_MAX_COST$INPUT_MAX_TOKENS =~ [0-9] ]] || fail "Give hame's action a budget: max-cost or max-tokens."
[[ $INPUT_MODE =~ ^(auto|ask|plan)$ ]] || fail "The mode must be auto, ask or plan: hame's action keeps the sandbox on."
if git config --get-regexp '^http\..*extraheader$' >/dev/null; then
    fail "The checkout holds a token that the agent's commands could read. Give actions/checkout 'persist-credentials: false'."
fi

args=(run --output=json --on-ask=deny "--model=$INPUT_MODEL" "--mode=$INPUT_MODE" "--allow-packages=${INPUT_ALLOW_PACKAGES:-false}")
# Adds the flag once for each line of the value that is not blank.
add() {
    local line
    while read -r line; do
        if [[ $line ]]; then args+=("--$1=$line"); fi
    done <<<"$2"
}
add base-url "$INPUT_BASE_URL"
add max-cost "$INPUT_MAX_COST"
add max-tokens "$INPUT_MAX_TOKENS"
add timeout "$INPUT_TIMEOUT"
add allow "$INPUT_ALLOW"
add deny "$INPUT_DENY"

# A new home trusts no project, whatever an earlier job on this runner did.
HAME_HOME=$(mktemp -d "$RUNNER_TEMP/hame.XXXXXX")
export HAME_HOME

# The runner obeys commands in a step's output, and the model's text must give it none.
marker=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
exec 2>&1 # One stream, so that the runner reads the lines in order.
echo "::stop-commands::$marker"
status=0
result=$("$1" "${args[@]}" - <<<"$INPUT_PROMPT") || status=$?
printf '%s\n::%s::\n' "$result" "$marker"

printf 'result<<%s\n%s\n%s\n' "$marker" "$result" "$marker" >>"$GITHUB_OUTPUT"
exit "$status"
