# A stand-in HIP runtime that prints each registration with its arguments. Use it after the `hip` part.
cat > trace.c <<'C'
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int module;
static void check(int holds) { if (!holds) abort(); }
void *__hipRegisterFatBinary(char **wrapper) {
  check(!memcmp(wrapper, "FPIH\1\0\0\0", 8) && !memcmp(wrapper[1], "__CLANG_OFFLOAD_BUNDLE__", 24));
  puts("bundle"); return &module;
}
void __hipUnregisterFatBinary(void *h) { check(h == &module); puts("unregister"); }
#define NAMED(name) (check(h == &module && host && !strcmp(device, name)), (int)strcspn(name, ".")), name
void __hipRegisterFunction(void *h, void *host, char *device, char *name, int limit, long a, long b, long c, long d, long e) {
  printf("kernel %.*s %d %ld\n", NAMED(name), limit, a | b | c | d | e);
}
void __hipRegisterVar(void *h, void *host, char *device, char *name, int outside, long size, int constant, int global) {
  printf("variable %.*s %d %ld %d %d\n", NAMED(name), outside, size, constant, global);
}
void __hipRegisterManagedVar(void *h, void **pointer, int *initial, char *name, long size, int alignment) {
  printf("managed %s %ld %d %d\n", name, size, *initial, alignment >= 4); *pointer = initial;
}
void __hipRegisterSurface(void *h, void *host, char *device, char *name, int dimensions, int outside) {
  printf("surface %.*s %d %d\n", NAMED(name), dimensions, outside);
}
void __hipRegisterTexture(void *h, void *host, char *device, char *name, int dimensions, int normalized, int outside) {
  printf("texture %.*s %d %d %d\n", NAMED(name), dimensions, normalized, outside);
}
int __hipPushCallConfiguration(void) { return 0; } int __hipPopCallConfiguration(void) { return 0; }
int hipLaunchKernel(void) { puts("launch"); return 0; }
C
gcc -shared -fPIC trace.c -o libtrace.so -Wl,-soname,libtrace.so
TRACE=("$T/libtrace.so" -Wl,-rpath,"$T")
