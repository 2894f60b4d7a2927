# Compiler Explorer's builds, which have Fortran too, and no published checksums.
- url: https://s3.amazonaws.com/compiler-explorer/opt/gcc-assertions-{version}.tar.xz
  releases: [10.3.0, 10.4.0, 10.5.0, 11.1.0, 11.2.0, 11.3.0, 11.4.0, 12.1.0, 12.2.0, 12.3.0,
    12.4.0, 12.5.0, 13.1.0, 13.2.0, 13.3.0, 13.4.0, 14.1.0, 14.2.0, 14.3.0, 14.4.0, 15.1.0,
    15.2.0, 15.3.0, 16.1.0, 16.2.0]
  release_list:
    url: https://s3.amazonaws.com/compiler-explorer?prefix=opt/gcc-assertions-
    pattern: 'opt/gcc-assertions-(?<version>[\d.]+)\.tar\.xz<'
  arch: x86_64
  assertions: on
  system_packages: [binutils, libc6-dev]
  wrappers: &own_libraries
    # The programs that these link find the toolchain's own libraries when they run.
    gcc: export LD_RUN_PATH="$PREFIX/lib64"; exec "$PREFIX/bin/gcc" "$@"
    g++: export LD_RUN_PATH="$PREFIX/lib64"; exec "$PREFIX/bin/g++" "$@"
    gfortran: export LD_RUN_PATH="$PREFIX/lib64"; exec "$PREFIX/bin/gfortran" "$@"
- url: https://s3.amazonaws.com/compiler-explorer/opt/gcc-{version}.tar.xz
  release_list:
    url: https://s3.amazonaws.com/compiler-explorer?prefix=opt/gcc-
    pattern: 'opt/gcc-(?<version>[\d.]+)\.tar\.xz<'
  arch: x86_64
  system_packages: [binutils, libc6-dev]
  wrappers: *own_libraries
# GCC's main branch has its checks on by default. Only five daily builds are kept, so the listing
# says which dates to ask for.
- url: https://s3.amazonaws.com/compiler-explorer/opt/gcc-trunk-{build}.tar.xz
  index: https://s3.amazonaws.com/compiler-explorer?prefix=opt/gcc-trunk-2
  index_pattern: 'opt/gcc-trunk-(?<build>(?<date>\d{8}))\.tar\.xz<'
  arch: x86_64
  assertions: on
  system_packages: [binutils, libc6-dev]
  wrappers: *own_libraries
