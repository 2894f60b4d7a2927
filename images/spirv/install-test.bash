# Translates a kernel to SPIR-V and back.
echo 'target triple = "spir64"
  define spir_kernel void @main() { ret void }' | llvm-as -o hello.bc
llvm-spirv hello.bc -o hello.spv
llvm-spirv -r hello.spv -o hello.bc
