//! Reads one payload: its split into code, data and debug information, and its kernels.
//! Only headers, notes and symbols are touched.

use std::collections::HashMap;

use object::elf;
use object::read::elf::{SectionHeader, Sym};

use super::report::{Contents, Entry, Kernel};
use crate::device_code::Part;
use crate::elf::{LE, sections, strip};
use crate::errors::into_cause;
use crate::files;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Code,
    Data,
    Debug,
    /// Symbols, metadata and other tables.
    Other,
}

/// Describes a part of the bundle with this index.
pub(super) fn read(part: &Part<'_>, bundle: usize) -> Result<(Entry, Vec<Kernel>), String> {
    let (bytes, target) = (part.bytes, part.target());
    let code_object_version = offld_amdgpu::code_object_version(bytes);
    let kind = match code_object_version {
        _ if strip::is_code_object(bytes) => "code_object",
        Some(_) => "object",
        None if files::is_bitcode(bytes) => "bitcode",
        None => "other",
    };
    let sections = classify(bytes).map_err(|error| error.to_string())?;
    let size_of = |class| sections.iter().filter(|it| it.0 == class).map(|it| it.1.len() as u64).sum::<u64>();
    let (size, [code, data, debug]) = (bytes.len() as u64, [Class::Code, Class::Data, Class::Debug].map(size_of));
    let other = size.checked_sub(code + data + debug).ok_or("its sections overlap")?;
    // Version 2 has its metadata in another form.
    let kernels = if code_object_version > Some(2) { kernels(bytes, &target, bundle)? } else { Vec::new() };
    let contents = Contents { size, code, data, debug, other, kernels: kernels.len() as u64 };
    Ok((Entry { id: part.id.clone(), target, kind, code_object_version, contents }, kernels))
}

/// The contents of each section of AMDGPU machine code. Any other payload is one piece of code.
pub(super) fn classify(bytes: &[u8]) -> object::Result<Vec<(Class, &[u8])>> {
    if offld_amdgpu::code_object_version(bytes).is_none() {
        return Ok(vec![(Class::Code, bytes)]);
    }
    let sections = sections(bytes)?;
    let classify = |section| {
        let (name, flags) = (sections.section_name(LE, section)?, section.sh_flags(LE));
        let class = match section.sh_type(LE) {
            _ if !flags.contains(elf::SHF_ALLOC) && strip::is_debug_section(name) => Class::Debug,
            elf::SHT_PROGBITS if flags.contains(elf::SHF_EXECINSTR) => Class::Code,
            elf::SHT_PROGBITS if flags.contains(elf::SHF_ALLOC) => Class::Data,
            _ => Class::Other,
        };
        Ok((class, section.data(LE, bytes)?))
    };
    sections.iter().map(classify).collect()
}

fn kernels(bytes: &[u8], target: &str, bundle: usize) -> Result<Vec<Kernel>, String> {
    let metadata = offld_amdgpu::read_kernels(bytes).map_err(into_cause)?;
    let sizes = function_sizes(bytes).map_err(|error| error.to_string())?;
    let kernel = |kernel: offld_amdgpu::KernelMetadata<'_>| Kernel {
        name: String::from_utf8_lossy(kernel.name).into_owned(),
        target: target.to_owned(),
        bundle,
        code_size: sizes.get(kernel.symbol.strip_suffix(b".kd").unwrap_or(kernel.name)).copied().unwrap_or(0),
        vgprs: kernel.vgprs,
        agprs: kernel.agprs,
        sgprs: kernel.sgprs,
        scratch: kernel.scratch,
        dynamic_stack: kernel.dynamic_stack,
        lds: kernel.lds,
        wavefront_size: kernel.wavefront_size,
    };
    Ok(metadata.into_iter().map(kernel).collect())
}

fn function_sizes(bytes: &[u8]) -> object::Result<HashMap<&[u8], u64>> {
    let sections = sections(bytes)?;
    let mut symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    if symbols.is_empty() {
        symbols = sections.symbols(LE, bytes, elf::SHT_DYNSYM)?;
    }
    let functions = symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC);
    functions.map(|symbol| Ok((symbols.symbol_name(LE, symbol)?, symbol.st_size(LE)))).collect()
}
