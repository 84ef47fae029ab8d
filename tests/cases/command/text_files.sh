#!/usr/bin/env bash
# Text files give the same link however an editor saved them.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
printf -- '-shared\n"answer.o"\n--gc-sections -soname libx.so\n' > response
printf '# exports\nV1 {\n  global: answer;\n  local: *;\n};\n' > versions
printf '{\n  answer;\n};\n' > list
printf 'spare\nanswer\n' > names
printf '/* one\n   symbol */\nINPUT(start.o)\nextra = answer + 1;\n' > script
printf '# rules\nmissing.o=start.o\n' > remap
cat > resave.py <<'P'
import sys
text = open(sys.argv[1]).read()
crlf = text.replace("\n", "\r\n")
sys.stdout.buffer.write({
    "plain": text.encode(), "crlf": crlf.encode(), "mark": crlf.encode("utf-8-sig"), "unended": text.rstrip().encode(),
    "blank": ("\n" + text.replace("\n", "\n\n")).encode(), "utf16": crlf.encode("utf-16"),
    "utf16be": ("\ufeff" + text).encode("utf-16-be"), "unmarked": text.encode("utf-16-le"),
}[sys.argv[2]])
P
while read -r file use; do
  read -ra words <<< "$use"
  for form in plain crlf mark unended blank utf16 utf16be unmarked; do
    step "$file as $form in $use"
    python3 -S resave.py "$file" $form > saved
    "$LD" --fatal-warnings "${words[@]}" -o out; mv out $form.so; cmp $form.so plain.so
  done
done <<'L'
response @saved
versions -shared answer.o --version-script=saved
list -shared answer.o start.o --dynamic-list=saved
list -pie answer.o start.o --export-dynamic-symbol-list=saved
names -shared answer.o --symbol-ordering-file=saved
names -shared answer.o start.o --retain-symbols-file=saved
script -shared answer.o saved
script -shared answer.o -T saved
remap -shared answer.o missing.o --remap-inputs-file=saved
L
step "a file that is no text"
refuses "$LD" @answer.o; has 'answer\.o: it holds NUL bytes' "$ERR"
HELD="CRLF, byte order marks, blank lines, no final newline and UTF-16 change nothing"
