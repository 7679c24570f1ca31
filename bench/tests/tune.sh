#!/usr/bin/env bash
# Runs nnpool-tune as a user would, on PoCL, which can be made a faulty driver.
# Usage: tune.sh NNPOOL-TUNE NNPOOL-BENCH
set -euo pipefail
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
mkdir "$home/tmp"
export XDG_CONFIG_HOME=$home TMPDIR=$home/tmp POCL_WORK_GROUP_SPECIALIZATION=0
unset NNPOOL_PROFILE
tune=$1
bench=$2

fail() {
    echo "FAILED: $1"
    exit 1
}

# expect STATUS PATTERN COMMAND... checks the exit status, and looks for a line in the output.
expect() {
    local wanted=$1 pattern=$2 status=0 output
    shift 2
    output=$("$@" 2>&1) || status=$?
    echo "$output"
    [[ $status == "$wanted" ]] || fail "wanted exit status $wanted, got $status"
    grep -Eq -- "$pattern" <<<"$output" || fail "wanted a line that matches $pattern"
}

await_line() {
    until grep -Eq -- "$1" "$home/log"; do
        kill -0 "$tuner" || fail "it ended with no line that matches $1: $(cat "$home/log")"
        sleep 0.05
    done
}

expect 0 '^Usage: nnpool-tune' "$tune" --help
expect 2 'unknown argument "--minutes"' "$tune" --minutes 3
expect 2 'cpu has nothing to tune' "$tune" --device cpu
expect 2 "cannot open $home/none" "$tune" --device cpu --workloads "$home/none"
[[ $("$bench" --list) == *"Portable Computing"* ]] || exit 77

printf 'name\top\tshape\tkernel\r\nmine\tmax\t2x8x64x64\t2\r\n' >"$home/layers"
cell=(--device opencl:portable --workloads "$home/layers" --dtype f32 --layout last --pass infer --jobs 1)
expect 2 '"nonesuch" is no file' "$tune" "${cell[@]}" --start nonesuch
expect 2 'is not a plain file' "$tune" "${cell[@]}" --output "$home"
expect 2 "cannot write $home/layers/mine" "$tune" "${cell[@]}" --output "$home/layers/mine"

# What it shows is a profile.
"$tune" --device opencl:portable --show >"$home/shown"
expect 0 "^# In use: $home/shown" "$tune" --device opencl:portable --show --start "$home/shown"

# A whole run judges its result.
echo earlier >"$home/whole"
expect 0 '^Efficiency on [0-9]+ cells? of layers that it did not tune on: ' \
    "$tune" "${cell[@]}" --seconds 2 --output "$home/whole"
grep -qx earlier "$home"/whole* || fail "the earlier file was lost"

# A worker dies, and then the user presses Ctrl-C. What it started from is its best so far.
printf 'nnpool-profile 1\nspan_bytes = 2048\n' >"$home/start"
"$tune" "${cell[@]}" --start "$home/start" --output "$home/best" >"$home/log" 2>&1 &
tuner=$!
await_line 'trying'
worker=$(grep -ls "^PPid:\s*$tuner$" /proc/[0-9]*/status || true)
kill -KILL "${worker//[^0-9]/}"
await_line 'the process died'
kill -INT "$tuner" || true
wait "$tuner" || fail "it did not survive: $(cat "$home/log")"
grep -qx 'span_bytes = 2048' "$home/best" || fail "its best was not saved"
expect 0 "^# .* profile $home/best " "$bench" "${cell[@]}" --profile "$home/best"

# With a compiler that builds nothing, there is nothing to save.
POCL_EXTRA_BUILD_FLAGS=-Dnnpool_slide=1 expect 1 'every measurement of the result failed' \
    "$tune" "${cell[@]}" --seconds 1
[[ -z $(find "$home/nnpool" "$TMPDIR" -mindepth 1) ]] || fail "it left files behind"
