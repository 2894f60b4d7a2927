# Builds Go from a commit. Unless the case needs all its tools, the build stops at the first of the
# three compilers that make.bash makes, since it has the same source as the last.
export LC_ALL=C
# !script recipe.bash
export GOMAXPROCS=$JOBS CGO_ENABLED=0 GOTOOLCHAIN=local GOFLAGS='' GOCACHE=$TMPDIR/go-cache

# The main branch has no such file, and would be named after its commit alone.
if [[ ! -e VERSION ]]; then
  minor=$(sed -n 's/^const Version = //p' src/internal/goversion/goversion.go) ||
    minor=$(($(find api -name 'go1.*.txt' | wc -l) + 1))
  printf 'go1.%s' "$minor" > VERSION
fi

# Go's cache goes by contents, so the bootstrap compiler can keep one for all builds.
export GOROOT_BOOTSTRAP=$TMPDIR/bootstrap
mkdir -p "$GOROOT_BOOTSTRAP/bin"
printf '#!/usr/bin/env bash\nGOROOT=%q GOCACHE=%q exec %q "$@"\n' \
  "${BOOTSTRAP:?}/go" "$CACHE_DIR/go" "$BOOTSTRAP/go/bin/go" > "$GOROOT_BOOTSTRAP/bin/go"
chmod +x "$GOROOT_BOOTSTRAP/bin/go"

if ! has_part tools; then
  sed -i 's/^\txprintf("Building Go toolchain2 /\txexit(0)\n&/' src/cmd/dist/build.go
fi
(cd src && bash make.bash)
mkdir -p bin "$PREFIX"/{bin,go}
if [[ ! -e bin/go ]]; then
  # Only under this name does the go command accept a compiler that an older Go has built.
  mv pkg/tool/*/go_bootstrap bin
  cat > bin/go << 'SCRIPT'
#!/bin/sh
exec "${0}_bootstrap" "$@"
SCRIPT
  chmod +x bin/go
fi
rm -rf pkg/{obj,bootstrap}
for file in VERSION go.env bin lib pkg src; do [[ ! -e $file ]] || echo "$file"; done |
  tar -c --exclude={src/cmd,testdata,'*_test.go'} -T - | tar -x -C "$PREFIX/go"

cd "$PREFIX" || exit
# What dist has compiled has no build ids, so the go command would compile it again in every cell.
has_part tools || rm -rf go/pkg/linux_*
# !script go/setup.bash
# The compiler's checks of its own work are its assertions. They are always compiled in.
if [[ $ASSERTIONS == on ]]; then sed -i '1a set -- -d=ssa/check/on "$@"' compile; fi
