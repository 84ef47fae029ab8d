#!/usr/bin/env bash
# A kernel has the registers, scratch and LDS that its descriptor and its launch give it, and no more.
. "$(dirname "$0")/../parts/prelude.sh"
use sim
clang++ -x hip -nogpuinc -nogpulib --offload-arch=gfx1100 --cuda-device-only --no-gpu-bundle-output -O2 \
  -Xclang -default-function-attr -Xclang amdgpu-no-heap-ptr -c "$SIM/sample/needs.hip" -o needs.co
cat > launch.py <<'P'
import ctypes, re, struct, subprocess
from ctypes import byref, c_void_p
hip = ctypes.CDLL("libamdhip64.so")
symbols = subprocess.check_output(["llvm-nm", "needs.co"], text=True)

def launch(label, kernel, offset=0, change=0, dynamic_lds=128, words=0, fixed_lds=128):
    """Add `change` to the word at `offset` in the descriptor, whose address is its place in the file."""
    image = bytearray(open("needs.co", "rb").read())
    at = int(re.search(rf"(\w+) . {kernel}\.kd", symbols)[1], 16) + offset
    struct.pack_into("<I", image, at, struct.unpack_from("<I", image, at)[0] + change)
    # HIP reads this size from the note.
    key = b".group_segment_fixed_size\xcc"
    image = image.replace(key + bytes([128]), key + bytes([fixed_lds]))
    open("changed.co", "wb").write(image)
    module, function, data = c_void_p(), c_void_p(), (ctypes.c_int * 2)(0, words)
    address = c_void_p(ctypes.addressof(data))
    print(f"\n{label}:", end=" ", flush=True)
    assert not (hip.hipModuleLoad(byref(module), b"changed.co")
        or hip.hipModuleGetFunction(byref(function), module, kernel.encode())
        or hip.hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, dynamic_lds, None, (c_void_p * 1)(ctypes.addressof(address)), None)
        or hip.hipDeviceSynchronize() or hip.hipModuleUnload(module))
    print("done", flush=True)

for kernel in ("registers", "stack", "lds"):
    launch(f"sound {kernel}", kernel)
launch("sound dynamic stack", "dynamic_stack", words=200)
launch("one block of VGPRs less", "registers", 48, -1)
launch("less scratch", "stack", 4, -32)
launch("scratch not enabled", "stack", 52, -1)
launch("a fixed stack", "dynamic_stack", 56, -0x800, words=200)
launch("a deeper stack", "dynamic_stack", words=300)
launch("less dynamic LDS", "lds", dynamic_lds=124)
launch("less fixed LDS", "lds", 0, -4, fixed_lds=124)
hip.hipDeviceSetLimit(0, ctypes.c_size_t(2048))
launch("a raised limit", "dynamic_stack", words=300)
P
step "the launches"
said=$(on_gpu --keep-going gfx1100 python3 launch.py 2>&1) || fail "$said"
for label in "sound "{registers,stack,lds,"dynamic stack"} "a raised limit"; do has "^$label: done" "$said"; done
has "^one block of VGPRs less: .*bad use of v40: the kernel has 40 VGPRs" "$said"
has "^less scratch: .*bad write at byte [0-9]+ of scratch" "$said"
has "^scratch not enabled: .*of scratch: the kernel has 0 " "$said"
has "^a fixed stack: .*of scratch" "$said"
has "^a deeper stack: .*of scratch: the kernel has 1024 " "$said"
has "^less dynamic LDS: .*byte 252 of LDS: the kernel has 252 " "$said"
has "^less fixed LDS: .*byte 252 of LDS: the kernel has 252 " "$said"
HELD="each use beyond the descriptor is a fault"
