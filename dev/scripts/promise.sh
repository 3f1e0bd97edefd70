#!/bin/sh
# Holds this tree to what the last release documented. dev/released names its commit.
set -eu

tree=$PWD
module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive --prefix=old/ "$(cat dev/released)" | tar -x -C "$work"

# The programs of its README and examples must compile, as a user's module.
mkdir -p "$work/user/readme"
cp -R "$work/old/examples" go.sum "$work/user/"
sed -n '/^package main$/,/^```$/p' "$work/old/README.md" | sed '$d' >"$work/user/readme/main.go"
sed "s|^module .*|module user|; /^tool /d" go.mod >"$work/user/go.mod"
(cd "$work/user" && go mod edit -require "$module@v0.0.0" -replace "$module=$tree" && go vet ./...)
echo "The released programs compile."

# A name that its docs use may break only if CHANGELOG.md gives the upgrade step.
GOBIN="$work" go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
(cd "$work/old" && "$work/apidiff" -m -w "$work/api" "$module")
"$work/apidiff" -m -incompatible "$work/api" "$module" >"$work/breaks" 2>"$work/errors" || { cat "$work/errors" >&2; exit 1; }
# Development programs may move: nothing can import them, and the docs run them by make targets.
(cd "$work/old" && go list -f '{{if eq .Name "main"}}- package {{.ImportPath}}: removed{{end}}' ./...) |
	grep -v -e "$module/cmd/" -e "$module/examples/" >"$work/programs"
grep -vxFf "$work/programs" "$work/breaks" | go run ./dev/apinames "$work/old"
echo "The released docs' names hold."
