// Lets the target regions of flang 22 run on the host as a device, each on one thread.
//
// Flang calls the runtime of a GPU whatever the device is, and LLVM has no such runtime for the host. Compile this
// file with -fPIC and without OpenMP, and add it to any static library of the link. It covers `target`, `teams`,
// `distribute`, `parallel` and `do`; any other function stays undefined, which the link reports.
#include <stdint.h>
#include <stdlib.h>

// -1 tells the caller that it is the thread which runs the region.
int32_t __kmpc_target_init(void *kernel, void *launch) { return -1; }
void __kmpc_target_deinit(void) {}

// Flang passes the shared variables in one structure, if there are any.
void __kmpc_parallel_60(void *location, int32_t thread, int32_t condition, int32_t threads, int32_t binding,
                        void (*region)(int32_t *, int32_t *, void *), void *wrapper, void **arguments, int64_t count) {
  int32_t place = 0;
  if (count > 1) abort();
  region(&thread, &place, count ? arguments[0] : NULL);
}

// The arguments after the number of iterations only say how to share them out.
#define LOOP(NAME, INDEX) \
  void NAME(void *location, void (*body)(INDEX, void *), void *shared, INDEX iterations) { \
    for (INDEX index = 0; index < iterations; index++) body(index, shared); \
  }
#define LOOPS(KIND) LOOP(__kmpc_##KIND##_static_loop_4u, uint32_t) LOOP(__kmpc_##KIND##_static_loop_8u, uint64_t)
LOOPS(for)
LOOPS(distribute)
LOOPS(distribute_for)
