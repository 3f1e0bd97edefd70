#!/bin/sh
# Makes docs/terminal.png: the real program, in tmux, doing a task with a scripted model.
# It needs tmux and chromium.
set -eu

cd "$(dirname "$0")/../.."
pages=$(mktemp -d)
trap 'rm -rf "$pages"' EXIT

go test -count=1 -tags outside -run TestAWholeTask ./internal/frontend/tui -args -pages "$pages"
# Chromium refuses to start its own sandbox as root.
if [ "$(id -u)" = 0 ]; then set -- --no-sandbox; else set --; fi
chromium --headless "$@" --user-data-dir="$pages/profile" --disable-background-networking --hide-scrollbars \
    --force-device-scale-factor=1.5 --window-size=752,740 --screenshot=docs/terminal.png "file://$pages/80-3-approval.html" 2>/dev/null
