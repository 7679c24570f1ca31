# shellcheck shell=bash
# `./run portability`, which sources this. docs/devices.md says what each part shows.

# shellcheck disable=SC2154 # ./run sets $root, $build and $jobs

here=$root/tests/portability
programs=$build/tests/portability
tools=$build/portability
logs=$tools/oclgrind-logs
parts=(sources rusticl rusticl-25 rusticl-newest intel-cpu oclgrind amd comgr mesa-gpus intel-gpu nvrtc
    arm windows)

# shellcheck source=tests/portability/install.sh
source "$here/install.sh"
# shellcheck source=tests/portability/cross/cross.sh
source "$here/cross/cross.sh"

die() {
    say "$@"
    exit 1
}

# ---- Implementations that run kernels ----

# select_implementation NAME SELECTOR: the tests see that one alone, and fail if it is not there.
select_implementation() {
    export OCL_ICD_VENDORS=$tools/vendors/$1 NNPOOL_TEST_DEVICE=$2 NNPOOL_TEST_REQUIRE=opencl
}

# Reads lines of PROGRAM SUITE SELECTION, and runs them side by side. Each has a log for Oclgrind.
run_tests() {
    local program suite selection launcher
    read -r -a launcher <<<"${NNPOOL_TEST_LAUNCHER:-}"
    while read -r program suite selection; do
        printf '%s\0' "OCLGRIND_LOG=$logs/$suite-${selection%/*}" "${launcher[@]}" \
            "$build/tests/$program" "$suite" opencl "$selection"
    done | xargs -0 -n $((5 + ${#launcher[@]})) -P "$jobs" env 2>&1 |
        grep --line-buffered -v 'warnings\? generated\|^MESA: warning\|^=== Rusticl warning'
}

# The selection holds every family under each mapping, and its tests check which one ran.
run_suite() {
    if [[ $sample == all ]]; then
        ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error \
            --label-regex '^opencl$' --label-exclude 'huge|examples'
        return
    fi
    if [[ ${compiles_slowly:-} ]]; then # the first rows are the slide and the route, which unroll most
        {
            echo portability/nnpool-portability-tests samples tuned_kernels:0
            printf 'nnpool-tests families one_of_each_family:%d\n' {0..3}
        } | run_tests
        return
    fi
    run_tests <<'TESTS'
nnpool-tests families one_of_each_family
portability/nnpool-portability-tests samples generic_kernels
nnpool-tests parity backward_is_the_adjoint_on_tuned_kernels
TESTS
}

# run_on_rusticl NAME shows which of the known faults it has, and runs the tests.
run_on_rusticl() {
    local probe
    select_implementation "$1" opencl:rusticl
    export RUSTICL_ENABLE=llvmpipe MESA_SHADER_CACHE_DIR=$tools/mesa-cache
    for probe in "$here"/probes/rusticl-*.cl; do
        echo "${probe##*/}: $(${NNPOOL_TEST_LAUNCHER:-} "$programs/nnpool-try-kernel" <"$probe" 2>/dev/null || true)"
    done
    run_suite
}

part_rusticl() {
    provide_rusticl
    export NNPOOL_TEST_GROUP_SIZE=32 # it runs no kernel in larger groups
    compiles_slowly=1 run_on_rusticl rusticl
    echo portability/nnpool-portability-tests long_loops a_long_window_is_right_or_refused:0 | run_tests
}

part_rusticl_25() {
    provide_rusticl_of trixie
    compiles_slowly=1 run_on_rusticl rusticl-trixie
}

part_rusticl_newest() {
    provide_rusticl_of sid
    run_on_rusticl rusticl-sid
}

part_intel_cpu() {
    local probe
    provide_intel_cpu
    select_implementation intel-cpu 'opencl:intel(r) opencl'
    for probe in "$here"/probes/rusticl-*.cl; do
        "$programs/nnpool-try-kernel" <"$probe" >/dev/null || die "$probe is itself at fault"
    done
    run_suite
}

# Oclgrind reports to a log, and lets the program go on as if all were well.
part_oclgrind() {
    local probe shard shards=$((4 * jobs))
    provide_oclgrind
    select_implementation oclgrind opencl:oclgrind
    export OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 OCLGRIND_NUM_THREADS=1
    rm -rf "$logs"
    mkdir "$logs"
    for probe in "$here"/probes/oclgrind-*.cl; do
        OCLGRIND_LOG=$logs/probe "$programs/nnpool-try-kernel" <"$probe" >/dev/null
        [[ -s $logs/probe ]] || die "Oclgrind did not notice the fault in $probe"
        rm "$logs/probe"
    done
    for ((shard = 1; shard <= shards; shard++)); do
        echo "portability/nnpool-portability-tests samples $shard/$shards"
    done | run_tests
    ! find "$logs" -type f -size +0 -exec head -v -n 40 {} + | grep '' || die "Oclgrind found faults"
}

# ---- Compilers ----

# compile_for COUNT GPU...: by default, so many kernels of each family and mapping.
compile_for() {
    local count=${sample:-$1} gpu folder passed=true
    shift
    PATH=$programs:$PATH
    for gpu; do
        folder=$tools/kernels/$gpu
        rm -rf "$folder"
        mkdir -p "$folder"
        nnpool-write-kernels "$gpu" "$count" "$folder" "$root"/bench/workloads/*.tsv >"$folder.log" ||
            die "$(<"$folder.log")"
        printf '%s\0' "$folder"/* | xargs -0 -n 1 -P "$jobs" "$here/compile.sh" "$gpu" \
            >>"$folder.log" || passed=false
        awk -v gpu="$gpu:" '/planner picks/ { picks = $5; next } /^1 tests/ { next }
            $1 != gpu { print; next } { compiled++; if ($3 + 0 > most) most = $3 }
            END { print gpu, compiled + 0, "kernels compiled, of", picks, "that the planner picks" \
                (most ? "; at most " most " vector registers" : "") }' "$folder.log"
    done
    $passed
}

part_amd() {
    provide_amd
    compile_for 2 gfx90a gfx1030
}

part_comgr() {
    provide_comgr
    compile_for 3 gfx942 gfx1100 gfx1201
}

part_mesa_gpus() {
    provide_rusticl_of sid
    export OCL_ICD_VENDORS=$tools/vendors/rusticl-sid MESA_SHADER_CACHE_DIR=$tools/mesa-cache
    export STUB_FENCES=$programs/libnnpool_stub_fences.so
    compile_for 3 radeonsi freedreno asahi
}

part_intel_gpu() {
    provide_intel_gpu
    compile_for 1 dg2 tgllp
}

part_nvrtc() {
    [[ -x $programs/nnpool-compile-cuda ]] || die "the build has no CUDA back end"
    compile_for 1 sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120
}

# ---- What no code may use ----

part_sources() {
    local sub_groups='sub_?group_|__shfl|shfl\.|__syncwarp|__ballot|warpSize'
    ! grep -rnE "$sub_groups" "$root"/{cl,cu,include/kernel} || die "a kernel uses sub-groups"
    ! grep -rn clCreateSubBuffer "$root/host" || die "the library makes sub-buffers"
}

portability() {
    local sample='' chosen=() failed=() part status
    while (($#)); do
        case $1 in
        --all) sample=all ;;
        --kernels=[1-9]*) sample=${1#*=} ;;
        *)
            [[ " ${parts[*]} " == *" $1 "* ]] ||
                die "\"$1\" is not --all, --kernels=N or one of: ${parts[*]}"
            chosen+=("$1")
            ;;
        esac
        shift
    done
    ((${#chosen[@]})) || chosen=("${parts[@]}")
    has apt-get || die "the implementations are Debian's packages, and this system has no apt-get"
    mkdir -p "$tools"
    for part in "${chosen[@]}"; do
        printf '\n---- %s (at %d s)\n' "$part" "$SECONDS"
        # Each part has a shell of its own. Within `||`, that would ignore its errors.
        set +e
        (
            set -e
            "part_${part//-/_}"
        )
        status=$?
        set -e
        ((status == 0)) || failed+=("$part")
    done
    ((${#failed[@]} == 0)) || die "portability failed: ${failed[*]}"
    say "portability passed in $SECONDS s: ${chosen[*]}"
}
