// A loop whose length no vector width divides has to sum the same at every level.
// It guards against a kind of bug, and no release is known to fail it.
// TOOLCHAIN: gcc, clang
// RUN[gcc]: gcc %O %s -o %t
// RUN[clang]: clang %O %s -o %t
// RUN: %run %t
// STDOUT-AS: O0

int printf(const char *, ...);

int main(int argc, char **argv) {
  unsigned char bytes[67];
  unsigned sum = 0;
  for (int i = 0; i < 67; i++) bytes[i] = (unsigned char)(i * 37 + argc);
  for (int i = 0; i < 67; i++) sum += bytes[i] * (unsigned)(i + 1);
  printf("%u\n", sum);
  return 0;
}
