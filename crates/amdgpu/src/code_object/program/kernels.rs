//! Finds the kernels. A kernel `K` is a function `K` and a descriptor `K.kd`, which the runtime launches it by.

use std::cell::LazyCell;
use std::collections::HashMap;

use object::elf;
use offld_linker::Result;
use offld_linker::objects::Relocation;

use super::ids::SymbolId;
use super::tables::{Kernel, Program};
use crate::code_object::descriptor::{self, KernelDescriptor};

pub(crate) const DESCRIPTOR_SUFFIX: &[u8] = b".kd";

pub(super) fn find<'a>(program: &Program<'a>) -> Result<Vec<Kernel<'a>>> {
    let mut kernels = Vec::new();
    for object in program.object_ids() {
        let by_name = LazyCell::new(|| {
            let functions =
                program.symbols_of(object).filter(|(_, symbol)| symbol.kind == elf::STT_FUNC || !symbol.is_local());
            functions.map(|(id, symbol)| (symbol.name, id)).collect::<HashMap<_, _>>()
        });
        for (id, symbol) in program.symbols_of(object).filter(|(_, symbol)| symbol.kind == elf::STT_OBJECT) {
            let Some(name) = symbol.name.strip_suffix(DESCRIPTOR_SUFFIX) else { continue };
            let Some(location) = program.location_of(id) else { continue };
            let section = program.section_at(location);
            let Some(&bytes) = section.bytes.get(location.offset as usize..).and_then(<[u8]>::first_chunk) else {
                let name = String::from_utf8_lossy(symbol.name);
                return Err(program[object].malformed(format_args!("the kernel descriptor {name} is cut short")));
            };
            let relocation = section.relocation_at(location.offset + descriptor::KERNEL_CODE_ENTRY_BYTE_OFFSET);
            // The relocation nearly always names the function, which saves hashing every name.
            let named = match relocation.map(|relocation| SymbolId { object, index: relocation.symbol }) {
                Some(target) if program[target].name == name => Some(target),
                _ => by_name.get(name).copied(),
            };
            let code_symbol = named.and_then(|symbol| program.definition(symbol));
            let entry = relocation.and_then(|relocation| {
                // The field counts from the start of the descriptor, so the addend is too high by its offset.
                let addend = relocation.addend.saturating_sub(descriptor::KERNEL_CODE_ENTRY_BYTE_OFFSET as i64);
                program.target_of(object, section, &Relocation { addend, ..*relocation })
            });
            let entry = entry.or(code_symbol.and_then(|symbol| program.location_of(symbol)));
            kernels.push(Kernel {
                name,
                descriptor_symbol: id,
                code_symbol,
                location,
                descriptor: KernelDescriptor(bytes),
                entry: entry.and_then(|entry| program.function_at(entry)),
                prevails: program.definition(id) == Some(id) && !program.is_discarded(object, location.section),
            });
        }
    }
    kernels.sort_by_key(|kernel| kernel.location);
    Ok(kernels)
}
