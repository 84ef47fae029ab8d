//! Generated code that the user asks to see.

use offld_linker::{Diagnostics, Input, Report, Result, Sink};

use crate::options::LinkCommand;
use crate::support::errors::with_warnings;
use crate::support::output;

/// Makes what a code generator wrote, bitcode or assembly, the whole output.
pub(crate) fn write_generated(generated: &[Input<'_>], warnings: Diagnostics, sink: &Sink) -> Result<Report> {
    sink.fill(generated.first().map_or(&[], |input| input.bytes))?;
    Ok(with_warnings(warnings, Report::default()))
}

/// `--lto-obj-path`: the first object goes to the path, and the others get a number after it.
pub(crate) fn save_generated(command: &LinkCommand, generated: &[Input<'_>]) -> Result<()> {
    let Some(path) = &command.lto.object_path else { return Ok(()) };
    for (index, object) in generated.iter().enumerate() {
        let mut path = path.clone();
        if index > 0 {
            path.as_mut_os_string().push(index.to_string());
        }
        output::write_file(&path, object.bytes)?;
    }
    Ok(())
}
