#!/usr/bin/env bash
# Installs the committed firstbad from its package archive and from its git URL, and has each
# binary make and run a project in an empty folder.
set -euo pipefail

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Debug builds in the usual target folder share their dependencies with the tests.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}

try() {
    local name=$1
    shift
    cargo install --quiet --debug --locked --root "$work/$name" "$@"
    mkdir "$work/$name/project"
    (cd "$work/$name/project" && ../bin/firstbad init && ../bin/firstbad run)
}

cd "$repository"
cargo package --quiet --locked --no-verify
version=$(cargo pkgid | sed 's/.*[#@]//')
tar -xzf "$CARGO_TARGET_DIR/package/firstbad-$version.crate" -C "$work"
try from-package --path "$work/firstbad-$version"
try from-git --git "file://$repository" --rev "$(git rev-parse HEAD)"
