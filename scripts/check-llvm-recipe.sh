#!/usr/bin/env bash
# Runs the catalog's git recipes for LLVM and clang on Debian's source packages of an old and a new
# LLVM, as far as llvm-tblgen. The paths that a recipe lists as `unbuilt` are removed first.
#
# Usage: scripts/check-llvm-recipe.sh [9] [22]
# It needs g++, CMake, Ninja, Python and pip. FIRSTBAD_DEBIAN_MIRROR names a mirror if apt knows
# none, and JOBS the number of compilers to run at once.
set -euo pipefail

images=$(realpath "$(dirname "$0")/../images")
declare -A releases=([9]=9.0.1 [22]=22.1.8)
declare -A checksums=(
    [9]=968b83ca0c3a7969bb16cb1d92eb6e74bdf4c4e089003803291cc01bb5f09797
    [22]=b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe
)
(($#)) || set -- 9 22

# shellcheck disable=SC2016 # apt expands this field.
mirror=${FIRSTBAD_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' | sed -n '\|/debian/$|{s|/$||p;q}')}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PREFIX=$work/prefix BUILD_DIR=$work/build JOBS=${JOBS:-$(nproc)} ASSERTIONS=on
# No LLVM has the second program, so the recipe has to skip it.
export PROGRAMS='llvm-tblgen llvm-absent'

fail() {
    tail -n 40 log >&2
    echo "$1" >&2
    exit 1
}

# Prints the value of a key of a toolchain's git source.
value_of() {
    sed -n '/^  - git: /,/^$/p' "$images/$1/toolchain.yaml" |
        awk -v key="$2:" '/^    [^ ]/ { inside = $1 == key; sub(/^ *[^ ]+ /, "") } inside'
}

# Up to LLVM 11, configuring reads the LLVMBuild.txt of docs and examples, so those files stay.
remove_unbuilt() {
    local path
    for path in $(value_of "$1" unbuilt | tr -d '[],'); do
        [[ ! -e $2/$path ]] || find "$2/$path" -mindepth 1 -maxdepth 1 ! -name LLVMBuild.txt -exec rm -rf {} +
    done
}

# Runs a toolchain's recipe, then has Ninja look for every input of the toolchain's main programs.
check() {
    local title=$1 toolchain=$2 started=$SECONDS
    shift 2
    # An old LLVM remembers in its cache that it was configured without clang.
    rm -rf source "$PREFIX" "$BUILD_DIR/CMakeCache.txt"
    mkdir -p "$PREFIX" "$BUILD_DIR"
    cp -al original source
    remove_unbuilt "$toolchain" source
    # The recipe configures clang if it is asked for that program. A dry run of it follows below.
    local recipe
    recipe=$(sed "s/^projects=$/projects=${toolchain#llvm}/" "$images/llvm/build.bash")
    (cd source && bash -eo pipefail -c "$recipe") &>log || fail "$title: the recipe failed"
    [[ $(ls "$PREFIX/bin") == llvm-tblgen ]] || fail "$title: llvm-tblgen is not the only program"
    "$PREFIX/bin/llvm-tblgen" <<<'def answer { int value = !add(40, 2); }' >>log
    grep -q 'int value = 42' log || fail "$title: llvm-tblgen does not work"
    ninja -C "$BUILD_DIR" -n "$@" &>>log || fail "$title: $* cannot be built without the unbuilt paths"
    echo "$title: $((SECONDS - started)) s, with $("$(cmake_used)" --version | sed -n 1p)"
}

cmake_used() {
    sed -n 's/^CMAKE_COMMAND:INTERNAL=//p' "$BUILD_DIR/CMakeCache.txt"
}

for major; do
    release=${releases[$major]:?the versions are 9 and 22}
    package=llvm-toolchain-$major
    rm -rf original "$BUILD_DIR"
    mkdir original
    curl -fsSL -o archive "${mirror:?set FIRSTBAD_DEBIAN_MIRROR}/pool/main/l/$package/${package}_$release.orig.tar.xz"
    sha256sum --quiet --check <<<"${checksums[$major]}  archive"
    tar -xf archive -C original --strip-components 1
    # Neither recipe needs these, and they are most of the disk space.
    remove_unbuilt clang original

    # These share a build folder, so that llvm-tblgen is compiled once.
    check "llvm $release" llvm opt llc lli llvm-as llvm-dis FileCheck
    if ((major == 22)); then
        sed -i 's/^cmake_minimum_required(.*/cmake_minimum_required(VERSION 3.31.0)/' original/llvm/CMakeLists.txt
        check "llvm $release, asking for CMake 3.31" llvm opt split-file
    fi
    check "clang $release" clang clang
done
