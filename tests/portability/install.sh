# shellcheck shell=bash
# Provides the implementations and compilers. portability.sh sources this.
#
# No driver is registered with the system, where every OpenCL program would find it: each has a
# folder of its own under $tools/vendors, for OCL_ICD_VENDORS to name.

# shellcheck disable=SC2154 # portability.sh sets $tools

install_missing() {
    local package missing=()
    for package; do
        dpkg -s "$package" &>/dev/null || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    apt_install "${missing[@]}" >/dev/null
}

# Installs what a driver's package depends on, and unpacks the package itself into $tools/PACKAGE.
unpack_driver() {
    local package=$1 needs
    apt-cache show "$package" &>/dev/null || apt_install >/dev/null # which fetches the lists
    mapfile -t needs < <(apt-get install --simulate --no-install-recommends "$package" |
        awk -v driver="$package" '$1 == "Inst" && $2 != driver { print $2 }')
    install_missing "${needs[@]}"
    [[ ! -d $tools/$package ]] || return 0
    say "unpacking $package into $tools"
    (cd "$tools" && apt-get -qq download "$package")
    dpkg-deb --extract "$tools/$package"_*.deb "$tools/$package"
    rm "$tools/$package"_*.deb
}

register() {
    mkdir -p "$tools/vendors/$1"
    echo "$2" >"$tools/vendors/$1/$1.icd"
}

provide_rusticl() {
    unpack_driver mesa-opencl-icd
    register rusticl "$(echo "$tools"/mesa-opencl-icd/usr/lib/*/libRusticlOpenCL.so.1)"
}

# use_private_apt FOLDER deb|deb-src RELEASE sets $private_apt to an apt-get that knows only that
# release, takes nothing for installed, and keeps all its files in the folder.
use_private_apt() {
    local mirror
    install_missing debian-archive-keyring
    mkdir -p "$1"/{lists,archives}/partial
    # shellcheck disable=SC2016 # the $(...) is apt's
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "$2 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $3 main" >"$1/sources.list"
    private_apt=(apt-get -qq -o Dir::Etc::SourceList="$1/sources.list" -o Dir::Cache="$1"
        -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$1/lists"
        -o Dir::State::Status=/dev/null -o Debug::NoLocking=1)
    "${private_apt[@]}" update
}

# A later Debian's Mesa needs that release's libc, LLVM and headers, each at its own path in /usr. So
# all that it depends on is unpacked, and $NNPOOL_TEST_LAUNCHER shows that /usr to the tests alone.
provide_rusticl_of() {
    local release=$1 tree=$tools/debian-$1 package
    install_missing bubblewrap
    if [[ ! -d $tree/usr ]]; then
        say "unpacking the Mesa of Debian $release into $tools"
        rm -rf "$tree"
        use_private_apt "$tree/apt" deb "$release"
        "${private_apt[@]}" install --download-only --no-install-recommends mesa-opencl-icd libsubunit0 \
            mesa-drm-shim
        for package in "$tree"/apt/archives/*.deb; do
            dpkg-deb --extract "$package" "$tree/apt/unpacked"
        done
        mv "$tree/apt/unpacked/usr" "$tree"
        rm -r "$tree/apt"
    fi
    register "rusticl-$release" libRusticlOpenCL.so.1
    export NNPOOL_TEST_LAUNCHER="bwrap --dev-bind / / --ro-bind $tree/usr /usr"
}

provide_intel_cpu() {
    local prefix=$tools/intel-opencl-rt
    if [[ ! -d $prefix/etc/OpenCL/vendors ]]; then
        has micromamba || die "Intel's CPU runtime comes from conda-forge: please install micromamba"
        say "installing intel-opencl-rt into $tools"
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge intel-opencl-rt=2026.2
    fi
    register intel-cpu "$(<"$prefix/etc/OpenCL/vendors/intel-ocl-cpu.icd")"
}

provide_oclgrind() {
    install_missing oclgrind
    register oclgrind /usr/lib/oclgrind/liboclgrind-rt-icd.so
}

provide_amd() {
    install_missing clang-15 rocm-device-libs
    ROCM_DEVICE_LIBS=$(dirname "$(dpkg -L rocm-device-libs | grep -F /ocml.bc)")
    export ROCM_DEVICE_LIBS
}

provide_comgr() {
    local prefix=$tools/comgr headers=libclang-common-19-dev
    export COMGR_LIBRARY=$prefix/lib/libamd_comgr.so
    if [[ ! -f $COMGR_LIBRARY ]]; then
        has micromamba || die "comgr comes from conda-forge: please install micromamba"
        say "installing rocm-comgr into $tools"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
            rocm-comgr=6.3.3
    fi
    unpack_driver $headers
    COMGR_HEADERS=$tools/$headers/usr/lib/llvm-19/lib/clang/19/include
    export COMGR_HEADERS
}

provide_intel_gpu() {
    unpack_driver intel-opencl-icd
    PATH=$tools/intel-opencl-icd/usr/bin:$PATH
    LD_LIBRARY_PATH=$(echo "$tools"/intel-opencl-icd/usr/lib/*-linux-gnu)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH
}
