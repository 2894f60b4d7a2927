# Names the newest LLVM that a commit of LDC looks for, and an LDC of its time to compile it with.
least=$(sed -n 's/^find_package(LLVM \([0-9.]*\).*/\1/p' CMakeLists.txt)
newest=$(grep -oE 'llvm-config-[0-9]+' cmake/Modules/FindLLVM.cmake | cut -d- -f3 | sort -n | tail -n 1)
echo "LLVM llvmdev>=$least,<$((newest + 1)).0a0 zlib"
minor=$(sed -n 's/^set(LDC_VERSION "1\.\([0-9]*\).*/\1/p' CMakeLists.txt)
echo "HOST_LDC ldc<1.$((minor > 20 ? minor + 1 : 21))"
