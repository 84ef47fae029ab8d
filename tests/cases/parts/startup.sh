# startup.c needs what a C library's start-up code does: relocations, TLS and constructors. It prints $STARTED.
cat > startup.c <<'C'
#include <stdio.h>
#include <string.h>
static const char *words[] = {"zero", "one"}; static __thread int tls = 3; static int ready;
extern int absent(void) __attribute__((weak));
__attribute__((constructor)) static void init(void) { ready = 1; }
int main(int c, char **v) { printf("%s %zu %d %d %d\n", words[c], strlen(words[c - 1]), tls++, ready, absent != 0); }
C
STARTED="one 4 3 1 0"
