#include <hip/hip_runtime.h>

extern "C" __global__ void scale_kernel(int *values, int factor) {
  values[__builtin_amdgcn_workitem_id_x()] *= factor;
}

// Multiplies up to 32 values on the GPU. Gives HIP's status.
extern "C" int scale(int *values, unsigned count, int factor) {
  int *on_device;
  size_t size = count * sizeof *values;
  hipError_t status = hipMalloc(&on_device, size);
  if (status != hipSuccess) return status;
  status = hipMemcpy(on_device, values, size, hipMemcpyHostToDevice);
  if (status == hipSuccess) {
    scale_kernel<<<1, count>>>(on_device, factor);
    status = hipGetLastError();
  }
  if (status == hipSuccess) status = hipMemcpy(values, on_device, size, hipMemcpyDeviceToHost);
  (void)hipFree(on_device);
  return status;
}
