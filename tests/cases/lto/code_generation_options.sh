#!/usr/bin/env bash
# Each option for optimizing and compiling bitcode changes the result, with LLVM's plugin and with the compiler alone.
. "$(dirname "$0")/../parts/prelude.sh"
use host offload
compiler_only amd clang
cat > a.c <<'X'
int outside(int);
static int helper(int n) {
  if (n > 3)
    return outside(n) + 1;
  return outside(-n) * 2;
}
int entry(int n) { return helper(n); }
X
clang -O1 -fPIC -flto -Xclang -disable-llvm-passes -c a.c
# says OPTION...: what the link prints. The library is lib.so.
says() { "$LD" "$route" -shared a.o "$@" -o lib.so 2>&1 || fail "link failed: $*"; }
symbols_with() { says "$@"; symbols lib.so; }
sections_with() { says "$@"; sections lib.so; }
object_sections_with() { says --lto-obj-path=kept.o "$@"; sections kept.o; }
# adds PATTERN COMMAND... OPTION: the command prints the pattern, and does not without its last word.
adds() {
  step "$route ${*: -1}"
  lacks "$1" "$("${@:2:$#-2}")"; has "$1" "$("${@:2}")"
}

for route in --no-fork --llvm-dir=amd; do
  adds helper symbols_with --lto-O0
  adds helper symbols_with -mllvm=-inline-threshold=-100000
  adds 'Running pass' says --lto-debug-pass-manager
  adds 'code is generated at the level of --lto-O2' says --lto-CGO0
  adds 'entry\.__part\.1' symbols_with --lto-basic-block-sections=all
  adds '\.text\.entry\.entry\.__part' object_sections_with --lto-basic-block-sections=all --lto-unique-basic-block-section-names
  adds '\.llvm_bb_addr_map' sections_with --lto-basic-block-address-map
  step "$route: the negative spellings take those back"
  lacks '\.llvm_bb_addr_map' "$(sections_with --{,no-}lto-basic-block-address-map)"
  lacks __part "$(object_sections_with --lto-basic-block-sections=all --{,no-}lto-unique-basic-block-section-names)"
done

# A released LLVMgold.so never verifies.
route=--llvm-dir=amd; step "--disable-verify"
has VerifierPass "$(says --lto-debug-pass-manager)"; lacks VerifierPass "$(says --lto-debug-pass-manager --disable-verify)"

route=--no-fork
adds __llvm_prf_cnts sections_with --lto-cs-profile-generate
step "--lto-cs-profile-file names the profile that is read"
rejects absent.profdata "$LD" -shared a.o --lto-cs-profile-file=absent.profdata -o lib.so

step "--fat-lto-objects takes the bitcode, in which the helper is inlined"
echo '__attribute__((visibility("hidden"))) int helper(void) { return 1; }' | clang_c helper -O1 -fPIC -flto -ffat-lto-objects
echo 'int helper(void); int entry(void) { return helper(); }' | clang_c a -O1 -fPIC -flto -ffat-lto-objects
lacks ' helper$' "$(symbols_with helper.o --fat-lto-objects)"
adds ' helper$' symbols_with helper.o --fat-lto-objects --no-fat-lto-objects

step "--lto-whole-program-visibility lets a virtual call become direct"
clang++ -O1 -fPIC -flto -fwhole-program-vtables -c -x c++ - -o a.o <<'X'
struct Base { virtual int value() = 0; };
struct Only : Base { int value() override; };
int Only::value() { return 7; }
extern "C" int entry(Base *base) { return base->value() + 1; }
extern "C" Base *make() { static Only only; return &only; }
X
echo '{ global: entry; make; local: *; };' > exports
remarks_with() { says --version-script=exports -mllvm=-pass-remarks=wholeprogramdevirt "$@"; }
adds devirtualized remarks_with --lto-whole-program-visibility
lacks devirtualized "$(remarks_with --{,no-}lto-whole-program-visibility)"
HELD="each option changed the code, and a link without it did not"
