# yaml-language-server: $schema=docs/matrix.schema.json
toolchains:
  llvm:
    versions: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]
  julia:
    versions: [0.7, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9, 1.10, 1.11, 1.12, master]
  clang:
    versions: [8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21]
  ldc:
    versions: [1.20, 1.28, 1.38, 1.42]
  mlir:
    versions: [17, 19, 20, 21]
  gcc:
    versions: [12, 16]
  rust:
    versions: [1.50, 1.77, 1.78, 1.80.0, 1.80.1, 1.96]
  go:
    versions: [1.18, 1.19, 1.21, 1.26]
  zig:
    versions: [0.13, 0.14, 0.17]
  gfortran:
    versions: [13.3, 14.1, 14.4, 16]
  spirv:
    versions: [11, 14, 15, 17, 18, 19]
  triton:
    versions: [3.0, 3.4, 3.5, 3.9]

opt: [O0, O1, O2, O3]
arch: [x86_64, aarch64]
assertions: [off, on]

exclude:
  # These would have to be built from git, under emulation on most machines.
  - master && aarch64 && asserts

profiles:
  default: llvm && version >= 9 && version <= 12 && !emulated && !asserts
  llvm: llvm && !emulated && !asserts
  full: "true"

limits: {timeout: 60s, memory: 4GiB, build_memory: 12GiB}
