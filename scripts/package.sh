#!/usr/bin/env bash
# Builds the archive of a release for this machine's architecture, and prints its path.
#
# Usage: scripts/package.sh FOLDER [CARGO OPTIONS]
# The binary is static, so it runs on any distribution. Building it needs glibc 2.34 or later, which
# can look up host names without loading a plug-in.
set -euo pipefail

folder=$(realpath "${1:?usage: package.sh FOLDER}")
cd "$(dirname "$0")/.."
target=$(uname -m)-unknown-linux-gnu
name=firstbad-$(cargo pkgid | sed 's/.*[#@]//')-$(uname -m)-linux
RUSTFLAGS='-C target-feature=+crt-static' cargo build --quiet --release --locked --target "$target" "${@:2}"

install -D "${CARGO_TARGET_DIR:-target}/$target/release/firstbad" "$folder/$name/bin/firstbad"
install -D -m 644 -t "$folder/$name/share/doc/firstbad" LICENSE README.md
cd "$folder"
"$name/bin/firstbad" man "$name/share/man/man1"
tar -czf "$name.tar.gz" "$name"
rm -r "$name"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$folder/$name.tar.gz"
