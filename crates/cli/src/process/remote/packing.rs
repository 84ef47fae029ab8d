//! Makes a command of any job, and a result of what that command wrote.
//!
//! Clang alone cannot do what LTO does: it takes no resolutions, and has another pipeline than the plugin. So offld
//! goes along as an input, and the worker's clang starts it as its linker. The job then runs as it would here, with
//! that clang's LLVM, and gives the same bytes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::check::check_object;
use super::command::{Batch, RemoteCommand, text_of};
use super::compiler::{Compiler, Compilers, hash_of_files};
use super::folder::JobFolder;
use super::order::{Order, read_reply};
use super::worker::WORKER_FLAG;
use crate::link::codegen::job::Route;
use crate::link::codegen::plugin_options::split;
use crate::link::codegen::{Generated, Job, Module};
use crate::options::Distributor;
use crate::process::generators::child::in_file;

/// Options of the plugin and of `clang -cc1` whose value is a file that they read.
const READ_FILES: [&str; 6] = [
    "sample-profile",
    "cs-profile-path",
    "load-pass-plugin",
    "-load-pass-plugin",
    "-fprofile-sample-use",
    "-fpass-plugin",
];

/// Jobs that are ready to go. Equal ones share a command.
pub(super) struct Packed<'j> {
    pub batch: Batch,
    /// One for each job.
    pub parcels: Vec<Parcel<'j>>,
}

pub(super) struct Parcel<'j> {
    pub job: &'j Job<'j>,
    /// The place of its command in the batch.
    pub command: usize,
    order: Vec<u8>,
    reply_name: String,
    /// What the worker calls each module.
    aliases: Vec<String>,
}

/// Why a job cannot go to another machine.
pub(super) fn obstacle(job: &Job<'_>) -> Option<String> {
    if job.recipe.route == Route::GccPlugin {
        return Some("it is GCC's bytecode".into());
    }
    if !job.recipe.is_cacheable {
        return Some("its options write files, as --save-temps and -gsplit-dwarf do".into());
    }
    let unknown = job.recipe.arguments.iter().find(|argument| {
        let (name, value) = split(argument);
        name.starts_with('-') && !READ_FILES.contains(&name) && Path::new(value).is_file()
    })?;
    Some(format!("{} may name a file", unknown.display()))
}

pub(super) fn pack<'j>(
    jobs: &[&'j Job<'j>],
    distributor: &Distributor,
    compilers: &Compilers,
    folder: &JobFolder<'_>,
) -> io::Result<Packed<'j>> {
    let own_file = Path::new("/proc/self/exe");
    let own_name = folder.add(&fs::read(own_file).map_err(|error| in_file("read", own_file, &error))?, "offld")?;
    fs::set_permissions(folder.path().join(&own_name), Permissions::from_mode(0o755))?;
    let own_path = folder.refer_to(&own_name);

    // A script that stands for the workers' clang decides the code too.
    let script = distributor.compiler.iter().filter(|path| path.is_file() && is_script(path));
    let script_identity = hash_of_files(script.cloned().collect())?;
    let mut batch = Batch { inputs: vec![own_path.clone()], ..Batch::default() };
    let mut places = HashMap::new();
    let mut parcels = Vec::new();
    for job in jobs {
        let mut compiler = compilers.of(job)?;
        compiler.identity += &script_identity;
        if let Some(path) = &distributor.compiler {
            compiler.path.clone_from(path);
        }
        if batch.arguments.is_empty() {
            batch.arguments = launcher(&compiler, distributor, &own_path)?;
        } else if Path::new(&batch.arguments[0]) != compiler.path {
            return Err(io::Error::other("the targets need different LLVMs\nchoose one for all with --llvm-dir"));
        }
        let aliases = aliases(job);
        let (order, files) = write_order(job, &aliases, compiler, folder)?;
        let order_name = folder.add(&order, "job")?;
        let reply_name = format!("{order_name}.o");
        let command = *places.entry(order_name.clone()).or_insert(batch.commands.len());
        if command == batch.commands.len() {
            batch.commands.push(command_for(&files, &order_name, &reply_name, folder));
        }
        parcels.push(Parcel { job, command, order, reply_name, aliases });
    }
    Ok(Packed { batch, parcels })
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

/// The words with which clang starts `offld` and does nothing else.
fn launcher(compiler: &Compiler, distributor: &Distributor, offld: &str) -> io::Result<Vec<String>> {
    let mut words = vec![text_of(&compiler.path)?];
    for word in &distributor.leading_arguments {
        words.push(text_of(word)?);
    }
    words.extend(["--target=x86_64-linux-gnu", "-nostdlib", "-Qunused-arguments"].map(String::from));
    words.push(format!("--ld-path=./{offld}"));
    Ok(words)
}

fn command_for(files: &[String], order_name: &str, reply_name: &str, folder: &JobFolder<'_>) -> RemoteCommand {
    let order = folder.refer_to(order_name);
    let reply = folder.refer_to(reply_name);
    let mut inputs: Vec<_> = files.iter().map(|name| folder.refer_to(name)).collect();
    inputs.push(order.clone());
    let arguments = vec![format!("-Wl,{WORKER_FLAG},{order}"), "-o".into(), reply.clone()];
    RemoteCommand { arguments, inputs, outputs: [reply] }
}

/// A name for each module that is the same from any folder. They sort as the real ones do, for ThinLTO.
fn aliases(job: &Job<'_>) -> Vec<String> {
    let mut by_name: Vec<_> = (0..job.modules.len()).collect();
    by_name.sort_by_key(|&index| &job.modules[index].name);
    let mut aliases = vec![String::new(); by_name.len()];
    for (rank, index) in by_name.into_iter().enumerate() {
        aliases[index] = format!("module-{rank:07}");
    }
    aliases
}

/// Puts the files of a job in the folder. Gives its order, and the names of those files, each once.
fn write_order(
    job: &Job<'_>,
    aliases: &[String],
    compiler: Compiler,
    folder: &JobFolder<'_>,
) -> io::Result<(Vec<u8>, Vec<String>)> {
    let mut recipe = job.recipe.clone();
    recipe.program.clear();
    recipe.fingerprint.clear();
    let mut portable = Job { label: String::new(), recipe, modules: Vec::new() };
    let mut modules = Vec::new();
    for (module, alias) in job.modules.iter().zip(aliases) {
        modules.push(folder.add(&module.bytes, "bc")?);
        portable.modules.push(Module {
            name: alias.clone(),
            bytes: Vec::new().into(),
            symbols: module.symbols.clone(),
        });
    }
    let mut files = modules.clone();
    let mut file_arguments = Vec::new();
    for (place, argument) in portable.recipe.arguments.iter_mut().enumerate() {
        let (name, value) = split(argument);
        // LLVM explains a missing file best.
        if READ_FILES.contains(&name)
            && let Ok(bytes) = fs::read(value)
        {
            let file = folder.add(&bytes, "data")?;
            *argument = OsString::from(format!("{name}={file}"));
            files.push(file);
            file_arguments.push(place);
        }
    }
    let mut seen = HashSet::new();
    files.retain(|name| seen.insert(name.clone()));
    let mut bytes = Vec::new();
    portable.write(&mut bytes)?;
    let order = Order {
        job: bytes,
        modules,
        file_arguments,
        compiler: text_of(&compiler.path)?,
        version: compiler.version,
        toolchain: compiler.identity,
        needs_plugin: job.recipe.route == Route::LlvmPlugin,
    };
    Ok((postcard::to_stdvec(&order).map_err(io::Error::other)?, files))
}

impl Parcel<'_> {
    /// The job's result, once its command has run.
    pub fn collect(&self, folder: &JobFolder<'_>) -> io::Result<Generated> {
        let reply = folder.read(&self.reply_name);
        let reply = reply.map_err(|error| io::Error::other(format!("no result came back: {error}")))?;
        let Some(mut generated) = read_reply(&self.order, &reply) else {
            return Err(io::Error::other("the result that came back is damaged, or belongs to another job"));
        };
        if !self.job.recipe.is_final {
            for object in generated.objects.iter().filter(|object| !object.is_empty()) {
                check_object(object, &self.job.recipe.triple)?;
            }
        }
        generated.warnings = self.with_real_names(&generated.warnings);
        generated.remarks = self.with_real_names(&generated.remarks);
        Ok(generated)
    }

    /// What a worker printed, as it would read if the job had run here.
    pub fn with_real_names(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (module, alias) in self.job.modules.iter().zip(&self.aliases) {
            text = text.replace(alias, &module.name);
        }
        text
    }
}
