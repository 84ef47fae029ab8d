#pragma once

/// Sets values[x] to c[0] + c[1] x + c[2] x^2 + c[3] x^3 for each x below count, on the GPU. Returns a HIP status.
extern "C" int evaluate_polynomial(const int c[4], int *values, int count);
