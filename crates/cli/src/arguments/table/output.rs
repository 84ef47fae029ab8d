//! Options that say what kind of file to write.

use object::elf;

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Output", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("-o --output=OUTPUT", "Write the output here (default: a.out); - is standard output",
        |link, given| link.command.options.output =
            if given.bytes().is_empty() { given.expected("a path") } else { given.path() }),
    option("-m=EMULATION", "Link for elf_x86_64 or elf64_amdgpu (default: the first input decides)",
        |link, given| {
            link.command.machine = machine(given);
            link.settings.other_emulation = link.command.machine.is_none().then(|| given.text().to_string());
        }),
    option("-shared -Bshareable", "Make a shared library",
        |link, _| {
            link.pending.shared = true;
            link.pending.pie &= !link.is_gnu();
        }),
    option("-pie --pic-executable / -no-pie --no-pic-executable", "Make a position-independent program",
        |link, given| {
            link.pending.pie = given.on;
            link.pending.shared &= !(given.on && link.is_gnu());
        }),
    option("-r -i --relocatable", "Make an object that can be linked again",
        |link, _| link.pending.relocatable = true),
    option("--oformat=FORMAT", "Write elf, or binary for a memory image",
        |link, given| link.command.options.layout.raw_binary = is_binary(given)),
];

fn machine(given: &Argument<'_>) -> Option<u16> {
    match given.bytes() {
        b"elf_x86_64" | b"elf_amd64" => Some(elf::EM_X86_64.0),
        b"elf64_amdgpu" => Some(elf::EM_AMDGPU.0),
        _ => None,
    }
}

/// For `--oformat` and `--format`, which also take BFD's names for ELF.
pub(super) fn is_binary(given: &Argument<'_>) -> bool {
    if given.bytes().starts_with(b"elf") {
        return false;
    }
    given.choice("value", &[("elf", false), ("default", false), ("binary", true)])
}
