//! OpenMP's host as a device. Its image is an x86-64 shared library, which the runtime opens once for each device.

use std::collections::HashSet;
use std::path::PathBuf;

use object::write::SymbolSection;
use object::{SectionKind, SymbolKind, SymbolScope};
use offld_linker::options::{Name, Text};
use offld_linker::{
    Diagnostics, Input, InputFlags, OutputKind, Report, Request, Result, Source, Store, TypedResult, X86_64, load,
    resolve,
};

use super::builder::{JUMP, ObjectBuilder};
use super::targets::TargetInputs;
use crate::link::device::DeviceTask;
use crate::link::host_lto::{self, Compiled};
use crate::link::session::Session;
use crate::options::LinkCommand;
use crate::support::errors::with_warnings;

/// What a compiler's driver names in the link of a program.
const STANDARD_LIBRARIES: [&str; 6] = ["flang_rt.runtime", "omp", "stdc++", "m", "gcc_s", "c"];
const STANDARD_FOLDERS: [&str; 4] = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/lib64", "/usr/lib"];

/// The device code, then what its own line names, then the host's libraries.
pub(super) fn inputs<'a>(
    part: &TargetInputs<'a>,
    named: &[Input<'a>],
    host_libraries: &[Input<'a>],
    command: &LinkCommand,
    session: &Session<'a>,
) -> Result<Vec<Input<'a>>> {
    let store = session.store;
    let mut inputs = vec![Input::new("<start file of the host device>", store.keep(start_file()?))];
    inputs.extend([&part.inputs[..], named, host_libraries].concat());
    // Such an output may leave its libraries to a later link, but the image is final.
    if matches!(session.command.options.kind, OutputKind::Shared | OutputKind::Relocatable) {
        inputs.extend(standard_libraries(command, store));
    }
    Ok(inputs)
}

pub(super) fn link(task: &DeviceTask<'_>, session: &Session<'_>) -> TypedResult<Report> {
    let _span = tracing::info_span!("link the host device").entered();
    let mut command = task.command.clone();
    if let Some(used) = &task.host_uses {
        command.options.sections.gc = true;
        command.options.checks.allow_undefined_version = true;
        command.options.symbols.version_scripts.push(export_only(used, &command.offload.exports));
    }
    let session = Session { command: &command, ..*session };
    let resolved = resolve(&command.options, &task.inputs)?;
    let files = resolved.files();
    let Compiled { resolved, final_output, warnings, .. } = host_lto::compile(resolved, files, &session)?;
    if final_output.is_some() {
        return Err(Diagnostics::error("the image must be machine code, not bitcode or assembly").into());
    }
    Ok(with_warnings(warnings, resolved.link_typed(&X86_64, task.sink)?))
}

/// Does the job of `crtbeginS.o`: the destructors that the image registers must run before the runtime closes it.
fn start_file() -> Result<Vec<u8>> {
    let mut builder = ObjectBuilder::new();
    let data = builder.section(".data", SectionKind::Data, vec![0; 8], 8);
    let handle =
        builder.symbol(b"__dso_handle", SymbolKind::Data, SymbolScope::Linkage, SymbolSection::Section(data), 0);
    builder.relocate(data, 0, object::elf::R_X86_64_64, (handle, 0));
    let text = builder.section(".text", SectionKind::Text, Vec::new(), 16);
    let finalize = builder.function(b"__offld_finalize", text);
    builder.pass(text, (handle, 0), JUMP, b"__cxa_finalize");
    builder.run_at_unloading(finalize);
    builder.finish()
}

/// Those that can be found. A symbol of one that cannot is reported as undefined.
fn standard_libraries<'a>(command: &LinkCommand, store: &'a Store) -> Vec<Input<'a>> {
    let mut search = command.search.clone();
    search.directories.extend(STANDARD_FOLDERS.map(PathBuf::from));
    let mut flags = InputFlags::default();
    flags.as_needed = true;
    let mut inputs = Vec::new();
    for name in STANDARD_LIBRARIES {
        let request = Request { source: Source::Library(name.into()), flags, static_only: false };
        inputs.extend(load(store, &[request], &search, &mut command.options.clone()).unwrap_or_default());
    }
    inputs
}

/// A version script that exports the `used` names and what the `patterns` match.
fn export_only(used: &HashSet<Name>, patterns: &[Name]) -> Text {
    let mut names: Vec<_> = used.iter().map(|name| [b"\"", &name[..], b"\""].concat()).collect();
    names.sort();
    let mut bytes = b"{".to_vec();
    for name in names.iter().chain(patterns) {
        bytes.extend([b" ", &name[..], b";"].concat());
    }
    bytes.extend(b" local: *; };");
    Text { name: "<device exports>".to_owned(), bytes }
}
