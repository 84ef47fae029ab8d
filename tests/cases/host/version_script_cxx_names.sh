#!/usr/bin/env bash
# extern "C++" patterns match names as c++filt and llvm-cxxfilt spell them.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cxx api -std=c++20 -fPIC -O1 <<'S'
#include <array>
#include <functional>
#include <istream>
#include <map>
#include <string>
namespace api {
struct Item { Item(const Item &); operator bool() const; int operator()(int) &&; int field; };
Item::Item(const Item &) {} Item::operator bool() const { return true; } int Item::operator()(int) && { return 0; }
void sum(std::array<float, 4> &, std::istream &, std::map<int, std::string> *) {}
void call(void (*)(int), int Item::*, int (&)[3], std::function<void(int)>, __int128, decltype(nullptr), ...) {}
template <unsigned N> struct Tile { void run(); }; template <> void Tile<64>::run() {}
template <class... T> void many(T &&...) {} template void many<int, char &>(int &&, char &); template void many<>();
template <class T> auto next(T value) -> decltype(value + 1) { return value + 1; } template int next(int);
template <class F> __attribute__((noinline)) int apply(F f) { return f(1); }
inline int outer() { static int calls; return apply([](auto n) { return calls += n; }); } int (*use)() = outer;
}
S
names() { nm -j --defined-only "$@" | sed 's/@.*//' | grep ^_Z | sort -u; }
exports_all() {
  names -g "$1" > all
  for demangler in "c++filt -i" llvm-cxxfilt; do
    step "$1, by $demangler"
    # A script cannot quote a quotation mark, and each demangler gives up on a few names.
    $demangler < all > spelled; paste all spelled | grep -vE '"|[[:space:]]_Z' | cut -f1 > wanted; holds "$(wc -l < wanted) > 10"
    { echo '{ global: extern "C++" {'; $demangler < wanted | sed 's/.*/"&";/'; echo '}; local: *; };'; } > all.map
    ld -shared "$1" --version-script=all.map -o out.so
    same "$(comm -23 wanted <(names -D out.so) | $demangler | head -n 5)" ""
  done
}
exports_all api.o
names -D "$(g++ -print-file-name=libstdc++.so)" | sed 's/.*/.globl &; &:/' | asm standard
exports_all standard.o
for pattern in 'api::Tile?64u?::*' '"api::Item::operator bool() const"' '*4ul*std::istream*'; do
  step "$pattern"; echo "{ global: extern \"C++\" { $pattern; }; local: *; };" > one.map
  ld -shared api.o --version-script=one.map -o out.so; same "$(names -D out.so | wc -l)" 1
done
HELD="every name of a sample and of libstdc++ is matched in both spellings"
