//! Finishes a relocatable output.
//!
//! A symbol can become local only after the objects are joined, since until then they refer to it by name.
//! So this edits the engine's output, where a final link has only its inputs edited.

use std::collections::HashSet;

use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, elf};
use offld_linker::objects::{ElfEditor, ElfObject, ElfResult, FileLayout, SymbolSection};
use offld_linker::options::{Policy, Visibility};
use offld_linker::{DiagnosticKind, Input, Report, Resolved, Sink, Target, TypedDiagnostics, TypedResult, demangle};

use crate::code_object::disassembly::is_section_bound;
use crate::code_object::lds_symbols;
use crate::code_object::object::invalid_object;
use crate::code_object::program::Program;

/// Writes a relocatable output in which the symbols named `internal` are local.
pub(crate) fn link(resolved: &Resolved<'_>, target: &Target, internal: &[&[u8]], sink: &Sink) -> TypedResult<Report> {
    let joined = Sink::memory();
    let report = resolved.link_typed(target, &joined)?;
    let joined = joined.into_bytes()?;
    let bytes =
        finish(&Input::new("the output", &joined), &internal.iter().copied().collect()).map_err(invalid_object)?;
    sink.fill(&bytes)?;
    Ok(report)
}

/// Also turns LDS variables back into what they were.
fn finish(joined: &Input<'_>, internal: &HashSet<&[u8]>) -> ElfResult<Vec<u8>> {
    let object = ElfObject::parse(joined)?;
    let mut editor = ElfEditor::new(&object);
    let mut private_sections = HashSet::new();
    for symbol in editor.symbols_mut()? {
        if lds_symbols::is_variable(symbol) {
            // Another image may have a private function of the same name, with variables of its own.
            if lds_symbols::is_declared_in(symbol.name, internal) {
                symbol.binding = elf::STB_LOCAL;
                symbol.set_visibility(Visibility::Default);
            }
            lds_symbols::reveal(symbol);
        } else if let SymbolSection::Index(section) = symbol.section
            && !symbol.is_local()
            && internal.contains(symbol.name)
        {
            symbol.binding = elf::STB_LOCAL;
            symbol.set_visibility(Visibility::Default);
            private_sections.insert(section);
        }
    }
    dissolve_groups(&object, &mut editor, &private_sections)?;
    Ok(editor.write(FileLayout::Packed)?.concat())
}

/// Makes ordinary sections of the members of each group that has a private one. A later link would discard such a
/// group for another image's, and leave this image's calls with no callee.
fn dissolve_groups(
    object: &ElfObject<'_>,
    editor: &mut ElfEditor<'_, '_>,
    private_sections: &HashSet<usize>,
) -> ElfResult<()> {
    for (index, group) in object.sections().iter().enumerate() {
        if group.sh_type(LE) != elf::SHT_GROUP {
            continue;
        }
        // A word of flags comes before the members.
        let words = object.contents(group)?.as_chunks::<4>().0.iter().skip(1);
        let members: Vec<_> = words.map(|word| u32::from_le_bytes(*word) as usize).collect();
        if members.iter().any(|member| private_sections.contains(member)) {
            editor.remove_section(index);
            for member in members {
                object.section(member)?;
                editor.leave_group(member);
            }
        }
    }
    Ok(())
}

/// The engine lets any symbol stay undefined in a relocatable output, but a self-contained image has no imports.
pub(crate) fn refuse_imports(program: &Program<'_>) -> TypedResult<()> {
    let mut errors = TypedDiagnostics::default();
    let mut seen = HashSet::new();
    for (id, symbol) in program.symbols().filter(|(_, symbol)| symbol.binding == elf::STB_GLOBAL) {
        if program.definition(id).is_none() && !is_section_bound(symbol.name) && seen.insert(symbol.name) {
            let message = format!(
                "undefined symbol: {}\n>>> referenced by {}\n\
                 >>> use --offload-internalize=exports if another image defines it",
                demangle(symbol.name),
                program[id.object].input().name,
            );
            errors.add(Policy::Error, DiagnosticKind::UndefinedSymbol { name: symbol.name.to_vec() }, message);
        }
    }
    errors.check()
}
