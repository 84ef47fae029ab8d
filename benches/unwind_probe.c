// Loads a HIP library, and unwinds the stack from within its first registration. Prints whether that reaches main.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

int main(int count, char **arguments);

static _Unwind_Reason_Code look_for_main(struct _Unwind_Context *frame, void *found) {
  *(int *)found |= _Unwind_GetRegionStart(frame) == (_Unwind_Ptr)main;
  return _URC_NO_REASON;
}

void *__hipRegisterFatBinary(void *wrapper) {
  int found = 0;
  _Unwind_Backtrace(look_for_main, &found);
  puts(found ? "unwound" : "lost");
  fflush(stdout);
  _exit(0);
}

int main(int count, char **arguments) {
  puts(dlopen(arguments[1], RTLD_LAZY) ? "nothing was registered" : dlerror());
  return 1;
}
