//! One link, from loaded inputs to a written sink.

pub(crate) mod codegen;
pub(crate) mod device;
mod host;
mod host_lto;
pub(crate) mod offload;
pub(crate) mod session;

use offld_linker::{Input, Report, Result, Sink, Store, machine_of};

use self::device::DeviceTask;
use crate::link::codegen::{Jobserver, plan};
use crate::link::offload::{Offload, TargetLine};
use crate::link::session::Session;
use crate::options::LinkCommand;
use crate::support::cache::Cache;
use crate::support::errors::with_warnings;

/// Links `inputs` into `sink`. Call it inside the rayon pool.
pub(crate) fn run<'a>(
    command: &'a LinkCommand,
    store: &'a Store,
    inputs: Vec<Input<'a>>,
    sink: &Sink,
    jobserver: Option<&Jobserver>,
) -> Result<Report> {
    let cache = Cache::open(&command.offload);
    let session = Session::new(command, store, cache.as_ref(), jobserver);
    let result = if is_device_link(command, &inputs) {
        let task = DeviceTask { command, target: None, host_uses: None, inputs, sink };
        device::link_all(&[task], &session).swap_remove(0).map_err(Into::into)
    } else {
        host::link(&session, inputs, sink)
    };
    let warnings = cache.as_ref().map(Cache::close).unwrap_or_default();
    result.map(|report| with_warnings(warnings, report))
}

/// Runs the device links that clang deferred, with no host link. Gives the code object of each line.
pub(crate) fn run_deferred(
    command: &LinkCommand,
    store: &Store,
    lines: &[TargetLine],
    jobserver: Option<&Jobserver>,
) -> Result<(Vec<Vec<u8>>, Report)> {
    let cache = Cache::open(&command.offload);
    let session = Session::new(command, store, cache.as_ref(), jobserver);
    let result = Offload::plan_deferred(lines)?.code_objects(&session);
    let warnings = cache.as_ref().map(Cache::close).unwrap_or_default();
    let (code_objects, report) = result?;
    Ok((code_objects.into_iter().map(|(_, bytes)| bytes.to_vec()).collect(), with_warnings(warnings, report)))
}

/// Clang 15 passes no `-m`, and an empty file for each object that has no code for the target.
fn is_device_link(command: &LinkCommand, inputs: &[Input<'_>]) -> bool {
    match command.machine.or_else(|| inputs.iter().find_map(|input| machine_of(input.bytes))) {
        Some(machine) => machine == offld_amdgpu::MACHINE,
        None => plan::named_processor(command).is_some_and(|processor| processor.starts_with("gfx")),
    }
}
