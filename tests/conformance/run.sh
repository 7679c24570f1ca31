#!/usr/bin/env bash
# run.sh [--all] [DEVICE...] [PYTEST OPTION...] installs the Python package and tests it on each
# device. --all adds the slow routes out of PyTorch, and its oldest and newest versions on cpu.
# $NNPOOL_TEST_PYTHON names a Python that has the peers; without it they are installed too.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

work=$PWD/build/conformance
jobs=$(nproc)
# The generic build of PyTorch is a third the size of the one with MKL.
from_conda=(python=3.12 'pytorch=2.13.0=cpu_generic*' 'torchvision=0.28.0=cpu*' pytest=9
    pytest-xdist=3.8 pip)
# PyTorch's own samples import expecttest.
from_pypi=(onnx==1.21.0 onnxruntime==1.32.0 expecttest==0.3.0 pyopencl==2026.1.5 scipy==1.18.1
    scikit-image==0.26.0)
# For --all. Each version of PyTorch is followed by its torchvision's.
other_versions=(2.11.0:0.26.0 2.16.0:0.29.2)
for_onnx_export=onnxscript==0.7.2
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

# install_other_version FOLDER TORCH TORCHVISION. PyPI's builds bring CUDA along: about 6 GB each.
install_other_version() {
    local wanted=("torch==$2" "torchvision==$3" 'pytest==9.*' 'pytest-xdist==3.8.*' "${from_pypi[@]}"
        "$for_onnx_export")
    [[ -f $1/installed && $(<"$1/installed") == "${wanted[*]}" ]] && return
    say "installing ${wanted[*]} into $1"
    "$python" -m venv --clear "$1"
    "$1/bin/python" "${pip_install[@]}" --no-compile "${wanted[@]}"
    echo "${wanted[*]}" >"$1/installed"
}

# test_with PYTHON DEVICE [PYTEST ARGUMENT...]
test_with() {
    NNPOOL_DEVICE=$2 "$1" -m pytest --quiet -rfEx --tb=short -o cache_dir="$work/pytest" \
        --numprocesses="$jobs" --dist=worksteal "${@:3}"
}

all=
if [[ ${1:-} == --all ]]; then
    all=1
    shift
fi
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
    [[ -z $all ]] || "$python" "${pip_install[@]}" --no-compile "$for_onnx_export"
fi

say "installing nnpool into $work/site (at $SECONDS s)"
rm -rf "$work/site"
"$python" "${pip_install[@]}" ${NNPOOL_TEST_PYTHON:+--no-build-isolation} --no-deps \
    --target "$work/site" .

export PYTHONPATH=$work/site${PYTHONPATH:+:$PYTHONPATH}
export NNPOOL_PROFILE=
export NNPOOL_CACHE_DIR=$work/kernels POCL_CACHE_DIR=$work/pocl TORCHINDUCTOR_CACHE_DIR=$work/inductor
# There is a process on every core already. PoCL builds faster for any group size than for each.
export OMP_NUM_THREADS=1 POCL_MAX_PTHREAD_COUNT=1 POCL_WORK_GROUP_SPECIALIZATION=0

[[ -z $all ]] || export NNPOOL_TEST_SLOW=1

failed=()
for device in "${devices[@]}"; do
    say "testing on $device (at $SECONDS s)"
    test_with "$python" "$device" "$@" tests/conformance python/tests || failed+=("$device")
done
for versions in ${all:+"${other_versions[@]}"}; do
    version=${versions%:*}
    install_other_version "$work/torch-$version" "$version" "${versions#*:}"
    say "testing with PyTorch $version (at $SECONDS s)"
    test_with "$work/torch-$version/bin/python" cpu "$@" tests/conformance python/tests ||
        failed+=("PyTorch $version")
done
if ((${#failed[@]})); then
    say "failed on ${failed[*]}"
    exit 1
fi
say "passed on ${devices[*]}${all:+, and with every version of PyTorch} (at $SECONDS s)"
