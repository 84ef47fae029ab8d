#!/usr/bin/env bash
# Unpacks packages of Debian sid and experimental into $NEWEST, with all that they need, and leaves the system alone.
# Programs there are given that tree's loader, so they start like any other. Safe to repeat.
# Usage: newest.sh [PACKAGE...]     by default mold 3, LLVM 23's linker and offload tools, and ROCm 7.2's HIP
. "$(dirname "$0")/common.sh"
shopt -s nullglob
[ $# -gt 0 ] || set -- mold lld-23 clang-tools-23 llvm-23-linker-tools libamdhip64-dev rocm-device-libs-22
state=$NEWEST.apt
libs=$NEWEST/usr/lib/x86_64-linux-gnu

# ROCm comes from experimental, and everything else from sid.
download() {
  local uri suite rocm
  uri=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  for suite in sid experimental; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $suite main"
  done > "$state/sources.list"
  rocm=$(printf 'src:%s ' rocm-hipamd rocm-llvm rocr-runtime rocm-compilersupport rocm-device-libs rocprofiler-register \
    rocm-core rocm-smi-lib rccl rocblas rocsparse rocfft rocrand rocprim rocthrust roctracer hipblaslt)
  printf 'Package: %s\nPin: release a=experimental\nPin-Priority: 900\n' "$rocm" > "$state/preferences"
  touch "$state/status"
  local apt=(apt-get -qq --yes -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::Etc::Preferences=$state/preferences" -o "Dir::State::Lists=$state/lists"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "$@" > /dev/null
}

unpack() {
  local deb
  for deb in "$state"/cache/archives/*.deb; do
    if [ -e "$state/unpacked/${deb##*/}" ]; then continue; fi
    dpkg-deb -x "$deb" "$NEWEST"
    touch "$state/unpacked/${deb##*/}"
  done
}

give_programs_the_loader() {
  local program library
  find "$NEWEST"/usr/bin "$NEWEST"/usr/lib/llvm-*/bin -type f -perm -u+x | while read -r program; do
    [ "$(patchelf --print-interpreter "$program" 2> /dev/null)" = /lib64/ld-linux-x86-64.so.2 ] || continue
    patchelf --force-rpath --set-rpath "\$ORIGIN/../lib:$libs" "$program"
    patchelf --set-interpreter "$libs/ld-linux-x86-64.so.2" "$program"
  done
  # A library's own run path would hide the program's.
  find "$libs" "$NEWEST"/usr/lib/llvm-*/lib -maxdepth 1 -type f \( -name 'libLLVM*.so*' -o -name 'libclang*.so*' \) |
    while read -r library; do
      [ -z "$(patchelf --print-rpath "$library")" ] || patchelf --remove-rpath "$library"
    done
}

# A prefix that the system's clang 22 takes as --rocm-path.
make_rocm_prefix() {
  mkdir -p "$ROCM7"/{include,lib,share}
  ln -sfn "$NEWEST"/usr/include/{hip,hsa} "$ROCM7/include"
  ln -sfn "$NEWEST/usr/share/hip" "$ROCM7/share"
  ln -sfn "$NEWEST/usr/lib/llvm-22/lib/clang/22/amdgcn" "$ROCM7"
  ln -sf "$libs/libamdhip64.so" "$ROCM7/lib"
}

missing=()
for package; do
  [ -e "$state/ready/$package" ] || missing+=("$package")
done
[ ${#missing[@]} != 0 ] || exit 0

say "unpacking ${missing[*]} in $NEWEST"
need patchelf
mkdir -p "$state"/{lists/partial,cache/archives/partial,unpacked,ready} "$NEWEST/usr/bin"
download "${missing[@]}"
unpack
give_programs_the_loader
make_rocm_prefix
cd "$state/ready"
touch "${missing[@]}"
