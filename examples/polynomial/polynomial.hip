#include <hip/hip_runtime_api.h>

#include "polynomial.h"

__device__ int horner(const int *coefficients, int degree, int x);
__device__ int cubic[4];

__global__ void evaluate(int *values) {
  int x = __builtin_amdgcn_workitem_id_x();  // threadIdx.x needs device libraries, which Debian 12 lacks for gfx1100
  values[x] = horner(cubic, 3, x);
}

int evaluate_polynomial(const int c[4], int *values, int count) {
  int *on_device;
  if (hipError_t error = hipMemcpyToSymbol(cubic, c, sizeof cubic)) return error;
  if (hipError_t error = hipMalloc(&on_device, count * sizeof(int))) return error;
  evaluate<<<1, count>>>(on_device);
  hipError_t copied = hipMemcpy(values, on_device, count * sizeof(int), hipMemcpyDeviceToHost);
  hipError_t freed = hipFree(on_device);
  return copied ? copied : freed;
}
