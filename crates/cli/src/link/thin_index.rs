//! `--thinlto-index-only`: the first step of a build that runs ThinLTO's compilers itself, as Bazel does.
//!
//! LLVM's plugin writes an index, and a list of imports, beside the path that it is given for each module.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::archive::THIN_MAGIC;
use offld_linker::{Diagnostics, FileKind, Input, Result, resolve};

use super::codegen::job::Route;
use super::codegen::{Module, plan};
use super::host_lto;
use super::session::Session;
use crate::options::{Distribution, ThinIndexOptions};
use crate::support::errors::cannot;
use crate::support::output;

/// Writes the files for the bitcode among `inputs`. Gives the warnings.
pub(super) fn write<'a>(session: &Session<'a>, inputs: &[Input<'a>]) -> Result<Diagnostics> {
    let command = session.command;
    let options = &command.lto.thin_index;
    let resolved = resolve(&command.options, inputs)?;
    let files = resolved.files();
    let mut modules = host_lto::bitcode_modules(&resolved, &files, session);
    let bitcode = || files.iter().filter(|file| file.kind == FileKind::Bitcode).map(|file| &file.input);
    for (module, input) in modules.iter_mut().zip(bitcode().filter(|input| !input.flags.lazy)) {
        module.name = options.module_path(&own_path(input).unwrap_or_else(|| input.name.to_string()));
    }
    let mut warnings = Diagnostics::default();
    if modules.is_empty() {
        for path in [&options.object_list, &command.lto.object_path].into_iter().flatten() {
            output::write_file(path, &[])?;
        }
    } else {
        run_plugin(modules, session, &mut warnings)?;
    }
    // A build expects the files of each module that it names. To clang, an empty index means that nothing is imported.
    for path in bitcode().filter(|input| input.flags.lazy).filter_map(own_path) {
        let stem = options.index_stem(&options.module_path(&path));
        write_empty(format!("{stem}.thinlto.bc").as_ref())?;
        if options.has_imports {
            write_empty(format!("{stem}.imports").as_ref())?;
        }
    }
    Ok(warnings)
}

/// The file that a compiler can open to read an input. A member of an archive has one only if the archive is thin.
fn own_path(input: &Input<'_>) -> Option<String> {
    let Some(member) = &input.name.member else { return Some(input.name.to_string()) };
    let mut magic = [0; THIN_MAGIC.len()];
    File::open(&input.name.path).and_then(|mut archive| archive.read_exact(&mut magic)).ok()?;
    let path = input.name.path.with_file_name("").join(OsStr::from_bytes(member));
    if magic == THIN_MAGIC { Some(path.display().to_string()) } else { None }
}

fn run_plugin<'a>(modules: Vec<Module<'a>>, session: &Session<'a>, warnings: &mut Diagnostics) -> Result<()> {
    let command = session.command;
    let options = &command.lto.thin_index;
    let mut job = plan::for_host(modules, command, session.services.backend, warnings)?;
    if job.recipe.route != Route::LlvmPlugin || job.recipe.is_final {
        return Err(Diagnostics::error(format!(
            "{}: ThinLTO's indexes need LLVMgold.so, and do not go with --lto-emit-llvm or --lto-emit-asm",
            job.modules[0].name
        )));
    }
    let with_value = |name: &str, value: &OsStr| OsString::from_iter([name.as_ref(), "=".as_ref(), value]);
    let arguments = &mut job.recipe.arguments;
    arguments.push(match &options.object_list {
        Some(path) => with_value("thinlto-index-only", path.as_ref()),
        None => "thinlto-index-only".into(),
    });
    if options.has_imports {
        arguments.push("thinlto-emit-imports-files".into());
    }
    if !options.old_prefix.is_empty() || !options.new_prefix.is_empty() {
        arguments.push(format!("thinlto-prefix-replace={};{}", options.old_prefix, options.new_prefix).into());
    }
    if let Some(path) = command.lto.object_path.as_ref().filter(|_| options.is_whole_link) {
        arguments.push(with_value("obj-path", path.as_ref()));
    }
    job.recipe.is_cacheable = false;
    job.recipe.distribution = Distribution::default();
    job.inputs(session.generator().run_one(&job)?, session.store, warnings)?;
    match (&options.object_list, &options.object_prefix) {
        (Some(list), Some(prefix)) => move_listed_objects(list, prefix, &job.modules, options),
        _ => Ok(()),
    }
}

/// The plugin knows only one new prefix, and lists the objects under that of the indexes.
fn move_listed_objects(list: &Path, prefix: &str, modules: &[Module<'_>], options: &ThinIndexOptions) -> Result<()> {
    let paths = |module: &Module<'_>| (options.index_stem(&module.name), options.with_prefix(&module.name, prefix));
    let objects: HashMap<String, String> = modules.iter().map(paths).collect();
    let listed = fs::read_to_string(list).map_err(|error| cannot("read", list, &error))?;
    let moved: String =
        listed.lines().flat_map(|line| [objects.get(line).map_or(line, String::as_str), "\n"]).collect();
    output::write_file(list, moved.as_bytes())
}

fn write_empty(path: &Path) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(|error| cannot("make", folder, &error))?;
    }
    output::write_file(path, &[])
}

impl ThinIndexOptions {
    /// The file that holds a whole module, of which the link may have been given only the summary.
    fn module_path(&self, input: &str) -> String {
        match input.strip_suffix(&self.old_suffix) {
            Some(stem) => format!("{stem}{}", self.new_suffix),
            None => input.to_owned(),
        }
    }

    /// What the index and the imports of a module are named after.
    fn index_stem(&self, module: &str) -> String {
        self.with_prefix(module, &self.new_prefix)
    }

    fn with_prefix(&self, module: &str, prefix: &str) -> String {
        match module.strip_prefix(&self.old_prefix) {
            Some(rest) => format!("{prefix}{rest}"),
            None => module.to_owned(),
        }
    }
}
