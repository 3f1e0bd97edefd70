#!/bin/sh
# Fetches the web page's Markdown parser, with its licence and those of the libraries in its bundle.
set -eu
version=15.2.2
sha256=b3f1c42a8d418fd92e2007021f87e6e38b40a235eb377636f93d30627ce5723e
to=$PWD/internal/frontend/web/assets/third_party

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$stage"
npm install --silent --no-audit --no-fund --ignore-scripts --prefix . "markdown-it@$version"
cd node_modules
bundle=markdown-it/dist/browser/markdown-it.esm.min.mjs
echo "$sha256  $bundle" | sha256sum --check --quiet
cp "$bundle" "$to/markdown-it.js"
for library in markdown-it entities linkify-it mdurl punycode.js uc.micro; do
    printf '== %s\n\n' "$library"
    cat "$library"/LICENSE*
    echo
done >"$to/markdown-it.LICENSE.txt"
