#!/usr/bin/env bash
# Past a limit comes a quick, clear refusal, within a cap on memory and processor time.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
capped() { refuses bash -c 'ulimit -v 1000000 -t 20; exec "$@"' - "$LD" --threads=1 start.o answer.o "$@"; }

step "response files at and past the limit on nesting"
echo --gc-sections > level0
for level in {1..64}; do echo "@level$((level - 1))" > "level$level"; done
"$LD" start.o answer.o @level63 -o app; answers ./app
capped @level64; has 'level0: nested too deeply: the limit is 64' "$ERR"

step "a cycle of response files, through a symbolic link"
echo @second > first; echo @alias > second; ln -s first alias
capped @first; has 'alias: recursive expansion' "$ERR"

step "response files that double at each level"
: > double0
for level in {1..40}; do echo "@double$((level - 1)) @double$((level - 1))" > "double$level"; done
capped @double40; has 'past the limit of 65536 files' "$ERR"

step "too many arguments"
python3 -c 'print("-g " * 3_000_000)' > many
capped @many; has 'many: past the limit of 2097152 arguments' "$ERR"

step "text without an end"
for option in @ --version-script= --dynamic-list=; do capped "$option/dev/zero"; has '/dev/zero.*at most 256 MiB' "$ERR"; done

step "an input without an end"
capped /dev/zero; has '/dev/zero: a device may give at most 16 MiB' "$ERR"

step "linker scripts that double at each level"
echo ';' > input0; echo ';' > include0
for level in {1..40}; do
  echo "INPUT(input$((level - 1)) input$((level - 1)))" > "input$level"
  echo "INCLUDE include$((level - 1)) INCLUDE include$((level - 1))" > "include$level"
done
for script in input40 include40; do capped $script; has 'past the limit of 65536 scripts' "$ERR"; done

step "a cycle of linker scripts"
echo 'INCLUDE b.ld' > a.ld; echo 'INCLUDE a.ld' > b.ld; echo 'INPUT(self.ld)' > self.ld
capped -T a.ld; has '[ab]\.ld' "$ERR"
capped self.ld; has 'self\.ld' "$ERR"

step "deep nesting in a linker script"
python3 -c 'print("x = " + "(" * 500_000 + "1" + ")" * 500_000 + ";")' > deep.ld
capped -T deep.ld; has 'deep\.ld' "$ERR"

step "operators in one expression"
sum() { python3 -c "print('x = ' + '1 + ' * $1 + '1;')" > sum.ld; }
sum 2000; "$LD" start.o answer.o sum.ld -o app; has '^0*7d1 A x' "$(nm app)"
sum 2001; capped sum.ld; has 'sum\.ld:1: .*at most 2000 operators' "$ERR"

step "symbol versions"
seq -f 'V%g {};' 32512 > versions; "$LD" -shared answer.o --version-script=versions -o versions.so
echo 'last {};' >> versions; capped --version-script=versions; has 'versions:32513: past the limit of 32512' "$ERR"
[ ! -e a.out ]
HELD="cycles, deep nesting and endless text are refused by name"
