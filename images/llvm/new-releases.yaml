# From 20, the names of LLVM's own archives follow a pattern. They have clang and MLIR too.
- url: https://github.com/llvm/llvm-project/releases/download/llvmorg-{version}/LLVM-{version}-Linux-X64.tar.xz
  release_list: &tags
    url: https://github.com/llvm/llvm-project.git
    pattern: '(?m)refs/tags/llvmorg-(?<version>[\d.]+)$'
  when: version >= 20
  arch: x86_64
  system_packages: &libraries [libtinfo5, libxml2, libz3-4, libedit2]
- url: https://github.com/llvm/llvm-project/releases/download/llvmorg-{version}/LLVM-{version}-Linux-ARM64.tar.xz
  release_list: *tags
  when: version >= 20
  arch: aarch64
  system_packages: *libraries
