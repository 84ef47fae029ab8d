//! One link, from loaded inputs to a written sink.

use offld_linker::{Input, Report, Result, Sink, Store, X86_64};

use crate::command::LinkCommand;

/// The make jobserver, and our share of it.
#[derive(Clone, Debug)]
pub(crate) struct Jobserver {
    pub client: jobserver::Client,
    /// The tokens that this process holds already, its implicit one included.
    pub held: usize,
}

/// Links `inputs` into `sink`. Call it inside the rayon pool.
pub(crate) fn run<'a>(
    command: &'a LinkCommand,
    _store: &'a Store,
    inputs: Vec<Input<'a>>,
    sink: &Sink,
    _jobserver: Option<&Jobserver>,
) -> Result<Report> {
    offld_linker::link(&X86_64, &command.options, &inputs, sink)
}
