//! Decides which generators to run for the bitcode of a link, and with what.

use std::ffi::OsString;

use offld_amdgpu::{CodeRequest, thin_to_full};
use offld_linker::options::Icf;
use offld_linker::{Diagnostics, OutputKind, Result, bitcode_identity};

use super::backend::Backend;
use super::job::{Job, Module, OutputFileType, Recipe, Route};
use super::plugin_options::{final_extension, last_value, split};
use super::recipe;
use super::split::{Splitter, take_tables};
pub(crate) use super::target::named_processor;
use super::toolchain::{Llvm, NewestBitcode, is_gcc_plugin, major_version};
use super::units::{call_information, mentions, obstacle_to_units, separate};
use super::{side_files, target};
use crate::options::{LinkCommand, LtoMode};

/// Asks LLVM to hide all device functions. The resolutions do that, without hiding what machine code needs.
const INTERNALIZE_OPTION: &str = "-amdgpu-internalize-symbols";
/// Clang 21 and 22 pass this to every device link. LLVM copies a callee into each partition that calls it, which
/// makes the code larger and its generation longer, so a device link takes the option as a hint and makes one.
const PARTITIONS_OPTION: &str = "lto-partitions";
const VERSION_OPTION: &str = "-amdhsa-code-object-version";

pub(crate) fn asks_to_internalize(command: &LinkCommand) -> bool {
    last_value(&command.lto.plugin_options, INTERNALIZE_OPTION).is_some_and(|value| value != "0" && value != "false")
}

/// The job for a host link's LLVM bitcode.
pub(crate) fn for_host<'a>(
    mut modules: Vec<Module<'a>>,
    command: &LinkCommand,
    backend: &dyn Backend,
    warnings: &mut Diagnostics,
) -> Result<Job<'a>> {
    let ChosenLlvm { llvm, triple, .. } = find_llvm(&modules, command, backend)?;
    recipe::check_levels(command, warnings);
    // gcc passes its plugin and that plugin's options to every link.
    let is_foreign = command.lto.plugin.as_deref().is_some_and(is_gcc_plugin);
    let mut options = if is_foreign { Vec::new() } else { command.lto.plugin_options.clone() };
    if command.options.sections.icf == Icf::Safe {
        options.push("-addrsig".into());
    }
    let side_name = command.options.output.clone().into();
    let mut recipe = recipe::for_llvm(&llvm, command, backend, options, triple, output_file_type(command), side_name)?;
    // The compiler merges all modules, and bitcode or assembly must be one file.
    if !llvm.is_plugin || recipe.is_final {
        make_full(&mut modules);
    }
    // ThinLTO imports from modules in the order of their names.
    recipe.fingerprint.extend(modules.iter().map(|module| &module.name[..]));
    Ok(Job { label: "the host".into(), recipe, modules })
}

/// The job for a host link's GCC bytecode.
pub(crate) fn for_gcc<'a>(modules: Vec<Module<'a>>, command: &LinkCommand) -> Result<Job<'a>> {
    let Some(plugin) = command.lto.plugin.as_deref().filter(|plugin| is_gcc_plugin(plugin)) else {
        return Err(Diagnostics::error(format!(
            "{}: holds GCC's LTO bytecode, and no -plugin names GCC's liblto_plugin.so\n\
             >>> link through gcc, or compile with -ffat-lto-objects",
            modules[0].name
        )));
    };
    let recipe = Recipe {
        route: Route::GccPlugin,
        program: plugin.into(),
        fingerprint: String::new(),
        arguments: command.lto.plugin_options.clone(),
        triple: String::new(),
        output_file_type: output_file_type(command),
        is_final: false,
        side_files: Some(command.options.output.clone().into()),
        // Its options come through the environment.
        is_cacheable: false,
        distribution: command.lto.distribution.clone(),
    };
    Ok(Job { label: "the host".into(), recipe, modules })
}

/// The first jobs for the bitcode of one device link.
#[derive(Default)]
pub(crate) struct DevicePlan<'a> {
    /// One, or with `--offload-lto=unit` one for each file.
    pub jobs: Vec<Job<'a>>,
    /// With `--offload-lto=split`, the last job only optimizes, and this makes further jobs of its result.
    pub splitter: Option<Splitter>,
}

pub(crate) fn fallback_note(mode: LtoMode, target: &str, reason: &str) -> String {
    let mode = if mode == LtoMode::Split { "split" } else { "unit" };
    format!("--offload-lto={mode}: falling back to full LTO for {target}: {reason}")
}

pub(crate) fn for_device<'a>(
    request: &CodeRequest<'a>,
    command: &LinkCommand,
    backend: &dyn Backend,
    warnings: &mut Diagnostics,
) -> Result<DevicePlan<'a>> {
    let mut modules: Vec<_> = request.modules.iter().map(device_module).collect();
    let ChosenLlvm { llvm, triple, producer } = find_llvm(&modules, command, backend)?;
    let triple = target::narrowest_triple(&modules).unwrap_or(triple);
    recipe::check_levels(command, warnings);
    let mut options = command.lto.plugin_options.clone();
    options.retain(|option| ![INTERNALIZE_OPTION, PARTITIONS_OPTION].contains(&split(option).0));
    let label = target::label(request, command, &triple, warnings);
    options.splice(..0, target::unstated_options(request, command, warnings));

    // Bitcode or assembly must be one file.
    let is_final = options.iter().any(|option| final_extension(option).is_some());
    let mode = if is_final { LtoMode::Full } else { command.offload.lto };
    let mut is_in_units = mode == LtoMode::Unit && modules.len() > 1;
    if is_in_units && let Some(obstacle) = obstacle_to_units(request, &modules, &llvm) {
        warnings.add_warning(fallback_note(mode, &label, &obstacle));
        is_in_units = false;
    }
    let is_thin = !is_final && options.iter().any(|option| option == "thinlto");
    options.extend(code_object_version(&modules, request, &options, producer));
    options.extend(call_information(request, &modules, &llvm, is_in_units));
    // Without the options that clang's driver adds for it, ThinLTO would leave calls and LDS across files.
    if !llvm.is_plugin || !is_thin {
        make_full(&mut modules);
    }

    let output = command.options.output.as_os_str();
    let side_name = OsString::from_iter([output, format!(".{label}").as_ref()]);
    let recipe_for = |llvm: &Llvm, options| {
        recipe::for_llvm(llvm, command, backend, options, triple.clone(), OutputFileType::Shared, side_name.clone())
    };
    let recipe = recipe_for(&llvm, options.clone())?;
    if mode == LtoMode::Split {
        match Splitter::plan(&label, request, command, &llvm, &options, &recipe_for) {
            Ok((splitter, optimizer)) => {
                // Without optimization, a file keeps its copies of the functions in headers.
                let may_take = command.lto.level != Some(0) && recipe.side_files.is_none();
                let tables = if may_take { take_tables(&mut modules, request) } else { Vec::new() };
                let job_of = |table: Module<'a>| Job {
                    label: format!("{label} ({})", table.name),
                    recipe: recipe.clone(),
                    modules: vec![table],
                };
                let mut jobs: Vec<_> = tables.into_iter().map(job_of).collect();
                jobs.push(Job { label: format!("{label} (optimizer)"), recipe: optimizer, modules });
                return Ok(DevicePlan { jobs, splitter: Some(splitter) });
            }
            Err(obstacle) => warnings.add_warning(fallback_note(mode, &label, &obstacle)),
        }
    }
    if !is_in_units {
        return Ok(DevicePlan { jobs: vec![Job { label, recipe, modules }], splitter: None });
    }
    let mut jobs = Vec::new();
    for (index, module) in separate(modules).into_iter().enumerate() {
        // A job that is not cacheable writes files, and each needs names of its own for them.
        let mut recipe = if recipe.is_cacheable {
            recipe.clone()
        } else {
            recipe_for(&llvm, side_files::all_tagged(&options, &index.to_string()))?
        };
        if let Some(stem) = &mut recipe.side_files {
            stem.push(format!(".{index}"));
        }
        jobs.push(Job { label: format!("{label} ({})", module.name), recipe, modules: vec![module] });
    }
    Ok(DevicePlan { jobs, splitter: None })
}

/// Marks the modules that were written for ThinLTO for full LTO.
fn make_full(modules: &mut [Module<'_>]) {
    for module in modules {
        if let Some(full) = thin_to_full(&module.bytes) {
            module.bytes = full.into();
        }
    }
}

/// Up to clang 15, bitcode states its code object version only if that is 5, and no LLVM 15 reads that. A kernel's
/// hidden arguments differ between versions, so the generator's own default will not do.
fn code_object_version(
    modules: &[Module<'_>],
    request: &CodeRequest<'_>,
    options: &[OsString],
    producer: u32,
) -> Option<OsString> {
    if producer > 15 || request.has_machine_code || last_value(options, VERSION_OPTION).is_some() {
        return None;
    }
    let states_five = modules.iter().any(|module| mentions(module, "amdgpu_code_object_version"));
    let version = if states_five { 5 } else { 4 };
    Some(format!("{VERSION_OPTION}={version}").into())
}

fn device_module<'a>(module: &offld_amdgpu::Module<'a>) -> Module<'a> {
    let symbols = module.symbols.iter().map(|&(name, resolution)| (name, resolution.into())).collect();
    Module { name: module.input.name.to_string(), bytes: module.input.bytes.into(), symbols }
}

/// The LLVM for the newest of some modules, and what that module says about itself.
struct ChosenLlvm {
    llvm: Llvm,
    triple: String,
    producer: u32,
}

fn find_llvm(modules: &[Module<'_>], command: &LinkCommand, backend: &dyn Backend) -> Result<ChosenLlvm> {
    let mut newest: Option<NewestBitcode> = None;
    let mut triple = String::new();
    for module in modules {
        let Some(identity) = bitcode_identity(&module.bytes) else { continue };
        let Some(version) = major_version(&String::from_utf8_lossy(identity.producer)) else { continue };
        if newest.as_ref().is_none_or(|newest| version > newest.version) {
            newest = Some(NewestBitcode { file: module.name.clone(), version });
            triple = String::from_utf8_lossy(identity.triple).into_owned();
        }
    }
    let Some(newest) = newest else {
        return Err(Diagnostics::error(format!("{}: the bitcode does not say which LLVM wrote it", modules[0].name)));
    };
    let llvm = backend.find_llvm(&command.lto, &newest)?;
    Ok(ChosenLlvm { llvm, triple, producer: newest.version })
}

fn output_file_type(command: &LinkCommand) -> OutputFileType {
    match command.options.kind {
        OutputKind::Executable => OutputFileType::Executable,
        OutputKind::PositionIndependent => OutputFileType::PositionIndependent,
        OutputKind::Shared => OutputFileType::Shared,
        OutputKind::Relocatable => OutputFileType::Relocatable,
    }
}
