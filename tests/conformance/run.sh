#!/usr/bin/env bash
# run.sh [DEVICE...] [PYTEST OPTION...] installs the Python package and tests it on each device.
# $NNPOOL_TEST_PYTHON names a Python that has the peers; without it they are installed too.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

work=$PWD/build/conformance
jobs=$(nproc)
# The generic build of PyTorch is a third the size of the one with MKL.
from_conda=(python=3.12 'pytorch=2.13.0=cpu_generic*' 'torchvision=0.28.0=cpu*' pytest=9
    pytest-xdist=3.8 pip)
from_pypi=(onnx==1.21.0)
pip_install=(-m pip install --quiet --disable-pip-version-check --root-user-action=ignore)

say() {
    printf 'conformance: %s\n' "$*" >&2
}

install_peers() {
    local wanted="${from_conda[*]} ${from_pypi[*]}" stamp=$work/peers/installed
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
    if ! command -v micromamba >/dev/null; then
        say "micromamba is needed to install PyTorch. Put it on the PATH, or set NNPOOL_TEST_PYTHON"
        say "to a Python that has the packages that docs/conformance.md lists."
        exit 1
    fi
    say "installing $wanted into $work/peers"
    rm -rf "$work/peers"
    micromamba create --quiet --yes --no-pyc --prefix "$work/peers" \
        --override-channels --channel conda-forge "${from_conda[@]}"
    "$python" "${pip_install[@]}" --no-compile "${from_pypi[@]}"
    echo "$wanted" >"$stamp"
}

devices=()
while (($#)) && [[ $1 != -* ]]; do
    devices+=("$1")
    shift
done
((${#devices[@]})) || devices=(cpu opencl)

python=${NNPOOL_TEST_PYTHON:-$work/peers/bin/python}
if [[ -z ${NNPOOL_TEST_PYTHON:-} ]]; then
    # The peers come without bytecode: Python writes it for the few modules that are used.
    unset PYTHONDONTWRITEBYTECODE
    install_peers
fi

say "installing nnpool into $work/site (at $SECONDS s)"
rm -rf "$work/site"
"$python" "${pip_install[@]}" ${NNPOOL_TEST_PYTHON:+--no-build-isolation} --no-deps \
    --target "$work/site" .

export PYTHONPATH=$work/site${PYTHONPATH:+:$PYTHONPATH}
export NNPOOL_CACHE_DIR=$work/kernels POCL_CACHE_DIR=$work/pocl TORCHINDUCTOR_CACHE_DIR=$work/inductor
# There is a process on every core already. PoCL builds faster for any group size than for each.
export OMP_NUM_THREADS=1 POCL_MAX_PTHREAD_COUNT=1 POCL_WORK_GROUP_SPECIALIZATION=0

failed=()
for device in "${devices[@]}"; do
    say "testing on $device (at $SECONDS s)"
    NNPOOL_DEVICE=$device "$python" -m pytest --quiet -rfEx --tb=short -o cache_dir="$work/pytest" \
        --numprocesses="$jobs" --dist=worksteal "$@" tests/conformance python/tests ||
        failed+=("$device")
done
if ((${#failed[@]})); then
    say "failed on ${failed[*]}"
    exit 1
fi
say "passed on ${devices[*]} (at $SECONDS s)"
