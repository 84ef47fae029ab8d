//! A whole AMDGPU link in memory, with its instruction decoder and its resource analysis.
#![no_main]

use offld_amdgpu::{DeviceOptions, Input, Internalize, link_objects};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for internalize in [Internalize::None, Internalize::All] {
        let mut options = DeviceOptions::default();
        options.internalize = internalize;
        let _ = link_objects(&[Input::new("a.o", bytes)], options);
    }
});
