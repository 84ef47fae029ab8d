# The ways in which a -fgpu-rdc link reaches offld. Use it after the `sim` part.
# in_build COMMAND...: runs it as a whole build would.
in_build() { XDG_CACHE_HOME=$T/cache "$LD" run -- "$@"; }
one_gpu() { TARGETS=(-nogpulib --offload-arch=gfx1100); }
# hip_link ARGUMENT...: the link line that CMake and hipcc write, with HIPCXX if that is set.
hip_link() {
  in_build "${HIPCXX:-clang++}" --driver-mode=g++ -Wno-unused-command-line-argument --hip-link -fgpu-rdc -no-hip-rt -O2 \
    "${TARGETS[@]}" "$@"
}
# link_by FLOW ARGUMENT...: a program. FLOW is `alone`, with no GPU flags, or the option that chooses clang's driver.
link_by() {
  if [ "$1" = alone ]; then linkxx "${@:2}" "${HIP_RT[@]}"; else hip_link "$@" "${HIP_RT[@]}" || fail "link failed"; fi
}
