"""Launch kernels for check.py, under fake_gpu.py, so that the runtime starts once for many programs.

usage: launcher.py RUNTIME_LIBRARY CALLBACK_CODE_OBJECT

Each line of input is a request in JSON. The answer is a line of "result " and JSON.
"""

import ctypes
import json
import signal
import sys
from ctypes import byref, c_size_t, c_void_p
from typing import Any

STACK_LIMIT = 0  # hipLimitStackSize
PATIENCE_SECONDS = 120
hip = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)


class HipError(Exception):
    pass


def call(name: str, *arguments: Any) -> None:
    if status := getattr(hip, name)(*arguments):
        hip.hipGetLastError()
        raise HipError(f"status {status} from {name}")


def load_module(path: str) -> c_void_p:
    module = c_void_p()
    call("hipModuleLoad", byref(module), path.encode())
    return module


def load_callback(path: str) -> c_void_p:
    address = c_void_p()
    call("hipModuleGetGlobal", byref(address), byref(c_size_t()), load_module(path), b"callback_address")
    return c_void_p(c_void_p.from_address(address.value or 0).value)


class Launcher:
    def __init__(self, callback_path: str) -> None:
        self.callback = load_callback(callback_path)
        self.modules: dict[str, c_void_p] = {}

    def from_code_object(self, request: dict[str, Any], data: Any) -> None:
        path = request["file"]
        if path not in self.modules:
            while self.modules:
                call("hipModuleUnload", self.modules.popitem()[1])
            self.modules[path] = load_module(path)
        function = c_void_p()
        call("hipModuleGetFunction", byref(function), self.modules[path], request["symbol"].encode())
        address = c_void_p(ctypes.addressof(data))
        arguments = (c_void_p * 2)(ctypes.addressof(address), ctypes.addressof(self.callback))
        lds = request["dynamic_lds"]
        call("hipModuleLaunchKernel", function, 1, 1, 1, len(data), 1, 1, lds, None, arguments, None)

    def launch(self, request: dict[str, Any]) -> list[int]:
        # The simulated GPU sees host memory.
        data = (ctypes.c_uint * len(request["data"]))(*request["data"])
        call("hipDeviceSetLimit", STACK_LIMIT, c_size_t(request["stack"]))
        if request["file"].endswith(".so"):
            ctypes.CDLL(request["file"])[request["launcher"]](data, self.callback)
            call("hipGetLastError")
        else:
            self.from_code_object(request, data)
        call("hipDeviceSynchronize")
        return list(data)


def main() -> None:
    launcher = Launcher(sys.argv[2])
    for line in sys.stdin:
        signal.alarm(PATIENCE_SECONDS)
        try:
            result: list[int] | str = launcher.launch(json.loads(line))
        except (HipError, OSError, AttributeError) as error:
            result = str(error)
        signal.alarm(0)
        print("result", json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
