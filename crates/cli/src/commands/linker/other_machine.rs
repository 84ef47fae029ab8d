//! Tells a link that is neither for x86-64 nor for AMDGPU.

use std::ffi::OsString;

use object::elf;
use offld_linker::{Input, Source, Store, bitcode_identity, machine_of};

use crate::options::{LinkCommand, Settings};
use crate::support::files;

/// Says how the command line asks for another machine, or for another format than ELF.
pub(super) fn by_options(words: &[OsString], settings: &Settings) -> Option<String> {
    if let [option, flavor, ..] = words
        && option == "-flavor"
        && ["link", "darwin", "wasm"].iter().any(|other| flavor == other)
    {
        return Some(format!("the link is for -flavor {}", flavor.display()));
    }
    let emulation = settings.other_emulation.as_ref()?;
    // These are x86-64 links too, for other systems.
    if emulation.starts_with("elf_x86_64") || emulation.starts_with("elf_amd64") {
        return None;
    }
    Some(format!("the link is for {emulation}"))
}

/// Without `-m`, the first input with code decides. Says which that is, if it is for another machine.
pub(super) fn by_inputs(command: &LinkCommand) -> Option<String> {
    if command.machine.is_some() {
        return None;
    }
    let store = Store::default();
    for request in &command.requests {
        let Source::File(path) = &request.source else { continue };
        // A pipe cannot be read again.
        if !path.is_file() {
            continue;
        }
        let input = store.open(path).ok()?;
        let members = if files::is_archive(input.bytes) { store.members(&input).ok()? } else { vec![input] };
        if let Some((member, is_ours)) = members.iter().find_map(|member| Some((member, is_ours(member)?))) {
            return if is_ours { None } else { Some(format!("{} is for another machine", member.name)) };
        }
    }
    None
}

/// `None` for a file that names no machine.
fn is_ours(input: &Input<'_>) -> Option<bool> {
    let machine = machine_of(input.bytes);
    if input.bytes.starts_with(&elf::ELFMAG) {
        let has_64_bits = input.bytes.get(4) == Some(&elf::ELFCLASS64.0);
        return Some([elf::EM_X86_64.0, offld_amdgpu::MACHINE].contains(&machine?) && has_64_bits);
    }
    bitcode_identity(input.bytes).map(|_| machine.is_some())
}
