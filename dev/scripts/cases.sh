#!/bin/sh
# Runs files of ../shared/cases against bin/hame, and fails if a case does. Usage: cases.sh [NAME…]
set -eu

cases=../shared/cases
if [ $# = 0 ]; then
    # The other files there are what the cases share. With no match, grep fails.
    files=$(cd "$cases" && grep -l '^if __name__ == "__main__"' -- *.py)
else
    files=$*
fi

failed=
for file in $files; do
    echo "== $file"
    HAME_BIN=bin/hame "${PYTHON:-python3}" -B "$cases/${file%.py}.py" || failed="$failed $file"
done
if [ -n "$failed" ]; then
    echo "Cases failed in:$failed" >&2
    exit 1
fi
