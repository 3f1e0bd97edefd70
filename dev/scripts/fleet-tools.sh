#!/bin/sh
# Runs a command with temporal, postgres and initdb on PATH. What is missing is
# installed from conda-forge into .tools/fleet, or else PostgreSQL from Debian.
set -eu

prefix=$PWD/.tools/fleet
if [ -L "$prefix" ] && [ -d "$prefix" ]; then prefix=$(readlink "$prefix"); fi # see make_reachable
PATH=$PATH:$prefix/bin
add_debian() {
	for dir in /usr/lib/postgresql/*/bin; do
		if [ -x "$dir/initdb" ]; then PATH=$PATH:$dir; fi
	done
}
has() { command -v "$1" >/dev/null 2>&1; }

# PostgreSQL refuses root, and the user who runs it instead must reach its files.
make_reachable() {
	dir=$PWD
	while [ "$(id -u)" = 0 ] && [ "$dir" != / ] && [ ! -e "$prefix" ]; do
		if [ -z "$(find "$dir" -prune -perm -001)" ]; then
			open=$(mktemp -d /var/tmp/hame-fleet-tools.XXXXXX)
			chmod 755 "$open"
			ln -sfn "$open/env" "$prefix"
			prefix=$open/env
			return
		fi
		dir=$(dirname "$dir")
	done
}

add_debian
missing=
has temporal || missing=temporalio-cli
has postgres && has initdb || missing="$missing postgresql"
if [ -n "$missing" ]; then
	conda=$(command -v micromamba || command -v mamba || command -v conda || true)
	if [ -n "$conda" ]; then
		mkdir -p .tools
		make_reachable
		if [ -d "$prefix/conda-meta" ]; then verb=install; else verb=create; fi
		# shellcheck disable=SC2086 # a list of packages
		"$conda" "$verb" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge $missing >&2
		PATH=$prefix/bin:$PATH
	elif has temporal && has apt-get && [ "$(id -u)" = 0 ]; then
		apt-get update -qq >&2
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends postgresql >&2
		add_debian
	else
		echo "The fleet needs: $missing. Install micromamba, or put temporal, postgres and initdb on PATH." >&2
		exit 1
	fi
fi
export PATH
exec "$@"
