//! `offld shrink`: its options, and what it says when it is done.

mod json;
mod table;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::ArgGroup;
use clap::error::ErrorKind;
use offld_linker::{Diagnostics, Result};

use crate::options::{KpackOptions, OffloadOptions};
use crate::process::{Terminal, messages};
use crate::repack::runtime::{CACHE_FAULT, HipRuntime, Readable};
use crate::shrink::{self, Destination, FileReport, Outcome, Request};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("destination").required(true), args_override_self = true)]
pub(crate) struct Arguments {
    /// Libraries, programs, objects, archives, bundles, code objects or wheels, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write a new file or folder, from one PATH
    #[arg(short, long, value_name = "OUTPUT", group = "destination")]
    output: Option<PathBuf>,
    /// Replace each file, once its new form has been read back
    #[arg(long, group = "destination")]
    in_place: bool,
    /// Change nothing, and show what --in-place would do
    #[arg(long, group = "destination")]
    dry_run: bool,
    /// Keep only these targets. In a folder or a wheel, remove the loose files of all others
    #[arg(long = "offload-arch", value_name = "LIST")]
    architectures: Vec<String>,
    /// Drop the debug sections of code objects
    #[arg(long = "offload-strip-debug")]
    strip_debug: bool,
    /// Drop them, and write the unstripped code objects to this folder
    #[arg(long = "offload-debug-dir", value_name = "DIR")]
    debug_directory: Option<PathBuf>,
    /// Give a build id to each code object that has none
    #[arg(long = "offload-build-id")]
    build_id: bool,
    /// Move the code objects of libraries and programs to NAME_TARGET.kpack in this folder
    #[arg(long = "offload-kpack-dir", value_name = "DIR")]
    kpack_directory: Option<PathBuf>,
    /// Name the archives, which files may share [default: each file's own name]
    #[arg(long = "offload-kpack-name", value_name = "NAME", requires = "kpack_directory")]
    kpack_name: Option<String>,
    /// Where HIP looks for an archive, from the file; @GFXARCH@ is the target [default: the way to DIR]
    #[arg(long = "offload-kpack-search-path", value_name = "PATH", requires = "kpack_directory")]
    kpack_search_paths: Vec<String>,
    /// Compress every bundle with zstd, which is the default
    #[arg(long = "offload-compress", overrides_with = "no_compress")]
    compress: bool,
    /// Make every bundle plain, as HIP before 6.2 needs
    #[arg(long = "no-offload-compress")]
    no_compress: bool,
    /// The zstd level [default: 3]
    #[arg(long = "offload-compression-level", value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(-131_072..=22))]
    compression_level: Option<i32>,
    /// The version of the compressed header [default: 2 if the bundle fits it, else 3]
    #[arg(long = "offload-bundle-version", value_name = "2|3")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=3))]
    bundle_version: Option<u16>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn destination(&self) -> Destination {
        match &self.output {
            Some(_) if self.paths.len() > 1 => {
                let message = "-o takes one PATH; name their folder, or use --in-place\n";
                clap::Error::raw(ErrorKind::TooManyValues, message).exit()
            }
            Some(output) => Destination::Copy(output.clone()),
            None if self.in_place => Destination::InPlace,
            None => Destination::Nowhere,
        }
    }

    fn options(&self) -> OffloadOptions {
        // CMake's lists of targets have semicolons.
        let architectures = self.architectures.iter().flat_map(|list| list.split([',', ';']));
        OffloadOptions {
            compress: if self.no_compress { Some(false) } else { None },
            compression_level: self.compression_level,
            bundle_version: self.bundle_version,
            architectures: architectures.map(|name| name.trim().to_owned()).collect(),
            strip_debug: self.strip_debug || self.debug_directory.is_some(),
            debug_directory: self.debug_directory.clone(),
            build_id: self.build_id,
            kpack: KpackOptions {
                directory: self.kpack_directory.clone(),
                name: self.kpack_name.clone(),
                search_paths: self.kpack_search_paths.clone(),
            },
            ..OffloadOptions::default()
        }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let request = Request {
        paths: &arguments.paths,
        destination: arguments.destination(),
        options: arguments.options(),
        temporary_folder: &std::env::temp_dir(),
    };
    let reports = shrink::shrink(&request, &Terminal)?;

    let mut warnings = Diagnostics::default();
    let mut errors = Diagnostics::default();
    for report in with_members(&reports) {
        match &report.outcome {
            Outcome::Refused(causes) => causes.0.iter().take(1).for_each(|cause| warnings.add_warning(&cause.message)),
            Outcome::Failed(causes) => errors.append(causes.clone()),
            _ => {}
        }
    }
    if !arguments.no_compress {
        warnings.append(check_runtimes(&reports));
    }
    messages::warn(&warnings);
    let text = if arguments.json { json::render(&reports) } else { table::render(&reports) };
    messages::print(text.as_bytes())?;
    errors.check()
}

fn with_members(reports: &[FileReport]) -> impl Iterator<Item = &FileReport> {
    reports.iter().flat_map(|report| std::iter::once(report).chain(&report.members))
}

/// Warns once of each HIP runtime that a compressed file needs, and that fails on it.
fn check_runtimes(reports: &[FileReport]) -> Diagnostics {
    let mut first_users = BTreeMap::new();
    for report in with_members(reports) {
        for runtime in &report.runtimes {
            first_users.entry(runtime).or_insert(&report.name);
        }
    }
    let mut warnings = Diagnostics::default();
    for (path, user) in first_users {
        let runtime = HipRuntime::examine(path, &[], &[]);
        let version = runtime.version;
        if runtime.readable() == Readable::Plain {
            warnings.add_warning(format!(
                "{user}: it needs HIP {version}, which cannot read compressed bundles\n\
                 >>> run it with HIP 6.2 or later, or shrink it again with --no-offload-compress"
            ));
        } else if let Some(comgr) = runtime.comgr.filter(|comgr| comgr.has_cache_fault) {
            warnings.add_warning(format!(
                "{user}: its HIP unpacks bundles with {}, which {CACHE_FAULT}\n\
                 >>> run it with AMD_COMGR_CACHE=0, upgrade comgr, or shrink it again with --no-offload-compress",
                comgr.path.display()
            ));
        }
    }
    warnings
}
