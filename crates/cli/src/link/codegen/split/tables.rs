//! Files that hold only large variables, which no other bitcode mentions.
//!
//! They can change no kernel, and printing and reading their numbers would take longer than optimizing the rest. So
//! each is a job of its own beside the optimizer's, and stays in the cache when code is edited.

use std::collections::HashMap;

use object::elf;
use object::read::elf::SectionHeader;
use offld_amdgpu::CodeRequest;
use offld_linker::objects::{ElfObject, SymbolSection};
use offld_linker::{Input, Result};

use crate::link::codegen::job::Module;
use crate::link::codegen::units::mentions;
use crate::support::elf::LE;

/// A smaller file is not worth a process.
const LEAST_SIZE: usize = 256 << 10;

/// Takes such files out of `modules`, which are those of `request`. One module always stays.
pub(crate) fn take_tables<'a>(modules: &mut Vec<Module<'a>>, request: &CodeRequest<'_>) -> Vec<Module<'a>> {
    let mut counts = HashMap::<_, usize>::new();
    for (name, _) in modules.iter().flat_map(|module| &module.symbols) {
        *counts.entry(*name).or_default() += 1;
    }
    let mut tables = Vec::new();
    for (module, requested) in std::mem::take(modules).into_iter().zip(&request.modules) {
        let is_table = module.bytes.len() >= LEAST_SIZE
            && requested.provides_only_variables
            && module.symbols.iter().all(|(name, resolution)| !resolution.prevails() || counts[name] == 1)
            && !mentions(&module, "llvm.global_ctors")
            && !mentions(&module, "llvm.global_dtors");
        if is_table { tables.push(module) } else { modules.push(module) }
    }
    if modules.is_empty() {
        modules.extend(tables.pop());
    }
    tables
}

/// Whether the object of such a file has no code and needs nothing. Its bitcode shows that only to LLVM.
pub(crate) fn stands_alone(table: &Input<'_>) -> Result<bool> {
    let object = ElfObject::parse(table)?;
    let mut sections = object.sections().iter();
    let has_code = sections.any(|section| section.sh_flags(LE).contains(elf::SHF_EXECINSTR) && section.sh_size(LE) > 0);
    let symbols = object.symbols()?;
    Ok(!has_code && symbols.iter().all(|symbol| symbol.is_local() || symbol.section != SymbolSection::Undefined))
}
