# Short words for links that hold device code.
use refuses
OLD=(-fgpu-rdc --no-offload-new-driver) NEW=(-fgpu-rdc --offload-new-driver)
# Clang 23 comes without its packaging tool, and takes LLVM 22's from PATH.
clang23() { "$CLANG23" --target=x86_64-pc-linux-gnu "$@"; }
# compiler_only DIR CLANG: an LLVM prefix with a compiler and no plugin, as AMD ships it.
compiler_only() { mkdir -p "$1/bin"; ln -s "$(command -v "$2")" "$1/bin/clang"; }
# shell_compiler DIR: the same, but the script on stdin runs before each call of clang.
shell_compiler() {
  mkdir -p "$1/bin"
  { echo '#!/bin/bash'; cat; echo "exec $LLVM_BIN/clang \"\$@\""; } > "$1/bin/clang"; chmod +x "$1/bin/clang"
}
bundle_ids() { llvm-objcopy --dump-section .hip_fatbin="$1.fat" "$1" /dev/null; clang-offload-bundler -type=o -list -input="$1.fat"; }
targets_in() { bundle_ids "$1" | sed -n 's/^hipv4-amdgcn-amd-amdhsa--//p' | sort | xargs; }
# code_object FILE TARGET: writes the code object of FILE's first bundle to FILE.co.
code_object() {
  clang-offload-bundler -type=o -unbundle -input="$1.fat" -targets="$(bundle_ids "$1" | grep -F -- "--$2")" -output="$1.co"
}
# device_exports FILE TARGET: its kernels and variables, without descriptors and unit ids.
device_exports() { code_object "$@"; llvm-nm -Dj --defined-only "$1.co" | grep -vE '\.kd$|^__hip_cuid' | sort | xargs; }
# one_target: halves the time of a case that is not about targets. Use it after the `hip` part.
one_target() { ARCHS=(gfx90a); GPU=(-nogpulib --offload-arch=gfx90a); }
