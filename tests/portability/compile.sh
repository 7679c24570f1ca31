#!/usr/bin/env bash
# compile.sh GPU PROGRAM compiles one program offline, and on AMD and Mesa fails if it spills.
# It finds the compilers in PATH, and prints one line unless it fails.
set -euo pipefail
gpu=$1 program=$2

fail() {
    printf 'FAILED %s: %s\n  %s\n  %s\n' "$gpu" "$program" "$(head -n 1 "$program")" "$1"
    exit 1
}

# A number from the kernel's metadata in $output.
field() {
    sed -n "s/^ *\.$1: *//p" <<<"$output" | grep . || fail "the assembly has no .$1" >&2
}

compile_for_amd() {
    if [[ -n ${COMGR_LIBRARY:-} ]]; then
        python3 "${BASH_SOURCE[0]%/*}/comgr.py" "$COMGR_LIBRARY" "$COMGR_HEADERS" "$gpu" "$program"
    else
        clang-15 -x cl -cl-std=CL1.2 -w -target amdgcn-amd-amdhsa -mcpu="$gpu" \
            --rocm-device-lib-path="$ROCM_DEVICE_LIBS" -S -o - "$program"
    fi
}

# A stub stands in for the kernel's driver, and the two numbers choose its GPU. The macros are those
# that host/backend/opencl/quirks.c sets.
compile_with_mesa() {
    local macros=(NNP_SHUNS_SCRATCH) stubs=lib${gpu/radeonsi/amdgpu}_noop_drm_shim.so
    [[ $gpu != freedreno ]] || macros+=(NNP_LACKS_FMA)
    [[ $gpu != asahi ]] || stubs=$STUB_FENCES:$stubs
    printf '#define %s\n' "${macros[@]}" | cat - "$program" |
        RUSTICL_ENABLE=$gpu AMDGPU_GPU_ID=navi31 FD_GPU_ID=740 $NNPOOL_TEST_LAUNCHER \
            --setenv LD_PRELOAD "$stubs" nnpool-try-kernel --scratch
}

case $gpu in
radeonsi | freedreno | asahi)
    scratch=$(compile_with_mesa 2>/dev/null) || fail "$scratch"
    ((scratch == 0)) || fail "$scratch bytes of scratch memory"
    ;;
gfx*)
    output=$(compile_for_amd 2>&1) || fail "$output"
    # An array that stays in scratch memory is as slow as a spill, and is not counted as one.
    # Scalars that wait in a vector register's lanes cost no memory access, and are only reported.
    spills=$(field vgpr_spill_count)
    scratch=$(field private_segment_fixed_size)
    ((spills + scratch == 0)) || fail "spills $spills registers; $scratch bytes of scratch memory"
    result="$(field vgpr_count) vector registers, $(field sgpr_spill_count) scalars in them"
    ;;
sm_*)
    output=$(nnpool-compile-cuda "${gpu#sm_}" <"$program" 2>&1) || fail "$output"
    ;;
*)
    output=$(ocloc compile -file "$program" -device "$gpu" \
        -options '-cl-std=CL1.2 -w -cl-intel-greater-than-4GB-buffer-required' \
        -out_dir "$program.out" 2>&1) || fail "$output"
    rm -r "$program.out"
    ;;
esac
echo "$gpu: ${program##*/}: ${result:-compiled}"
