#!/bin/sh
# Runs every fuzz target in turn. Usage: fuzz.sh TIME
set -eu

git grep -oE '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | while IFS=: read -r file target; do
    go test "./$(dirname "$file")" -run '^$' -fuzz "^${target#func }\$" -fuzztime "$1" -fuzzminimizetime 5s
done
