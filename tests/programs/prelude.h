// All that a generated program needs. Compiled as C++ it runs on the host, one work-item after the other.
#define ITEMS 2
#define NOINLINE __attribute__((noinline))
#define WEAK __attribute__((weak))
typedef unsigned word;
typedef word (*Function)(word);
template <int N> struct Block { word words[N]; };
#define ENDS(BLOCK, V) BLOCK.words[0] = BLOCK.words[sizeof BLOCK / sizeof(word) - 1] = V

#ifdef __HIP__
#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global))
#define BOUNDS(N) __attribute__((amdgpu_flat_work_group_size(1, N)))
#define SHARED __attribute__((shared))
#define ITEM __builtin_amdgcn_workitem_id_x()
extern SHARED volatile word dynamic_lds[];
struct dim3 { unsigned x, y, z; dim3(unsigned n) : x(n), y(1), z(1) {} };
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long, struct Stream * = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct Stream *);
#define LAUNCH(NAME, LDS) NAME<<<1, ITEMS, LDS>>>(data, callback)
#else
#define DEVICE
#define KERNEL
#define BOUNDS(N)
#define SHARED static
inline word ITEM;
inline volatile word dynamic_lds[64];
#define LAUNCH(NAME, LDS) for (ITEM = 0; ITEM < ITEMS; ITEM++) NAME(data, callback)
#endif

#ifdef __HIP_DEVICE_COMPILE__
#define USE_VGPR(N) asm volatile("v_mov_b32 v" #N ", 0" ::: "v" #N)
#define USE_SGPR(N) asm volatile("s_mov_b32 s" #N ", 0" ::: "s" #N)
#define IN_REGISTER(X) asm volatile("" : "+v"(X))
#else
#define USE_VGPR(N)
#define USE_SGPR(N)
#define IN_REGISTER(X)
#endif

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define USE_AGPR(N) asm volatile("v_accvgpr_write_b32 a" #N ", 0" ::: "a" #N)
#else
#define USE_AGPR(N)
#endif

// How HIP's header finds dynamic LDS. In machine code the builtin is a constant that no linker can see.
#if defined(__HIP_DEVICE_COMPILE__) && !defined(MACHINE_CODE)
#define AFTER_STATIC_LDS ((volatile word __attribute__((address_space(3))) *)(long)__builtin_amdgcn_groupstaticsize())
#else
#define AFTER_STATIC_LDS dynamic_lds
#endif
