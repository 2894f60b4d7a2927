#!/usr/bin/env bash
# Bisects a real compiler that is really built at each step: the Tiny C Compiler, from Debian's
# source package. The history is made up and the bug is planted, since no network is assumed.
#
# Usage: scripts/bisect-tcc.sh [OPTION for firstbad bisect]...
# FIRSTBAD names the binary, and FIRSTBAD_DEBIAN_MIRROR a mirror if apt knows none.
set -euo pipefail

firstbad=$(realpath "$(command -v "${FIRSTBAD:-firstbad}")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mirror=${FIRSTBAD_DEBIAN_MIRROR:-$("$firstbad" doctor | awk '$2 == "debian" && $1 == "ok" { print $4 }')}
archive=tcc_0.9.27+git20200814.62c30a4a.orig.tar.bz2
curl -fsSL -o "$archive" "${mirror:?set FIRSTBAD_DEBIAN_MIRROR}/pool/main/t/tcc/$archive"
sha256sum --quiet --check <<<"d63c113bcdd657f51c8ee197a0b0a24203603313e19a52b5f678d40ab7f5df35  $archive"
mkdir tcc cases
tar -xf "$archive" -C tcc

commit() {
    git -C tcc add --all --force
    git -C tcc -c user.name=generated -c user.email=generated@example.invalid commit --quiet -m "$1"
}

# 200 commits, each of which changes one source file. Three do not build, and one has the bug.
files=(tccgen.c tccpp.c tccelf.c tccasm.c libtcc.c x86_64-gen.c)
git init --quiet -b main tcc
commit "Import tcc"
git -C tcc tag v1
for number in {1..200}; do
    file=tcc/${files[number % ${#files[@]}]}
    subject="Annotate ${file#tcc/} ($number)"
    echo "/* note $number */" >>"$file"
    case $number in
    99) echo '#include "unfinished.h"' >>tcc/tccpp.c ;;
    102) sed -i '/unfinished.h/d' tcc/tccpp.c ;;
    137)
        # A signed division by a power of two becomes a shift, which rounds the other way.
        sed -i "s/(op == '\*' || op == TOK_PDIV || op == TOK_UDIV))/(op == '*' || op == '\/' || op == TOK_PDIV || op == TOK_UDIV))/
                s/else if (op == TOK_PDIV)\$/else if (op == TOK_PDIV || op == '\/')/" tcc/tccgen.c
        subject="Divide by powers of two with a shift"
        ;;
    esac
    commit "$subject"
done

cat >matrix.yaml <<'YAML'
toolchains:
  tcc:
    versions: [1, master]
    extensions: [c]
    smoke: tcc -v
    sources:
      - git: tcc
        rev: v{version}
        build: |
          ./configure --prefix="$PREFIX" --extra-cflags='-O0 -w'
          make -j "$JOBS" tcc libtcc1.a
          make install
YAML
cat >cases/halve.c <<'C'
// RUN: tcc %s -o %t
// RUN: %run %t
// STDOUT: -3
int printf(const char *, ...);
int halve(int n) { return n / 2; }
int main(void) { printf("%d\n", halve(-7)); }
C

"$firstbad" bisect halve.c --good v1 --bad master "$@" | tee report
grep -q "$(git -C tcc rev-parse ':/Divide by powers')" report
