# Optimises and runs a program. The default JIT of Debian's LLVM 14 for aarch64 crashes under QEMU,
# so this asks for the older one.
echo 'declare i32 @putchar(i32)
  define i32 @main() { %written = call i32 @putchar(i32 10)  ret i32 0 }' > hello.ll
opt -O1 hello.ll -o hello.bc
lli -jit-kind=mcjit hello.bc
