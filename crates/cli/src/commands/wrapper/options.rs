//! Turns the options of `clang-linker-wrapper`, of LLVM 15 to 23, into the linker's.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use offld_linker::options::Flavor;
use offld_linker::{Diagnostics, Result};

use super::device_compiler;
use crate::arguments::flavor_of_name;

/// These take a value that offld has no use for: it runs no other linker, and reads the rest from the inputs.
const UNNEEDED: [&str; 7] =
    ["host-triple", "cuda-path", "ptxas-arg", "triple", "arch", "bitcode-library", "builtin-bitcode"];
/// `--no-lto` chooses the pipeline for a file that is compiled alone, and LTO gives that file the same meaning.
const UNNEEDED_FLAGS: [&str; 4] = ["device-debug", "whole-program", "no-canonical-prefixes", "no-lto"];
const REFUSED: [&str; 5] = ["dry-run", "embed-bitcode", "override-image", "print-wrapped-module", "compiler-arg"];

/// The triples that stand for all the GPUs, and for the host as a device.
const AMDGPU: &str = "amdgcn-amd-amdhsa";
const HOST_DEVICE: &str = "x86_64-pc-linux-gnu";

/// A command line for the linker.
#[derive(Debug, Default)]
pub(super) struct LinkerCommandLine {
    pub words: Vec<OsString>,
    /// That of the linker which `--linker-path` names.
    pub flavor: Flavor,
    /// `--emit-fatbin-only`.
    pub is_bundle_only: bool,
    /// `--wrapper-verbose`.
    pub is_verbose: bool,
    pub warnings: Diagnostics,
}

/// The value of `--device-compiler` or `--device-linker`.
struct DeviceOption<'a> {
    /// Empty if it is for every device. An AMDGPU triple may name a processor or a family.
    triple: &'a str,
    option: &'a OsStr,
}

pub(super) fn translate(words: &[OsString]) -> Result<LinkerCommandLine> {
    let mut line = LinkerCommandLine::default();
    let mut for_compiler: BTreeMap<&str, Vec<&OsStr>> = BTreeMap::new();
    let mut output = OsStr::new("a.out");
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (name, joined) = split(word);
        let mut value = || {
            let value = joined.or_else(|| words.next().map(OsString::as_os_str));
            value.ok_or_else(|| Diagnostics::error(format!("{} needs a value", word.display())))
        };
        match name {
            _ if word == "--" || UNNEEDED_FLAGS.contains(&name) => {}
            _ if UNNEEDED.contains(&name) => {
                value()?;
            }
            _ if REFUSED.contains(&name) => {
                return Err(Diagnostics::error(format!("offld does not support clang-linker-wrapper's --{name}")));
            }
            "linker-path" => {
                let name = Path::new(value()?).file_name().unwrap_or_default();
                line.flavor = flavor_of_name(&name.to_string_lossy());
            }
            "emit-fatbin-only" => line.is_bundle_only = true,
            "compress" => line.push("--offload-compress", ""),
            "compression-level" => line.push("--offload-compression-level=", value()?),
            "should-extract" => line.push("--offload-archive-arch=", value()?),
            "wrapper-verbose" => {
                line.is_verbose = true;
                line.push("--verbose=0", "");
            }
            "wrapper-time-trace" => line.push("--time-trace=", value()?),
            "wrapper-time-trace-granularity" => line.push("--time-trace-granularity=", value()?),
            "wrapper-jobs" => {
                let count = value()?;
                // offld always heeds the jobserver.
                if count != "jobserver" {
                    line.push("--offload-jobs=", count);
                }
            }
            "linker-arg" => line.push("", value()?),
            "opt-level" => line.push_for_devices("--lto-", value()?),
            "mllvm" | "offload-opt" => line.push_for_devices("-plugin-opt=", value()?),
            "pass-remarks" | "pass-remarks-missed" | "pass-remarks-analysis" => {
                line.push_for_devices(&format!("-plugin-opt=-{name}="), value()?);
            }
            "device-linker" => {
                if let Some(DeviceOption { triple, option }) = for_our_devices(value()?) {
                    line.push_for_triple(triple, option);
                }
            }
            "device-compiler" => {
                if let Some(DeviceOption { triple, option }) = for_our_devices(value()?) {
                    for_compiler.entry(triple).or_default().push(option);
                }
            }
            "o" | "output" => {
                output = value()?;
                line.words.extend(["-o".into(), output.into()]);
            }
            // What follows is a file, whatever it looks like.
            "L" | "soname" | "rpath" if joined.is_none() => line.words.extend([word.clone(), value()?.into()]),
            _ => line.words.push(word.clone()),
        }
    }
    // The compiler's options go first, so that what the user passed to the device linker wins.
    let own = std::mem::take(&mut line.words);
    for (triple, mut options) in for_compiler {
        // The host as a device has the host's libraries, the profile runtime among them.
        if triple == HOST_DEVICE {
            options.retain(|option| !option.as_bytes().starts_with(b"-fprofile"));
        }
        for option in device_compiler::linker_options(&options, output, &mut line.warnings) {
            line.push_for_triple(triple, &option);
        }
    }
    line.words.extend(own);
    Ok(line)
}

impl LinkerCommandLine {
    fn push(&mut self, start: &str, end: impl AsRef<OsStr>) {
        self.words.push(OsString::from_iter([start.as_ref(), end.as_ref()]));
    }

    fn push_for_devices(&mut self, start: &str, end: impl AsRef<OsStr>) {
        self.push_for_triple("", &OsString::from_iter([start.as_ref(), end.as_ref()]));
    }

    fn push_for_triple(&mut self, triple: &str, option: &OsStr) {
        // The wrapper's options keep their order only if they all become the same option of the linker.
        let triples = if triple.is_empty() { &[AMDGPU, HOST_DEVICE][..] } else { &[triple] };
        for triple in triples {
            self.push(&format!("--offload-triple-linker-arg={triple}="), option);
        }
    }
}

/// The name of an option with one or two dashes, and what follows its `=`. Any other word has an empty name.
fn split(word: &OsStr) -> (&str, Option<&OsStr>) {
    let Some(rest) = word.as_bytes().strip_prefix(b"-") else { return ("", None) };
    let mut parts = rest.strip_prefix(b"-").unwrap_or(rest).splitn(2, |byte| *byte == b'=');
    let name = str::from_utf8(parts.next().unwrap_or_default()).unwrap_or_default();
    let value = parts.next().map(OsStr::from_bytes);
    (name, value)
}

/// Reads `OPTION` or `TRIPLE=OPTION`, unless it is for another kind of device.
fn for_our_devices(value: &OsStr) -> Option<DeviceOption<'_>> {
    let bytes = value.as_bytes();
    let end = match bytes.iter().position(|byte| *byte == b'=') {
        Some(end) if !bytes.starts_with(b"-") => end,
        _ => return Some(DeviceOption { triple: "", option: value }),
    };
    let triple = str::from_utf8(&bytes[..end]).ok()?;
    let option = OsStr::from_bytes(&bytes[end + 1..]);
    match triple.split('-').next()? {
        "amdgcn" | "amdgpu" => Some(DeviceOption { triple: AMDGPU, option }),
        "x86_64" => Some(DeviceOption { triple: HOST_DEVICE, option }),
        architecture if architecture.starts_with("amdgpu") => Some(DeviceOption { triple, option }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> String {
        let translation = translate(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap();
        assert_eq!(translation.warnings, Diagnostics::default());
        let words = translation.words.join(" ".as_ref()).into_string().unwrap();
        let for_triple = |triple| format!("--offload-triple-linker-arg={triple}=");
        words.replace(&for_triple(AMDGPU), "gpu:").replace(&for_triple(HOST_DEVICE), "cpu:")
    }

    #[test]
    fn the_options_of_clang_19_are_translated() {
        assert_eq!(
            translated(
                "--opt-level=O3 --host-triple=x --device-debug -mllvm -bar --linker-path=ld \
                 -- -o -compress a.o -compress"
            ),
            "gpu:--lto-O3 cpu:--lto-O3 gpu:-plugin-opt=-bar cpu:-plugin-opt=-bar -o -compress a.o --offload-compress"
        );
    }

    #[test]
    fn an_option_reaches_only_the_links_of_its_triple() {
        assert_eq!(
            translated(
                "--device-linker=--lto-O1 --device-compiler=amdgcn-amd-amdhsa=-Os \
                 --device-compiler=amdgcn-amd-amdhsa=-g --device-linker=x86_64-unknown-linux-gnu=-lm \
                 --device-compiler=nvptx64-nvidia-cuda=-O0 --device-linker=-z=x --should-extract=gfx90a a.o"
            ),
            "gpu:--lto-O2 gpu:--lto-O1 cpu:--lto-O1 cpu:-lm gpu:-z=x cpu:-z=x --offload-archive-arch=gfx90a a.o"
        );
    }
}
