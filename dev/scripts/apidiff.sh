#!/bin/sh
# Fails if the exported API breaks that of the last commit that changed api-base.
set -eu

base=$(git log -1 --format=%H -- api-base)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git archive --prefix=base/ "$base" | tar -x -C "$work"
GOBIN="$work" go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
module=$(go list -m)
(cd "$work/base" && "$work/apidiff" -m -w "$work/old" "$module")
breaks=$("$work/apidiff" -m -incompatible "$work/old" "$module" 2>"$work/errors") || { cat "$work/errors" >&2; exit 1; }
if [ -n "$breaks" ]; then
    printf 'These changes break the API of %s:\n%s\n' "$base" "$breaks" >&2
    exit 1
fi
echo "The exported API keeps that of $base."
