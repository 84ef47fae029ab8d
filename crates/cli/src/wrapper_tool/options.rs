//! Turns the options of `clang-linker-wrapper`, of LLVM 15 to 23, into the linker's.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use offld_linker::{Diagnostics, Result};

/// These take a value that offld has no use for: it runs no other linker, and reads the rest from the inputs.
const UNNEEDED: [&str; 8] =
    ["linker-path", "host-triple", "cuda-path", "ptxas-arg", "triple", "arch", "bitcode-library", "builtin-bitcode"];
const UNNEEDED_FLAGS: [&str; 3] = ["device-debug", "whole-program", "no-canonical-prefixes"];
const REFUSED: [&str; 5] = ["dry-run", "embed-bitcode", "override-image", "print-wrapped-module", "compiler-arg"];
/// How the options of the device compiler start that have done all they can by the time that there is bitcode.
const SPENT: [&str; 13] = [
    "-g",
    "-flto",
    "-fno-lto",
    "-mcode-object-version",
    "--rocm-",
    "--cuda-",
    "-nogpu",
    "--no-offload",
    "-W",
    "-v",
    "-no-canonical",
    "-ftime-",
    "-fmultilib",
];

/// A command line for the linker.
#[derive(Debug, Default)]
pub(super) struct Translation {
    pub words: Vec<OsString>,
    /// `--emit-fatbin-only`.
    pub is_bundle_only: bool,
    pub warnings: Diagnostics,
}

pub(super) fn translate(words: &[OsString]) -> Result<Translation> {
    let mut line = Translation::default();
    let mut for_compiler = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (name, joined) = split(word);
        let mut value = || {
            let value = joined.or_else(|| words.next().map(OsString::as_os_str));
            value.ok_or_else(|| Diagnostics::error(format!("{} needs a value", word.display())))
        };
        match name {
            _ if word == "--" || UNNEEDED_FLAGS.contains(&name) => {}
            _ if UNNEEDED.contains(&name) => drop(value()?),
            _ if REFUSED.contains(&name) => {
                return Err(Diagnostics::error(format!("offld does not support clang-linker-wrapper's --{name}")));
            }
            "emit-fatbin-only" => line.is_bundle_only = true,
            "compress" => line.push("--offload-compress", ""),
            "compression-level" => line.push("--offload-compression-level=", value()?),
            "should-extract" => line.push("--offload-archive-arch=", value()?),
            "wrapper-verbose" => line.push("--verbose", ""),
            "wrapper-time-trace" => line.push("--time-trace=", value()?),
            "wrapper-time-trace-granularity" => line.push("--time-trace-granularity=", value()?),
            "wrapper-jobs" => match value()? {
                count if count == "jobserver" => {}
                count => line.push("--offload-jobs=", count),
            },
            "linker-arg" => line.push("", value()?),
            "opt-level" => line.push_for_devices("--lto-", value()?),
            "mllvm" | "offload-opt" => line.push_for_devices("-plugin-opt=", value()?),
            "pass-remarks" | "pass-remarks-missed" | "pass-remarks-analysis" => {
                line.push_for_devices(&format!("-plugin-opt=-{name}="), value()?);
            }
            "device-linker" => for_amdgpu(value()?).into_iter().for_each(|option| line.push_for_devices("", option)),
            "device-compiler" => for_compiler.extend(for_amdgpu(value()?)),
            // What follows is a file, whatever it looks like.
            "o" | "L" | "soname" | "rpath" if joined.is_none() => line.words.extend([word.clone(), value()?.into()]),
            _ => line.words.push(word.clone()),
        }
    }
    // First, so that what the user passed to the device linker wins.
    let own = std::mem::take(&mut line.words);
    line.add_compiler_options(&for_compiler);
    line.words.extend(own);
    Ok(line)
}

impl Translation {
    fn push(&mut self, start: &str, end: impl AsRef<OsStr>) {
        self.words.push(OsString::from_iter([start.as_ref(), end.as_ref()]));
    }

    fn push_for_devices(&mut self, start: &str, end: impl AsRef<OsStr>) {
        self.push(&format!("--offload-linker-arg={start}"), end);
    }

    /// LLVM's wrapper gives these to a clang that only runs the device linker.
    fn add_compiler_options(&mut self, options: &[&OsStr]) {
        let mut options = options.iter().copied();
        while let Some(option) = options.next() {
            let text = option.to_string_lossy();
            let after = |start: &str| text.strip_prefix(start);
            if let Some(level) = after("-O") {
                self.push_for_devices("--lto-O", optimization_level(level));
            } else if let Some(count) = after("-flto-partitions=") {
                self.push_for_devices("--lto-partitions=", count);
            } else if let Some(list) = option.as_bytes().strip_prefix(b"-Wl,") {
                list.split(|&byte| byte == b',')
                    .for_each(|option| self.push_for_devices("", OsStr::from_bytes(option)));
            } else if let Some(pattern) = after("-Rpass") {
                self.push_for_devices("-plugin-opt=-pass-remarks", pattern);
            } else if let Some((start, next)) = forwarded(&text).and_then(|start| Some((start, options.next()?))) {
                self.push_for_devices(start, next);
            } else if after("-l").or(after("-L")).is_some() {
                self.push_for_devices("", option);
            } else if text.trim_start_matches('-').starts_with("save-temps") {
                self.push_for_devices("--save-temps", "");
            } else if !SPENT.iter().any(|start| text.starts_with(start)) {
                self.warnings.add_warning(format!("--device-compiler: {text} has no effect on offld's device links"));
            }
        }
    }
}

/// What goes before the next option, if this one only passes it on.
fn forwarded(option: &str) -> Option<&'static str> {
    match option {
        "-mllvm" => Some("-plugin-opt="),
        "-Xlinker" => Some(""),
        _ => None,
    }
}

fn optimization_level(level: &str) -> &str {
    match level {
        "0" | "1" | "2" => level,
        "" | "g" => "1",
        "s" | "z" => "2",
        _ => "3",
    }
}

/// The name of an option with one or two dashes, and what follows its `=`. Any other word has an empty name.
fn split(word: &OsStr) -> (&str, Option<&OsStr>) {
    let Some(rest) = word.as_bytes().strip_prefix(b"-") else { return ("", None) };
    let mut parts = rest.strip_prefix(b"-").unwrap_or(rest).splitn(2, |byte| *byte == b'=');
    (parts.next().and_then(|name| str::from_utf8(name).ok()).unwrap_or_default(), parts.next().map(OsStr::from_bytes))
}

/// The option in `OPTION` or `TRIPLE=OPTION`, unless it is for another kind of device.
fn for_amdgpu(value: &OsStr) -> Option<&OsStr> {
    let bytes = value.as_bytes();
    match bytes.iter().position(|byte| *byte == b'=').filter(|_| !bytes.starts_with(b"-")) {
        Some(end) => bytes.starts_with(b"amdg").then(|| OsStr::from_bytes(&bytes[end + 1..])),
        None => Some(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> String {
        let translation = translate(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap();
        assert_eq!(translation.warnings, Diagnostics::default());
        translation.words.join(" ".as_ref()).into_string().unwrap().replace("--offload-linker-arg=", "device:")
    }

    #[test]
    fn the_options_of_clang_19_are_translated() {
        assert_eq!(
            translated(
                "--opt-level=O3 --host-triple=x --device-debug -mllvm -bar --linker-path=ld \
                 -- -o -compress a.o -compress"
            ),
            "device:--lto-O3 device:-plugin-opt=-bar -o -compress a.o --offload-compress"
        );
    }

    #[test]
    fn only_options_for_amdgpu_reach_the_device_links() {
        assert_eq!(
            translated(
                "--device-linker=--lto-O1 --device-compiler=amdgcn-amd-amdhsa=-Os \
                 --device-compiler=amdgcn-amd-amdhsa=-g \
                 --device-compiler=nvptx64-nvidia-cuda=-O0 --device-linker=-z=x --should-extract=gfx90a a.o"
            ),
            "device:--lto-O2 device:--lto-O1 device:-z=x --offload-archive-arch=gfx90a a.o"
        );
    }
}
