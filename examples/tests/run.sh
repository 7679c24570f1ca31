#!/bin/sh
# run.sh SCRATCH NEED [COMMAND...] runs an example with its kernel caches in SCRATCH. NEED is missing
# if the program says so, with status 77, or was not built. That fails if $NNPOOL_TEST_REQUIRE lists it.
scratch=$1 need=$2 skipped=77
shift 2

export XDG_CACHE_HOME="$scratch" NNPOOL_CACHE_DIR="$scratch/nnpool"
export POCL_CACHE_DIR="$scratch/pocl" CUDA_CACHE_PATH="$scratch/nvidia"
export POCL_WORK_GROUP_SPECIALIZATION="${POCL_WORK_GROUP_SPECIALIZATION:-0}"
unset NNPOOL_DEVICE

if [ $# -gt 0 ]; then
    # shellcheck disable=SC2086 # the launcher is a command with its arguments
    ${NNPOOL_TEST_LAUNCHER:-} "${@}"
    status=$?
    [ $status -eq $skipped ] || exit $status
else
    echo "not built: CMake did not find $need"
fi
case ,$(echo "${NNPOOL_TEST_REQUIRE:-}" | tr ' ' ,), in
*,"$need",*)
    echo "FAILED: NNPOOL_TEST_REQUIRE names $need, which is missing"
    exit 1
    ;;
esac
exit $skipped
