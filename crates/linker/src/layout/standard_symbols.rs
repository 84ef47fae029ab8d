//! The values of the symbols that the linker defines without a script.

use super::placement::{Layout, ScriptValue};
use crate::base::elf;
use crate::base::ids::OutputSectionId;
use crate::output_sections::{OutputSection, OutputSections};
use crate::plan::Plan;
use crate::resolve::LinkerDefined;
use crate::synthetic::SyntheticSection;

/// `_end` and its kin leave out the tail.
pub(super) fn place(plan: &Plan<'_>, outputs: &OutputSections<'_>, layout: &mut Layout) {
    let header = ScriptValue { number: layout.base, output: outputs.allocated().next() };
    let start = |id: Option<OutputSectionId>| {
        id.map_or(header, |id| ScriptValue { number: layout.extents[id].address, output: Some(id) })
    };
    let end = |id: Option<OutputSectionId>| {
        id.map_or(header, |id| ScriptValue { number: layout.extents[id].end(), output: Some(id) })
    };
    let end_of_last = |is_wanted: &dyn Fn(&OutputSection<'_>) -> bool| {
        let in_memory = |&id: &OutputSectionId| !outputs.tail.contains(&id) && !outputs.list[id].is_thread_zeros();
        end(outputs.allocated().filter(in_memory).rfind(|&id| is_wanted(&outputs.list[id])))
    };
    let in_synthetic = |synthetic: SyntheticSection, offset: u64| {
        outputs
            .of_synthetic(synthetic)
            .map_or(header, |id| ScriptValue { number: layout.synthetic_address(synthetic) + offset, output: Some(id) })
    };
    let named = |name: &[u8]| outputs.named(name).filter(|&id| outputs.list[id].is_present);
    let value_of = |meaning: &LinkerDefined, old: ScriptValue| match meaning {
        LinkerDefined::ElfHeader => header,
        LinkerDefined::GotBase => in_synthetic(SyntheticSection::GotPlt, 0),
        LinkerDefined::EndOfText => end_of_last(&|output| output.has(elf::SHF_EXECINSTR)),
        LinkerDefined::EndOfData => end_of_last(&|output| output.occupies_file() && !output.has(elf::SHF_X86_64_LARGE)),
        LinkerDefined::End => end_of_last(&|_| true),
        LinkerDefined::StartOfBss => named(b".bss").map_or_else(|| end_of_last(&|_| true), |bss| start(Some(bss))),
        LinkerDefined::Start(name) => start(named(name)),
        LinkerDefined::Stop(name) => end(named(name)),
        LinkerDefined::IndirectStart => in_synthetic(SyntheticSection::PltRelocations, 0),
        LinkerDefined::IndirectStop => {
            in_synthetic(SyntheticSection::PltRelocations, layout.synthetic_size(SyntheticSection::PltRelocations))
        }
        LinkerDefined::TlsModuleBase => start(outputs.allocated().find(|&id| outputs.list[id].has(elf::SHF_TLS))),
        LinkerDefined::Version => ScriptValue::default(),
        LinkerDefined::Script { .. } => old,
    };
    let symbols = plan.link.resolution.linker_defined.iter().zip(&layout.linker_defined);
    layout.linker_defined = symbols.map(|(symbol, &old)| value_of(&symbol.meaning, old)).collect();
}
