//! Writes `.rela.dyn`.

use crate::base::elf::{self, Cursor, RelocationFields};
use crate::base::ids::SymbolId;
use crate::layout::Image;
use crate::sections::PlainUses;
use crate::synthetic::{DynamicSymbols, GotSlot, RelocationPart, for_each_relative};
use crate::target::x86_64;

/// How many sections are fetched from memory together.
const BATCH: usize = 12;

pub(super) fn write(image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
    let plan = image.plan;
    let mut writer = RelocationWriter::new(image, buffer);
    let (part, _) = &plan.synthetic.dynamic_relocations.parts[part];
    match part {
        RelocationPart::Relative(run) => {
            let counts = &plan.marks.scan.relative[run.clone()];
            for (index, count) in counts.iter().enumerate().filter(|(_, count)| count.plain > 0) {
                if index % BATCH == 0 {
                    plan.scanner().prefetch(counts[index..].iter().take(BATCH).map(|count| count.section));
                }
                let start = image.layout.section(count.section);
                let values = image.plain_values(count.section.file);
                let address_of = |symbol: usize| values.get(symbol).and_then(|value| value.serving(PlainUses::WORD));
                let is_plain = |symbol| address_of(symbol).is_some();
                for_each_relative(plan.scanner(), count.section, false, is_plain, |relocation, target| {
                    let value = match target {
                        Some(target) => image.target_address(target, relocation.addend(), 0),
                        None => address_of(relocation.symbol()).map(|own| own.wrapping_add_signed(relocation.addend())),
                    };
                    // What cannot be found is reported when the section itself is written.
                    let value = value.unwrap_or(0);
                    writer.put(start.wrapping_add(relocation.offset()), plan.target.relative, None, value);
                });
            }
        }
        RelocationPart::Got { is_relative } => {
            for (index, entry) in plan.synthetic.got_plt.relocated_entries(plan.target.relative, *is_relative) {
                let Some(kind) = entry.relocation else { continue };
                let symbol = if entry.is_symbolic { Some(entry.symbol) } else { None };
                writer.put(image.layout.slot(GotSlot::Got(index)), kind, symbol, image.got_value(entry));
            }
        }
        RelocationPart::Copies => {
            for &name in &plan.synthetic.reserved.copies {
                let symbol = SymbolId::Global(name);
                writer.put(image.address_of(symbol), x86_64::R_X86_64_COPY, Some(symbol), 0);
            }
        }
        RelocationPart::Symbolic(run) => {
            for word in &plan.marks.scan.symbolic[run.clone()] {
                let place = image.layout.section(word.section).wrapping_add(word.offset);
                writer.put(place, word.kind, Some(SymbolId::Global(word.name)), word.addend as u64);
            }
        }
    }
}

/// Writes dynamic relocations, with or without addends.
pub(super) struct RelocationWriter<'w> {
    cursor: Cursor<'w>,
    symbols: &'w DynamicSymbols,
    has_addends: bool,
}

impl<'w> RelocationWriter<'w> {
    pub fn new(image: &'w Image<'_, '_>, buffer: &'w mut [u8]) -> Self {
        let has_addends = !image.plan.link.options.dynamic.implicit_addends;
        Self { cursor: Cursor(buffer), symbols: &image.plan.synthetic.dynamic_symbols, has_addends }
    }

    #[inline]
    pub fn put(&mut self, place: u64, kind: u32, symbol: Option<SymbolId>, addend: u64) {
        let index = if let Some(SymbolId::Global(name)) = symbol { self.symbols.index_of(name) } else { 0 };
        let entry = elf::rela(place, kind, index, addend as i64);
        if self.has_addends {
            self.cursor.record(&entry);
        } else {
            // An `Elf64_Rel` is the first two words of an `Elf64_Rela`.
            self.cursor.bytes(&object::bytes_of(&entry)[..16]);
        }
    }
}
