# Triton carries an MLIR and an LLVM that are built with assertions. A case is MLIR, and names this
# toolchain in TOOLCHAIN. No GPU is needed.
comment: '//'
smoke: triton-translate --version
install_test: |
  echo 'llvm.func @main() { llvm.return }' > hello.mlir
  triton-translate -O2 hello.mlir | grep 'ret void'
compile: triton-translate %O %s > %t
execute: |
  triton-translate %O --object %s > %t.o
  cc -no-pie %t.o -o %t
  %run %t
version_command: triton-translate --version
assertions_as_built: true

borrow:
  - {suite: bookworm, package: llvm-19-tools, program: usr/lib/llvm-19/bin/FileCheck}

sources:
  - pypi: triton=={version}
    releases: [3.0.0, 3.1.0, 3.2.0, 3.3.0, 3.3.1, 3.4.0, 3.5.0, 3.5.1, 3.6.0, 3.7.0, 3.7.1, 3.8.0,
      3.9.0]
    arch: x86_64
    assertions: on
    system_packages: [gcc, libc6-dev]
    wrappers:
      triton-translate: !script triton/wrapper.sh
    cost: about 900 MB unpacked
