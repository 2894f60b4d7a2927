# Zig links to the libraries of LLVM, clang and lld of exactly one major version.
major=$(sed -n 's/^find_package(llvm \([0-9]*\).*/\1/p' CMakeLists.txt)
: "${major:=$(grep -oE 'llvm-config-[0-9]+' cmake/Findllvm.cmake | sed -n '1s/.*-//p')}"
echo "LLVM llvmdev=$major clangdev=$major lld=$major zlib zstd libxml2"
