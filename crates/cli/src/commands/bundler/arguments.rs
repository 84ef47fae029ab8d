//! The command line and environment of `clang-offload-bundler`.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::str::FromStr;

use clap::Parser;
use offld_bundler::{Compression, ContentHash};
use offld_linker::{Diagnostics, Result};

use super::ids;
use crate::arguments::expand_response_files;
use crate::process::messages;

/// Puts the files that one source gives for several targets into one bundle, or takes them out again.
/// Options take one dash or two.
#[derive(Parser)]
#[command(name = "clang-offload-bundler", args_override_self = true, no_binary_name = true)]
#[command(version = concat!("version 22 compatible (offld ", env!("CARGO_PKG_VERSION"), ")"))]
pub(super) struct BundlerArguments {
    /// o, a (an archive of objects), bc, gch, ast, or a text type: i, ii, cui, hipi, d, ll, s
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_file_type)]
    pub file_type: FileType,
    /// Entry ids, such as hipv4-amdgcn-amd-amdhsa--gfx90a
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    pub targets: Vec<String>,
    /// A file to read; one for each target when bundling
    #[arg(long = "input", value_name = "FILE")]
    pub inputs: Vec<PathBuf>,
    /// A file to write; one for each target when unbundling
    #[arg(long = "output", value_name = "FILE")]
    pub outputs: Vec<PathBuf>,
    /// The older form of --input
    #[arg(long = "inputs", value_name = "FILE,...", value_delimiter = ',', conflicts_with = "inputs")]
    input_list: Vec<PathBuf>,
    /// The older form of --output
    #[arg(long = "outputs", value_name = "FILE,...", value_delimiter = ',', conflicts_with = "outputs")]
    output_list: Vec<PathBuf>,
    /// Take entries out of a bundle
    #[arg(long)]
    pub unbundle: bool,
    /// Print the ids of a bundle's entries
    #[arg(long, conflicts_with_all = ["unbundle", "targets", "outputs", "output_list"])]
    pub list: bool,
    /// Write an empty file for a target that the bundle lacks
    #[arg(long)]
    pub allow_missing_bundles: bool,
    /// Refuse an archive member that holds conflicting targets
    #[arg(long)]
    pub check_input_archive: bool,
    /// Let HIP and OpenMP entries answer for each other
    #[arg(long)]
    pub hip_openmp_compatible: bool,
    /// Start each payload at a multiple of N
    #[arg(long = "bundle-align", value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    pub alignment: u32,
    /// Compress the bundle with zstd
    #[arg(long)]
    compress: bool,
    /// The zstd level [default: 3]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    compression_level: Option<i32>,
    /// Report on compression
    #[arg(long)]
    pub verbose: bool,
    /// Print the programs that would be run, of which there are none
    #[arg(long = "###")]
    _print_commands: bool,
}

/// How files of a `-type` are bundled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileType {
    /// As sections of the host's file if that is ELF, else as [`Binary`](Self::Binary).
    Object,
    Archive,
    Binary,
    /// Between comments that start like this.
    Text(&'static str),
}

fn parse_file_type(name: &str) -> std::result::Result<FileType, &'static str> {
    match name {
        "o" => Ok(FileType::Object),
        "a" => Ok(FileType::Archive),
        "bc" | "gch" | "ast" => Ok(FileType::Binary),
        "i" | "ii" | "cui" | "hipi" => Ok(FileType::Text("//")),
        "d" | "s" => Ok(FileType::Text("#")),
        "ll" => Ok(FileType::Text(";")),
        _ => Err("invalid file type specified"),
    }
}

impl BundlerArguments {
    /// Parses and checks the command line. `None` if it only asked for help or the version, which is then printed.
    pub fn read(arguments: &[OsString]) -> Result<Option<Self>> {
        let words = expand_response_files(arguments)?.into_iter().map(with_two_dashes);
        let mut arguments = match Self::try_parse_from(words) {
            Ok(arguments) => arguments,
            Err(answer) if !answer.use_stderr() => {
                messages::print(answer.to_string().as_bytes())?;
                return Ok(None);
            }
            // clap has no way to leave its label out, and ours is added later.
            Err(error) => return Err(Diagnostics::error(error.to_string().trim_start_matches("error: ").trim_end())),
        };
        arguments.inputs.append(&mut arguments.input_list);
        arguments.outputs.append(&mut arguments.output_list);
        arguments.check().map_err(Diagnostics::error)?;
        Ok(Some(arguments))
    }

    fn check(&self) -> std::result::Result<(), String> {
        let is_bundling = !self.list && !self.unbundle;
        if !is_bundling && self.inputs.len() != 1 {
            return Err("-list and -unbundle take exactly one input file".into());
        }
        if self.list {
            return Ok(());
        }
        if self.targets.is_empty() {
            return Err("-targets must be given".into());
        }
        if is_bundling {
            if self.outputs.len() != 1 {
                return Err("bundling takes exactly one output file".into());
            }
            if self.inputs.len() != self.targets.len() {
                return Err("number of input files and targets should match in bundling mode".into());
            }
            if self.file_type == FileType::Archive {
                return Err("archives can only be unbundled".into());
            }
        } else if self.outputs.len() != self.targets.len() {
            return Err("number of output files and targets should match in unbundling mode".into());
        }
        ids::check(&self.targets, is_bundling)
    }

    /// How to compress, if at all. The environment has the say that it has with clang's tool.
    pub fn compression(&self) -> Result<Option<Compression>> {
        if !self.compress && variable::<u8>("OFFLOAD_BUNDLER_COMPRESS")? != Some(1) {
            return Ok(None);
        }
        let level = self.compression_level.or(variable("OFFLOAD_BUNDLER_COMPRESSION_LEVEL")?);
        Ok(Some(Compression {
            level: level.unwrap_or(Compression::default().level),
            version: variable("COMPRESSED_BUNDLE_FORMAT_VERSION")?,
            // Under -verbose, clang's tool compares this field with the MD5.
            hash: ContentHash::Md5,
        }))
    }
}

fn variable<T: FromStr>(name: &str) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default();
    if value.is_empty() {
        return Ok(None);
    }
    match value.to_string_lossy().parse() {
        Ok(number) => Ok(Some(number)),
        Err(_) => Err(Diagnostics::error(format!("{name} must be a number, not '{}'", value.display()))),
    }
}

/// LLVM's tools take long options with one dash too.
fn with_two_dashes(argument: OsString) -> OsString {
    match argument.as_bytes() {
        [b'-', first, _, ..] if first.is_ascii_alphabetic() || *first == b'#' => {
            OsString::from_vec([b"-", argument.as_bytes()].concat())
        }
        _ => argument,
    }
}
