# shellcheck shell=bash
# The parts that build for another system, and run there emulated. portability.sh sources this.

# shellcheck disable=SC2154 # portability.sh sets $root, $build, $here, $tools, $jobs and $sample

provide_check_source() {
    [[ ! -d $tools/check-source ]] || return 0
    local state=$tools/check-apt
    use_private_apt "$state" deb-src bookworm
    (cd "$state" && "${private_apt[@]}" source --download-only check)
    mkdir "$state/unpacked"
    tar -xf "$state"/check_*.orig.tar.* -C "$state/unpacked" --strip-components=1
    mv "$state/unpacked" "$tools/check-source"
    rm -r "$state"
}

# Debian has no Check for Windows, so each system's is built here.
provide_check_for() {
    local prefix=$tools/check-$1
    export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
    [[ ! -f $PKG_CONFIG_LIBDIR/check.pc ]] || return 0
    provide_check_source
    say "building Check for $1"
    cmake -S "$tools/check-source" -B "$prefix/build" --toolchain "$here/cross/$1.cmake" \
        -DCMAKE_INSTALL_PREFIX="$prefix" -DBUILD_TESTING=OFF -DHAVE_SUBUNIT=0 >"$prefix.log"
    cmake --build "$prefix/build" --parallel "$jobs" --target install &>>"$prefix.log"
    rm -f "$prefix"/lib/libcheck*.{so*,dll.a} # so that the tests link the static one
}

# cross_build SYSTEM TARGET... builds into $tools/SYSTEM, with the back ends of the native build.
cross_build() {
    local system=$1 cuda_headers
    shift
    provide_check_for "$system"
    # A cross compiler must not see the rest of /usr/include.
    mkdir -p "$tools/opencl-headers"
    ln -sfn /usr/include/CL "$tools/opencl-headers/CL"
    cuda_headers=$(sed -n 's/^NNPOOL_CUDA_INCLUDE_DIR:[A-Z]*=//p' "$build/CMakeCache.txt")
    cmake -S "$root" -B "$tools/$system" --toolchain "$here/cross/$system.cmake" -DNNPOOL_WERROR=ON \
        -DNNPOOL_OPENCL_INCLUDE_DIR="$tools/opencl-headers" -DNNPOOL_CUDA_INCLUDE_DIR="$cuda_headers" \
        -DCMAKE_DISABLE_FIND_PACKAGE_{OpenCL,CUDAToolkit,CLBlast}=ON >"$tools/$system.log"
    cmake --build "$tools/$system" --parallel "$jobs" --target "$@" >>"$tools/$system.log"
}

# cross_test SYSTEM SAMPLE ALL runs the tests whose names match one of the two patterns.
cross_test() {
    ctest --test-dir "$tools/$1" --parallel "$jobs" --output-on-failure --no-tests=error \
        --tests-regex "^($([[ $sample == all ]] && echo "$3" || echo "$2"))\$" \
        --label-exclude 'huge|faults|bench|examples' --exclude-regex 'avx2|baseline|dlpack'
}

part_arm() {
    install_missing gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    export NNPOOL_TEST_REQUIRE=cpu
    # QEMU itself aborts when the child of a process with threads starts its own.
    export NNPOOL_TEST_SKIP=cpu_has_threads_in_a_forked_child:0
    cross_build arm nnpool-tests nnpool-internal-tests
    cross_test arm 'cpu\.(literal|integers|vectors)' 'cpu\..*'
}

# ---- Windows ----

check_dll_exports() {
    diff <(grep -oP '^NNPOOL_API [^(]*\Knnpool_\w+(?=\()' "$root/include/nnpool/nnpool.h" | sort) \
        <(x86_64-w64-mingw32-objdump -p "$tools/windows/nnpool.dll" |
            sed -n '/Name Pointer\] Table/,/^$/s/^\t\[ *[0-9]*\] //p' | sort) ||
        die "nnpool.dll must export the header's functions, and no other"
}

# ./run lint sees only the files of the native build.
lint_windows_files() {
    (cd "$root" && git ls-files -z '*/windows/*.c' '*/win32.c') |
        xargs -0 -I{} -P "$jobs" clang-tidy --quiet -p "$tools/windows" --extra-arg=-fno-caret-diagnostics \
            --extra-arg=--target=x86_64-w64-mingw32 "$root/{}"
}

try_windows_tools() {
    local profile=$tools/windows/tuned.profile layers=$root/bench/tests/small.tsv
    local cells=(--device opencl --dtype f32 --layout last --pass infer)
    wine "$tools/windows/nnpool-bench.exe" --check --device cpu --seconds 0 | grep PASSED
    wine "$tools/windows/nnpool-bench.exe" --workloads "$layers" "${cells[@]}" | grep '^Efficiency'
    rm -f "$profile"
    wine "$tools/windows/nnpool-tune.exe" --workloads "$layers" "${cells[@]}" --start default \
        --seconds 15 --output "$profile" | tee "$profile.log"
    grep -qE 'in [1-9][0-9]* measurements, of which 0 failed' "$profile.log"
}

# The package as a wheel would hold it, under Windows's own Python.
try_windows_python() {
    local python=$tools/windows-python site=$tools/windows/site
    if [[ ! -d $python/Lib/site-packages/numpy ]]; then
        say "installing Python for Windows into $tools"
        install_missing python3-pip
        rm -rf "$python"
        micromamba create --quiet --yes --no-pyc --platform win-64 --prefix "$python" \
            --override-channels --channel conda-forge python=3.11
        python3 -m pip install --quiet --target "$python/Lib/site-packages" --platform win_amd64 \
            --python-version 3.11 --only-binary :all: numpy==1.26.4
    fi
    rm -rf "$site"
    mkdir "$site"
    cp -r "$root/python/nnpool" "$site"
    cp "$tools/windows/nnpool.dll" "$site/nnpool/libnnpool.pyd"
    PYTHONPATH=$site WINEPATH=$python/Library/bin wine "$python/python.exe" "$here/cross/loader.py" |
        cat # Python for Windows needs real streams
}

part_windows() {
    install_missing gcc-mingw-w64-x86-64-win32 wine wine64 clang-tidy git
    export WINEPREFIX=$tools/wine WINEDEBUG=-all NNPOOL_TEST_REQUIRE=cpu,opencl
    # Wine passes OpenCL on to this system's PoCL, which does not see what the tests set.
    export POCL_CACHE_DIR=$build/tests/scratch/pocl POCL_WORK_GROUP_SPECIALIZATION=0
    cross_build windows all
    check_dll_exports
    lint_windows_files
    cc -D_GNU_SOURCE -Wall -Wextra -Werror -shared -fPIC "$here/cross/keep_signals.c" \
        -o "$tools/keep_signals.so"
    export LD_PRELOAD=$tools/keep_signals.so
    wineboot --init &>/dev/null
    cross_test windows 'cpu\.(literal|bytes|devices)|.*\.win32|opencl\.(parity\.1|devices)' \
        '(cpu|opencl|host)\..*'
    try_windows_tools
    [[ $sample != all ]] || try_windows_python
}
