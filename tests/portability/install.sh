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

provide_intel_gpu() {
    unpack_driver intel-opencl-icd
    PATH=$tools/intel-opencl-icd/usr/bin:$PATH
    LD_LIBRARY_PATH=$(echo "$tools"/intel-opencl-icd/usr/lib/*-linux-gnu)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH
}
