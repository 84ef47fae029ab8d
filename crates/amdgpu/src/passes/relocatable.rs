//! Finishes a relocatable output.
//!
//! A symbol can become local only after the objects are joined, since until then they refer to it by name.
//! So this edits the engine's output, where a final link has only its inputs edited.

use std::collections::HashSet;

use object::elf;
use offld_linker::options::{Policy, Visibility};
use offld_linker::{
    DiagnosticKind, Input, Report, Resolved, Result, Sink, Target, TypedDiagnostics, TypedResult, demangle,
};

use crate::code_object::code::is_section_bound;
use crate::code_object::elf::{Editor, Home, Object};
use crate::code_object::lds_symbols;
use crate::code_object::program::Program;

/// Writes a relocatable output in which the symbols named `internal` are local.
pub(crate) fn link(resolved: &Resolved<'_>, target: &Target, internal: &[&[u8]], sink: &Sink) -> TypedResult<Report> {
    let joined = Sink::memory();
    let report = resolved.link_typed(target, &joined)?;
    let joined = joined.into_bytes()?;
    let bytes = finish(&Input::new("the output", &joined), &internal.iter().copied().collect())?;
    sink.fill(&bytes)?;
    Ok(report)
}

/// Also turns LDS variables back into what they were.
fn finish(joined: &Input<'_>, internal: &HashSet<&[u8]>) -> Result<Vec<u8>> {
    let mut editor = Editor::new(&Object::parse(joined)?)?;
    let mut private_sections = HashSet::new();
    for symbol in &mut editor.symbols {
        if lds_symbols::is_variable(symbol) {
            // Another image may have a private function of the same name, with variables of its own.
            if lds_symbols::is_declared_in(symbol.name, internal) {
                symbol.binding = elf::STB_LOCAL;
                symbol.set_visibility(Visibility::Default);
            }
            lds_symbols::reveal(symbol);
        } else if let Home::Section(section) = symbol.home
            && !symbol.is_local()
            && internal.contains(symbol.name)
        {
            symbol.binding = elf::STB_LOCAL;
            symbol.set_visibility(Visibility::Default);
            private_sections.insert(section);
        }
    }
    // A later link would discard such a group for another image's, and leave this image's calls with no callee.
    editor.dissolve_groups(|section| private_sections.contains(&section));
    Ok(editor.write())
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
                program[id.object].input.name,
            );
            errors.add(Policy::Error, DiagnosticKind::UndefinedSymbol { name: symbol.name.to_vec() }, message);
        }
    }
    errors.check()
}
