# Builds the programs in $PROGRAMS from a commit of llvm-project, for the toolchains llvm and clang.

is_before() { ! printf '%s\n' "$2" "$1" | sort --check=quiet --version-sort; }
needed=$(sed -n 's/^cmake_minimum_required(VERSION \([0-9.]*[0-9]\).*/\1/p' llvm/CMakeLists.txt)
PATH=$BUILD_DIR/newer/cmake/data/bin:$PATH
if is_before "$(cmake --version | sed -n 's/^cmake version //p')" "$needed"; then
  # The checksums are those of the wheels for x86_64 and aarch64.
  echo cmake==3.31.10 > "$BUILD_DIR/newer.txt" \
    --hash=sha256:2f766bb46367e5e0559fa33184653754bce044583a06014dcaebf8e6dff8a1f1 \
    --hash=sha256:a4a5615f31f692c9b9aa8b365704e4b76172348af6fa40e16fea3f118bb01194
  python3 -m pip install --require-hashes --only-binary=:all: --target "$BUILD_DIR/newer" \
    --requirement "$BUILD_DIR/newer.txt"
  hash -r
fi
# Up to LLVM 16, files rely on headers that today's C++ library no longer includes for them.
flags=-w
if is_before "$needed" 3.20; then flags+=' -include cstdint -include limits -include string'; fi
projects=
if [[ " $PROGRAMS " == *" clang "* ]]; then projects=clang; fi
cmake -G Ninja -S llvm -B "$BUILD_DIR" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS="$flags" \
  -DLLVM_ENABLE_PROJECTS="$projects" -DLLVM_ENABLE_ASSERTIONS="$ASSERTIONS" -DLLVM_APPEND_VC_REV=OFF \
  -DLLVM_INCLUDE_{TESTS,BENCHMARKS,EXAMPLES,DOCS}=OFF -DLLVM_ENABLE_{TERMINFO,LIBXML2}=OFF
ninja -C "$BUILD_DIR" -t targets all > "$BUILD_DIR/targets.txt"
# Building clang copies its own headers here, and another commit's must not stay among them.
rm -rf "$BUILD_DIR/lib/clang"
mkdir -p "$PREFIX/bin"
for program in $PROGRAMS; do
  grep -q "^$program: " "$BUILD_DIR/targets.txt" || continue
  ninja -C "$BUILD_DIR" -j "$JOBS" "$program"
  install "$BUILD_DIR/bin/$program" "$PREFIX/bin"
done
if [[ -e $PREFIX/bin/clang ]]; then
  ln -s clang "$PREFIX/bin/clang++"
  mkdir "$PREFIX/lib"
  cp -r "$BUILD_DIR/lib/clang" "$PREFIX/lib"
fi
