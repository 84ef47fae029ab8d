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
            let functions = program.symbols_of(object).filter(|(_, it)| it.kind == elf::STT_FUNC || !it.is_local());
            functions.map(|(id, symbol)| (symbol.name, id)).collect::<HashMap<_, _>>()
        });
        for (id, symbol) in program.symbols_of(object).filter(|(_, symbol)| symbol.kind == elf::STT_OBJECT) {
            let Some((name, place)) = symbol.name.strip_suffix(DESCRIPTOR_SUFFIX).zip(program.place_of(id)) else {
                continue;
            };
            let section = program.section_at(place);
            let Some(&bytes) = section.bytes.get(place.offset as usize..).and_then(<[u8]>::first_chunk) else {
                let name = String::from_utf8_lossy(symbol.name);
                return Err(program[object].malformed(format_args!("the kernel descriptor {name} is cut short")));
            };
            let relocation = section.relocation_at(place.offset + descriptor::KERNEL_CODE_ENTRY_BYTE_OFFSET);
            // The relocation nearly always names the function, which saves hashing every name.
            let named =
                relocation.map(|it| SymbolId { object, index: it.symbol }).filter(|&it| program[it].name == name);
            let code_symbol = named.or_else(|| by_name.get(name).copied()).and_then(|it| program.definition(it));
            let entry = relocation.and_then(|relocation| {
                // The field counts from the start of the descriptor, so the addend is too high by its offset.
                let addend = relocation.addend.saturating_sub(descriptor::KERNEL_CODE_ENTRY_BYTE_OFFSET as i64);
                program.target_of(object, section, &Relocation { addend, ..*relocation })
            });
            kernels.push(Kernel {
                name,
                descriptor_symbol: id,
                code_symbol,
                place,
                descriptor: KernelDescriptor(bytes),
                entry: entry.or(code_symbol.and_then(|it| program.place_of(it))).and_then(|it| program.function_at(it)),
                prevails: program.definition(id) == Some(id) && !program.is_discarded(object, place.section),
            });
        }
    }
    kernels.sort_by_key(|kernel| kernel.place);
    Ok(kernels)
}
