#!/bin/sh
# Builds the release archives into dist/. TARGETS may name fewer platforms.
set -eu

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist "$stage/completions"

build() {
    CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/hame/hame/internal/frontend/cli.version=$VERSION" -o "$1/" "$2"
}

build "$stage" ./cmd/hame
for shell in bash zsh fish; do
    "$stage/hame" completion "$shell" >"$stage/completions/hame.$shell"
done

for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
    name="hame-$VERSION-${target%/*}-${target#*/}"
    mkdir "$stage/$name"
    (export GOOS="${target%/*}" GOARCH="${target#*/}" && build "$stage/$name" ./cmd/hame)
    cp -R README.md LICENSE docs "$stage/completions" "$stage/$name/"
    tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
done

cp install.sh dist/
cd dist
if command -v sha256sum >/dev/null; then sha256sum ./*.tar.gz; else shasum -a 256 ./*.tar.gz; fi | sed 's|  \./|  |' >SHA256SUMS
cat SHA256SUMS
