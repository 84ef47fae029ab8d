#!/usr/bin/env bash
# A generator that fails is an error with its target and its messages. Nothing outlives the link, however it ends.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload
echo 'int missing(); __global__ void k() {} int call() { return missing(); }' > k.hip
one_target; hipc "${OLD[@]}" k.hip
mkdir tmp; export TMPDIR=$T/tmp; echo old > lib.so
link=("$LD" -shared k.o --llvm-dir=llvm -o lib.so)
is_gone() { [[ $(ps -o stat= -p "$(cat sleeper)") =~ ^(Z|$) ]]; }
is_tidy() { [ -z "$(ls tmp)" ] && [ "$(cat lib.so)" = old ]; }

step "a generator that fails"
shell_compiler llvm <<<'echo out of registers >&2; exit 3'
refuses "${link[@]}"; has 'gfx90a.*status 3' "$ERR"; has 'out of registers' "$ERR"; has 'k\.o' "$ERR"; is_tidy
step "one that crashes"
shell_compiler llvm <<<'echo last words; kill -SEGV $$'
refuses "${link[@]}"; has 'gfx90a.*signal 11' "$ERR"; has 'last words' "$ERR"; is_tidy
step "a plugin that refuses an option"
refuses "$LD" -shared k.o --offload-linker-arg=-plugin-opt=-no-such-option -o lib.so
has gfx90a "$ERR"; has no-such-option "$ERR"; is_tidy

shell_compiler llvm <<E
touch "\$TMPDIR/litter"; ps -o ppid= -p \$PPID > "$T/supervisor"; trap '' TERM; sleep 600 & echo \$! > "$T/sleeper"; wait
E
start() { rm -f sleeper; "${link[@]}" "$@" 2> log & linker=$!; eventually test -s sleeper; }
for signal in KILL TERM; do
  for fork in --no-fork --threads=2; do
    step "the linker gets SIG$signal, with $fork"
    start $fork; kill -$signal $linker; wait $linker 2> /dev/null || true; eventually is_gone; eventually is_tidy
  done
done
step "the linker's child is killed"
start; kill -KILL "$(xargs < supervisor)"; if wait $linker; then fail "reported success"; fi
has 'gfx90a.*signal 9' "$(cat log)"; eventually is_gone; is_tidy
step "the host link fails first"
refuses timeout 60 "${link[@]}" --no-undefined; has 'undefined symbol: missing' "$ERR"; is_tidy
HELD="failures were reported; no process and no temporary file was left"
