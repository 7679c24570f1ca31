#!/usr/bin/env bash
# Runs nnpool-bench as a user would. Usage: tool.sh PROGRAM cpu|opencl|cuda
set -euo pipefail
read -r -a bench <<<"${NNPOOL_TEST_LAUNCHER:-}"
bench+=("$1")
backend=$2
workloads=$(dirname "$0")/small.tsv

# expect STATUS PATTERN ARGS... checks the tool's exit status, and looks for a line in $output.
expect() {
    local wanted=$1 pattern=$2 status=0
    shift 2
    output=$("${bench[@]}" "$@" 2>&1) || status=$?
    echo "$output"
    [[ $status == "$wanted" ]] || fail "exit status $status, not $wanted"
    expect_line "$pattern"
}

expect_line() {
    grep -Eq -- "$1" <<<"$output" || fail "no line matches $1"
}

fail() {
    echo "FAILED: $1"
    exit 1
}

expect 0 "^$backend" --list
if grep -Eq "^$backend +missing" <<<"$output"; then
    expect 1 '^nnpool-bench: ' --device "$backend" --workloads "$workloads"
    expect 1 '^Interrupted: ' --device "$backend" --check
    [[ ,${NNPOOL_TEST_REQUIRE:-}, != *,$backend,* ]] || fail "$backend is required"
    exit 77
fi

number='[0-9]+\.[0-9]+'
cells=(--device "$backend" --workloads "$workloads" --dtype f32 --layout last)
expect 0 "^# .* copy $number GB/s$" "${cells[@]}" --csv --jobs 2
expect_line '^name,dtype,layout,pass,floor_us,time_us,'
for cell in stem,f32,last,{infer,train,backward} head,f32,last,{infer,backward}; do
    expect_line "^$cell(,$number){4},[a-z-]+,[0-9]+,dense$"
done
expect_line '^Efficiency over 5 cells'

expect 0 '^# view crop=2\+mixed$' "${cells[@]}" --name stem --pass backward --crop 2 --mixed-layouts
expect 0 '^PASSED: 1 of 1 cases' --device "$backend" --check --crop 2 --mixed-layouts --op max \
    --shape 2x16x30x30 --kernel 3 --stride 2 --pad 1 --dtype f32 --layout last --pass backward

# PoCL would otherwise compile each kernel again for its group size.
POCL_WORK_GROUP_SPECIALIZATION=0 \
    expect 0 '^PASSED: ([0-9]+) of \1 cases' --device "$backend" --check --seconds 0
expect_line '^Operators +adaptive_avg .* unpool [1-9]'
! grep -q '^Left out' <<<"$output" || fail "--seconds 0 must run the whole core"

# A run that is cut short says what it left out, and on a GPU that is no kernel family.
if [[ $backend != cpu ]]; then
    NNPOOL_CACHE_DIR='' POCL_KERNEL_CACHE=0 expect 0 '^PASSED' --device "$backend" --check --seconds 1
    grep -Eq '^Operators .* lp ([2-9]|[0-9]{2})' <<<"$output" ||
        expect_line '^Left out .*int8 max$'
    ! grep -q '^Device .*a GPU' <<<"$output" || expect_line '^spread-direct +[1-9]'
fi

# PoCL can be made a faulty driver: told that there is no NaN, it drops the tests for one.
if grep -q '^Driver .*\(PoCL\|Portable Computing\)' <<<"$output"; then
    NNPOOL_CACHE_DIR='' POCL_EXTRA_BUILD_FLAGS=-cl-finite-math-only \
        expect 1 '^FAILED: 0 of 1 cases' --device "$backend" --check --data special --generic \
        --op max --shape 2x9x99 --kernel 3 --dtype f32 --layout first --pass infer
    expect_line '^- max f32 first infer: the driver .* miscompiles nnpool_generic'
fi

# The reference's own long sums must be right.
if [[ $backend == opencl ]] && ! grep -q '^Limits .*no f64' <<<"$output"; then
    expect 0 '^PASSED' --device opencl --check --op adaptive_lp --p 2 --out 1 --shape 1x4x512x512 \
        --dtype f64 --layout first --pass infer
fi

if [[ $backend == cpu ]]; then
    expect 2 'line 3: op "mean"' --workloads <(sed s/adaptive_avg/mean/ "$workloads")
    # A cell that no memory can hold fails alone.
    expect 1 '^1 of 2 cells FAILED' --device cpu --dtype f32 --layout last --pass infer \
        --workloads <(sed s/2x16x30x30/99999x99999x99x99/ "$workloads")
    expect_line "^head +f32 +last +infer +$number +$number +$number +$number% +cpu$"
    # The rows of a CSV are written by a child process alone.
    output=$("${bench[@]}" "${cells[@]}" --pass infer --csv --jobs 2 2>&1 >/dev/full) &&
        fail "a full disk went unnoticed"
    expect_line '^nnpool-bench: cannot write the output$'
else
    expect 0 '^First call, no cache: .* compiles: [1-9]' "${cells[@]}" --latency --name stem --pass infer
    expect_line '^First call, warm disk cache: .* compiles: 0'
    expect_line "^Warm call, stem f32 last infer: $number us"
    expect_line '^200 image sizes, stem f32 last infer: [1-8] compiles'
    # These windows do not fit the smallest of the usual sizes.
    expect 0 '^200 image sizes, .*: [1-8] compiles' --device "$backend" --latency --dtype f32 \
        --layout last --pass infer --op fractional_max --shape 1x2x60 --kernel 2 --out 40
fi
