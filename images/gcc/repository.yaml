# What gcc and gfortran share of their git source. Each adds its `parts`.
- git: https://gcc.gnu.org/git/gcc.git
  rev: releases/gcc-{version}
  marker: gcc/BASE-VER
  when: master
  arch: [x86_64, aarch64]
  assertions: [off, on]
  filter: blob:none
  submodules: false
  unoptimised: true
  system_packages: [bison, flex, libgmp-dev, libmpc-dev, libmpfr-dev, mold]
  cost: 10 to 30 minutes on two cores for the first build
  build: !script gcc/build.bash
