// A user of the library. It needs no GPU compiler and no GPU flags.
#include <cstdio>

#include "polynomial.h"

int main() {
  const int coefficients[4] = {1, 2, 0, 1};
  int values[8];
  if (int status = evaluate_polynomial(coefficients, values, 8)) {
    std::fprintf(stderr, "HIP error %d\n", status);
    return 1;
  }
  std::printf("x^3 + 2x + 1 for x = 0..7:");
  for (int value : values) std::printf(" %d", value);
  std::printf("\n");
}
