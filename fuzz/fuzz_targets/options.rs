//! Response files and the command line.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // Some options read the file that they name. Without slashes, that is one in the current directory.
    if !text.contains(&b'/') {
        offld::fuzzing::parse_options(text);
    }
});
