//! Variables in the local data share (LDS), which LLVM 23 leaves to the linker to place.
//!
//! Such a symbol is like a common one: it has an alignment and a size, and several objects may define it. The engine
//! does not know its section index, so it sees a weak absolute symbol of a reserved type instead.

use std::collections::{BTreeMap, HashSet};

use object::elf;
use offld_linker::objects::{ElfEditor, ElfObject, Symbol, SymbolSection};
use offld_linker::{Diagnostics, Input, Result};

use super::object::invalid_object;
use super::program::{Program, SymbolId};
use crate::target::header::TargetHeader;

const SHN_AMDGPU_LDS: elf::SymbolSection = elf::SymbolSection(0xff00);
const DISGUISED_TYPE: elf::SymbolType = elf::SymbolType(elf::STT_LOPROC);

pub(crate) fn is_variable(symbol: &Symbol<'_>) -> bool {
    symbol.kind == DISGUISED_TYPE && symbol.section == SymbolSection::Reserved(elf::SHN_ABS)
}

/// Whether it names a table in which functions look up addresses that the compiler has chosen for each kernel.
pub(crate) fn is_offset_table(name: &[u8]) -> bool {
    matches!(name, b"llvm.amdgcn.lds.offset.table" | b"llvm.amdgcn.dynlds.offset.table")
}

/// Whether a variable is declared inside one of `functions`. LLVM joins a function's variables under its name, or
/// else they keep their mangled names, which start with that of the function.
pub(crate) fn is_declared_in(variable: &[u8], functions: &HashSet<&[u8]>) -> bool {
    if let Some(function) = variable.strip_prefix(b"__amdgpu_lds.") {
        return functions.contains(function);
    }
    let Some(local_name) = variable.strip_prefix(b"_ZZ") else { return false };
    memchr::memchr_iter(b'E', local_name).any(|end| {
        let encoding = &local_name[..end];
        // A C function's name follows its length.
        let digits = encoding.iter().take_while(|byte| byte.is_ascii_digit()).count();
        functions.contains(&[b"_Z", encoding].concat()[..]) || functions.contains(&encoding[digits..])
    })
}

/// A copy of `input` that the engine can resolve, if it has LDS symbols.
pub(crate) fn disguise(input: &Input<'_>) -> Result<Option<Vec<u8>>> {
    if TargetHeader::read(input.bytes).is_none() {
        return Ok(None);
    }
    // The engine says what is wrong with a file that cannot be read.
    let Ok(object) = ElfObject::parse(input) else { return Ok(None) };
    if !object.has_symbol_at(SHN_AMDGPU_LDS) {
        return Ok(None);
    }
    let mut editor = ElfEditor::new(&object);
    for symbol in editor.symbols_mut().map_err(invalid_object)? {
        if symbol.section != SymbolSection::Reserved(SHN_AMDGPU_LDS) {
            continue;
        }
        // These look like variables, but take numbers from a space of their own and a field in the descriptor.
        if symbol.name.starts_with(b"__amdgpu_named_barrier.") {
            let name = &input.name;
            let message = format!("{name}: named barriers are not supported\n>>> link it as bitcode");
            return Err(Diagnostics::error(message));
        }
        symbol.section = SymbolSection::Reserved(elf::SHN_ABS);
        symbol.kind = DISGUISED_TYPE;
        if !symbol.is_local() {
            symbol.binding = elf::STB_WEAK;
        }
    }
    editor.patch().map_err(invalid_object)
}

/// Undoes the disguise, for a relocatable output.
pub(crate) fn reveal(symbol: &mut Symbol<'_>) {
    symbol.section = SymbolSection::Reserved(SHN_AMDGPU_LDS);
    symbol.kind = elf::STT_OBJECT;
    if !symbol.is_local() {
        symbol.binding = elf::STB_GLOBAL;
    }
}

/// The largest alignment and size among the definitions of a variable.
#[derive(Clone, Copy)]
pub(crate) struct LdsShape {
    pub alignment: u64,
    /// 0 for dynamic LDS, whose size is given at launch.
    pub size: u64,
}

impl LdsShape {
    pub fn is_dynamic(self) -> bool {
        self.size == 0
    }
}

/// All variables, by the definitions that prevail.
pub(crate) fn variables(program: &Program<'_>) -> BTreeMap<SymbolId, LdsShape> {
    let mut shapes = BTreeMap::new();
    for (id, symbol) in program.symbols().filter(|(_, symbol)| is_variable(symbol)) {
        let shape = shapes.entry(program.definition(id).unwrap_or(id)).or_insert(LdsShape { alignment: 1, size: 0 });
        // The bound keeps sums from overflowing. Anything near it is over every limit.
        shape.alignment = shape.alignment.max(symbol.value.min(u32::MAX.into()));
        shape.size = shape.size.max(symbol.size.min(u32::MAX.into()));
    }
    shapes
}
