"""Compile a kernel for gfx1100 with TVM, linked by liboffld, and save its code object.

usage: triple.py OUTPUT
"""

import sys
from pathlib import Path

import offld_link
import tvm
import tvm_ffi
from tvm import te

offld_link.register(on_linked=Path(sys.argv[1]).write_bytes)
# This kernel needs none of ROCm's device libraries, so ROCm need not be installed.
tvm_ffi.register_global_func("tvm_callback_rocm_bitcode_path", lambda: [], override=True)

source = te.placeholder((32,), "int32", name="source")
result = te.compute((32,), lambda i: source[i] * 3, name="result")
schedule = tvm.s_tir.Schedule(te.create_prim_func([source, result]).with_attr("global_symbol", "triple"))
schedule.bind(schedule.get_loops("result")[0], "threadIdx.x")
gpu = {"kind": "rocm", "mcpu": "gfx1100", "mtriple": "amdgcn-amd-amdhsa-hcc", "thread_warp_size": 32}
tvm.compile(schedule.mod, target=tvm.target.Target(gpu, host="llvm"))
