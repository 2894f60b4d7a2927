# Builds LLVM 9 with assertions, unoptimised and for one target, which is what makes it quick.
cmake -G Ninja -S llvm -B "$BUILD_DIR" -DCMAKE_BUILD_TYPE=Release \
  -DLLVM_ENABLE_ASSERTIONS=ON -DLLVM_TARGETS_TO_BUILD=X86 -DLLVM_USE_LINKER=gold \
  -DCMAKE_C_FLAGS_RELEASE='-O0 -w' -DCMAKE_CXX_FLAGS_RELEASE='-O0 -w' \
  -DLLVM_INCLUDE_{TESTS,BENCHMARKS,EXAMPLES,DOCS}=OFF -DLLVM_ENABLE_{TERMINFO,LIBXML2}=OFF
ninja -C "$BUILD_DIR" -j "$JOBS" opt llc lli llvm-symbolizer FileCheck
install -D -t "$PREFIX/bin" "$BUILD_DIR"/bin/{opt,llc,lli,llvm-symbolizer,FileCheck}
