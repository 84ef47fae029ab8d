"""Run a generated kernel, on the simulated GPU or on the host."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

from generator import Kernel, Program
from links import DEVICE_ONLY, HERE, HIP, MACHINE_CODE, SIMULATED

INPUT = [10, 13]  # one word for each work-item
# The runtime's default for a dynamic stack, and enough for any program whose stack has no bound.
DEFAULT_STACK, RAISED_STACK = 1024, 16000
# Libraries stay loaded, so the process is replaced now and then.
LAUNCHES_PER_PROCESS = 5000


def stack_limit(program: Program) -> int:
    return DEFAULT_STACK if program.bounded else RAISED_STACK


def run_on_host(reference: Path, kernel: Kernel) -> list[int]:
    callback = ctypes.CFUNCTYPE(ctypes.c_uint, ctypes.c_uint)(lambda v: v + 5)
    data = (ctypes.c_uint * len(INPUT))(*INPUT)
    ctypes.CDLL(str(reference))[f"{kernel.name}run"](data, callback)
    return list(data)


class Gpu:
    """One process of the HIP runtime on the simulator, started when it is needed."""

    def __init__(self, runtime: str, scratch: Path) -> None:
        self.process: subprocess.Popen[str] | None = None
        self.launches = 0
        callback = str(scratch / "callback.co")
        flags = [*HIP, *DEVICE_ONLY, *MACHINE_CODE[22].split(), "-O2", f"--offload-arch={SIMULATED}"]
        subprocess.run(["clang", *flags, "-c", HERE / "callback.hip", "-o", f"{callback}.o"], check=True)
        subprocess.run(["ld.lld", "-shared", f"{callback}.o", "-o", callback], check=True)

        self.environment = os.environ | {"AMD_COMGR_CACHE": "0", "LD_LIBRARY_PATH": ""}
        self.command = [sys.executable, str(HERE.parent / "gpu-sim" / "fake_gpu.py"), "--keep-going"]
        if runtime == "7.2":
            self.command.append(f"--loader={os.environ['ON_NEWEST']}")
        else:
            self.environment["LD_LIBRARY_PATH"] = f"{os.environ['HIP_PREFIX']}/lib"
        self.command += [SIMULATED, sys.executable, str(HERE / "launcher.py"), f"libamdhip64.so.{runtime[0]}", callback]

    def stop(self) -> None:
        if self.process:
            self.process.communicate()
        self.process = None

    def run(self, file: Path, program: Program, kernel: Kernel) -> list[int] | str:
        """The kernel's result, or what went wrong."""
        self.launches += 1
        if self.launches % LAUNCHES_PER_PROCESS == 0:
            self.stop()
        if not self.process:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
            )
        assert self.process.stdin and self.process.stdout
        request = {
            "file": str(file),
            "symbol": kernel.symbol,
            "launcher": f"{kernel.name}run",
            "dynamic_lds": kernel.dynamic_lds,
            "stack": stack_limit(program),
            "data": INPUT,
        }
        print(json.dumps(request), file=self.process.stdin, flush=True)

        said = ""
        for line in self.process.stdout:
            if line.startswith("result "):
                return said.strip() if "fake_gpu:" in said else json.loads(line.removeprefix("result "))
            said += line
        self.stop()
        return f"the runtime stopped: {said.strip()}"
