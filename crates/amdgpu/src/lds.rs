//! Variables in the local data share (LDS), which LLVM 23 leaves to the linker to place.
//!
//! Such a symbol is like a common one: it has an alignment and a size, and several objects may define it. The engine
//! does not know its section index, so it sees a weak absolute symbol of a reserved type instead. Functions are
//! shared among kernels, so each variable gets one address for all of them. Variables that no kernel uses together
//! may overlap.

use std::collections::BTreeMap;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Sym};
use offld_linker::{Diagnostics, Input, Result};

use crate::elf::{Editor, Home, Object, Symbol};
use crate::program::{Program, SymbolId};
use crate::target_id::Header;

const SHN_AMDGPU_LDS: elf::SymbolSection = elf::SymbolSection(0xff00);
const DISGUISED_TYPE: elf::SymbolType = elf::SymbolType(elf::STT_LOPROC);

pub(crate) fn is_variable(symbol: &Symbol<'_>) -> bool {
    symbol.kind == DISGUISED_TYPE && symbol.home == Home::Reserved(elf::SHN_ABS)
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

/// One kernel, as far as its LDS goes.
pub(crate) struct User {
    /// What the compiler has placed already, from address 0.
    pub placed: u64,
    pub variables: Vec<SymbolId>,
}

#[derive(Default)]
pub(crate) struct Layout {
    /// A variable that no kernel uses is absent.
    pub addresses: BTreeMap<SymbolId, u64>,
    /// By user.
    pub sizes: Vec<u64>,
}

/// Each variable goes just above all that its kernels have so far. Those with the most kernels go first, since every
/// one of these pays for the space below.
pub(crate) fn lay_out(shapes: &BTreeMap<SymbolId, Shape>, users: &[User]) -> Layout {
    let mut users_of: BTreeMap<SymbolId, Vec<usize>> = BTreeMap::new();
    for (index, user) in users.iter().enumerate() {
        user.variables.iter().for_each(|&variable| users_of.entry(variable).or_default().push(index));
    }
    let (dynamic, mut fixed): (Vec<_>, Vec<_>) = users_of.into_iter().partition(|(it, _)| shapes[it].size == 0);
    fixed.sort_by_key(|(it, users)| (std::cmp::Reverse((users.len(), shapes[it].alignment)), shapes[it].size));

    let mut layout = Layout { addresses: BTreeMap::new(), sizes: users.iter().map(|user| user.placed).collect() };
    for (variable, users) in &fixed {
        layout.place(*variable, shapes[variable], users);
    }
    // The dynamic part starts where a kernel's fixed size ends, and all dynamic variables of a kernel start there.
    // With the alignments made equal, this settles once the highest end has spread to all that share one.
    let alignment = dynamic.iter().map(|(variable, _)| shapes[variable].alignment).max().unwrap_or(1);
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for (variable, users) in &dynamic {
            is_settled &= !layout.place(*variable, Shape { alignment, size: 0 }, users);
        }
    }
    layout
}

impl Layout {
    /// Says whether that gave the variable a new address.
    fn place(&mut self, variable: SymbolId, shape: Shape, users: &[usize]) -> bool {
        let address = users.iter().map(|&user| self.sizes[user]).max().unwrap_or(0).next_multiple_of(shape.alignment);
        users.iter().for_each(|&user| self.sizes[user] = address + shape.size);
        self.addresses.insert(variable, address) != Some(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::ObjectId;

    #[test]
    fn no_kernel_sees_two_variables_overlap() {
        let mut state = 1u64;
        let mut random = |bound: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % bound
        };
        for _ in 0..500 {
            let ids = (0..8).map(|index| SymbolId { object: ObjectId(0), index });
            let shapes: BTreeMap<_, _> =
                ids.map(|id| (id, Shape { alignment: 1 << random(6), size: random(4) * random(50) })).collect();
            let mut user = |_| User {
                placed: random(2) * 36,
                variables: shapes.keys().copied().filter(|_| random(3) == 0).collect(),
            };
            let users: Vec<_> = (0..5).map(&mut user).collect();
            let layout = lay_out(&shapes, &users);
            for (user, &size) in users.iter().zip(&layout.sizes) {
                let mut parts: Vec<_> = user.variables.iter().map(|it| (layout.addresses[it], shapes[it])).collect();
                parts.sort_by_key(|(address, _)| *address);
                let mut end = user.placed;
                for (address, shape) in parts {
                    assert!(address >= end && address % shape.alignment == 0);
                    assert!(shape.size > 0 || address == size, "dynamic LDS starts at the fixed size");
                    end = address + shape.size;
                }
                assert_eq!(end, size);
            }
        }
    }
}
