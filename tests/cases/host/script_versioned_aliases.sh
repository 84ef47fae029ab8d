#!/usr/bin/env bash
# A script that is a plain input defines versions, and aliases that have versions in their names.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c db -fPIC <<<'int open_db(void) { return 4; } int close_new(void) { return 2; } int close_old(void) { return 1; }'
cat > exports.def <<'S'
"open_db@OLD" = open_db;
"close_db@OLD" = close_old;
"close_db@@NEW" = close_new;
VERSION { OLD { }; NEW { global: open_db; local: *; }; };
S
step "the library"; library db db.o exports.def; same "$(exports libdb.so)" "close_db@@NEW close_db@OLD open_db@@NEW open_db@OLD"
has 'FUNC .* open_db@OLD$' "$(dynamic_symbols libdb.so)"
c main <<<'int open_db(void), close_db(void), old_open(void), old_close(void);
__asm__(".symver old_open, open_db@OLD; .symver old_close, close_db@OLD");
int main(void) { printf("%d %d %d %d\n", open_db(), old_open(), close_db(), old_close()); }'
step "its user"; runs "4 4 2 1" main.o -ldb
step "a version that nothing defines"; echo '"open_db@NONE" = open_db;' > bad.def
rejects 'open_db@NONE has undefined version NONE' "$LD" -shared db.o bad.def
HELD="each version binds to its own function"
