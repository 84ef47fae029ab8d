//! The driver of a device link.
//!
//! It has two halves, so that the caller can generate code from bitcode in between, however and wherever it likes.

use std::fmt::Write;

use memchr::memmem;
use offld_linker::objects::Symbol;
use offld_linker::options::Text;
use offld_linker::{
    Diagnostics, FileKind, FileView, Input, Options, Report, Resolved, Result, Sink, Store, TypedResult, resolve,
    resolve_again,
};

use crate::bitcode::{self, CodeRequest, WithheldSymbols};
use crate::code_object::disassembly::Disassembly;
use crate::code_object::lds_symbols;
use crate::code_object::program::{Division, GeneratedCode, ObjectId, Program, SymbolId};
use crate::options::device_options::{DeviceOptions, Internalize};
use crate::options::settings::LinkSettings;
use crate::passes::exports::{ExportChange, ExportClaims, Exports};
use crate::passes::liveness::Liveness;
use crate::passes::note::{self, LinkMetadata};
use crate::passes::relocatable;
use crate::passes::resources;
use crate::passes::rewrite::ObjectRewriter;
use crate::target::{compatibility, relocations};

/// The intrinsic that gives the address of a kernel's hidden arguments. Bitcode keeps its name as plain bytes.
const IMPLICIT_ARGUMENTS: &[u8] = b"llvm.amdgcn.implicitarg.ptr";

/// What came of [`Prepared::finish_units`] or [`Prepared::finish_parts`].
#[derive(Debug)]
pub enum UnitOutcome {
    /// The output is written.
    Linked(Report),
    /// The modules must be compiled as one, for this reason.
    NeedsFullLto(String),
}

/// The settings of a device link.
pub struct DeviceLink {
    settings: LinkSettings,
    /// The options while there is bitcode, whose kernels have no descriptors yet for a version script to name.
    bitcode_options: Options,
    /// Holds the copies of inputs that had to be changed before resolution.
    store: Store,
}

/// A link whose symbols are resolved, and which may be waiting for code to be generated from bitcode.
pub struct Prepared<'a> {
    link: &'a DeviceLink,
    resolved: Resolved<'a>,
    has_bitcode: bool,
    request: Option<CodeRequest<'a>>,
    withheld: WithheldSymbols<'a>,
}

impl DeviceLink {
    /// Combines the engine's options with those for device code.
    pub fn new(options: Options, device: DeviceOptions) -> Self {
        let settings = LinkSettings::new(options, device);
        let mut bitcode_options = settings.options.clone();
        bitcode_options.checks.allow_undefined_version = true;
        Self { settings, bitcode_options, store: Store::default() }
    }

    /// Chooses archive members and definitions. Archives must have been replaced by their members.
    pub fn prepare<'a>(&'a self, inputs: &[Input<'a>]) -> Result<Prepared<'a>> {
        let has_bitcode = inputs.iter().any(|input| input.bytes.starts_with(b"BC"));
        let options = if has_bitcode { &self.bitcode_options } else { &self.settings.options };
        let resolved = resolve(options, &self.readable(inputs)?)?;
        let files = resolved.files();
        let loaded: Vec<_> = files.iter().filter(|file| !file.input.flags.lazy).collect();
        let (request, withheld) = bitcode::request(&resolved, &loaded, &self.settings)?.unzip();
        Ok(Prepared { link: self, resolved, has_bitcode, request, withheld: withheld.unwrap_or_default() })
    }

    /// The inputs as the engine can read them.
    fn readable<'a>(&'a self, inputs: &[Input<'a>]) -> Result<Vec<Input<'a>>> {
        let mut readable = Vec::with_capacity(inputs.len());
        for input in inputs {
            match lds_symbols::disguise(input)? {
                Some(copy) => readable.push(input.with_bytes(self.store.keep(copy))),
                None => readable.push(input.with_bytes(input.bytes)),
            }
        }
        Ok(readable)
    }
}

impl<'a> Prepared<'a> {
    /// The code that must be generated before the link can finish, if any bitcode is loaded.
    pub fn request(&self) -> Option<&CodeRequest<'a>> {
        self.request.as_ref()
    }

    /// What [`Resolved::extractions`] gives. [`finish`](Self::finish) resolves again, so its report may lack that.
    pub fn extractions(&self) -> Report {
        self.resolved.extractions()
    }

    /// Writes the output. `generated` holds the objects made for the [`request`](Self::request).
    /// With `--print-gc-sections`, the report also lists the kernels and variables that are gone.
    pub fn finish(self, generated: &[Input<'_>], sink: &Sink) -> Result<Report> {
        Ok(self.finish_typed(generated, sink)?)
    }

    /// Like [`finish`](Self::finish), with errors that say what they are about.
    pub fn finish_typed(self, generated: &[Input<'_>], sink: &Sink) -> TypedResult<Report> {
        match self.link_with(generated, Division::Whole, sink)? {
            UnitOutcome::Linked(report) => Ok(report),
            UnitOutcome::NeedsFullLto(reason) => Err(Diagnostics::error(reason).into()),
        }
    }

    /// The same for objects that were each generated from one module. Where those cannot be shown to be right, nothing
    /// is written, and the link can still be finished with the code of all modules at once.
    pub fn finish_units(&self, generated: &[Input<'_>], sink: &Sink) -> TypedResult<UnitOutcome> {
        self.link_with(generated, Division::Units, sink)
    }

    /// The same for the parts of a module that was optimized as a whole. If `is_cut`, a kernel may call into another
    /// part, LDS has been placed, and the link has no machine code. Then, unless each kernel can be shown to get the
    /// resources of full LTO, nothing is written, and the link can still be finished with other objects.
    pub fn finish_parts(&self, generated: &[Input<'_>], is_cut: bool, sink: &Sink) -> TypedResult<UnitOutcome> {
        self.link_with(generated, if is_cut { Division::CutParts } else { Division::Parts }, sink)
    }

    fn link_with(&self, generated: &[Input<'_>], division: Division, sink: &Sink) -> TypedResult<UnitOutcome> {
        let settings = &self.link.settings;
        if !self.has_bitcode {
            return link_machine_code(&self.resolved, settings, &self.withheld, &GeneratedCode::default(), sink);
        }
        let mut generated = self.link.readable(generated)?;
        let mut modules = self.request.iter().flat_map(|request| &request.modules);
        let description = GeneratedCode {
            objects: generated.iter().map(|object| object.bytes.as_ptr().addr()).collect(),
            reads_hidden_arguments: modules
                .any(|module| memmem::find(module.input.bytes, IMPLICIT_ARGUMENTS).is_some()),
            division,
        };
        // The new objects stand where the first bitcode stood, so that their weak definitions still come first.
        let mut inputs = Vec::new();
        let mut files = self.resolved.files();
        // What one part leaves undefined, a later one defines. No archive member that comes before it may be taken.
        if matches!(division, Division::Parts | Division::CutParts) {
            files.sort_by_key(|file| file.input.flags.lazy);
        }
        for file in files {
            match file.kind {
                FileKind::Bitcode if !file.input.flags.lazy => inputs.append(&mut generated),
                _ => inputs.push(file.input),
            }
        }
        link_machine_code(&resolve_again(&settings.options, &inputs)?, settings, &self.withheld, &description, sink)
    }
}

fn link_machine_code(
    resolved: &Resolved<'_>,
    settings: &LinkSettings,
    withheld: &WithheldSymbols<'_>,
    generated: &GeneratedCode,
    sink: &Sink,
) -> TypedResult<UnitOutcome> {
    let files = resolved.files();
    let objects: Vec<_> = files.iter().filter(|file| is_loaded_object(file)).collect();
    let object_inputs: Vec<_> = objects.iter().map(|file| &file.input).collect();
    let header = compatibility::merge_headers(&object_inputs, settings.device.target)?;
    let target = relocations::describe(header);
    let program =
        tracing::info_span!("read device objects").in_scope(|| Program::read(resolved, &objects, header, generated))?;
    if is_finished(&program, settings, withheld)? {
        return resolved.link_typed(&target, sink).map(UnitOutcome::Linked);
    }
    if settings.is_relocatable() && settings.device.internalize == Internalize::All {
        relocatable::refuse_imports(&program)?;
    }

    let span = tracing::info_span!("analyse device code").entered();
    let metadata = LinkMetadata::read(&program)?;
    let code = Disassembly::new(&program);
    let claims = ExportClaims::new(&program, &metadata, settings, withheld);
    let roots = claims.roots(&program, settings);
    let live = Liveness::find(&program, &code, settings, &roots);
    let exports = claims.settle(&program, &live, settings, withheld);
    let mut resources = resources::assign(&program, &code, &metadata, &live, settings)?;
    if matches!(generated.division, Division::Units | Division::CutParts) {
        let reason = resources.reason_for_full_lto.take().or_else(|| metadata.clash_of_formats(&program));
        if let Some(reason) = reason {
            return Ok(UnitOutcome::NeedsFullLto(reason));
        }
    }
    resources.diagnostics.check_under(&settings.options)?;
    let rewrite = ObjectRewriter {
        program: &program,
        settings,
        metadata: &metadata,
        live: &live,
        exports: &exports,
        resources: &resources,
    };
    let copies = rewrite.run()?;
    drop(span);

    let options = final_options(&program, settings, &exports, &roots);
    let resolved = resolve_again(&options, &with_copies(&files, &copies))?;
    let report = if settings.is_relocatable() {
        relocatable::link(&resolved, &target, &changed_names(&program, &exports, ExportChange::Hide), sink)?
    } else {
        resolved.link_typed(&target, sink)?
    };
    Ok(UnitOutcome::Linked(conclude(report, resources.diagnostics, &exports, settings)))
}

/// The inputs of the link, with each object that was rewritten replaced by its copy. `copies` are by loaded object.
fn with_copies<'a>(files: &[FileView<'a>], copies: &'a [Option<Vec<u8>>]) -> Vec<Input<'a>> {
    let mut copies = copies.iter();
    let mut inputs = Vec::with_capacity(files.len());
    for file in files {
        if is_loaded_object(file)
            && let Some(Some(copy)) = copies.next()
        {
            inputs.push(file.input.with_bytes(copy));
        } else {
            inputs.push(file.input.clone());
        }
    }
    inputs
}

fn is_loaded_object(file: &FileView<'_>) -> bool {
    file.kind == FileKind::Object && !file.input.flags.lazy
}

/// Whether the link has one object, which needs nothing but relocating. So it is for JIT compilers, for clang without
/// `-fgpu-rdc` and after whole-program LTO. Then neither its metadata nor its code is read.
fn is_finished(program: &Program<'_>, settings: &LinkSettings, withheld: &WithheldSymbols<'_>) -> Result<bool> {
    if program.objects.len() != 1 {
        return Ok(false);
    }
    let notes: usize = note::notes_of(program, ObjectId(0))?.iter().map(|section| section.notes.documents.len()).sum();
    let is_overruled = |(id, symbol): (SymbolId, &Symbol<'_>)| {
        lds_symbols::is_variable(symbol)
            || (symbol.is_visible() && (!program.is_exported(id) || withheld.internal.contains(symbol.name)))
    };
    Ok(notes <= 1
        && !settings.collects_garbage()
        && !settings.changes_exports()
        && !program.symbols().any(is_overruled)
        && !resources::may_change(program, true))
}

fn changed_names<'a>(program: &Program<'a>, exports: &Exports, wanted: ExportChange) -> Vec<&'a [u8]> {
    exports.changes.iter().filter(|&(_, &change)| change == wanted).map(|(&symbol, _)| program[symbol].name).collect()
}

/// Tells the engine what the objects cannot.
fn final_options(program: &Program<'_>, settings: &LinkSettings, exports: &Exports, roots: &[SymbolId]) -> Options {
    let mut options = settings.options.clone();
    let exported = changed_names(program, exports, ExportChange::Export);
    // A name in a version script beats the patterns, such as `local: *`, of any other.
    if !options.symbols.version_scripts.is_empty() && !exported.is_empty() {
        let mut bytes = b"{ global:".to_vec();
        for name in exported {
            bytes.extend([b" \"", name, b"\";"].concat());
        }
        bytes.extend(b" };");
        options.symbols.version_scripts.push(Text { name: "<device exports>".to_owned(), bytes });
    }
    // A kernel that is listed must stay, even where it is not exported or only its code is referred to.
    if settings.collects_garbage() && !settings.is_shared() {
        let kernels =
            program.kernels().filter(|(id, _)| exports.listed[id.0]).map(|(_, kernel)| kernel.descriptor_symbol);
        let kept = kernels.chain(roots.iter().copied()).map(|symbol| &program[symbol]);
        options.symbols.undefined.extend(kept.filter(|symbol| !symbol.is_local()).map(|symbol| symbol.name.to_vec()));
    }
    options
}

fn conclude(mut report: Report, warnings: Diagnostics, exports: &Exports, settings: &LinkSettings) -> Report {
    report.warnings.append(warnings);
    if settings.options.listings.collected {
        for (what, names) in [("kernel", &exports.dropped_kernels), ("device variable", &exports.dropped_variables)] {
            for name in names {
                let _ = writeln!(report.collected, "removing unused {what} {}", settings.options.spell(name));
            }
        }
    }
    report
}
