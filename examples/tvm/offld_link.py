"""Have TVM link its ROCm kernels with liboffld: in memory, with no linker process and no temporary file.

import offld_link
offld_link.register()
tvm.compile(module, target="rocm")
"""

import ctypes
import warnings
from collections.abc import Callable


class Input(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("data", ctypes.c_char_p), ("size", ctypes.c_size_t))


library = ctypes.CDLL("liboffld.so.0")
library.offld_link.restype = library.offld_result_code.restype = ctypes.c_void_p
library.offld_result_messages.restype = ctypes.c_char_p


def link(*objects: bytes) -> bytearray:
    """The code object that AMDGPU objects link to."""
    inputs = (Input * len(objects))(*(Input(None, bytes(data), len(data)) for data in objects))
    result = ctypes.c_void_p(library.offld_link(inputs, ctypes.c_size_t(len(inputs)), None))
    try:
        size = ctypes.c_size_t()
        code = library.offld_result_code(result, ctypes.byref(size))
        messages = library.offld_result_messages(result).decode()
        if not code:
            raise RuntimeError(messages)
        if messages:
            warnings.warn(messages, stacklevel=2)
        return bytearray(ctypes.string_at(code, size.value))
    finally:
        library.offld_result_free(result)


def register(on_linked: Callable[[bytearray], object] = lambda code: None) -> None:
    """Replace the callback by which TVM runs ld.lld. `on_linked` sees each code object, which TVM keeps to itself."""
    import tvm.support.rocm  # noqa: F401 - it registers the default, which must come first
    import tvm_ffi

    def callback(object_code: bytes) -> bytearray:
        code = link(object_code)
        on_linked(code)
        return code

    tvm_ffi.register_global_func("tvm_callback_rocm_link", callback, override=True)
