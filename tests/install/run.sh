#!/usr/bin/env bash
# run.sh [ROUTE...] builds and runs a program outside the checkout by each route, by default all.
# $NNPOOL_TEST_BUILD names a finished build to install from, which saves making one.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
all_routes=(abi symbols cmake pkg-config fetch tarball deb wheel)
build=${NNPOOL_TEST_BUILD:+$(realpath "$NNPOOL_TEST_BUILD")}
version=$(sed -n 's/^#define NNPOOL_VERSION "\(.*\)"/\1/p' "$root/include/nnpool/nnpool.h")
major=${version%%.*}
soname=libnnpool.so.$major
abi=$root/tests/install/abi

fail() {
    echo "$*" >&2
    exit 1
}

# ---- What the routes share, each made when first needed ------------------------------------------

need_build() {
    [[ ! -d $build ]] || return 0
    cmake -S "$root" -B "$build" -DNNPOOL_TESTS=OFF
    cmake --build "$build"
}

# It is moved once installed, so that nothing can depend on where it was.
need_prefix() {
    [[ ! -d $prefix ]] || return 0
    need_build
    cmake --install "$build" --prefix "$work/installed"
    mv "$work/installed" "$prefix"
}

# The working tree as a commit, with the changes that the checkout has not committed.
need_repository() {
    [[ ! -d $repository ]] || return 0
    local git=(git --git-dir="$repository" --work-tree="$root" -c user.name=test -c user.email=)
    git init --quiet --bare --initial-branch=main "$repository"
    "${git[@]}" add --all
    "${git[@]}" commit --quiet --no-gpg-sign --no-verify --message=snapshot
}

# pack GENERATOR leaves a package in the current folder.
pack() {
    need_build
    cpack --config "$build/CPackConfig.cmake" -G "$1" -B "$PWD"
}

library_dir() {
    dirname "$(find "$1" -name libnnpool.a)"
}

# ---- Checks --------------------------------------------------------------------------------------

# Runs a consumer, which checks its own results, and sees that it reached the back ends.
pools() {
    local output
    output=$("$@")
    echo "$output"
    for backend in cpu opencl cuda; do
        [[ cpu,${NNPOOL_TEST_REQUIRE:-} != *$backend* || $output == *"pooled on $backend"* ]] ||
            fail "$* did not pool on $backend"
    done
}

pools_shared() {
    [[ $(readelf --dynamic "$1") == *"[$soname]"* ]] || fail "$1 does not need $soname"
    pools "$1"
}

pools_static() {
    [[ $(readelf --dynamic "$1") != *"[libnnpool"* ]] || fail "$1 needs the shared library"
    pools "$1"
}

# exports_the_header NM_FLAG LIBRARY
exports_the_header() {
    python3 "$abi/abi.py" functions | sort >declared
    nm --defined-only --portability "$@" | awk 'NF > 1 { print $1 }' | sort >exported
    diff declared exported || fail "$2 does not export exactly the header's functions"
    ! grep -v '^nnpool_' exported || fail "$2 exports names without the prefix"
}

# build_with_cmake PREFIX LANGUAGE makes LANGUAGE/with-nnpool and LANGUAGE/with-static.
build_with_cmake() {
    cmake -S "$sources/package" -B "$2" -DCMAKE_PREFIX_PATH="$1" -DLANGUAGE="$2" \
        -DVERSION="$version" -DMAJOR="$major"
    cmake --build "$2"
}

# build_with_pkg_config PREFIX PROGRAM [--static] [LINKER FLAG...]
build_with_pkg_config() {
    local -x PKG_CONFIG_LIBDIR PKG_CONFIG_PATH=
    local query=(--cflags --libs) program=$2 flags
    PKG_CONFIG_LIBDIR=$(library_dir "$1")/pkgconfig
    shift 2
    [[ ${1:-} != --static ]] || { query+=("$1") && shift; }
    flags=$(pkg-config "${query[@]}" "nnpool = $version")
    # shellcheck disable=SC2086 # it is a list
    "${CC:-cc}" "$sources/consumer/main.c" -o "$program" "$@" $flags
}

# An unpacked package has the headers, a library that pools, and a benchmark that runs.
check_unpacked() {
    diff --recursive "$root/include/nnpool" "$1/include/nnpool"
    build_with_cmake "$1" C
    pools_shared C/with-nnpool
    pools_static C/with-static
    "$1/bin/nnpool-bench" --device cpu --check --op max --shape 2x3x8x8 --kernel 2
    "$1/bin/nnpool-tune" --version
    for workloads in "$root"/bench/workloads/*.tsv; do
        cmp "$workloads" "$1/share/nnpool/${workloads##*/}"
    done
}

# ---- Routes --------------------------------------------------------------------------------------

route_abi() {
    python3 "$abi/abi.py" check
    python3 -B "$abi/mutations.py"
}

route_symbols() {
    need_prefix
    exports_the_header --dynamic "$(library_dir "$prefix")/$soname"
    exports_the_header --extern-only "$(library_dir "$prefix")/libnnpool.a"
}

route_cmake() {
    need_prefix
    ! grep -rlF -e "$root" -e "$build" -e "$work/installed" -I "$prefix" ||
        fail "those installed files name a folder of this build"
    build_with_cmake "$prefix" CXX
    pools_shared CXX/with-nnpool
    pools_static CXX/with-static
    for standard in 11 14 17 20; do
        "${CXX:-c++}" -std=c++$standard -Wall -Wextra -pedantic-errors -Werror -fsyntax-only \
            -I"$prefix/include" -xc++ - <<<'#include <nnpool/nnpool.h>'
    done
}

route_pkg-config() {
    need_prefix
    build_with_pkg_config "$prefix" shared
    LD_LIBRARY_PATH=$(library_dir "$prefix") pools_shared ./shared
    build_with_pkg_config "$prefix" static --static -l:libnnpool.a -Wl,--as-needed
    pools_static ./static
}

# The parent's settings would spoil the static library's symbols and NaNs, if they reached them.
# The objects are compiled once: the later settings only link them again.
route_fetch() {
    need_repository
    cmake -S "$sources/parent" -B parent -DURL="file://$repository" -DCMAKE_BUILD_TYPE= \
        -DCMAKE_C_FLAGS=-ffast-math -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
    cmake --build parent
    pools_static parent/with-nnpool

    local flags expected="-I$PWD/parent/_deps/nnpool-src/include"
    flags=$(grep '"command".*with-nnpool' parent/compile_commands.json | grep -oE ' -[^ ]+' |
        grep -vE '^ -(o|c|ffast-math|flto.*|fno-fat-lto-objects)$')
    [[ $flags == " $expected" ]] || fail "the parent is compiled with $flags, not only $expected"
    [[ $(ctest --test-dir parent --show-only) == *"Total Tests: 0"* ]] || fail "there are tests"
    cmake --install parent --prefix "$PWD/unasked"
    [[ ! -e unasked && ! -e parent/CPackConfig.cmake ]] || fail "it installs or packs unasked"

    # Asked to, it installs nnpool, and here the static library alone.
    cmake parent -DNNPOOL_INSTALL=ON
    cmake --build parent
    cmake --install parent --prefix "$PWD/asked"
    exports_the_header --extern-only "$(library_dir asked)/libnnpool.a"
    build_with_cmake "$PWD/asked" C
    pools_static C/with-nnpool
    pools_static C/with-static
    build_with_pkg_config "$PWD/asked" static
    pools_static ./static

    cmake parent -DNNPOOL_INSTALL=OFF -DBUILD_SHARED_LIBS=ON
    cmake --build parent
    pools_shared parent/with-nnpool
}

route_tarball() {
    pack TGZ
    mkdir unpacked
    tar --extract --file nnpool-"$version"-*.tar.gz --directory unpacked
    check_unpacked "$PWD"/unpacked/nnpool-*
}

route_deb() {
    pack DEB
    local deb=(nnpool_"$version"_*.deb) depends
    dpkg-deb --raw-extract "${deb[0]}" root
    check_unpacked "$PWD/root/usr"

    depends=$(dpkg-deb --field "${deb[0]}" Depends)
    [[ $depends == *libc6* && ! $depends =~ nnpool|opencl|cuda|nvidia ]] || fail "Depends: $depends"
    grep -x "libnnpool $major nnpool (>= $version)" root/DEBIAN/shlibs
    # A trigger, or from an older CPack a call in postinst and postrm.
    grep --recursive ldconfig root/DEBIAN || fail "the package does not have ldconfig run"
}

# `build` makes an sdist, and the wheel from that.
route_wheel() {
    need_repository
    git clone --quiet "$repository" checkout
    python3 -m venv tools
    python3 -m venv --without-pip fresh
    local -x PIP_NO_COMPILE=1 PIP_DISABLE_PIP_VERSION_CHECK=1
    tools/bin/pip install build
    tools/bin/python -m build --outdir dist checkout
    rm -rf checkout
    tools/bin/pip --python fresh/bin/python install dist/nnpool-"$version"-py3-none-*.whl
    pools fresh/bin/python -I "$sources/consumer/main.py"
}

# --------------------------------------------------------------------------------------------------

(($#)) || set -- "${all_routes[@]}"
for route; do
    [[ $(type -t "route_$route") == function ]] ||
        fail "install: there is no route \"$route\", only ${all_routes[*]}"
done

work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
build=${build:-$work/build} prefix=$work/moved repository=$work/nnpool.git sources=$work/sources
cp -r "$root/tests/install" "$sources"
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL XDG_CACHE_HOME=$work/cache POCL_WORK_GROUP_SPECIALIZATION=0

failed=()
for route; do
    start=$SECONDS
    mkdir -p "$work/$route"
    # In the condition of an `if`, the route would go on past a command that fails.
    set +e
    (
        set -e
        cd "$work/$route"
        "route_$route"
    ) &>"$work/$route.log"
    status=$?
    set -e
    if ((status)); then
        tail -n 100 "$work/$route.log"
        failed+=("$route")
    fi
    echo "install: $route $( ((status)) && echo FAILED || echo passed) in $((SECONDS - start)) s"
done
((${#failed[@]} == 0)) || fail "install: failed: ${failed[*]}"
