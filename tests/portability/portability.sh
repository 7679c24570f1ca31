# shellcheck shell=bash
# `./run portability`, which sources this. docs/devices.md says what each part shows.

# shellcheck disable=SC2154 # ./run sets $root, $build and $jobs

here=$root/tests/portability
programs=$build/tests/portability
tools=$build/portability
logs=$tools/oclgrind-logs
parts=(sources rusticl intel-cpu oclgrind amd intel-gpu nvrtc)

# shellcheck source=tests/portability/install.sh
source "$here/install.sh"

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
    local program suite selection
    while read -r program suite selection; do
        printf '%s\0' "OCLGRIND_LOG=$logs/$suite-${selection%/*}" "$build/tests/$program" \
            "$suite" opencl "$selection"
    done | xargs -0 -n 5 -P "$jobs" env 2>&1 |
        grep --line-buffered -v 'warnings\? generated\|^MESA: warning'
}

# The selection holds every family under each driver, and its tests check which one ran.
run_suite() {
    if [[ $sample == all ]]; then
        ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error \
            --label-regex '^opencl$' --label-exclude 'huge|examples'
        return
    fi
    run_tests <<'TESTS'
nnpool-tests families one_of_each_family
portability/nnpool-portability-tests samples generic_kernels
nnpool-tests parity backward_is_the_adjoint_on_tuned_kernels
TESTS
}

part_rusticl() {
    local probe
    provide_rusticl
    select_implementation rusticl opencl:rusticl
    # It runs no kernel in groups of more than 32.
    export RUSTICL_ENABLE=llvmpipe NNPOOL_TEST_GROUP_SIZE=32 MESA_SHADER_CACHE_DIR=$tools/mesa-cache
    # These loop more than 65,535 times in one work-item: see probes/rusticl-long-loop.cl.
    local too_long=(long_sums_stay_within_the_bound:{5,8,11,35,38,41}
        the_largest_window_index_is_an_index:5 extreme_shapes_stay_on_tuned_kernels:8
        never_compile_serves_other_windows_of_a_prepared_pass:{0,1,2}
        the_result_is_right_after_refused_launches:{2,3})
    export NNPOOL_TEST_SKIP=${too_long[*]}
    for probe in "$here"/probes/rusticl-*.cl; do
        echo "${probe##*/}: $("$programs/nnpool-try-kernel" <"$probe" 2>/dev/null || true)"
    done
    run_suite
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

# compile_for COUNT GPU...: by default, so many kernels of each family and driver.
compile_for() {
    local count=${sample:-$1} gpu folder passed=true
    shift
    PATH=$programs:$PATH
    for gpu; do
        folder=$tools/kernels/$gpu
        rm -rf "$folder"
        mkdir -p "$folder"
        nnpool-write-kernels "$gpu" "$count" "$folder" "$root"/bench/workloads*.tsv >"$folder.log" ||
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
            [[ " ${parts[*]} " == *" $1 "* ]] || die "\"$1\" is not --all, --kernels=N or one of: ${parts[*]}"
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
