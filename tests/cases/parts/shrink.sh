# For the cases of `offld shrink`.
use refuses
shrink() { succeeds "$LD" shrink "$@"; }
size() { stat -Lc %s "$1"; }
shorter() { [ "$(size "$1")" -lt "$(size "$2")" ] || fail "$1 is no shorter than $2"; }
# The address of every section and of every symbol outside .hip_fatbin.
addresses() {
  llvm-readelf -SW "$1" | sed -n 's/^ *\[ *[0-9]*\] //p' | awk '{ print $1, $3 }'
  llvm-nm --format=sysv "$1" | grep -v '\.hip_fatbin$' | grep '|'
}
# All that can be seen of a folder, with the files that are one by their number of links.
listing() { (cd "$1" && find . -printf '%p %y %m %U:%G %T@ %l\n' -type f -printf '%n links\n' | paste -s | sed 's/\t\./\n./g' | sort); }
contents() { (cd "$1" && find . -type f -exec sha256sum {} + | sort -k2); }
# Makes u1.o to u3.o, with a kernel each and debug information, and main.o, which launches them on the stand-in runtime.
three_objects() {
  local n
  for n in 1 2 3; do
    echo "extern \"C\" __global__ void k$n(int *p) { *p = $n; }
      extern \"C\" void launch$n() { try { throw $n; } catch (int) { k$n<<<1, 1>>>(nullptr); } }" > "u$n.hip"
    hipc -gdwarf-4 "u$n.hip"
  done
  gcc -c -fPIC -o main.o -x c - <<<'void launch1(), launch2(), launch3(); int main() { launch1(); launch2(); launch3(); }'
}
# launches FORM TARGETS COMMAND...: each kernel is registered with a bundle of that form, which holds it for those targets.
launches() {
  rm -f k?.bundle
  prints $'k1\nk2\nk3' "${@:3}"
  py "for name in ['k1', 'k2', 'k3']:
    bundle = Path(name + '.bundle').read_bytes()
    assert (form(bundle), ','.join(sorted(targets(bundle).split(',')))) == ('$1', '$2'), (form(bundle), targets(bundle))
    assert all(name.encode() + b'.kd' in code for code in entries(bundle).values() if code)"
}
