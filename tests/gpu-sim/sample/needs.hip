// Each kernel uses the last register or word that its descriptor gives it.
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))

KERNEL registers(int *p) { asm volatile("v_mov_b32 v40, 0" ::: "v40"); }

KERNEL stack(int *p) {
  volatile int local[64];
  local[*p + 63] = 1;
}

// Its stack is what the runtime allots: 1024 bytes by default.
KERNEL dynamic_stack(int *p) { ((volatile int *)__builtin_alloca(p[1] * 4))[p[1] - 1] = 1; }

KERNEL lds(int *p) {
  SHARED volatile int fixed[32];
  extern SHARED volatile int dynamic[];
  fixed[*p] = 1;
  dynamic[*p + 31] = 1;
}
