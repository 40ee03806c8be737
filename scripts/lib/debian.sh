# Packages and source packages of Debian and Ubuntu. Other scripts source this file.
# shellcheck shell=bash

export passmap_cache=${XDG_CACHE_HOME:-$HOME/.cache}/passmap

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# install_missing PACKAGE...: says which are missing, and installs those.
install_missing() {
    if ! has_apt; then
        echo "This system has no apt. Make sure that it has what these Debian packages hold: $*" >&2
        return 0
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    echo "Installing with apt-get: ${missing[*]}" >&2
    as_root apt-get -qq update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# The distribution's own repositories, as sources of source packages. Debian's updates are left out, so
# that benchmarks keep their inputs; Ubuntu ships newer LLVMs only in its updates.
source_repositories() {
    # shellcheck disable=SC2016
    local format='deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' codename
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    {
        apt-get indextargets --format "$format" 'Label: Debian' "Codename: $codename"
        apt-get indextargets --format "$format" 'Origin: Ubuntu'
    } | grep -E ' (main|universe)$' | sort -u
}

# unpack_source PACKAGE FOLDER [PATTERN...]: the upstream archive of a source package, or the files in it
# that match. FOLDER appears only when it is whole. It needs no root, and leaves apt's own lists alone.
unpack_source() (
    set -euo pipefail
    package=$1 folder=$2
    shift 2
    mkdir -p "$(dirname "$folder")"
    stage=$(mktemp -d "$(realpath "$folder").XXXXXX")
    trap 'rm -rf "$stage"' EXIT
    mkdir -p "$stage/lists/partial" "$stage/download" "$stage/tree"
    if ! source_repositories >"$stage/sources.list"; then
        as_root apt-get -qq update && source_repositories >"$stage/sources.list" || exit
    fi
    apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$stage/lists"
        -o Dir::Etc::SourceList="$stage/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
    "${apt[@]}" update || exit
    (cd "$stage/download" && "${apt[@]}" source --download-only "$package" >/dev/null) || exit
    archive=$(find "$stage/download" -name '*.orig.tar.*' ! -name '*.asc' | head -n 1)
    tar -xf "$archive" -C "$stage/tree" --strip-components=1 --wildcards "$@" && mv "$stage/tree" "$folder"
)
