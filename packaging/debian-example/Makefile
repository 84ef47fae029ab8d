# An ordinary HIP library, which knows nothing of offld. debian/rules has the recipe.
GPU_TARGETS ?= gfx906 gfx1100
LIBDIR ?= usr/lib
OFFLOAD = $(GPU_TARGETS:%=--offload-arch=%)

libscale.so.0: scale.o
	hipcc $(OFFLOAD) -shared $(LDFLAGS) -Wl,-soname,$@ $< -o $@

# dwz cannot read clang's DWARF 5. Debian 12 has no device libraries for gfx1100, and the kernel needs none.
scale.o: scale.hip
	hipcc $(OFFLOAD) -nogpulib -O2 -gdwarf-4 -fPIC -c $< -o $@

install: libscale.so.0
	install -D -t $(DESTDIR)/$(LIBDIR) $<

clean:
	rm -f scale.o libscale.so.0

.PHONY: install clean
