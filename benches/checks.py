"""Whether a linked output works. Each check runs it in a process of its own, and raises if it does not."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SIMULATOR = Path(__file__).resolve().parent.parent / "tests" / "gpu-sim"


def output_of(*command: str | Path, **settings: str) -> str:
    return subprocess.run(command, env=os.environ | settings, check=True, stdout=subprocess.PIPE, text=True).stdout


def expect(wanted: str, text: str) -> None:
    if wanted not in text:
        raise RuntimeError(f"expected {wanted!r} in {text[:400]!r}")


def with_library(library: Path, code: str) -> list[str]:
    """A command that runs Python code with `library` loaded."""
    load = "import ctypes, sys; library = ctypes.CDLL(sys.argv[1])"
    return [sys.executable, "-c", f"{load}\n{code}", str(library)]


def on_gpu(architecture: str, *command: str | Path) -> str:
    """Run a command on HIP 6.3.3, which stands in for the HIP 5 of the workloads since it reads compressed bundles."""
    runtime = Path(os.environ["HIP_PREFIX"], "lib")
    with tempfile.TemporaryDirectory() as alias:
        Path(alias, "libamdhip64.so.5").symlink_to(runtime / "libamdhip64.so.6")
        settings = {"LD_LIBRARY_PATH": f"{alias}:{runtime}", "HIP_ENABLE_DEFERRED_LOADING": "0", "AMD_COMGR_CACHE": "0"}
        return output_of(sys.executable, SIMULATOR / "fake_gpu.py", architecture, *command, **settings)


def llvm_prints_a_module(library: Path) -> None:
    code = """
library.LLVMModuleCreateWithName.restype = ctypes.c_void_p
library.LLVMPrintModuleToString.restype = ctypes.c_char_p
print(library.LLVMPrintModuleToString(ctypes.c_void_p(library.LLVMModuleCreateWithName(b"probe"))))"""
    with tempfile.NamedTemporaryFile() as polly:  # the one function that the workload leaves undefined
        stub = "void _Z18getPollyPluginInfov(void) {}"
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", polly.name], input=stub, text=True, check=True)
        expect("ModuleID = ", output_of(*with_library(library, code), LD_PRELOAD=polly.name))


def ripgrep_searches(program: Path) -> None:
    expect("def ripgrep_searches", output_of(program, r"def ripgrep_s\w+", __file__))
    address = next(line.split()[0] for line in output_of("nm", program).splitlines() if "2rg4main" in line)
    expect("main.rs:", output_of("llvm-symbolizer", "--obj", program, f"0x{address}"))


def kernels_load(library: Path, architecture: str = "gfx900") -> None:
    """The runtime unpacks every bundle, and finds every kernel that the library registers."""
    expect("loaded", on_gpu(architecture, *with_library(library, "print('loaded')")))


def kernels_load_and_frames_unwind(library: Path) -> None:
    """Past 2 GiB, a linker that truncates offsets leaves unwind tables that lead nowhere."""
    kernels_load(library)
    probe = library.with_name("unwind_probe")
    subprocess.run(["cc", "-rdynamic", Path(__file__).with_name("unwind_probe.c"), "-o", probe], check=True)
    expect("unwound", output_of(probe, library))


def code_object_loads(code_object: Path) -> None:
    architecture = output_of("llvm-readelf", "-h", code_object).partition(", gfx")[2].split()[0].rstrip(",")
    names = output_of("llvm-nm", "-Dj", code_object).split()
    kernels = [name.removesuffix(".kd") for name in names if name.endswith(".kd")]
    if not kernels:
        raise RuntimeError(f"{code_object} has no kernels")
    expect("loaded", on_gpu(f"gfx{architecture}", sys.executable, SIMULATOR / "hip_load.py", code_object, *kernels))


def bundles_are_compressed(folder: Path) -> None:
    bundles = list(folder.iterdir())
    if not bundles:
        raise RuntimeError(f"{folder} has no bundles")
    for bundle in bundles:
        with bundle.open("rb") as file:
            expect("CCOB", file.read(4).decode("latin-1"))
