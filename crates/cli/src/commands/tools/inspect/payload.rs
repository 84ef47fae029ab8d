//! Reads one payload: its split into code, data and debug information, and its kernels.
//! Only headers, notes and symbols are touched.

use std::collections::HashMap;

use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian, SectionIndex, elf};

use super::report::{ContentSizes, EntryReport, KernelReport};
use crate::repack::device_code::Part;
use crate::support::elf::{LE, sections, strip};
use crate::support::errors::into_cause;
use crate::support::files;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SectionClass {
    Code,
    Data,
    Debug,
    /// Symbols, metadata and other tables.
    Other,
}

pub(super) struct ClassifiedSection<'a> {
    pub class: SectionClass,
    pub bytes: &'a [u8],
}

pub(super) struct PayloadReport {
    pub entry: EntryReport,
    pub kernels: Vec<KernelReport>,
}

/// Describes a part of the bundle with this index.
pub(super) fn read(part: &Part<'_>, bundle: usize) -> Result<PayloadReport, String> {
    let bytes = part.bytes;
    let target = part.target();
    let code_object_version = offld_amdgpu::code_object_version(bytes);
    let kind = if strip::is_code_object(bytes) {
        "code_object"
    } else if code_object_version.is_some() {
        "object"
    } else if files::is_bitcode(bytes) {
        "bitcode"
    } else {
        "other"
    };
    let mut contents = content_sizes(bytes)?;
    // Version 2 has its metadata in another form.
    let kernels = if code_object_version > Some(2) { kernels(bytes, &target, bundle)? } else { Vec::new() };
    contents.kernels = kernels.len() as u64;
    let entry = EntryReport { id: part.id.clone(), target, kind, code_object_version, contents };
    Ok(PayloadReport { entry, kernels })
}

fn content_sizes(bytes: &[u8]) -> Result<ContentSizes, String> {
    let mut sizes = ContentSizes { size: bytes.len() as u64, ..ContentSizes::default() };
    for section in classify(bytes).map_err(|error| error.to_string())? {
        let size = section.bytes.len() as u64;
        match section.class {
            SectionClass::Code => sizes.code += size,
            SectionClass::Data => sizes.data += size,
            SectionClass::Debug => sizes.debug += size,
            SectionClass::Other => {}
        }
    }
    // Headers and padding are in no section, and count as other.
    sizes.other = sizes.size.checked_sub(sizes.code + sizes.data + sizes.debug).ok_or("its sections overlap")?;
    Ok(sizes)
}

/// The sections of AMDGPU machine code. Any other payload is one piece of code.
pub(super) fn classify(bytes: &[u8]) -> object::Result<Vec<ClassifiedSection<'_>>> {
    if offld_amdgpu::code_object_version(bytes).is_none() {
        return Ok(vec![ClassifiedSection { class: SectionClass::Code, bytes }]);
    }
    let sections = sections(bytes)?;
    let mut classified = Vec::new();
    for section in sections.iter() {
        let name = sections.section_name(LE, section)?;
        let flags = section.sh_flags(LE);
        let is_progbits = section.sh_type(LE) == elf::SHT_PROGBITS;
        let class = if !flags.contains(elf::SHF_ALLOC) && strip::is_debug_section(name) {
            SectionClass::Debug
        } else if is_progbits && flags.contains(elf::SHF_EXECINSTR) {
            SectionClass::Code
        } else if is_progbits && flags.contains(elf::SHF_ALLOC) {
            SectionClass::Data
        } else {
            SectionClass::Other
        };
        classified.push(ClassifiedSection { class, bytes: section.data(LE, bytes)? });
    }
    Ok(classified)
}

fn kernels(bytes: &[u8], target: &str, bundle: usize) -> Result<Vec<KernelReport>, String> {
    let metadata = offld_amdgpu::read_kernels(bytes).map_err(into_cause)?;
    let sizes = function_sizes(bytes).map_err(|error| error.to_string())?;
    let mut kernels = Vec::new();
    for kernel in metadata {
        // The metadata names the descriptor, whose name is that of the function and `.kd`.
        let function = kernel.symbol.strip_suffix(b".kd").unwrap_or(kernel.name);
        kernels.push(KernelReport {
            name: String::from_utf8_lossy(kernel.name).into_owned(),
            target: target.to_owned(),
            bundle,
            code_size: sizes.get(function).copied().unwrap_or(0),
            vgprs: kernel.vgprs,
            agprs: kernel.agprs,
            sgprs: kernel.sgprs,
            scratch: kernel.scratch,
            dynamic_stack: kernel.dynamic_stack,
            lds: kernel.lds,
            wavefront_size: kernel.wavefront_size,
        });
    }
    Ok(kernels)
}

struct Function<'a> {
    section: SectionIndex,
    symbol: &'a elf::Sym64<LittleEndian>,
}

impl Function<'_> {
    fn place(&self) -> (usize, u64) {
        (self.section.0, self.symbol.st_value(LE))
    }
}

fn function_sizes(bytes: &[u8]) -> object::Result<HashMap<&[u8], u64>> {
    let sections = sections(bytes)?;
    let mut symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    if symbols.is_empty() {
        symbols = sections.symbols(LE, bytes, elf::SHT_DYNSYM)?;
    }
    let mut functions = Vec::new();
    for (index, symbol) in symbols.enumerate() {
        // Hand-written assembly may state no type either. Its labels are local.
        let is_function =
            symbol.st_type() == elf::STT_FUNC || (symbol.st_type() == elf::STT_NOTYPE && !symbol.is_local());
        if is_function && let Some(section) = symbols.symbol_section(LE, symbol, index)? {
            functions.push(Function { section, symbol });
        }
    }
    functions.sort_by_key(Function::place);

    let mut sizes = HashMap::new();
    for function in &functions {
        let mut size = function.symbol.st_size(LE);
        // Without `.size`, it reaches to the next function or to the end of its section.
        if size == 0 {
            let section = sections.section(function.section)?;
            let end = match functions.get(functions.partition_point(|other| other.place() <= function.place())) {
                Some(next) if next.section == function.section => next.symbol.st_value(LE),
                _ => section.sh_addr(LE).saturating_add(section.sh_size(LE)),
            };
            size = end.saturating_sub(function.symbol.st_value(LE));
        }
        sizes.insert(symbols.symbol_name(LE, function.symbol)?, size);
    }
    Ok(sizes)
}
