//! The values of the symbols that the linker defines without a script.

use super::placement::{Layout, Value};
use crate::base::elf;
use crate::base::ids::OutputId;
use crate::output_sections::{Output, Outputs};
use crate::plan::Plan;
use crate::resolve::Provided;
use crate::synthetic::Table;

/// `_end` and its kin leave out the tail.
pub(super) fn place(plan: &Plan<'_>, outputs: &Outputs<'_>, layout: &mut Layout) {
    let header = Value { number: layout.base, output: outputs.allocated().next() };
    let start =
        |id: Option<OutputId>| id.map_or(header, |id| Value { number: layout.extents[id].address, output: Some(id) });
    let end =
        |id: Option<OutputId>| id.map_or(header, |id| Value { number: layout.extents[id].end(), output: Some(id) });
    let end_of_last = |is_wanted: &dyn Fn(&Output<'_>) -> bool| {
        let in_memory = |&id: &OutputId| Some(id) != outputs.tail && !outputs.list[id].is_thread_zeros();
        end(outputs.allocated().filter(in_memory).rfind(|&id| is_wanted(&outputs.list[id])))
    };
    let in_table = |table: Table, offset: u64| {
        outputs.of_table(table).map_or(header, |id| Value { number: layout.table(table) + offset, output: Some(id) })
    };
    let named = |name: &[u8]| outputs.named(name).filter(|&id| outputs.list[id].is_present);
    let value_of = |provided: &Provided, old: Value| match provided {
        Provided::ElfHeader => header,
        Provided::GotBase => in_table(Table::GotPlt, 0),
        Provided::EndOfText => end_of_last(&|output| output.has(elf::SHF_EXECINSTR)),
        Provided::EndOfData => end_of_last(&|output| output.occupies_file()),
        Provided::End => end_of_last(&|_| true),
        Provided::StartOfBss => named(b".bss").map_or_else(|| end_of_last(&|_| true), |bss| start(Some(bss))),
        Provided::Start(name) => start(named(name)),
        Provided::Stop(name) => end(named(name)),
        Provided::IndirectStart => in_table(Table::PltRelocations, 0),
        Provided::IndirectStop => in_table(Table::PltRelocations, layout.table_size(Table::PltRelocations)),
        Provided::TlsModuleBase => start(outputs.allocated().find(|&id| outputs.list[id].has(elf::SHF_TLS))),
        Provided::Script { .. } => old,
    };
    let symbols = plan.link.resolution.provided.iter().zip(&layout.provided);
    layout.provided = symbols.map(|((_, provided), &old)| value_of(provided, old)).collect();
}
