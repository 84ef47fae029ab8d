// Device code that a kernel in another file calls, which is what -fgpu-rdc is for.
#include <hip/hip_runtime_api.h>

__device__ int horner(const int *coefficients, int degree, int x) {
  int value = 0;
  for (int power = degree; power >= 0; power--) value = value * x + coefficients[power];
  return value;
}

// No kernel calls this, so the link drops it.
__device__ int unused(int x) { return x * x; }
