// A shift of a byte by more than its width is taken for a rotation, though the byte was widened.
// https://gcc.gnu.org/bugzilla/show_bug.cgi?id=106523
// TOOLCHAIN: gcc
// EXECUTE-AS: O0
// XFAIL[version < 12 && !O0]: wrong-result printed "210"

#include <stdio.h>

static unsigned parity(unsigned bits) {
  unsigned odd = 0;
  for (; bits; bits >>= 1) odd ^= bits & 1;
  return odd;
}

__attribute__((noinline)) unsigned char spin(unsigned char byte, unsigned places) {
  unsigned wide = byte;
  return (wide << places) | (wide >> (-places & 7));
}

int main(void) {
  volatile unsigned char byte = 0xb4;
  volatile unsigned places = 10;
  printf("%d\n", spin(byte, places));
  printf("%u\n", parity(byte));
  return 0;
}
