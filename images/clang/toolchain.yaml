extensions: [c, cc, cpp, cxx]
comment: '//'
smoke: clang --version
compile: clang %O -fno-crash-diagnostics -c %s -o %t
version_command: clang --version
# From clang 18, a line of its banner names the build's options.
assertions_command: |
  banner=$(clang --version) || exit 2
  [[ $banner == *+assertions* ]] || exit 2

borrow:
  - {suite: bookworm, package: llvm-19-tools, program: usr/lib/llvm-19/bin/FileCheck}

llvm_options: {clang: {flag: -mllvm}, clang++: {flag: -mllvm}}

reducers:
  - run: cvise --n "$JOBS" --tidy "$TEST" "$FILE"
    debian: {suite: bookworm, packages: [cvise]}

sources:
  - conda: clang=={version}
    releases: [8.0.0]
    arch: x86_64
    system_packages: [g++]
    cost: up to 1 GB unpacked
  # llvm-tools has the symbolizer that names the frames of a crash.
  - conda: ["clang=={version}", llvm-tools]
    releases: [9.0.1, 10.0.0, 11.1.0, 12.0.1, 13.0.1, 14.0.6, 15.0.7, 16.0.6, 17.0.6, 18.1.8,
      19.1.7, 20.1.8, 21.1.8, 22.1.0]
    arch: x86_64
    system_packages: [g++]
    cost: up to 1 GB unpacked

  - debian: {suite: bullseye, packages: ["clang-{major}", "llvm-{major}"]}
    releases: [9.0.1, 11.0.1, 13.0.1]
    arch: aarch64
  - debian: {suite: bookworm, packages: ["clang-{major}", "llvm-{major}"]}
    releases: [14.0.6, 15.0.6, 16.0.6, 19.1.7]
    arch: aarch64

  - git: https://github.com/llvm/llvm-project.git
    rev: llvmorg-{version}
    when: master
    arch: [x86_64, aarch64]
    assertions: [off, on]
    cost: a clone of several GB, then hours on a small machine
    build: |
      cmake -G Ninja -S llvm -B "$BUILD_DIR" -DCMAKE_BUILD_TYPE=Release -DLLVM_ENABLE_PROJECTS=clang \
        -DCMAKE_INSTALL_PREFIX="$PREFIX" -DLLVM_ENABLE_ASSERTIONS="$ASSERTIONS" \
        -DLLVM_INCLUDE_{TESTS,BENCHMARKS,EXAMPLES,DOCS}=OFF -DLLVM_ENABLE_{TERMINFO,LIBXML2}=OFF
      ninja -C "$BUILD_DIR" -j "$JOBS" install-{clang,clang-resource-headers,llvm-symbolizer}
