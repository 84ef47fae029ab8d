//! Unwind records. The last four bytes say which of their words point at code.
#![no_main]

use offld_fuzz::{host_object, link, options};
use offld_linker::Input;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((records, words)) = data.split_last_chunk::<4>() else { return };
    let code_pointers: Vec<_> = words.iter().copied().filter(|&word| word != 0).collect();
    let object = host_object(records, &code_pointers);
    for command_line in ["-shared --eh-frame-hdr --gc-sections --icf=all", "-r"] {
        link(&options(command_line), &[Input::new("a.o", &object), Input::new("b.o", &object)]);
    }
});
