//! `--thinlto-distributor`: the host's ThinLTO, as one command of clang's for each module.
//!
//! The plugin runs here only as far as each module's index and its list of imports. It also compiles the bitcode that
//! is not for ThinLTO, as lld does.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;

use object::LittleEndian as LE;
use object::elf::{SHT_STRTAB, SHT_SYMTAB};
use offld_linker::Input;
use offld_linker::objects::{ElfObject, SectionHeader, Symbol};

use super::check::check_object;
use super::command::{Batch, RemoteCommand, text_of};
use super::compiler::Compiler;
use super::distributor;
use super::folder::JobFolder;
use super::order::digest;
use crate::link::codegen::compiler_arguments::{is_context_sensitive, translate_one};
use crate::link::codegen::job::OutputFileType;
use crate::link::codegen::plugin_options::{last_value, split};
use crate::link::codegen::{Backend, Generated, Job, side_files};
use crate::options::{Distributor, LinkCommand, OffloadOptions};
use crate::process::generators::child::in_file;
use crate::process::messages;
use crate::process::progress::Task;
use crate::support::cache::{Cache, Key};

/// The plugin's list of the modules that are for ThinLTO.
const THIN_MODULES: &str = "thin-modules";
/// The object of the others. Further partitions add their numbers.
const FULL_OBJECT: &str = "full.o";
/// Plugin options that this file deals with, or that are about the work on this machine.
const NOT_TRANSLATED: [&str; 9] =
    ["O0", "O1", "O2", "O3", "-addrsig", "sample-profile", "save-temps", "cache-dir", "thinlto"];

/// Why the modules cannot be compiled elsewhere.
pub(super) fn obstacle(job: &Job<'_>) -> Option<String> {
    let option = translated_options(job).err()?;
    Some(format!("a distributor cannot do what -plugin-opt={} asks", option.display()))
}

pub(super) fn run(
    job: &Job<'_>,
    distributor: &Distributor,
    compiler: &Compiler,
    link: &LinkCommand,
    local: &dyn Backend,
    mut folder: JobFolder<'_>,
) -> io::Result<Generated> {
    if job.recipe.side_files.is_some() {
        folder.spare()?;
        messages::log(format_args!("--save-temps: the files of the distributor are in {}", folder.path().display()));
    }
    let names = stage_modules(job, &folder)?;
    let mut generated = local.run(&[&index_job(job, &names, &folder)], &|_, _| {}).swap_remove(0)?;
    generated.objects = full_objects(&folder)?;

    let thin_modules = String::from_utf8_lossy(&folder.read(THIN_MODULES)?).into_owned();
    let thin_modules: HashSet<_> = thin_modules.lines().collect();
    let cache = cache_of(job);
    let mut batch = empty_batch(job, distributor, compiler, &folder)?;
    let mut awaited = Vec::new();
    for name in names.iter().filter(|name| thin_modules.contains(&folder.refer_to(name)[..])) {
        let command = command_for(name, &folder)?;
        let key = key_of(compiler, &batch, &command)?;
        let cached = cache.as_ref().and_then(|cache| cache.get(&key));
        if cached.is_none() {
            awaited.push(Awaited { place: generated.objects.len(), name: object_name(name), key });
            batch.commands.push(command);
        }
        generated.objects.push(cached.unwrap_or_default());
    }

    if thin_modules.is_empty() {
        messages::log("code for the host is generated on this machine: none of its bitcode is for ThinLTO");
    }
    if !awaited.is_empty() {
        let _task = Task::new("waiting for the distributor", 0);
        distributor::run(distributor, &link.options.output, &batch, &folder)?;
    }
    for Awaited { place, name, key } in awaited {
        let object = folder.read(&name).map_err(|error| io::Error::other(format!("no result came back: {error}")))?;
        check_object(&object, &job.recipe.triple)?;
        if let Some(cache) = &cache {
            cache.put(&key, &object);
        }
        generated.objects[place] = object;
    }
    if let Some(cache) = cache {
        messages::warn(&cache.close());
    }
    Ok(generated)
}

/// An object that the distributor is to make.
struct Awaited {
    /// Its place among the job's objects.
    place: usize,
    name: String,
    key: Key,
}

/// Gives each module a file, since it may be a member of an archive. Equal modules must still have different names.
fn stage_modules(job: &Job<'_>, folder: &JobFolder<'_>) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    let mut taken = HashSet::new();
    for (index, module) in job.modules.iter().enumerate() {
        let stem = digest(&module.bytes);
        let name = if taken.insert(stem.clone()) { format!("{stem}.o") } else { format!("{stem}.{index}.o") };
        folder.write(&name, &module.bytes)?;
        names.push(name);
    }
    Ok(names)
}

/// The plugin writes the index and the imports of a module beside the file that has the module's name.
fn index_job<'j>(job: &Job<'j>, names: &[String], folder: &JobFolder<'_>) -> Job<'j> {
    let mut job = job.clone();
    for (module, name) in job.modules.iter_mut().zip(names) {
        module.name = folder.refer_to(name);
    }
    job.recipe.arguments.retain(|option| !["cache-dir", "cache-policy"].contains(&split(option).0));
    job.recipe.arguments.extend([
        format!("thinlto-index-only={}", folder.refer_to(THIN_MODULES)).into(),
        "thinlto-emit-imports-files".into(),
        format!("obj-path={}", folder.refer_to(FULL_OBJECT)).into(),
    ]);
    job
}

fn full_objects(folder: &JobFolder<'_>) -> io::Result<Vec<Vec<u8>>> {
    let mut objects = Vec::new();
    let mut name = FULL_OBJECT.to_owned();
    while folder.path().join(&name).exists() {
        objects.push(folder.read(&name)?);
        name = format!("{FULL_OBJECT}{}", objects.len());
    }
    // The plugin writes one even if it has no bitcode for it. That has no property note, so it would turn off IBT.
    objects.retain(|object| !is_blank(object));
    Ok(objects)
}

fn is_blank(bytes: &[u8]) -> bool {
    let Ok(object) = ElfObject::parse(&Input::new(String::new(), bytes)) else { return false };
    let is_idle = |section: &SectionHeader| {
        [SHT_SYMTAB, SHT_STRTAB].contains(&section.sh_type.get(LE)) || section.sh_size.get(LE) == 0
    };
    object.sections().iter().all(is_idle) && object.symbols().is_ok_and(|symbols| symbols.iter().all(Symbol::is_local))
}

/// The arguments are lld's, and then the equivalents of the link's other options.
fn empty_batch(
    job: &Job<'_>,
    distributor: &Distributor,
    compiler: &Compiler,
    folder: &JobFolder<'_>,
) -> io::Result<Batch> {
    let options = &job.recipe.arguments;
    let level = options.iter().map(|option| split(option).0).rfind(|name| NOT_TRANSLATED[..4].contains(name));
    let mut words = vec![distributor.compiler.as_ref().unwrap_or(&compiler.path).clone().into_os_string()];
    words.extend_from_slice(&distributor.leading_arguments);
    words.extend(["-c".into(), format!("--target={}", job.recipe.triple).into()]);
    words.extend(level.map(|level| format!("-{level}").into()));
    words.extend(["-faddrsig", "-ffunction-sections", "-fdata-sections"].map(OsString::from));
    if job.recipe.output_file_type != OutputFileType::Executable {
        words.push("-fpic".into());
    }
    let mut inputs = Vec::new();
    if let Some(path) = last_value(options, "sample-profile") {
        let profile = fs::read(path).map_err(|error| in_file("read", path.as_ref(), &error))?;
        let profile = folder.refer_to(&folder.add(&profile, "data")?);
        words.push(format!("-fprofile-sample-use={profile}").into());
        inputs.push(profile);
    }
    words.push("-Wno-unused-command-line-argument".into());
    for word in translated_options(job).unwrap_or_default() {
        words.extend(["-Xclang".into(), word]);
    }
    words.extend_from_slice(&distributor.compiler_arguments);
    let arguments = words.iter().map(text_of).collect::<io::Result<_>>()?;
    Ok(Batch { arguments, inputs, commands: Vec::new() })
}

/// Arguments of `clang -cc1` for the plugin's options, or an option that has none.
fn translated_options<'j>(job: &'j Job<'_>) -> Result<Vec<OsString>, &'j OsStr> {
    let options = &job.recipe.arguments;
    let generates_profile = options.iter().any(|option| option == "cs-profile-generate");
    let mut arguments = Vec::new();
    for option in options {
        let (name, value) = split(option);
        let is_idle_profile = name == "cs-profile-path"
            && !generates_profile
            && matches!(is_context_sensitive(value.as_ref()), Ok(false));
        if NOT_TRANSLATED.contains(&name) || is_idle_profile {
            continue;
        }
        // Each command would write the same file, on its own machine.
        if side_files::is_writer(option) {
            return Err(option);
        }
        arguments.extend(translate_one(option).ok_or(option.as_os_str())?);
    }
    Ok(arguments)
}

fn command_for(name: &str, folder: &JobFolder<'_>) -> io::Result<RemoteCommand> {
    let module = folder.refer_to(name);
    let index = format!("{module}.thinlto.bc");
    let object = folder.refer_to(&object_name(name));
    let arguments = vec![module.clone(), format!("-fthinlto-index={index}"), "-o".into(), object.clone()];
    let mut inputs = vec![module, index];
    inputs.extend(String::from_utf8_lossy(&folder.read(&format!("{name}.imports"))?).lines().map(String::from));
    Ok(RemoteCommand { arguments, inputs, outputs: [object] })
}

fn object_name(module_name: &str) -> String {
    format!("{module_name}.native.o")
}

/// The folder of `--thinlto-cache-dir`.
fn cache_of(job: &Job<'_>) -> Option<Cache> {
    let cache_directory = Some(last_value(&job.recipe.arguments, "cache-dir")?.into());
    Cache::open(&OffloadOptions { cache_directory, ..OffloadOptions::default() })
}

/// The index is the only input whose name does not tell its contents.
fn key_of(compiler: &Compiler, batch: &Batch, command: &RemoteCommand) -> io::Result<Key> {
    let index_path = &command.inputs[1];
    let index = fs::read(index_path).map_err(|error| in_file("read", index_path.as_ref(), &error))?;
    let words = batch.arguments.iter().chain(&command.inputs).chain([&compiler.identity]);
    Ok(Key::new("distributed ThinLTO", words.map(String::as_bytes).chain([&index[..]])))
}
