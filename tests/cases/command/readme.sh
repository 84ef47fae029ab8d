#!/usr/bin/env bash
# The README's first commands, as written, shrink a library in a tree that another linker has built.
. "$(dirname "$0")/../parts/prelude.sh"
use hip
export XDG_CACHE_HOME=$T/cache
mkdir -p bin source/library
ln -s "$LD" bin/offld
echo '__global__ void k(int *p) { *p = 1; } void launch() { k<<<1, 1>>>(nullptr); }' > source/library/k.cpp
echo 'void launch(); int main() { launch(); }' > source/main.cpp
cat > source/CMakeLists.txt <<L
cmake_minimum_required(VERSION 3.20)
project(p CXX)
add_subdirectory(library)
add_executable(app main.cpp)
target_link_libraries(app rocsparse)
L
cat > source/library/CMakeLists.txt <<L
add_library(rocsparse SHARED k.cpp)
set_target_properties(rocsparse PROPERTIES VERSION 1.0 SOVERSION 1)
target_compile_options(rocsparse PRIVATE -g -xhip -nogpuinc -include$T/hip.h ${GPU[*]})
target_link_libraries(rocsparse $T/librt_hip.so)
L

step "the first build"
CXX=clang++ cmake -S source -B build -G Ninja > log
cd build
ninja > ../log
lacks offld "$(readelf -p .comment library/librocsparse.so)"

# example N: runs the README's Nth block of commands.
example() { PATH=$T/bin:$PATH bash -ec "$(awk -v RS= -v n="$1" '/^    / && ++count == n' "$ROOT/README.md")"; }

step "shrinking the finished library"
cp library/librocsparse.so librocsparse.so.0
has 'times smaller' "$(example 1)"
LD_PRELOAD=./small.so prints _Z1kPi ./app
same "$(head -c 4 _Z1kPi.bundle)" CCOB
bundled _Z1kPi

step "linking it again"
log=$(example 2)
lacks Building "$log"
has offld "$(readelf -p .comment library/librocsparse.so)"
prints _Z1kPi ./app
same "$(head -c 4 _Z1kPi.bundle)" CCOB
bundled _Z1kPi
lacks '\.debug_' "$(llvm-readelf -S _Z1kPi.gfx90a.co)"
HELD="the library is shrunk as it is; then it is linked again, compressed and stripped, with nothing recompiled"
