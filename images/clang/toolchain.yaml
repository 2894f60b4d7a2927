extensions: [c, cc, cpp, cxx]
comment: '//'
smoke: clang --version
install_test: |
  printf '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n' > hello.c
  printf '#include <iostream>\nint main() { std::cout << "hello\\n"; }\n' > hello.cpp
  clang hello.c -o hello
  ./hello
  clang++ hello.cpp -o hello
  ./hello
env:
  # The programs that it links find the toolchain's own C++ library when they run.
  LD_RUN_PATH: '{prefix}/lib'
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
  # Each release gets a C++ library of its own time, since it cannot parse a much newer one.
  - conda: ["clang=={version}", gxx_impl_linux-64==8.5.0, sysroot_linux-64==2.28]
    releases: [8.0.0]
    arch: x86_64
    wrappers: &before_16
      # These releases would take the machine's headers and linker. A command for another target,
      # or for the front end alone, stays as it is.
      clang: |
        case " $* " in *" -cc1"* | *" -target "* | *" --target="*) ;; *)
          set -- --target=x86_64-conda-linux-gnu --gcc-toolchain="$PREFIX" \
            --sysroot="$PREFIX/x86_64-conda-linux-gnu/sysroot" "$@"
        esac
        exec "$PREFIX/bin/clang" "$@"
      clang++: exec clang --driver-mode=g++ "$@"
    cost: about 1 GB unpacked
  # llvm-tools has the symbolizer that names the frames of a crash.
  - conda: ["clang=={version}", llvm-tools, gxx_impl_linux-64==9.5.0, sysroot_linux-64==2.28]
    releases: [9.0.1, 10.0.0, 11.1.0]
    arch: x86_64
    wrappers: *before_16
    cost: about 1 GB unpacked
  - conda: ["clang=={version}", llvm-tools, gxx_impl_linux-64==10.4.0, sysroot_linux-64==2.28]
    releases: [12.0.1, 13.0.1]
    arch: x86_64
    wrappers: *before_16
    cost: about 1 GB unpacked
  # compiler-rt has the sanitizers.
  - conda: ["clang=={version}", llvm-tools, "compiler-rt=={version}",
      gxx_impl_linux-64==12.2.0, sysroot_linux-64==2.28]
    releases: [14.0.6]
    arch: x86_64
    wrappers: *before_16
    cost: about 1 GB unpacked
  - conda: ["clang=={version}", llvm-tools, gxx_impl_linux-64==12.2.0, sysroot_linux-64==2.28]
    releases: [15.0.7]
    arch: x86_64
    wrappers: *before_16
    cost: about 1 GB unpacked
  - conda: ["clang=={version}", llvm-tools, libstdcxx-devel_linux-64==12.4.0,
      libgcc-devel_linux-64==12.4.0, sysroot_linux-64==2.28]
    releases: [16.0.6]
    arch: x86_64
    wrappers: &from_16
      clang++: exec clang --driver-mode=g++ "$@"
    cost: about 1 GB unpacked
  - conda: ["clang=={version}", llvm-tools, "compiler-rt=={version}", libstdcxx-devel_linux-64==13.4.0,
      libgcc-devel_linux-64==13.4.0, sysroot_linux-64==2.28]
    releases: [17.0.6, 18.1.8]
    arch: x86_64
    wrappers: *from_16
    cost: about 1 GB unpacked
  - conda: ["clang=={version}", llvm-tools, "compiler-rt=={version}", libstdcxx-devel_linux-64==14.3.0,
      libgcc-devel_linux-64==14.3.0, sysroot_linux-64==2.28]
    releases: [19.1.7, 20.1.8]
    arch: x86_64
    wrappers: *from_16
    cost: about 1 GB unpacked
  - conda: ["clang=={version}", llvm-tools, "compiler-rt=={version}", libstdcxx-devel_linux-64==15.2.0,
      libgcc-devel_linux-64==15.2.0, sysroot_linux-64==2.28]
    releases: [21.1.8, 22.1.0]
    arch: x86_64
    wrappers: *from_16
    cost: about 1 GB unpacked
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
