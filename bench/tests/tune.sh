#!/usr/bin/env bash
# Runs nnpool-tune as a user would, on PoCL, which can be made a faulty driver.
# Usage: tune.sh NNPOOL-TUNE NNPOOL-BENCH
set -euo pipefail
tune=("$1" --device opencl:portable --generic --jobs 1 --data special --op max --shape 2x9x99 --kernel 3
    --dtype f32 --layout first --pass infer)
export POCL_WORK_GROUP_SPECIALIZATION=0

# expect STATUS PATTERN [TRIAL...] checks the tool's exit status, and looks for a line in its output.
expect() {
    local wanted=$1 pattern=$2 status=0 output
    shift 2
    output=$(printf '%s\n' "$@" | "${tune[@]}" 2>&1) || status=$?
    echo "$output"
    if [[ $status != "$wanted" ]] || ! grep -Eq -- "$pattern" <<<"$output"; then
        echo "FAILED: wanted exit status $wanted, got $status; wanted a line that matches $pattern"
        exit 1
    fi
}

expect 1 'holds no trial'
[[ $("$2" --list) == *"Portable Computing"* ]] || exit 77
trial='max f32 first infer'
expect 0 "^$trial,[0-9.]+,[0-9.]+,generic$" "$trial"
# Told that there is no NaN, it drops the tests for one.
NNPOOL_CACHE_DIR='' POCL_EXTRA_BUILD_FLAGS=-cl-finite-math-only \
    expect 1 '2 of 2 trials FAILED' "$trial" "$trial group=64"
