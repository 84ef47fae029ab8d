//! Hands commands to a distributor, in LLVM's DTLTO job file.

use std::io;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::command::Batch;
use super::folder::{Ending, JobFolder};
use crate::options::Distributor;
use crate::process::generators::launch::describe_end;
use crate::process::messages;

const JOB_FILE: &str = "jobs.json";

/// Runs the distributor once, and waits for it. `output` is the link's, as a label.
pub(super) fn run(distributor: &Distributor, output: &Path, batch: &Batch, folder: &JobFolder<'_>) -> io::Result<()> {
    let common = json!({ "linker_output": output.to_string_lossy(), "args": batch.arguments, "inputs": batch.inputs });
    folder.write(JOB_FILE, &serde_json::to_vec(&json!({ "common": common, "jobs": batch.commands }))?)?;
    let program = distributor.program.as_deref().unwrap_or(Path::new(""));
    let mut command = Command::new(program);
    command.args(&distributor.arguments).arg(folder.path().join(JOB_FILE));
    let Ending { status, printed } = folder.run(&mut command, |_| false)?;
    if let Some(status) = status
        && !status.success()
    {
        let end = describe_end(status);
        let mut message = format!("the distributor {} failed: {end}\n{printed}", program.display());
        // This is all that clang says of a linker that it may not execute.
        if printed.contains("invalid linker name") {
            message += "\nthat input is a program: the distributor must keep its mode when it copies it";
        }
        return Err(io::Error::other(message));
    }
    if !printed.is_empty() {
        messages::relay(&printed);
    }
    Ok(())
}
