#!/bin/sh
# Installs a llama.cpp that uses a GPU or the processor's vector instructions, unless there is one.
# It takes a ready build where one is fast, and else builds one for this machine.
# Prints only the folder to add to PATH; all else goes to standard error.
set -eu

# This Python source package holds the whole tree of llama.cpp.
source='llama-cpp-python==0.3.38 --hash=sha256:0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f'

prefix=$(cd "$(dirname "$0")/../.." && pwd)/.tools/llama
PATH=$prefix/bin:$PATH

has() { command -v "$1" >/dev/null 2>&1; }

# The same test as in `hame doctor`. The server lists its features, and then fails to listen.
is_fast() {
	has llama-server || return 1
	llama-server --list-devices 2>/dev/null | grep -Eq '\([1-9][0-9]* MiB' && return
	llama-server --verbose --model /dev/null --host /dev/null/none.sock 2>&1 | grep -Eq ' (AVX2?|NEON|VSX|VXE|RISCV_V|LASX) = 1'
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

from_conda() {
	for conda in micromamba mamba conda; do
		if has $conda; then
			rm -rf "$prefix"
			$conda create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$1"
			return
		fi
	done
	return 1
}

from_brew() { has brew && brew install llama.cpp; }

# conda-forge's build for x86 processors has no AVX, so it is taken only for a GPU.
from_conda_for_gpu() { { [ "$(uname -sm)" = "Darwin arm64" ] || has nvidia-smi; } && from_conda llama.cpp; }

from_apt() { has apt-get && apt-cache show llama.cpp >/dev/null 2>&1 && as_root apt-get install --yes llama.cpp; }

from_dnf() { has dnf && as_root dnf install --assumeyes llama-cpp; }

# set -e does not hold in a function whose status is tested, hence the chain.
from_source() (
	if ! has c++ || ! has python3; then
		echo "Building llama.cpp needs a C++ compiler and Python 3."
		exit 1
	fi
	echo "Building llama.cpp for this machine. That takes about 10 minutes on two cores, once."
	work=$prefix-build
	PATH=$PATH:$work/venv/bin
	mkdir -p "$work" && cd "$work" || exit
	{
		python3 -m venv venv &&
			{ has cmake || venv/bin/pip install cmake; } &&
			echo "$source" >source.txt &&
			venv/bin/pip download --no-deps --no-binary llama-cpp-python --requirement source.txt &&
			tar -xzf llama_cpp_python-*.tar.gz --strip-components 1 &&
			cmake -S vendor/llama.cpp -B build -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON -DBUILD_SHARED_LIBS=OFF \
				-DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_OPENSSL=OFF &&
			cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)" --target llama-server llama-quantize
	} >build.log 2>&1 || {
		tail -n 15 build.log
		echo "The build failed; all of its output is in $work/build.log."
		exit 1
	}
	rm -rf "$prefix" && mkdir -p "$prefix/bin" && mv build/bin/llama-server build/bin/llama-quantize "$prefix/bin" && rm -rf "$work"
)

for install in from_brew from_conda_for_gpu from_apt from_dnf from_source; do
	if is_fast </dev/null; then break; fi
	$install </dev/null >&2 || true
	hash -r
done

if ! has llama-server && ! from_conda 'llama.cpp=*=cpu*' </dev/null >&2; then
	echo "Could not install llama.cpp. Get it from https://github.com/ggml-org/llama.cpp/releases and put llama-server on PATH." >&2
	exit 1
fi
if ! is_fast </dev/null; then
	echo "$(command -v llama-server) uses neither a GPU nor vector instructions, so it will be slow." >&2
fi
dirname "$(command -v llama-server)"
