#!/usr/bin/env bash
# Two images each have support functions of the same names. Once each is internalized with -r they link together,
# each kernel calls its own copies, and resources follow a call from one image into the other.
. "$(dirname "$0")/../parts/prelude.sh"
use device
for n in a b; do
  echo "FUNCTION int hook(int x) { return x + '$n'; }" > hook_$n.hip
  echo "FUNCTION int hook(int), api(int);
        inline __device__ __attribute__((noinline)) int shared(int x) { return hook(x) + '$n'; }" > $n.hip
done
echo 'KERNEL kernel_a(int *p) { p[TID] = api(shared(p[TID])); }' >> a.hip
echo 'KERNEL kernel_b(int *p) { p[TID] = shared(p[TID]); }
      FUNCTION int api(int x) { volatile int b[600]; b[x] = x; USE(v80); return -b[x]; }' >> b.hip
for form in sized info; do
  for name in a b hook_a hook_b; do device $form $name; done
  step "$form objects collide as they are"
  refuses "$LD" -shared a.o hook_a.o b.o hook_b.o -o both.co; has 'duplicate symbol: hook' "$ERR"
  step "$form objects, internalized"
  silent "$LD" -r --offload-internalize=exports a.o hook_a.o -o image_a.o
  silent "$LD" -r --offload-internalize=exports --offload-export='ap?' b.o hook_b.o -o image_b.o
  silent "$LD" -shared --no-undefined image_a.o image_b.o -o both.co
  same "$(llvm-nm -Dj both.co | grep -v cuid | xargs)" "api kernel_a kernel_a.kd kernel_b kernel_b.kd"
  same "$(llvm-nm both.co | grep -c ' t hook$')" 2
  same "$(figure both.co kernel_a vgpr_count)" 81; within "$(figure both.co kernel_a private_segment_fixed_size)" 2400 2500
  within "$(figure both.co kernel_a sgpr_count)" 1 64
  within "$(figure both.co kernel_b vgpr_count)" 1 44; within "$(figure both.co kernel_b private_segment_fixed_size)" 0 64
  runs both.co kernel_a '-(i + 2 * 97)'; runs both.co kernel_b 'i + 2 * 98'
done
step "a finished image is right for lld too, and lld's own -r output is right for us"
for name in a b hook_a; do device sized $name; done
silent "$LD" -r --offload-internalize=all a.o b.o hook_a.o -o image.o; ld.lld -shared image.o -o theirs.co
ld.lld -r a.o b.o hook_a.o -o joined.o; silent "$LD" -shared joined.o -o ours.co
same "$(figure theirs.co kernel_a vgpr_count) $(figure ours.co kernel_a vgpr_count)" "81 81"
HELD="each image keeps its own helpers, COMDAT ones included; resources are right through -r"
