#!/usr/bin/env bash
# portable_wheel.sh FOLDER builds a wheel there that runs on any Linux with glibc 2.28 or later.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=$(realpath "$1")
work=$out/wheel
machine=$(uname -m)
glibc=2.28

if ! command -v micromamba >/dev/null; then
    echo "portable_wheel: the old glibc comes from conda-forge, so please install micromamba" >&2
    exit 1
fi
sysroot=$work/glibc/$machine-conda-linux-gnu/sysroot
[[ -d $sysroot ]] || micromamba create --quiet --yes --prefix "$work/glibc" --override-channels \
    --channel conda-forge "sysroot_linux-${machine/x86_/}=$glibc"
[[ -x $work/tools/bin/pip ]] || python3 -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet --disable-pip-version-check 'auditwheel>=6' patchelf

# The compiler must see OpenCL's headers, and none of this system's others.
mkdir -p "$work/include"
header=$("${CC:-cc}" -DCL_TARGET_OPENCL_VERSION=120 -E -M - <<<'#include <CL/cl.h>' | grep -o '[^ ]*/CL/cl\.h')
ln -sfn "${header%/*}" "$work/include/CL"

# Without -B and -L, Debian's compiler would still link its own glibc.
rm -rf "$work/built"
CFLAGS="--sysroot=$sysroot" LDFLAGS="-B$sysroot/usr/lib64 -L$sysroot/usr/lib64 -L$sysroot/lib64" \
    "$work/tools/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work/built" \
    --config-settings=cmake.define.NNPOOL_OPENCL_INCLUDE_DIR="$work/include" "$root"
PATH=$work/tools/bin:$PATH auditwheel repair --plat "manylinux_${glibc/./_}_$machine" --only-plat \
    --wheel-dir "$out" "$work"/built/*.whl
