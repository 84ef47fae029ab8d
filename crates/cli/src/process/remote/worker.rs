//! What offld does on another machine, where clang has started it as its linker: it runs one job.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rustix::process::{Signal, set_parent_process_death_signal};

use super::compiler::version_line;
use super::order::{Order, digest, write_reply};
use crate::link::codegen::Job;
use crate::link::codegen::plugin_options::split;
use crate::process::generators::child::in_file;
use crate::process::generators::launch::Launcher;
use crate::process::{messages, toolchain};

/// The next argument is an order. The others are clang's, and only `-o` counts.
pub(crate) const WORKER_FLAG: &str = "--code-generator-worker";
/// The status of a job that would fail again. Any other failure may be the machine's.
pub(super) const JOB_FAILED: u8 = 3;

/// Whether the name of this program and its arguments are those of a worker.
pub(crate) fn is_asked_for(program_name: &str, arguments: &[OsString]) -> bool {
    program_name.ends_with(".offld") && arguments.iter().any(|word| word == WORKER_FLAG)
}

pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let Err(Failure { error, is_lasting }) = run(arguments) else { return ExitCode::SUCCESS };
    messages::relay(&error.to_string());
    if is_lasting { ExitCode::from(JOB_FAILED) } else { ExitCode::FAILURE }
}

struct Failure {
    error: io::Error,
    /// Another try would end the same way.
    is_lasting: bool,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { error, is_lasting: false }
    }
}

fn run(arguments: &[OsString]) -> Result<(), Failure> {
    set_parent_process_death_signal(Some(Signal::KILL)).map_err(io::Error::from)?;
    let misuse = || io::Error::other(format!("{WORKER_FLAG} is for offld's own use"));
    let value_of = |flag: &str| arguments.windows(2).find(|pair| pair[0] == flag).map(|pair| Path::new(&pair[1]));
    let order_path = value_of(WORKER_FLAG).ok_or_else(misuse)?;
    let reply_path = value_of("-o").ok_or_else(misuse)?;
    let folder = Path::new(".").join(order_path.parent().ok_or_else(misuse)?);

    let order_bytes = read_checked(order_path)?;
    let order: Order = postcard::from_bytes(&order_bytes).map_err(|_| misuse())?;
    let mut job = Job::read(&order.job).ok_or_else(misuse)?;
    job.recipe.program = generator(&order)?.into();
    for (module, name) in job.modules.iter_mut().zip(&order.modules) {
        module.bytes = read_checked(&folder.join(name))?.into();
    }
    for &place in &order.file_arguments {
        let argument = job.recipe.arguments.get_mut(place).ok_or_else(misuse)?;
        let (name, file) = split(argument);
        let path = folder.join(file);
        read_checked(&path)?;
        *argument = OsString::from_iter([name.as_ref(), "=".as_ref(), path.as_os_str()]);
    }
    let generated = Launcher::default().run(&job, 1, None);
    let generated =
        generated.map_err(|error| Failure { is_lasting: error.kind() == io::ErrorKind::InvalidData, error })?;
    let reply = write_reply(&order_bytes, generated)?;
    Ok(fs::write(reply_path, reply).map_err(|error| in_file("write", reply_path, &error))?)
}

/// Reads a file that is named by its contents.
fn read_checked(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(|error| in_file("read", path, &error))?;
    if path.file_stem().is_none_or(|stem| *stem != *digest(&bytes)) {
        return Err(io::Error::other(format!("{} was damaged on its way to the worker", path.display())));
    }
    Ok(bytes)
}

/// The plugin or the compiler on this machine. The order's compiler may be a script, so the parent tells which clang
/// it stands for.
fn generator(order: &Order) -> io::Result<PathBuf> {
    let link = PathBuf::from(format!("/proc/{}/exe", std::os::unix::process::parent_id()));
    let clang = fs::read_link(&link).map_err(|error| in_file("read", &link, &error))?;
    let refusal = |cause: String| {
        io::Error::other(format!(
            "the worker's {} {cause}\ngive the workers the same LLVM, and name its clang with --offload-remote-compiler",
            clang.display()
        ))
    };
    let version = version_line(&clang)?;
    if version != order.version {
        return Err(refusal(format!("is {version}, but the link has {}", order.version)));
    }
    if !order.needs_plugin {
        return Ok(order.compiler.clone().into());
    }
    match toolchain::around(&clang) {
        Some(llvm) if llvm.is_plugin => Ok(llvm.generator),
        _ => Err(refusal("has no LLVMgold.so, but the link's has".into())),
    }
}
