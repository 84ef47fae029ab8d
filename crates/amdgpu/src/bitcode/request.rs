//! Decides, before code generation, what becomes of each symbol in bitcode. What need not stay global is the
//! compiler's to inline or drop, which also saves the time of compiling it.

use std::collections::HashSet;

use offld_linker::options::Visibility;
use offld_linker::{
    Diagnostics, FileKind, FileView, Input, Resolved, Result, SymbolResolution, SymbolView, bitcode_identity,
    machine_of,
};
use rayon::prelude::*;

use super::outline::{GlobalKind, ModuleOutline};
use crate::options::settings::LinkSettings;
use crate::target::compatibility::{wrong_machine, wrong_target};
use crate::target::header::MACHINE;
use crate::target::target_id::TargetId;
use crate::target::triple::Subarchitecture;

/// The bitcode of a link, and what must become of its symbols.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeRequest<'a> {
    /// The loaded bitcode files, in link order.
    pub modules: Vec<Module<'a>>,
    /// [`DeviceOptions::target`](crate::DeviceOptions::target), or else what the inputs were compiled for.
    pub target: Option<TargetId>,
    /// Whether machine code is linked with the result.
    pub has_machine_code: bool,
    /// The symbols of the modules that do not have default visibility, with repeats. A generator need not keep the
    /// strictest visibility that a name has, so its objects must be given it.
    pub restricted_symbols: Vec<SymbolView<'a>>,
}

/// One bitcode file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Module<'a> {
    /// The file.
    pub input: Input<'a>,
    /// Its global symbols, defined or not, in the order of its symbol table.
    pub symbols: Vec<(&'a [u8], Verdict)>,
    /// 32 or 64, if it was compiled for a processor that has both wave sizes.
    pub wave_size: Option<u8>,
    /// Whether each of its global definitions that counts is a variable.
    pub provides_only_variables: bool,
}

/// What must become of one symbol of a bitcode file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// No file defines it.
    Undefined,
    /// The definition that counts is in another bitcode file.
    InOtherBitcode,
    /// The definition that counts is in machine code.
    InMachineCode,
    /// This definition counts, and only bitcode needs it.
    Internal,
    /// This definition counts, and must stay global.
    Keep,
}

impl From<Verdict> for SymbolResolution {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Undefined => Self::Undefined,
            Verdict::InOtherBitcode => Self::InOtherModule,
            Verdict::InMachineCode => Self::InMachineCode,
            Verdict::Internal => Self::Internal,
            Verdict::Keep => Self::Keep,
        }
    }
}

/// What was left to the compiler, for the passes after code generation.
#[derive(Default)]
pub(crate) struct WithheldSymbols<'a> {
    /// The names whose verdict is [`Verdict::Internal`]. A generator need not have made them local.
    pub internal: HashSet<&'a [u8]>,
    /// The kernels among them that would have been exported, had the host used them.
    pub kernels: Vec<&'a [u8]>,
    /// Likewise the variables.
    pub variables: Vec<&'a [u8]>,
}

/// `None` if no bitcode is among `loaded`.
pub(crate) fn request<'a>(
    resolved: &Resolved<'a>,
    loaded: &[&FileView<'a>],
    settings: &LinkSettings,
) -> Result<Option<(CodeRequest<'a>, WithheldSymbols<'a>)>> {
    let (bitcode, others): (Vec<_>, Vec<_>) = loaded.iter().partition(|file| file.kind == FileKind::Bitcode);
    if bitcode.is_empty() {
        return Ok(None);
    }
    let outlines: Vec<_> = bitcode.par_iter().map(|file: &&FileView<'a>| read_outline(&file.input)).collect();
    let outlines: Vec<_> = outlines.into_iter().collect::<Result<_>>()?;
    let target = choose_target(settings.device.target, &others, &bitcode, &outlines)?;

    let bitcode_files: HashSet<_> = bitcode.iter().map(|file| file.id).collect();
    let mut withheld = WithheldSymbols::default();
    let mut modules = Vec::new();
    let mut restricted_symbols = Vec::new();
    for (file, outline) in bitcode.iter().zip(&outlines) {
        let mut symbols = Vec::new();
        for (_, symbol) in resolved.symbols_of(file.id) {
            let verdict = match symbol.definition {
                None => Verdict::Undefined,
                Some((owner, _)) if owner == file.id => judge(&symbol, outline, settings, &mut withheld),
                Some((owner, _)) if bitcode_files.contains(&owner) => Verdict::InOtherBitcode,
                Some(_) => Verdict::InMachineCode,
            };
            symbols.push((symbol.name, verdict));
            if symbol.visibility != Visibility::Default {
                restricted_symbols.push(symbol);
            }
        }
        let mut provided = symbols.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Internal | Verdict::Keep));
        let provides_only_variables = provided.all(|(name, _)| outline.kinds.get(name) == Some(&GlobalKind::Variable));
        let input = file.input.clone();
        modules.push(Module { input, symbols, wave_size: wave_size(outline), provides_only_variables });
    }
    let has_machine_code = others.iter().any(|file| file.kind == FileKind::Object);
    Ok(Some((CodeRequest { modules, target, has_machine_code, restricted_symbols }, withheld)))
}

fn read_outline<'a>(input: &Input<'a>) -> Result<ModuleOutline<'a>> {
    if machine_of(input.bytes).is_some_and(|machine| machine != MACHINE) {
        return Err(wrong_machine(input));
    }
    let malformed = || Diagnostics::error(format!("{}: the bitcode is malformed", input.name));
    let mut outline = ModuleOutline::read(input.bytes).ok_or_else(malformed)?;
    // Functions name no processor if the triple does.
    if outline.targets.is_empty() {
        outline.targets.extend(subarchitecture(input).and_then(Subarchitecture::processor));
    }
    Ok(outline)
}

fn subarchitecture<'a>(input: &Input<'a>) -> Option<Subarchitecture<'a>> {
    Subarchitecture::of_triple(str::from_utf8(bitcode_identity(input.bytes)?.triple).ok()?)
}

fn wave_size(outline: &ModuleOutline<'_>) -> Option<u8> {
    if !outline.targets.iter().any(|target| target.processor.has_two_wave_sizes()) {
        return None;
    }
    Some(if outline.has_wave64 { 64 } else { 32 })
}

/// The processor is the first that is stated. Each file may add a mode to it, but none may contradict it.
fn choose_target(
    wanted: Option<TargetId>,
    objects: &[&FileView<'_>],
    bitcode: &[&FileView<'_>],
    outlines: &[ModuleOutline<'_>],
) -> Result<Option<TargetId>> {
    let of_objects = objects.iter().map(|file| (file, Vec::from_iter(TargetId::of_elf(file.input.bytes))));
    let of_bitcode = bitcode.iter().zip(outlines).map(|(file, outline)| (file, outline.targets.clone()));
    let mut chosen = wanted;
    for (file, targets) in of_objects.chain(of_bitcode) {
        let Some(&first) = targets.first() else { continue };
        let so_far = chosen.unwrap_or(first);
        let Some(own) = targets.into_iter().find(|target| target.can_join(so_far)) else {
            return Err(wrong_target(&file.input, &first.to_string(), so_far));
        };
        chosen = Some(TargetId { xnack: so_far.xnack.or(own.xnack), sramecc: so_far.sramecc.or(own.sramecc), ..own });
    }
    // A triple that names a family suits each of its processors, and the generic one if no file names another.
    for file in bitcode {
        let Some(family) = subarchitecture(&file.input) else { continue };
        chosen = chosen.or(family.generic());
        if let Some(target) = chosen
            && !family.includes(target.processor())
        {
            return Err(wrong_target(&file.input, &family.to_string(), target));
        }
    }
    Ok(chosen)
}

/// The verdict on a definition that prevails.
fn judge<'a>(
    symbol: &SymbolView<'a>,
    outline: &ModuleOutline<'_>,
    settings: &LinkSettings,
    withheld: &mut WithheldSymbols<'a>,
) -> Verdict {
    let name = symbol.name;
    let kind = outline.kinds.get(name).copied();
    let is_named =
        if kind == Some(GlobalKind::Kernel) { settings.exports_kernel(name) } else { settings.exports(name) };
    if is_named || symbol.used_outside_bitcode || symbol.redefined {
        return Verdict::Keep;
    }
    if symbol.exported || settings.is_relocatable() {
        match kind {
            Some(GlobalKind::Kernel) if !settings.host_launches(name) => withheld.kernels.push(name),
            Some(GlobalKind::Variable) if !settings.host_looks_up(name) => withheld.variables.push(name),
            Some(GlobalKind::Function) if settings.internalizes() => {}
            // The sanitizers' passes add calls to their runtime after the optimizer has dropped what is unused.
            Some(GlobalKind::Function) if settings.device.internalize_bitcode && !is_sanitizer_runtime(name) => {}
            _ => return Verdict::Keep,
        }
    }
    withheld.internal.insert(name);
    Verdict::Internal
}

fn is_sanitizer_runtime(name: &[u8]) -> bool {
    name.starts_with(b"__asan_") || name.starts_with(b"__sanitizer_")
}
