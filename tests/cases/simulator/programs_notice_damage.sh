#!/usr/bin/env bash
# The generated programs are only an oracle if a wrong link fails them. lld keeps the compiler's guesses for calls.
. "$(dirname "$0")/../parts/prelude.sh"
cat > guessing <<'S'
#!/usr/bin/env bash
exec ld.lld "${@/#--offload-internalize=all/--gc-sections}"
S
chmod +x guessing
step "lld's links of machine code"
if python3 "$ROOT/tests/programs/check.py" --linker "$T/guessing" --mode machine22 --mode other-machine 17 23 > log; then
  fail "they pass"
fi
has "machine22 .*bad use of v[0-9]+" "$(cat log)"
has "machine22 .*of scratch" "$(cat log)"
has "other-machine .*needs [0-9]+ VGPRs and has" "$(cat log)"
has "other-machine .*needs [0-9]+ bytes of scratch and has" "$(cat log)"
HELD="too few registers and too little scratch are noticed, by running and in the disassembly"
