//! Host LTO: replaces the loaded bitcode, and GCC's bytecode, by the objects made from it.

use std::collections::{HashMap, HashSet};
use std::mem;

use object::elf;
use offld_linker::objects::{ElfEditor, ElfObject, SymbolSection};
use offld_linker::options::Visibility;
use offld_linker::{
    Diagnostics, FileId, FileKind, FileView, Input, OutputKind, Resolved, Result, SymbolResolution, SymbolView,
    resolve_again,
};

use super::codegen::toolchain::is_gcc_plugin;
use super::codegen::{Job, Module, plan, save_generated, visibility};
use super::session::Session;
use crate::options::LinkCommand;
use crate::support::elf::{LE, edited};

/// A link without bitcode.
pub(super) struct Compiled<'a> {
    pub resolved: Resolved<'a>,
    /// The jobs that ran.
    pub jobs: Vec<Job<'a>>,
    /// What stands for the whole output, if the options ask for bitcode or assembly.
    pub final_output: Option<Vec<Input<'a>>>,
    pub warnings: Diagnostics,
}

/// `files` are those of `resolved`.
pub(super) fn compile<'a>(
    resolved: Resolved<'a>,
    mut files: Vec<FileView<'a>>,
    session: &Session<'a>,
) -> Result<Compiled<'a>> {
    let command = session.command;
    let mut done = Compiled { resolved, jobs: Vec::new(), final_output: None, warnings: Diagnostics::default() };
    let mut all_generated = Vec::new();
    let mut must_offload = offloads_with_gcc(&files, command);
    // Generated code may call a runtime function that pulls more bitcode from an archive.
    while let Some(first) = first_source(&files, must_offload) {
        let kind = if files[first].kind == FileKind::Bitcode { FileKind::Bitcode } else { FileKind::GccBytecode };
        let mut round = Round::new(&done.resolved, &files, kind, session);
        round.offloads = kind == FileKind::GccBytecode && mem::take(&mut must_offload);
        let job = match round.kind {
            FileKind::Bitcode => {
                plan::for_host(round.modules(&files), command, session.services.backend, &mut done.warnings)?
            }
            _ => plan::for_gcc(round.modules(&files), command)?,
        };
        let generated = job.inputs(session.generator().run_one(&job)?, session.store, &mut done.warnings)?;
        if job.recipe.is_final {
            done.final_output = Some(generated);
            break;
        }
        let mut generated = generated.iter().map(|object| round.enforce(object)).collect::<Result<Vec<_>>>()?;
        visibility::impose(&mut generated, &round.restricted_symbols(&files), session.store)?;
        for object in &mut generated {
            object.flags.generated = true;
        }
        all_generated.extend(generated.iter().cloned());

        // In the place of the first module, the objects win the same ties that the modules won.
        let mut inputs: Vec<_> =
            files.into_iter().filter(|file| !round.includes(file)).map(|file| file.input).collect();
        inputs.splice(first..first, generated);
        done.resolved = resolve_again(&command.options, &inputs)?;
        done.jobs.push(job);
        files = done.resolved.files();
        let is_ours =
            |file: &&FileView<'_>| all_generated.iter().any(|object| std::ptr::eq(object.bytes, file.input.bytes));
        if files.iter().filter(is_ours).any(is_loaded_source) {
            return Err(Diagnostics::error("the compiler's plugin gave bytecode instead of machine code"));
        }
    }
    save_generated(command, &all_generated)?;
    Ok(done)
}

/// Whether [`compile`] has anything to do.
pub(super) fn is_needed(files: &[FileView<'_>], command: &LinkCommand) -> bool {
    first_source(files, offloads_with_gcc(files, command)).is_some()
}

/// The loaded LLVM bitcode among `files`, with the resolutions of its symbols.
pub(super) fn bitcode_modules<'a>(
    resolved: &Resolved<'a>,
    files: &[FileView<'a>],
    session: &Session<'a>,
) -> Vec<Module<'a>> {
    Round::new(resolved, files, FileKind::Bitcode, session).modules(files)
}

/// Where the objects of the next round go.
fn first_source(files: &[FileView<'_>], must_offload: bool) -> Option<usize> {
    match files.iter().position(is_loaded_source) {
        None if must_offload => files.iter().position(has_gcc_offload),
        first => first,
    }
}

/// Whether GCC's plugin must make device images of the `-foffload` code in objects that are machine code for the host.
/// `-r` leaves that to the final link.
fn offloads_with_gcc(files: &[FileView<'_>], command: &LinkCommand) -> bool {
    let has_plugin = command.lto.plugin.as_deref().is_some_and(is_gcc_plugin);
    has_plugin && command.options.kind != OutputKind::Relocatable && files.iter().any(has_gcc_offload)
}

fn has_gcc_offload(file: &FileView<'_>) -> bool {
    !file.input.flags.lazy && file.has_gcc_offload
}

fn is_loaded_source(file: &FileView<'_>) -> bool {
    !file.input.flags.lazy && matches!(file.kind, FileKind::Bitcode | FileKind::GccBytecode)
}

/// One run of one compiler, over the loaded files of its kind.
struct Round<'r, 'a> {
    resolved: &'r Resolved<'a>,
    session: &'r Session<'a>,
    kind: FileKind,
    /// Whether GCC's plugin also sees the objects that have only device code for it.
    offloads: bool,
    kinds: HashMap<FileId, FileKind>,
    /// The names that another compiler's bytecode mentions. To this round, it is as good as machine code.
    foreign_names: HashSet<&'a [u8]>,
}

impl<'r, 'a> Round<'r, 'a> {
    fn new(resolved: &'r Resolved<'a>, files: &[FileView<'a>], kind: FileKind, session: &'r Session<'a>) -> Self {
        let foreign = files.iter().filter(|file| is_loaded_source(file) && file.kind != kind);
        let foreign_names =
            foreign.flat_map(|file| resolved.symbols_of(file.id)).map(|(_, symbol)| symbol.name).collect();
        Self {
            resolved,
            session,
            kind,
            offloads: false,
            kinds: files.iter().map(|file| (file.id, file.kind)).collect(),
            foreign_names,
        }
    }

    fn includes(&self, file: &FileView<'_>) -> bool {
        is_loaded_source(file) && file.kind == self.kind
    }

    fn modules(&self, files: &[FileView<'a>]) -> Vec<Module<'a>> {
        let module = |file: &FileView<'a>| {
            let symbols = if self.includes(file) { self.resolved.symbols_of(file.id) } else { Vec::new() }.into_iter();
            let symbols = symbols.map(|(_, symbol)| (symbol.name, self.resolution(file.id, &symbol))).collect();
            Module { name: file.input.name.to_string(), bytes: file.input.bytes.into(), symbols }
        };
        // The plugin orders the devices' table of regions as it sees the files, which must be the order of the host's.
        let is_seen = |file: &&FileView<'a>| self.includes(file) || (self.offloads && has_gcc_offload(file));
        files.iter().filter(is_seen).map(module).collect()
    }

    /// The symbols of this round's files that do not have default visibility.
    fn restricted_symbols(&self, files: &[FileView<'a>]) -> Vec<SymbolView<'a>> {
        let symbols =
            files.iter().filter(|file| self.includes(file)).flat_map(|file| self.resolved.symbols_of(file.id));
        symbols.map(|(_, symbol)| symbol).filter(|symbol| symbol.visibility != Visibility::Default).collect()
    }

    fn resolution(&self, file: FileId, symbol: &SymbolView<'_>) -> SymbolResolution {
        let is_needed = symbol.used_outside_bitcode
            || self.foreign_names.contains(symbol.name)
            || self.session.command.options.kind == OutputKind::Relocatable;
        let Some((owner, _)) = symbol.definition else { return SymbolResolution::Undefined };
        if owner != file {
            return match self.kinds.get(&owner) {
                Some(FileKind::Shared) => SymbolResolution::InLibrary,
                Some(kind) if *kind == self.kind => SymbolResolution::InOtherModule,
                // Code cannot reach a number by its distance, as it can other definitions in the output.
                _ if symbol.absolute && self.kind == FileKind::Bitcode => SymbolResolution::InLibrary,
                _ => SymbolResolution::InMachineCode,
            };
        }
        if symbol.redefined {
            SymbolResolution::Redefined
        } else if is_needed {
            SymbolResolution::Keep
        } else if symbol.exported {
            SymbolResolution::Exported
        } else {
            SymbolResolution::Internal
        }
    }

    /// Writes into a generated object what resolution decided and the object alone would not bring about: that a
    /// name is not exported, as under `--exclude-libs`, or that machine code has the weak definition that counts.
    fn enforce(&self, generated: &Input<'a>) -> Result<Input<'a>> {
        let object = ElfObject::parse(generated)?;
        let mut editor = ElfEditor::new(&object);
        let is_shared = self.session.command.options.kind == OutputKind::Shared;
        for (index, symbol) in object.symbols()?.iter().enumerate().filter(|(_, symbol)| !symbol.is_local()) {
            let Some(section) = symbol.section.index() else { continue };
            let Some(before) = self.resolved.symbol(symbol.name) else { continue };
            let owner = before.definition.and_then(|(owner, _)| self.kinds.get(&owner));
            let is_hidden = is_shared && !before.exported;
            // Groups settle among themselves, and one that wins must have all its definitions.
            let is_grouped = object.section(section)?.sh_flags.get(LE).contains(elf::SHF_GROUP);
            if owner == Some(&FileKind::Object) && symbol.binding == elf::STB_WEAK && !is_grouped {
                editor.symbols_mut()?[index].section = SymbolSection::Undefined;
            } else if owner == Some(&self.kind) && is_hidden && !before.name.contains(&b'@') {
                editor.symbols_mut()?[index].set_visibility(Visibility::Hidden);
            }
        }
        edited(editor, self.session.store)
    }
}
