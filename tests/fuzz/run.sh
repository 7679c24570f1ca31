#!/usr/bin/env bash
# run.sh [SECONDS [TARGET...]] builds the fuzzers under ASan and UBSan and runs each for so long.
# Corpora, logs and failing inputs stay in build/fuzz. $NNPOOL_TEST_SEED seeds the runs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$root/build/fuzz
seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]})) || targets=(descriptors views selectors workloads)
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "fuzz: SECONDS must be a whole number above 0, not \"$seconds\"" >&2
    exit 2
fi

cmake -S "$root" -B "$build" -DNNPOOL_FUZZ=ON -DNNPOOL_TOOLS=OFF -DNNPOOL_CUDA=OFF \
    -DNNPOOL_OPENCL=OFF -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER=clang \
    -DCMAKE_C_FLAGS="-O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all" \
    ${NNPOOL_WERROR:+"-DNNPOOL_WERROR=$NNPOOL_WERROR"} >&2
cmake --build "$build" --parallel "$(nproc)" --target fuzzers >&2

mkdir -p "$build"/corpus/{descriptors,views,selectors,workloads}
for file in "$root"/bench/workloads/*.tsv; do
    grep -v '^#' "$file" | sed -n 1,6p >"$build/corpus/workloads/${file##*/}"
done
for selector in auto cuda:1 opencl:gpu opencl:intel cpu; do
    printf %s "$selector" >"$build/corpus/selectors/$selector"
done

fuzz() {
    local log=$build/$1.log
    if UBSAN_OPTIONS=print_stacktrace=1 "$build/tests/fuzz/fuzz-$1" "$build/corpus/$1" \
        -seed="${NNPOOL_TEST_SEED:-1}" -max_total_time="$seconds" -max_len=1024 -len_control=0 \
        -timeout=60 -artifact_prefix="$build/$1-" &>"$log"; then
        echo "$1: $(tail -n 1 "$log")"
    else
        grep -v '^#[0-9]' "$log"
        echo "$1: FAILED; to replay it, run $build/tests/fuzz/fuzz-$1 on the file named above"
        return 1
    fi
}

export -f fuzz
export build seconds
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$0"'
