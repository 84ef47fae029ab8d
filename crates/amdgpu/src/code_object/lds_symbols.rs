//! Variables in the local data share (LDS), which LLVM 23 leaves to the linker to place.
//!
//! Such a symbol is like a common one: it has an alignment and a size, and several objects may define it. The engine
//! does not know its section index, so it sees a weak absolute symbol of a reserved type instead.

use std::collections::{BTreeMap, HashSet};

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Sym};
use offld_linker::{Diagnostics, Input, Result};

use crate::code_object::elf::{Editor, Home, Object, Symbol};
use crate::code_object::program::{Program, SymbolId};
use crate::target::target_id::Header;

const SHN_AMDGPU_LDS: elf::SymbolSection = elf::SymbolSection(0xff00);
const DISGUISED_TYPE: elf::SymbolType = elf::SymbolType(elf::STT_LOPROC);

pub(crate) fn is_variable(symbol: &Symbol<'_>) -> bool {
    symbol.kind == DISGUISED_TYPE && symbol.home == Home::Reserved(elf::SHN_ABS)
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
    if has_variables(input.bytes) != Some(true) {
        return Ok(None);
    }
    let mut editor = Editor::new(&Object::parse(input)?)?;
    for symbol in editor.symbols.iter_mut().filter(|symbol| symbol.home == Home::Reserved(SHN_AMDGPU_LDS)) {
        // These look like variables, but take numbers from a space of their own and a field in the descriptor.
        if symbol.name.starts_with(b"__amdgpu_named_barrier.") {
            let name = &input.name;
            return Err(Diagnostics::error(format!(
                "{name}: named barriers are not supported\n>>> link it as bitcode"
            )));
        }
        (symbol.home, symbol.kind) = (Home::Reserved(elf::SHN_ABS), DISGUISED_TYPE);
        if !symbol.is_local() {
            symbol.binding = elf::STB_WEAK;
        }
    }
    Ok(Some(editor.write()))
}

fn has_variables(bytes: &[u8]) -> Option<bool> {
    Header::read(bytes)?;
    let header = FileHeader64::<LE>::parse(bytes).ok()?;
    let symbols = header.sections(LE, bytes).ok()?.symbols(LE, bytes, elf::SHT_SYMTAB).ok()?;
    Some(symbols.iter().any(|symbol| symbol.st_shndx(LE) == SHN_AMDGPU_LDS))
}

/// Undoes the disguise, for a relocatable output.
pub(crate) fn reveal(symbol: &mut Symbol<'_>) {
    (symbol.home, symbol.kind) = (Home::Reserved(SHN_AMDGPU_LDS), elf::STT_OBJECT);
    if !symbol.is_local() {
        symbol.binding = elf::STB_GLOBAL;
    }
}

/// The largest alignment and size among the definitions of a variable.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub alignment: u64,
    /// 0 for dynamic LDS, whose size is given at launch.
    pub size: u64,
}

impl Shape {
    pub fn is_dynamic(self) -> bool {
        self.size == 0
    }
}

/// All variables, by the definitions that prevail.
pub(crate) fn variables(program: &Program<'_>) -> BTreeMap<SymbolId, Shape> {
    let mut shapes = BTreeMap::new();
    for (id, symbol) in program.symbols().filter(|(_, symbol)| is_variable(symbol)) {
        let shape = shapes.entry(program.definition(id).unwrap_or(id)).or_insert(Shape { alignment: 1, size: 0 });
        // The bound keeps sums from overflowing. Anything near it is over every limit.
        shape.alignment = shape.alignment.max(symbol.value.min(u32::MAX.into()));
        shape.size = shape.size.max(symbol.size.min(u32::MAX.into()));
    }
    shapes
}
