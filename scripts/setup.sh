#!/usr/bin/env bash
# Installs what the build, the example and the tests need on Debian 12. Safe to repeat.
# Debian's packages need root or sudo; everything else goes in $LAB (see env.sh).
# Usage: setup.sh [lints] [peers]     lints adds the linters, peers adds mold, wild and lld 23
#        setup.sh demo                only what demo.sh needs
. "$(dirname "$0")/common.sh"

demo_packages=(
  build-essential ca-certificates pkgconf python3 python3-venv
  clang-22 clang-tools-22 llvm-22 llvm-22-linker-tools libamdhip64-dev
)
test_packages=(
  gcc-12-offload-amdgcn git lld-22 clang-19 clang-tools-19 llvm-19-linker-tools hipcc rocm-device-libs
  flang-22 libflang-22-dev libomp-22-dev liboffload-22-dev
  cmake dwz elfutils file gdb jq libtool-bin meson musl-tools ninja-build patchelf postgresql-15 procps strace time zstd
  debuginfod iproute2 libmsgpack-dev libzstd-dev llvm-19 python3-msgpack
)

# Debian 12 has LLVM 22 and a recent Rust in its security suite, which a bare debootstrap does not list.
add_security_suite() {
  local as_root=(env) mirror list=/etc/apt/sources.list.d/bookworm-security.list
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  is_offered() { [ -n "$(apt-cache show clang-22 2> /dev/null)" ]; }
  if command -v clang-22 > /dev/null || is_offered; then return; fi
  "${as_root[@]}" apt-get -qq update
  if is_offered; then return; fi
  grep -qx VERSION_CODENAME=bookworm /etc/os-release || die "apt offers no clang-22; these scripts are for Debian 12"
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  say "adding Debian's security suite in $list"
  echo "deb ${mirror%/}-security bookworm-security main" | "${as_root[@]}" tee "$list" > /dev/null
}

has_rust() {
  local wanted found
  wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$ROOT/Cargo.toml")
  found=$(cargo --version 2> /dev/null | cut -d' ' -f2) && dpkg --compare-versions "$found" ge "$wanted"
}

install_rust() {
  has_rust && return
  need rustc-web cargo-web rustfmt-web rust-web-clippy
  # An older toolchain may stand before /usr/bin on PATH.
  mkdir -p "$LAB/rust/bin"
  ln -sf /usr/bin/{cargo,cargo-clippy,cargo-fmt,clippy-driver,rustc,rustdoc,rustfmt} "$LAB/rust/bin"
  hash -r
}

pip_install() {
  [ -e "$LAB/venv/bin/pip" ] || python3 -m venv "$LAB/venv"
  "$LAB/venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# conda_install FOLDER PACKAGE: Debian has no conda client, so without micromamba conda's own library does the job.
conda_install() {
  local prefix=$LAB/$1
  if compgen -G "$prefix/conda-meta/${2%%=*}-[0-9]*.json" > /dev/null; then return; fi
  say "installing $2 from conda-forge"
  rm -rf "$prefix"
  if command -v micromamba > /dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$2"
  else
    pip_install py-rattler
    "$LAB/venv/bin/python3" "$ROOT/scripts/conda_install.py" "$prefix" "$2"
  fi
}

# BuildGrid brings some fifty packages, so it has an environment of its own.
install_buildgrid() {
  if [ -x "$LAB/buildgrid/bin/bgd" ]; then return; fi
  say "installing BuildGrid"
  python3 -m venv "$LAB/buildgrid"
  "$LAB/buildgrid/bin/pip" install --quiet --disable-pip-version-check buildgrid==0.4.4 'psycopg2-binary==2.9.*'
}

mkdir -p "$LAB"
add_security_suite
need "${demo_packages[@]}"
install_rust
pip_install tinygrad==0.14.0
conda_install hip hip-runtime-amd=6.3.3
if [ "$*" = demo ]; then exit; fi

need "${test_packages[@]}"
conda_install llvm23 clang-23
[ -x "$CUDA_PREFIX/bin/nvcc" ] || pip_install --target "$LAB/cuda" 'nvidia-cuda-nvcc==13.5.*' nvidia-cuda-{runtime,cccl}
"$ROOT/scripts/newest.sh" libamdhip64-dev rocm-device-libs-22 patchelf clang-tools-23 libomp-23-dev liboffload-23-dev buildbox
"$ROOT/scripts/openmp.sh"
install_buildgrid

for extra; do
  case $extra in
    lints)
      need jq shellcheck
      pip_install 'ruff==0.17.*' 'mypy==2.5.*'
      ;;
    peers)
      need xfsprogs
      "$ROOT/scripts/newest.sh" mold lld-23
      [ -x "$WILD" ] || cargo install --quiet --locked wild-linker@0.10.0 --root "$LAB/wild"
      ;;
    *) die "usage: setup.sh [lints] [peers], or setup.sh demo" ;;
  esac
done
