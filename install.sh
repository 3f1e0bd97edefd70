#!/bin/sh
# Installs a release of hame on Linux or macOS, with no need for root.
#
#   sh install.sh [VERSION]    a tag such as v1.2.3; else the latest release
#
#   HAME_INSTALL_DIR   where the program goes; ~/.local/bin by default
#   HAME_SHA256        the checksum that the archive must have, beside the published one
#   HAME_RELEASES      a mirror, laid out as GitHub's releases are
set -eu

fail() {
    printf 'hame was not installed: %s\n' "$1" >&2
    exit 1
}

platform() {
    case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    *) fail "there is no release for $(uname -s); on Windows, use WSL" ;;
    esac
    case $(uname -m) in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no release for $(uname -m); build hame from its source" ;;
    esac
    echo "$os-$arch"
}

download() {
    curl --fail --silent --show-error --location --proto-redir =https \
        --connect-timeout 30 --max-time 1800 --retry 2 --output "$2" --url "$1" ||
        fail "cannot download $1; check the version and your network"
}

checksum() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

main() {
    version=${1:-latest}
    releases=${HAME_RELEASES:-https://github.com/hame/hame/releases}
    dir=${HAME_INSTALL_DIR:-$HOME/.local/bin}
    case $version in
    -* | *[!A-Za-z0-9._-]*) fail "usage: sh install.sh [VERSION], with a tag such as v1.2.3" ;;
    esac
    case $releases in
    https://* | http://127.0.0.1:[0-9]*) ;;
    *) fail "HAME_RELEASES must begin with https://" ;;
    esac
    command -v curl >/dev/null || fail "it needs curl"
    command -v sha256sum >/dev/null || command -v shasum >/dev/null || fail "it needs sha256sum or shasum"
    platform=$(platform)

    # Beside the target, so that the last step is a rename: an older hame stays whole until then.
    mkdir -p -- "$dir" || fail "set HAME_INSTALL_DIR to a folder that you can write"
    dir=$(CDPATH='' cd -- "$dir" && pwd)
    work=$(mktemp -d "$dir/.hame-install.XXXXXX") || fail "set HAME_INSTALL_DIR to a folder that you can write"
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM

    if [ "$version" = latest ]; then
        download "$releases/latest/download/SHA256SUMS" "$work/sums"
        version=$(sed -n "s/^[0-9a-f]*  hame-\([A-Za-z0-9._-]*\)-$platform\.tar\.gz\$/\1/p" "$work/sums" | head -n 1)
    else
        download "$releases/download/$version/SHA256SUMS" "$work/sums"
    fi
    name=hame-$version-$platform
    published=$(awk -v file="$name.tar.gz" '$2 == file { print $1; exit }' "$work/sums")
    [ -n "$published" ] || fail "the release lists no archive for $platform; name another version"

    download "$releases/download/$version/$name.tar.gz" "$work/archive"
    found=$(checksum "$work/archive")
    for expected in "$published" "${HAME_SHA256:-$published}"; do
        [ "$found" = "$expected" ] ||
            fail "$name.tar.gz has the checksum $found, not $expected; try again, and report it if it recurs"
    done

    tar -xzOf "$work/archive" "$name/hame" >"$work/hame" || fail "cannot unpack $name.tar.gz; check that the disk has room"
    chmod 755 "$work/hame"
    "$work/hame" --version >/dev/null || fail "the program does not run from $dir; set HAME_INSTALL_DIR to another folder"
    [ ! -d "$dir/hame" ] || fail "$dir/hame is a folder; set HAME_INSTALL_DIR to another place"
    mv -f "$work/hame" "$dir/hame"

    printf 'Installed hame %s as %s\n' "$version" "$dir/hame"
    case :$PATH: in
    *:"$dir":*) ;;
    *) printf 'Add %s to your PATH to run it by name.\n' "$dir" ;;
    esac
}

# Last, so that a script whose download was cut does nothing.
main "$@"
