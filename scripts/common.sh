# shellcheck shell=bash
# What the scripts share. Sourcing this moves to the repository's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
# Mesa complains on stderr without it.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-${TMPDIR:-/tmp}}
# Tools, and build folders that are worth keeping from one checkout to the next.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/throng

# cargo_tool CRATE VERSION PROGRAM [FLAG...]: installs a program from crates.io into the cache, once, and puts it on PATH.
cargo_tool() {
    local root=$cache/$3-$2
    [ -x "$root/bin/$3" ] ||
        CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --debug "$1" --version "$2" --bin "$3" --root "$root" "${@:4}"
    PATH=$root/bin:$PATH
}

# conda_tools NAME PACKAGE...: installs packages from conda-forge into $cache/NAME, once.
conda_tools() {
    [ "$(cat "$cache/$1/installed" 2>/dev/null)" != "$*" ] || return 0
    command -v micromamba >/dev/null || { echo "Please install micromamba, to get: ${*:2}" >&2 && return 1; }
    micromamba create -y -q -p "$cache/$1" -c conda-forge "${@:2}"
    echo "$*" >"$cache/$1/installed"
}

# Installs whichever of these Debian packages are missing.
install_packages() {
    local missing=() package as_root=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-true}" >/dev/null; then
        echo "Please install your system's equivalent of these Debian packages: ${missing[*]}" >&2
        return 1
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# tests_cargo COMMAND ARGUMENT...: runs cargo with the tests' features, which are the default ones less the window.
tests_cargo() { cargo "$1" --locked --no-default-features --features _windowless "${@:2}"; }

# ensure_adapter FOLDER COMMAND...: makes sure that there is a GPU adapter, if only a software one. Where that takes
# asking, COMMAND builds the `throng` that is asked, into that FOLDER of cargo's.
ensure_adapter() {
    [ "$(uname)" = Linux ] || return 0
    command -v cc >/dev/null || install_packages gcc libc6-dev
    ! compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json' >/dev/null || return 0
    "${@:2}"
    if ! "${CARGO_TARGET_DIR:-target}/$1/throng" sample --backend gpu >/dev/null 2>&1; then
        echo "There is no GPU adapter, so Mesa's software Vulkan driver will stand in for one." >&2
        install_packages mesa-vulkan-drivers libvulkan1
    fi
}

# on_driver NAME COMMAND...: runs a command on one of the software drivers lavapipe, GL and SwiftShader, and on no other.
on_driver() {
    local manifest
    case $1 in
    lavapipe)
        manifest=$(compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json')
        WGPU_BACKEND=vulkan WGPU_ADAPTER_NAME=llvmpipe VK_ICD_FILENAMES=$manifest "${@:2}"
        ;;
    GL) WGPU_BACKEND=gl WGPU_ADAPTER_NAME=llvmpipe "${@:2}" ;;
    SwiftShader)
        manifest=$(dpkg -L chromium chromium-common | grep vk_swiftshader_icd.json)
        WGPU_BACKEND=vulkan WGPU_ADAPTER_NAME=SwiftShader VK_ICD_FILENAMES=$manifest "${@:2}"
        ;;
    *) echo "There is no driver $1." >&2 && return 1 ;;
    esac
}
