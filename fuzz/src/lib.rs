//! What the fuzz targets share. A target fails on a panic, a hang or a huge allocation; an error is a right answer.

use std::fs::File;
use std::sync::Once;

use object::write::{Object, Relocation, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use offld_linker::{Input, Options, Sink, X86_64};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, Rlimit, setrlimit};

/// A small input may rightly ask for a huge output. Past this size it meets a file size limit, and gets an error.
const MAX_OUTPUT_SIZE: u64 = 64 << 20;

/// Keeps parallel work on the fuzzer's thread, so that coverage repeats, and bounds the output.
pub fn prepare() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
        setrlimit(Resource::Fsize, Rlimit { current: Some(MAX_OUTPUT_SIZE), maximum: Some(MAX_OUTPUT_SIZE) }).unwrap();
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    });
}

/// The options of a valid command line.
pub fn options(command_line: &str) -> Options {
    offld::fuzzing::parse_options(command_line.as_bytes()).unwrap()
}

/// Links x86-64 inputs into a file in memory.
pub fn link(options: &Options, inputs: &[Input<'_>]) {
    prepare();
    let sink = Sink::file(File::from(memfd_create("output", MemfdFlags::CLOEXEC).unwrap()));
    let _ = offld_linker::link(&X86_64, options, inputs, &sink);
}

/// An object with the function `_start`, data that points at it, and these unwind records, in which the words at
/// `code_pointers` refer to the function.
pub fn host_object(unwind_records: &[u8], code_pointers: &[u8]) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let [text, data, bss] = [StandardSection::Text, StandardSection::Data, StandardSection::UninitializedData]
        .map(|it| object.section_id(it));
    let unwind = object.add_section(Vec::new(), b".eh_frame".to_vec(), SectionKind::ReadOnlyData);
    object.append_section_data(text, &[0xc3; 64], 16);
    object.append_section_data(data, &[0; 8], 8);
    object.append_section_bss(bss, 8, 8);
    object.append_section_data(unwind, unwind_records, 8);
    let symbol = object.add_symbol(Symbol {
        name: b"_start".to_vec(),
        value: 0,
        size: 64,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak: true,
        section: SymbolSection::Section(text),
        flags: SymbolFlags::None,
    });
    let code = object.section_symbol(text);
    let pointers = code_pointers.iter().map(|&word| (unwind, 4 * u64::from(word), code, elf::R_X86_64_PC32));
    for (section, offset, symbol, r_type) in pointers.chain([(data, 0, symbol, elf::R_X86_64_64)]) {
        let relocation = Relocation { offset, symbol, addend: 0, flags: RelocationFlags::Elf { r_type } };
        object.add_relocation(section, relocation).unwrap();
    }
    object.write().unwrap()
}
