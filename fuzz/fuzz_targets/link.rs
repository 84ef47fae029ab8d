//! A whole x86-64 link of an object, archive or shared library. The last two bytes choose the options.
#![no_main]

use std::sync::LazyLock;

use offld_fuzz::{host_object, link, options, prepare};
use offld_linker::{Input, archive_members};

const KINDS: [&str; 4] = ["", "-pie", "-shared", "-r"];
const FLAGS: [&str; 8] = [
    "--gc-sections",
    "--icf=all",
    "--eh-frame-hdr --build-id",
    "--emit-relocs",
    "--gdb-index",
    "-O2 -z pack-relative-relocs",
    "--compress-debug-sections=zstd",
    "--unresolved-symbols=ignore-all",
];

static START: LazyLock<Vec<u8>> = LazyLock::new(|| host_object(&[], &[]));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((bytes, &[kind, flags])) = data.split_last_chunk() else { return };
    prepare();
    let chosen = FLAGS.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 == 1).map(|(_, flag)| *flag);
    let command_line = Vec::from_iter(chosen.chain([KINDS[usize::from(kind & 3)]])).join(" ");
    let mut options = offld::fuzzing::parse_options(command_line.as_bytes()).unwrap_or_else(|| options("-r"));
    options.listings.map = kind & 4 != 0;
    let mut input = Input::new("input", bytes);
    input.flags.whole_archive = kind & 8 != 0;
    if let Ok(mut inputs) = archive_members(&input) {
        inputs.push(Input::new("start.o", &START));
        link(&options, &inputs);
    }
});
