extensions: [c, cc, cpp, cxx]
comment: '//'
smoke: gcc --version
install_test: |
  printf '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n' > hello.c
  printf '#include <iostream>\nint main() { std::cout << "hello\\n"; }\n' > hello.cpp
  gcc hello.c -o hello
  ./hello
  g++ hello.cpp -o hello
  ./hello
compile: gcc %O -c %s -o %t
version_command: gcc -dumpfullversion

reducers:
  - run: cvise --n "$JOBS" --tidy "$TEST" "$FILE"
    debian: {suite: bookworm, packages: [cvise]}

sources:
  - conda: ["gcc=={version}", "gxx=={version}"]
    releases: [9.5.0, 10.4.0, 11.4.0, 12.4.0, 13.4.0, 14.4.0, 15.3.0, 16.2.0]
    arch: x86_64
    cost: about 1 GB unpacked

  - debian: {suite: bullseye, packages: [g++]}
    releases: [10.2.1]
    arch: aarch64
  - debian: {suite: bookworm, packages: [g++]}
    releases: [12.2.0]
    arch: aarch64
