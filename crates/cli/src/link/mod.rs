//! One link, from loaded inputs to a written sink.
//!
//! Nothing here prints, reads the environment or starts a process. The caller hands in [`Services`] for that.

pub(crate) mod codegen;
mod device;
mod host;
mod host_lto;
mod kpack;
pub(crate) mod listings;
pub(crate) mod offload;
pub(crate) mod session;
mod thin_index;

use std::borrow::Cow;

use offld_linker::options::Flavor;
use offld_linker::{Diagnostics, Input, Report, Result, Sink, Store, machine_of};

use self::codegen::plan;
use self::device::DeviceTask;
pub(crate) use self::host::Linked;
use self::offload::{LinkedDevices, Offload, TargetLine};
use self::session::{Services, Session};
use crate::options::LinkCommand;
use crate::repack::kpack::check_options as check_kpack_options;
use crate::support::cache::Cache;
use crate::support::errors::with_warnings;

/// Links `inputs` into `sink`. Call it inside the rayon pool.
pub(crate) fn run<'a>(
    command: &'a LinkCommand,
    store: &'a Store,
    inputs: Vec<Input<'a>>,
    sink: &Sink,
    services: Services<'_>,
) -> Result<Linked> {
    check_kpack_options(&command.offload.kpack)?;
    let cache = Cache::open(&command.offload);
    let session = Session { command, store, cache: cache.as_ref(), services };
    let result = if command.lto.thin_index.is_wanted() {
        link_with_indexes(&session, inputs, sink)
    } else if is_device_link(command, &inputs) {
        let command = &*with_rules_of_lld(command);
        let task = DeviceTask { command, target: None, host_uses: None, inputs, sink };
        device::link_all(&[task], &session).swap_remove(0).map(Linked::from).map_err(Diagnostics::from)
    } else {
        host::link(&session, inputs, sink)
    };
    let warnings = cache.as_ref().map(Cache::close).unwrap_or_default();
    Ok(result?.after(warnings))
}

/// Writes ThinLTO's indexes, and then links, unless they are all that is wanted.
fn link_with_indexes<'a>(session: &Session<'a>, inputs: Vec<Input<'a>>, sink: &Sink) -> Result<Linked> {
    if is_device_link(session.command, &inputs) {
        return Err(Diagnostics::error(
            "a device link writes no ThinLTO indexes; use --offload-lto to divide its work",
        ));
    }
    let warnings = thin_index::write(session, &inputs)?;
    let is_done = session.command.lto.thin_index.is_whole_link;
    let linked = if is_done { Report::default().into() } else { host::link(session, inputs, sink)? };
    Ok(linked.after(warnings))
}

/// Runs the device links that clang deferred, with no host link. Gives the code object of each line.
pub(crate) fn run_deferred(
    command: &LinkCommand,
    store: &Store,
    lines: &[TargetLine],
    services: Services<'_>,
) -> Result<(Vec<Vec<u8>>, Report)> {
    let cache = Cache::open(&command.offload);
    let session = Session { command, store, cache: cache.as_ref(), services };
    let result = Offload::plan_deferred(lines)?.link_devices(&session);
    let warnings = cache.as_ref().map(Cache::close).unwrap_or_default();
    let LinkedDevices { code_objects, report, .. } = result?;
    let code_objects = code_objects.into_iter().map(|(_, bytes)| bytes.to_vec()).collect();
    Ok((code_objects, with_warnings(warnings, report)))
}

/// GNU ld links no device code, and AMD's loader takes no text relocations.
fn with_rules_of_lld(command: &LinkCommand) -> Cow<'_, LinkCommand> {
    if command.options.flavor == Flavor::Lld {
        return Cow::Borrowed(command);
    }
    let mut command = command.clone();
    command.options.flavor = Flavor::Lld;
    command.options.layout.stack_on_request = false;
    command.options.dynamic.text_relocations_if_needed = false;
    Cow::Owned(command)
}

/// Clang 15 passes no `-m`, and an empty file for each object that has no code for the target.
fn is_device_link(command: &LinkCommand, inputs: &[Input<'_>]) -> bool {
    match command.machine.or_else(|| inputs.iter().find_map(|input| machine_of(input.bytes))) {
        Some(machine) => machine == offld_amdgpu::MACHINE,
        None => plan::named_processor(command).is_some_and(|processor| processor.starts_with("gfx")),
    }
}
