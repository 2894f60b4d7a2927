extensions: [jl]
comment: '#'
smoke: julia --startup-file=no -e 'exit(0)'
install_test: julia --startup-file=no -e 'using Printf; @printf("%d\n", sum(sort([2, 1])))'
compile: julia --startup-file=no %O %s
execute: julia --startup-file=no %O %s
version_command: julia --version
version_file: VERSION
commit_command: julia --startup-file=no -e 'print(Base.GIT_VERSION_INFO.commit)'
# Julia can say from 1.11 on.
assertions_command: |
  julia --startup-file=no -e 'exit(try ccall(:jl_is_assertsbuild, Int8, ()) == 0 ? 1 : 0 catch; 2 end)'

env:
  # OpenBLAS would start a thread for each core of the machine, inside the cell's limits.
  OPENBLAS_NUM_THREADS: 1
  # From 2.41, glibc refuses to load the libopenlibm of many releases, which asks for an executable
  # stack. An older glibc ignores this.
  GLIBC_TUNABLES: glibc.rtld.execstack=2

llvm_options: {julia: {variable: JULIA_LLVM_ARGS}}

lower:
  programs: [julia]
  llvm_version: julia --startup-file=no -e 'print(Base.libllvm_version)'
  # Only Julia has the passes that its unoptimised IR needs, so there is no `emit`.
  emit_optimised: |
    if [[ $* == *--output-o=* ]]; then
      # The bitcode comes as an archive, in which the code is apart from the image's data.
      "${@/#--output-o=*/--output-bc=$SCRATCH/.image}" && exec "$1" --startup-file=no -e '
        open(ARGS[1]) do archive
          skip(archive, 8)
          while !eof(archive)
            header = String(read(archive, 60))
            size = parse(Int, header[49:58])
            member = read(archive, size + size % 2)
            startswith(header, "text") && (write(ARGS[2], member[1:size]); break)
          end
        end' "$SCRATCH/.image" "$IR"
    else
      # The JIT has no such option, so this keeps the last module that reached the code generator.
      JULIA_LLVM_ARGS='-print-before-all -print-module-scope' "$@" 2>&1 >/dev/null |
        sed 's/ \*\*\*; ModuleID.*/ ***/' |
        sed -n -e '/IR Dump Before Pre-ISel Intrinsic/{s/.*//;h;:more' -e 'n;/IR Dump/!{H;b more' -e '}}' -e '${x;p}' >"$IR"
    fi

sources:
  - conda: julia=={version}
    releases: [1.0.1, 1.0.2, 1.0.3, 1.1.1, 1.6.1, 1.6.2, 1.6.3, 1.6.4, 1.6.5, 1.7.0, 1.7.1, 1.7.2,
      1.7.3, 1.8.0, 1.8.1, 1.8.2, 1.8.3, 1.8.5, 1.9.1, 1.9.2, 1.9.3, 1.9.4, 1.10.0, 1.10.1, 1.10.2,
      1.10.3, 1.10.4, 1.12.1, 1.12.2, 1.12.5]
    arch: x86_64
    cost: about 1 GB unpacked

  - debian: {suite: bullseye, packages: [julia]}
    releases: [1.5.3]
    arch: aarch64
    cost: about 500 MB unpacked

  # Julia's own releases.
  - url: https://julialang-s3.julialang.org/bin/linux/x64/{series}/julia-{version}-linux-x86_64.tar.gz
    sha256_url: https://julialang-s3.julialang.org/bin/checksums/julia-{version}.sha256
    releases: [0.7.0, 1.0.5, 1.2.0, 1.3.1, 1.4.2, 1.5.4, 1.6.7, 1.10.13, 1.11.9, 1.12.7]
    arch: x86_64
  - url: https://julialang-s3.julialang.org/bin/linux/aarch64/{series}/julia-{version}-linux-aarch64.tar.gz
    sha256_url: https://julialang-s3.julialang.org/bin/checksums/julia-{version}.sha256
    releases: [1.0.5, 1.1.1, 1.2.0, 1.3.1, 1.4.2, 1.5.4, 1.6.5, 1.6.7, 1.7.3, 1.8.5, 1.9.4, 1.10.4,
      1.10.13, 1.11.9, 1.12.5, 1.12.7]
    arch: aarch64

  # Nightly builds are overwritten in place, and have no published checksum.
  - url: https://julialangnightlies-s3.julialang.org/bin/linux/{arch}/julia-latest-linux-{arch}.tar.gz
    releases: [master]
    arch: [x86_64, aarch64]
  - url: https://julialangnightlies-s3.julialang.org/bin/linuxassert/x86_64/julia-latest-linuxassert-x86_64.tar.gz
    releases: [master]
    arch: x86_64
    assertions: on

  # A commit's own build is kept for about three months.
  - url: https://julialangnightlies-s3.julialang.org/bin/linux/{arch}/{series}/julia-{commit:10}-linux-{arch}.tar.gz
    arch: [x86_64, aarch64]
  - url: https://julialangnightlies-s3.julialang.org/bin/linuxassert/x86_64/{series}/julia-{commit:10}-linuxassert-x86_64.tar.gz
    arch: x86_64
    assertions: on

  - git: https://github.com/JuliaLang/julia.git
    rev: v{version}
    when: master
    arch: [x86_64, aarch64]
    assertions: [off, on]
    filter: blob:none
    submodules: false
    # The tests are installed, but nothing of them is in the system image.
    unbuilt: [.buildkite, .github, HISTORY.md, NEWS.md, README.md, doc/src, test]
    system_packages: [bzip2, curl, gfortran, m4, wget]
    cost: a clone and its dependencies, then an hour or more on a small machine
    build: |
      echo "prefix=$PREFIX" > Make.user
      if [[ $ASSERTIONS == on ]]; then printf 'FORCE_ASSERTIONS=1\nLLVM_ASSERTIONS=1\n' >> Make.user; fi
      # These bundle a libstdc++ that is too old for what today's g++ compiles.
      if [[ $(< VERSION) == 1.[67].* ]]; then echo USE_BINARYBUILDER_CSL=0 >> Make.user; fi
      # From glibc 2.34, MINSIGSTKSZ is a call that `#if` cannot read. It was always below this bound.
      sed -i 's/^#if defined(MINSIGSTKSZ) && MINSIGSTKSZ > 131072$/#if 0/' src/task.c
      make -j "$JOBS"
      # With this file in place, installing does not build the manual.
      mkdir -p doc/_build/html/en
      touch doc/_build/html/en/index.html
      make install
