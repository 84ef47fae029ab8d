#!/usr/bin/env bash
# The C library links in memory: from several threads, after a fork, and with no thread or file left behind.
. "$(dirname "$0")/../parts/prelude.sh"
use device
LIBRARY=$(dirname "$LD")
[ -e "$LIBRARY/examples/liboffld.so" ] || fail "no liboffld.so beside the linker: run cargo build --bins --examples"
ln -s "$LIBRARY/examples/liboffld.so" liboffld.so.0
echo 'FUNCTION int triple(int); KERNEL k(int *p) { p[TID] = triple(p[TID]); }' > k.hip
echo 'FUNCTION int triple(int x) { return 3 * x; }' > triple.hip
device native k; device native triple; llvm-ar rc triple.a triple.o
cat > client.c <<'C'
#include <assert.h>
#include <offld.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
static const char object[] = {
#embed "k.o"
}, archive[] = {
#embed "triple.a"
};
static const offld_input inputs[] = {{"k.o", object, sizeof object}, {NULL, archive, sizeof archive}};
static const void *first; static size_t first_size;
static void *again(void *unused) {
  size_t size; offld_result *result = offld_link(inputs, 2, NULL); const void *code = offld_result_code(result, &size);
  assert(size == first_size && !memcmp(code, first, size) && !*offld_result_messages(result));
  offld_result_free(result); return unused;
}
static int threads(void) { struct stat tasks; stat("/proc/self/task", &tasks); return tasks.st_nlink - 2; }
static void refused(offld_result *result, const char *text) {
  assert(!offld_result_code(result, NULL) && strstr(offld_result_messages(result), text)); offld_result_free(result);
}
int main(void) {
  first = offld_result_code(offld_link(inputs, 2, NULL), &first_size); assert(first);
  while (threads() > 1) usleep(1000); /* The kernel lists a joined thread for a moment longer. */
  pthread_t others[4]; int status;
  for (int i = 0; i < 4; i++) pthread_create(&others[i], NULL, again, NULL);
  if (!fork()) { again(NULL); _exit(0); }
  for (int i = 0; i < 4; i++) pthread_join(others[i], NULL);
  wait(&status); assert(status == 0);
  refused(offld_link(inputs, 1, NULL), "undefined hidden symbol: triple");
  refused(offld_link(&(offld_input){"cut.o", object, 100}, 1, NULL), "cut.o");
  refused(offld_link(inputs, 2, &(offld_options){.size = 1}), "size");
  const char *glob = "tri*"; offld_options options = {sizeof options, OFFLD_INTERNALIZE_ALL, &glob, 1};
  const void *code = offld_result_code(offld_link(inputs, 2, &options), &first_size);
  return fwrite(code, first_size, 1, stdout) != 1;
}
C
clang -std=gnu23 -Wall -Werror -I"$ROOT/crates/amdgpu/include" client.c liboffld.so.0 -pthread -Wl,-rpath,"$T" -o client
step "the client"; TMPDIR=/nonexistent timeout 60 ./client > k.co || fail "status $?"
has ' T triple' "$(llvm-nm -D k.co)"; runs k.co k '3 * i'
step "the TVM example's binding"
PYTHONPATH=$ROOT/examples/tvm LD_LIBRARY_PATH=$T python3 -c "
import offld_link
open('python.co', 'wb').write(offld_link.link(open('k.o', 'rb').read(), open('triple.o', 'rb').read()))" || fail "failed"
runs python.co k '3 * i'
HELD="bytes in, bytes or errors out, alike from threads and after a fork; the result runs"
