#!/bin/sh
# Installs llama.cpp with the package manager at hand, unless it is there already.
# Prints only the folder to add to PATH; all else goes to standard error.
set -eu

prefix=$(cd "$(dirname "$0")/../.." && pwd)/.tools/llama
PATH=$PATH:$prefix/bin

has() { command -v "$1" >/dev/null 2>&1; }

from_conda() {
	# Without this, conda-forge may pick a build that pulls in gigabytes of CUDA.
	package='llama.cpp=*=cpu*'
	if [ "$(uname)" = Darwin ] || has nvidia-smi; then package=llama.cpp; fi
	"$1" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package"
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

install_with() {
	case $1 in
	brew) brew install llama.cpp ;;
	micromamba | mamba | conda) from_conda "$1" ;;
	apt-get) as_root apt-get update && as_root apt-get install --yes llama.cpp ;;
	dnf) as_root dnf install --assumeyes llama-cpp ;;
	esac
}

for manager in brew micromamba mamba conda apt-get dnf; do
	if ! has llama-server && has "$manager"; then
		echo "Installing llama.cpp with $manager" >&2
		install_with "$manager" </dev/null >&2 || echo "$manager could not install llama.cpp" >&2
	fi
done

if ! has llama-server; then
	echo "Could not install llama.cpp. Get it from https://github.com/ggml-org/llama.cpp and put llama-server on PATH." >&2
	exit 1
fi
dirname "$(command -v llama-server)"
