//! The metadata notes of code objects.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = offld_amdgpu::read_kernels(bytes);
});
