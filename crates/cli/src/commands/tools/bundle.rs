//! `offld bundle`: makes a bundle of code objects, as a link would.

use std::path::PathBuf;

use offld_bundler::TargetId;
use offld_linker::{Input, Result, Store};

use crate::options::OffloadOptions;
use crate::process::progress::Task;
use crate::repack::Repacker;
use crate::support::elf::strip;
use crate::support::errors::damaged;
use crate::support::{files, output, target_id};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Linked code objects, one for each target
    #[arg(required = true, value_name = "CODE_OBJECT")]
    code_objects: Vec<PathBuf>,
    /// The bundle to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Compress the bundle with zstd
    #[arg(long = "offload-compress", visible_alias = "compress")]
    compress: bool,
    /// The zstd level [default: 3]
    #[arg(long = "offload-compression-level", value_name = "N", requires = "compress", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(-131_072..=22))]
    compression_level: Option<i32>,
    /// The version of the compressed header [default: 2 if the bundle fits it, else 3]
    #[arg(long = "offload-bundle-version", value_name = "2|3", requires = "compress")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=3))]
    bundle_version: Option<u16>,
    /// Leave out the debug sections of the code objects
    #[arg(long = "offload-strip-debug")]
    strip_debug: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let store = Store::default();
    let mut code_objects = Vec::new();
    for path in &arguments.code_objects {
        let input = files::open(&store, path)?;
        code_objects.push((target_of(&input)?, input.bytes));
    }
    let options = OffloadOptions {
        compress: Some(arguments.compress),
        compression_level: arguments.compression_level,
        bundle_version: arguments.bundle_version,
        strip_debug: arguments.strip_debug,
        ..OffloadOptions::default()
    };
    let _task = Task::new("bundling", 0);
    let bundle = Repacker::new(&options)?.bundle(&code_objects)?.concat();
    store.check_whole()?;
    output::write_file(&arguments.output, &bundle)
}

fn target_of(input: &Input<'_>) -> Result<TargetId> {
    let Some(target) = offld_amdgpu::TargetId::of_elf(input.bytes) else {
        return Err(damaged(input, "not an AMDGPU code object for a known processor"));
    };
    if !strip::is_code_object(input.bytes) {
        return Err(damaged(input, "the runtime cannot load a relocatable object; link it with `offld -shared` first"));
    }
    // Stripping reads all headers, so this finds damage while the file still has its name.
    strip::strip_debug(input.bytes).map_err(|error| damaged(input, error))?;
    Ok(target_id::for_bundle(target))
}
