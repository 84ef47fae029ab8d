# Device links with --offload-lto=split, held against the same links with full LTO.
use device offload
# link_as MODE OUTPUT ARGUMENT...: its messages go to OUTPUT.log.
link_as() { "$LD" -shared --verbose --offload-lto="$1" -o "$2" "${@:3}" 2> "$2.log" || fail "$(cat "$2.log")"; }
parts_of() { grep -c 'generating code for .* (part ' "$1.log" || true; }
# All that the note says of each kernel, one to a line.
entries() { llvm-readelf --notes "$1" | sed -n '/^amdhsa.kernels/,/^amdhsa.target/p' | tr -d '\n' | sed 's/\(  - \.a\|amdhsa\.t\)/\n&/g' | sort; }
exports_of() { llvm-nm -Dj "$1" | sort; }
code_size() { llvm-size -A "$1" | awk '$1 == ".text" { print $2 }'; }
# like_full ARGUMENT...: links split.co and full.co, whose notes and exports must agree.
like_full() {
  link_as split split.co "$@"; link_as full full.co "$@"
  lacks 'falling back' "$(cat split.co.log)"; has vgpr_count "$(entries full.co)"
  same "$(diff <(entries split.co | tr . '\n') <(entries full.co | tr . '\n'))" ""
  same "$(exports_of split.co)" "$(exports_of full.co)"
}
