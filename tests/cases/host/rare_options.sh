#!/usr/bin/env bash
# Options that few builds pass. Each link is made with the option and without it.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int zeros[4]; int main(void) { printf("%d\n", zeros[3]); }'
c spare <<<'__attribute__((constructor)) void spare(void) { printf("spare "); }'
ar rc libspare.a spare.o

step "--require-defined"
runs 0 main.o -lspare
runs "spare 0" main.o -lspare -Wl,--require-defined=spare
silent "$LD" start.o -u absent -o out
rejects "required symbol 'absent' is not defined" "$LD" start.o --require-defined=absent -o out

step "-Tbss"
runs 0 -no-pie main.o -Wl,-Tbss=0x900000
same "$(section_address app .bss)" $((0x900000))

step "--reverse-sections"
c three -ffunction-sections <<<'int one(void) { return 1; } int two(void) { return 2; } int three(void) { return 3; }'
ld start.o three.o -o out
same "$(order out 'one|two|three')" "one two three"
ld start.o three.o --reverse-sections -o out
same "$(order out 'one|two|three')" "three two one"

step "-z nodump"
ld -shared three.o -o out
lacks NODUMP "$(dynamic out)"
ld -shared three.o -z nodump -o out
has 'Flags: NODUMP' "$(dynamic out)"

step "--enable-new-dtags"
ld -shared three.o -rpath /a --disable-new-dtags --enable-new-dtags -o out
has '\(RUNPATH\)' "$(dynamic out)"

step "-nostdlib"
mkdir hidden
ar rc hidden/libthree.a three.o
echo 'SEARCH_DIR(hidden)' > search.ld
silent "$LD" start.o search.ld -lthree -o out
rejects 'unable to find library -lthree' "$LD" start.o search.ld -lthree -nostdlib -o out

step "--rsp-quoting"
cp three.o 'back\slash.o'
echo 'back\slash.o' > words
rejects 'cannot open backslash.o' "$LD" start.o @words -o out
ld start.o --rsp-quoting=windows @words -o out
has ' three$' "$(symbols out)"

step "--color-diagnostics"
refuses "$LD" absent.o
lacks $'\e\\[' "$ERR"
rejects $'\e\\[.*error' "$LD" absent.o --color-diagnostics
refuses "$LD" absent.o --color-diagnostics --no-color-diagnostics
lacks $'\e\\[' "$ERR"

step "--repro"
ld start.o three.o --repro -o out
has 'three\.o$' "$(tar tf out.repro.tar)"

step "--time-trace-granularity"
ld start.o three.o --time-trace=fine.json --time-trace-granularity=0 -o out
has '"layout"' "$(cat fine.json)"
ld start.o three.o --time-trace=coarse.json --time-trace-granularity=600000000 -o out
has traceEvents "$(cat coarse.json)"
lacks '"layout"' "$(cat coarse.json)"

step "-V"
lacks elf_x86_64 "$(ld -v)"
has elf_x86_64 "$(ld -V)"
HELD="each option has its effect, and the link without it does not"
