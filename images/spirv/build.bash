# Builds the translator from a commit, and puts the tools of its LLVM beside it.
export LC_ALL=C
# !script recipe.bash
flags="$(optimisation) -w -include cstdint"
if [[ $ASSERTIONS == off ]]; then flags+=' -DNDEBUG'; fi
# The translator's own build would clone the headers from a forge for each commit. Later ones only add names.
cmake -G Ninja -S . -B "$BUILD_DIR" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="$flags" \
  -DCMAKE_PREFIX_PATH="${LLVM:?}" -DLLVM_EXTERNAL_SPIRV_HEADERS_SOURCE_DIR="${SPIRV_HEADERS:?}" \
  -DLLVM_SPIRV_INCLUDE_TESTS=OFF -DCCACHE_ALLOWED=OFF \
  -DCMAKE_EXE_LINKER_FLAGS="$(link_flags "$LLVM")"
ninja -C "$BUILD_DIR" -j "$JOBS" llvm-spirv
install -D -t "$PREFIX/bin" "$(find "$BUILD_DIR" -type f -name llvm-spirv)" "$LLVM"/bin/{opt,lli,llvm-{as,dis,symbolizer}}
bundle_libraries "$LLVM" "$PREFIX"/bin/*
