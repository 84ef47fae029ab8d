//! Symbol resolution: which files are loaded, what each name means, and what is exported.

mod bind;
mod checks;
mod linker_defined;
mod names;
mod needed;
mod pattern_list;
mod patterns;
mod redirect;
mod replay;
mod resolution;
mod resolved;
mod views;

pub(crate) use self::bind::{Binding, SymbolFlags, undefined_policy};
pub(crate) use self::linker_defined::{entry_name, init_and_fini};
pub(crate) use self::redirect::split_version;
use self::redirect::states_version;
pub(crate) use self::resolution::{
    LinkerDefined, LinkerDefinedSymbol, LoadedLibrary, ResolutionEvent, Symbol, SymbolKind, SymbolUses,
};
pub use self::resolved::Resolved;
pub use self::views::{FileKind, FileView, SymbolView};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::input::Input;
use crate::input::{FileFormat, open_archives, parse_inputs};
use crate::options::Options;

/// Chooses archive members and definitions, and decides what is exported. Empty inputs are skipped.
pub fn resolve<'a>(options: &'a Options, inputs: &[Input<'a>]) -> Result<Resolved<'a>> {
    run(options, inputs, replay::Extraction::InOrder)
}

/// Like [`resolve`], for the inputs of [`Resolved::files`] after some were replaced or added, as LTO does.
/// A lazy input is loaded only for a name that no other input defines, so the earlier choices stand.
pub fn resolve_again<'a>(options: &'a Options, inputs: &[Input<'a>]) -> Result<Resolved<'a>> {
    run(options, inputs, replay::Extraction::Last)
}

fn run<'a>(options: &'a Options, inputs: &[Input<'a>], extraction: replay::Extraction) -> Result<Resolved<'a>> {
    let inputs = open_archives(inputs)?;
    let mut diagnostics = Diagnostics::default();
    let nodes = patterns::version_nodes(options)?;
    let mut mentioned = linker_defined::mentioned_names(options);
    mentioned.extend(linker_defined::version_symbol_names(options, &nodes));
    let (files, batches) = parse_inputs(options, mentioned, &inputs, &mut diagnostics)?;
    let (mut names, mut resolution) =
        names::intern(&files, batches, |names| replay::run(options, &files, names, extraction))?;
    checks::find_version_conflicts(&files, &names, &mut resolution);
    checks::report_conflicts(options, &files, &names, &resolution, &mut diagnostics);
    checks::report_own_got_symbol(options, &files, &names, &resolution, &mut diagnostics);
    linker_defined::define(options, &files, &names, &mut resolution);
    let patterns = patterns::SymbolPatterns::new(
        options,
        nodes,
        &names,
        &|name| states_version(&files, &names, &resolution, name),
        &mut diagnostics,
    )?;
    linker_defined::define_versions(options, &files, &names, &mut resolution, &patterns.version_names);
    // LTO joins files, so after it a file's own definition does not show that the source had it.
    let has_bytecode = || files.entries().any(|(id, file)| resolution.is_loaded[id] && file.is_bytecode());
    let wraps_definitions = !options.is_gnu() || extraction == replay::Extraction::Last || has_bytecode();
    redirect::run(options, &files, &mut names, &mut resolution, &patterns, wraps_definitions);
    if options.is_gnu() {
        needed::settle(&files, &names, &mut resolution);
    }
    let bindings = bind::run(options, &files, &names, &resolution, &patterns, &mut diagnostics);
    // LTO drops definitions that a version script makes local, so only the first resolution can miss one.
    // GCC's bytecode does not list what its assembly defines.
    let has_gcc_bytecode = || files.iter().any(|file| matches!(file.format, FileFormat::GccBytecode(_)));
    let checks_versions = !options.is_relocatable() && !options.checks.allow_undefined_version;
    if checks_versions && extraction == replay::Extraction::InOrder && !has_gcc_bytecode() {
        let mut errors = Diagnostics::default();
        patterns.check_all_defined(&names, &resolution, &mut errors);
        diagnostics.append(options.checks.forgive(errors));
    }

    diagnostics.check()?;
    Ok(Resolved { options, files, names, resolution, bindings, warnings: diagnostics })
}
