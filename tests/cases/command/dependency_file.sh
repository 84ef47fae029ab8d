#!/usr/bin/env bash
# make and ninja learn from --dependency-file when to link again.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
mkdir 'my #1 $libs'; llvm-ar rc 'my #1 $libs/libanswer.a' answer.o
echo 'INPUT(-lanswer)' > inputs.ld; echo '{ local: *; };' > versions
echo "\"$LD\" start.o inputs.ld '-Lmy #1 \$libs' --version-script=versions --dependency-file=app.d -o app" > link.sh
printf 'app:\n\tsh link.sh\n-include app.d\n' > Makefile
printf 'rule link\n  command = sh link.sh\n  depfile = app.d\nbuild app: link\n' > build.ninja
for file in start.o inputs.ld versions 'my #1 $libs/libanswer.a'; do
  step "$file"
  rm -f app; ninja -d keepdepfile > log; answers ./app
  make -rq; has 'no work' "$(ninja -n)"
  touch -d "3 hours ago" start.o inputs.ld versions my*/*; touch -d "2 hours ago" app; touch -d "1 hour ago" "$file"
  has 'link.sh' "$(make -rn)"; has 'link.sh' "$(ninja -n)"
done

step "names that make would take for an assignment, a recipe, an order or a new rule"
for name in a=b 'a;touch ran' 'a|b' $'a\nb'; do
  cp answer.o "$name"; "$LD" start.o "$name" --dependency-file=app.d -o app
  touch -d "3 hours ago" start.o "$name"; touch -d "2 hours ago" app; make -rq
  touch "$name"; prints 'sh link.sh' make -rn; rm "$name"
done
HELD="objects, scripts, version scripts and libraries are all dependencies"
