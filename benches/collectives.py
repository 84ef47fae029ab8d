"""HIP sources shaped like a collectives library. The macro EDIT gives each version of a file other code."""

FILES, FUNCTIONS_PER_FILE = 24, 6
HEADER = """
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct stream *);
"""
FUNCTION = """
extern "C" __device__ __attribute__((noinline)) void {name}(float *out, const float *in, int count) {{
  for (int i = __builtin_amdgcn_workitem_id_x(); i < count; i += 256 * {width}) {{
    float r[{width}];
    _Pragma("unroll") for (int j = 0; j < {width}; j++) r[j] = in[i + j * 256];
    _Pragma("unroll") for (int k = 1; k < 4; k++)
      _Pragma("unroll") for (int j = 0; j < {width}; j++) r[j] /= r[(j + k) % {width}] + {number}.5f + EDIT;
    _Pragma("unroll") for (int j = 0; j < {width}; j++) if (i + j * 256 < count) out[i + j * 256] = r[j];
  }}
}}
"""
PARAMETERS = "float *out, const float *in, int count"


def source(file: int) -> str:
    """Large functions, and a kernel that calls into the next file."""
    first, callee = file * FUNCTIONS_PER_FILE, f"step{(file + 1) % FILES * FUNCTIONS_PER_FILE}"
    numbers = range(first, first + FUNCTIONS_PER_FILE)
    functions = [FUNCTION.format(name=f"step{it}", number=it, width=8 + 4 * (it % 6)) for it in numbers]
    kernel = f'extern "C" __global__ void kernel{file}({PARAMETERS}) {{ {callee}(out, in, count); }}'
    return "\n".join([HEADER, *functions, f'extern "C" __device__ void {callee}({PARAMETERS});', kernel])


def dispatcher() -> str:
    names = [f"step{number}" for number in range(FILES * FUNCTIONS_PER_FILE)]
    declarations = [f'extern "C" __device__ void {name}({PARAMETERS});' for name in names]
    table = f"__device__ void (*steps[])({PARAMETERS}) = {{{', '.join(names)}}};"
    kernel = f'extern "C" __global__ void dispatch(int which, {PARAMETERS}) {{ steps[which](out, in, count); }}'
    return "\n".join([HEADER, *declarations, table, kernel])
