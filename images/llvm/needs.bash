# Names the tools that a commit of llvm-project asks for, if those at hand are too old for it.
export LC_ALL=C
# !script versions.bash
cmake=$(sed -n 's/^cmake_minimum_required(VERSION \([0-9.]*[0-9]\).*/\1/p' llvm/CMakeLists.txt)
if is_before "$(cmake --version | sed -n 's/^cmake version //p')" "$cmake"; then
  echo "CMAKE cmake>=$cmake"
fi
clang=$(sed -n 's/^set(CLANG_SOFT_ERROR \([0-9]*\).*/\1/p' llvm/cmake/modules/CheckCompilerVersions.cmake) || true
if is_before 16 "${clang:-0}"; then echo "HOST_CLANG clangxx>=$clang"; fi
