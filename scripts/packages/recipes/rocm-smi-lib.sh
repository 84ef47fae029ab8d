#!/usr/bin/env bash
# rocm-smi: C++ libraries with a version script, loaded from Python.
. "$(dirname "$0")/../recipe.sh"
debian_source trixie
without_debug_information
debian_flags
# Debian's patch puts a semicolon in the link line, which only this generator keeps from the shell.
GENERATOR="Unix Makefiles"
with_cmake source -DCMAKE_INSTALL_PREFIX="$PWD/installed" -DCMAKE_INSTALL_LIBDIR=lib -DFILE_REORG_BACKWARD_COMPATIBILITY=OFF
cmake --install build

# Debian's three tests. AMD's suite, rsmitst, reads a real driver's files in /sys.
export PYTHONPATH=$PWD/installed/libexec/rocm_smi
/usr/bin/python3 -c 'import rsmiBindings'
/usr/bin/python3 installed/bin/rocm-smi
/usr/bin/python3 installed/bin/rocm-smi -S
# With no driver they call nothing in the library. This call goes through its tables of strings.
/usr/bin/python3 - << 'PYTHON'
import ctypes
text = ctypes.c_char_p()
assert ctypes.CDLL("installed/lib/librocm_smi64.so").rsmi_status_string(0, ctypes.byref(text)) == 0
assert text.value.startswith(b"RSMI_STATUS_SUCCESS"), text.value
PYTHON
