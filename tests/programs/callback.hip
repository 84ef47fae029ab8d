// A code object of its own. Kernels call this function through a pointer, as rocFFT calls its user's.
#include "prelude.h"

extern "C" DEVICE word callback(word v) {
  volatile word local[64];
  local[63 - (v & 1)] = v;
  return local[63 - (v & 1)] + 5;
}
DEVICE Function callback_address = callback;
extern "C" KERNEL void nothing() {}
