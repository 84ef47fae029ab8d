//! Fat binaries in host files, and the stripping of code objects.
#![no_main]

use offld::fuzzing::{inspect, strip_debug};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A thin archive names other files.
    if !bytes.starts_with(b"!<thin>") {
        offld_fuzz::prepare();
        inspect(bytes);
        strip_debug(bytes);
    }
});
