//! Seeded property tests of the ELF engine, through its public interface. A failure names its seed.

mod archives;
mod collection;
mod generate;
mod repeats;
mod threads;

use offld_linker::{Input, Options, Result, Sink, X86_64};

fn link(options: &Options, inputs: &[Input<'_>]) -> Result<Vec<u8>> {
    let sink = Sink::memory();
    offld_linker::link(&X86_64, options, inputs, &sink)?;
    Ok(sink.into_bytes().unwrap())
}
