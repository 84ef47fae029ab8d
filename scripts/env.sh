# shellcheck shell=bash
# Source this: it says where setup.sh puts things, and puts them on PATH.
export LAB=${LAB:-$HOME/.cache/offld-lab}
export HIP_PREFIX=$LAB/hip CLANG23=$LAB/llvm23/bin/clang-23 WILD=$LAB/wild/bin/wild
# newest.sh fills this tree. `$ON_NEWEST PROGRAM` starts a program with the libraries there, HIP 7.2 among them.
export NEWEST=$LAB/newest ROCM7=$LAB/rocm7
export MOLD=$NEWEST/usr/bin/mold
export ON_NEWEST="$NEWEST/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 --library-path $NEWEST/usr/lib/x86_64-linux-gnu"
export ROCM7_FLAGS="--rocm-path=$ROCM7 -isystem $ROCM7/include"
export CUDA_PREFIX=$LAB/cuda/nvidia/cu13
export LLVM_BIN=${LLVM_BIN:-/usr/lib/llvm-22/bin}
# openmp.sh puts OpenMP runtimes here.
export OPENMP=$LAB/openmp
export WORKLOADS=${WORKLOADS:-$LAB/workloads}
export PYTHONDONTWRITEBYTECODE=1
# Rust is in the lab only where the machine had none that is new enough.
export PATH=$LAB/rust/bin:$LAB/venv/bin:$PATH:$HOME/.cargo/bin
