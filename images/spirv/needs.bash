# Names the LLVM that a commit of the translator is written for. A commit of the main branch that
# follows an LLVM which was never released may not compile with the release of that number.
echo "LLVM llvmdev=$(sed -n 's/.*set *(BASE_LLVM_VERSION \([0-9]*\).*/\1/p' CMakeLists.txt) zlib zstd libxml2"
echo 'SPIRV_HEADERS spirv-headers'
