//! The offload containers of the new driver.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = offld_bundler::read_containers(bytes);
});
