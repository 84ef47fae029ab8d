//! One link, from loaded inputs to a written sink.

pub(crate) mod device;
mod host;
mod lto;

use std::os::unix::fs::FileExt;
use std::sync::PoisonError;

use offld_linker::{Diagnostics, Input, Report, Result, Sink, Store, machine_of};

use self::device::DeviceTask;
use crate::codegen::cache::Cache;
use crate::codegen::{Generator, plan};
use crate::command::LinkCommand;
use crate::driver;

/// The make jobserver, and our share of it.
#[derive(Clone, Debug)]
pub(crate) struct Jobserver {
    pub client: jobserver::Client,
    /// The tokens that this process holds already, its implicit one included.
    pub held: usize,
}

/// What the parts of one link share.
pub(crate) struct Session<'a> {
    pub command: &'a LinkCommand,
    pub store: &'a Store,
    pub cache: Option<&'a Cache>,
    pub generator: Generator<'a>,
}

impl<'a> Session<'a> {
    pub fn new(
        command: &'a LinkCommand,
        store: &'a Store,
        cache: Option<&'a Cache>,
        jobserver: Option<&'a Jobserver>,
    ) -> Self {
        Self { command, store, cache, generator: Generator::new(command, cache, jobserver) }
    }
}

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
        device::link_all(&[task], &session).swap_remove(0)
    } else {
        host::link(&session, inputs, sink)
    };
    let warnings = cache.as_ref().map(Cache::close).unwrap_or_default();
    result.map(|report| with_warnings(warnings, report))
}

/// Clang 15 passes no `-m`, and an empty file for each object that has no code for the target.
fn is_device_link(command: &LinkCommand, inputs: &[Input<'_>]) -> bool {
    match command.machine.or_else(|| inputs.iter().find_map(|input| machine_of(input.bytes))) {
        Some(machine) => machine == offld_amdgpu::MACHINE,
        None => plan::named_processor(command).is_some_and(|processor| processor.starts_with("gfx")),
    }
}

/// Puts earlier warnings before those of a report.
fn with_warnings(mut earlier: Diagnostics, mut report: Report) -> Report {
    earlier.append(report.warnings);
    report.warnings = earlier;
    report
}

/// Makes what a code generator wrote, bitcode or assembly, the whole output.
fn write_generated(generated: &[Input<'_>], sink: &Sink) -> Result<Report> {
    let bytes = generated.first().map_or(&[][..], |input| input.bytes);
    match sink {
        Sink::Memory(memory) => *memory.lock().unwrap_or_else(PoisonError::into_inner) = bytes.to_vec(),
        Sink::File(file) => file
            .write_all_at(bytes, 0)
            .map_err(|error| Diagnostics::error(format!("cannot write the output: {}", crate::describe(&error))))?,
    }
    Ok(Report::default())
}

/// `--lto-obj-path`: the first object goes to the path, and the others get a number after it.
fn save_generated(command: &LinkCommand, generated: &[Input<'_>]) -> Result<()> {
    let Some(path) = &command.lto.object_path else { return Ok(()) };
    generated.iter().enumerate().try_for_each(|(index, object)| {
        let mut path = path.clone().into_os_string();
        path.extend((index > 0).then(|| std::ffi::OsString::from(index.to_string())));
        driver::write_file(path.as_ref(), object.bytes)
    })
}
