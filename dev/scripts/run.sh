#!/bin/sh
# What `make run` does: run hame in a folder, with a local model if it finds no other.
# Usage: TASK=… run.sh DIR [FLAG...]
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
hame="$root/bin/hame"
dir=$1
shift

case " $* " in
*" --model local/"* | *" --model=local/"*) local_model=yes ;;
*" --model"* | *" -m "*) local_model=no ;;
*)
    if (cd "$dir" && "$hame" doctor --json) | grep -q '"name":"model","status":"warn"'; then
        echo "There is no API key and no local server, so hame will run its local default model." >&2
        local_model=yes
        set -- --model local/default "$@"
    else
        local_model=no
    fi
    ;;
esac

if [ "$local_model" = yes ]; then
    llama=$(sh "$root/dev/scripts/install-llama.sh")
    PATH=$llama:$PATH
fi

if [ -z "${TASK:-}" ] && [ -t 0 ] && [ -t 1 ]; then
    cd "$dir" && exec "$hame" "$@"
fi
if [ -z "${TASK:-}" ]; then
    # With no task and no terminal, show what hame does on a copy of a small broken program.
    dir=$(mktemp -d)
    cp "$root"/examples/broken/* "$dir"
    TASK="Run 'sh test.sh'. It fails because of a bug in add.sh. Read add.sh, fix the bug, and run the test again."
    set -- --max-steps 20 "$@"
    echo "No TASK was given, so hame will fix a copy of examples/broken in $dir." >&2
fi
cd "$dir" && exec "$hame" run "$@" -- "$TASK" </dev/null
