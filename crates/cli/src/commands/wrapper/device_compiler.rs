//! Turns `--device-compiler` into options of the device link.
//!
//! LLVM's wrapper gives those options to a clang that only runs the device linker. This does what that clang would.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use offld_linker::Diagnostics;

use crate::link::codegen::toolchain::device_profile_runtime;
use crate::process::toolchain;

/// Options that stand for one option of the linker.
const RENAMED: [(&str, &str); 10] = [
    ("--hipstdpar", "-plugin-opt=-amdgpu-enable-hipstdpar"),
    ("-mwavefrontsize64", "-plugin-opt=-mattr=+wavefrontsize64"),
    ("-mcumode", "-plugin-opt=-mattr=+cumode"),
    ("-mno-cumode", "-plugin-opt=-mattr=-cumode"),
    ("-fslp-vectorize", "-plugin-opt=-vectorize-slp=1"),
    ("-fno-slp-vectorize", "-plugin-opt=-vectorize-slp=0"),
    ("-gz", "--compress-debug-sections=zlib"),
    ("-fdiagnostics-show-hotness", "--opt-remarks-with-hotness"),
    ("-save-temps", "--save-temps"),
    ("--save-temps", "--save-temps"),
];
/// Options with a joined value: the compiler's prefix, and the linker's.
const JOINED: [(&str, &str); 10] = [
    ("-flto-partitions=", "--lto-partitions="),
    ("-Rpass=", "-plugin-opt=-pass-remarks="),
    ("-Rpass-missed=", "-plugin-opt=-pass-remarks-missed="),
    ("-Rpass-analysis=", "-plugin-opt=-pass-remarks-analysis="),
    ("-fdiagnostics-hotness-threshold=", "--opt-remarks-hotness-threshold="),
    ("-gz=", "--compress-debug-sections="),
    ("-save-temps=", "--save-temps="),
    ("--save-temps=", "--save-temps="),
    ("-l", "-l"),
    ("-L", "-L"),
];
/// Options that pass the next one on, and what goes before it.
const FORWARDING: [(&str, &str); 2] = [("-mllvm", "-plugin-opt="), ("-Xlinker", "")];
/// Prefixes of the options that have had all their effect by the time that there is bitcode.
const FRONT_END_ONLY: [&str; 19] = [
    "-g",
    "-flto",
    "-fno-lto",
    "-mcode-object-version",
    "-mno-wavefrontsize64",
    "--rocm-",
    "--hip-path",
    "--cuda-",
    "-nogpu",
    "--no-offload",
    "-R",
    "-W",
    "-v",
    "-no-canonical",
    "-ftime-",
    "-fmultilib",
    "-fcoverage-mapping",
    "-fno-coverage-mapping",
    "-fsanitize-trap",
];

/// What several options decide together. Of those that disagree, the last counts.
#[derive(Default)]
struct CompilerSettings<'a> {
    splits_dwarf: bool,
    saves_records: bool,
    record_format: Option<&'a OsStr>,
    record_file: Option<&'a OsStr>,
    record_passes: Option<&'a OsStr>,
    is_profiled: bool,
}

/// The linker's options for the compiler's `options`. Side files are named after `output`.
pub(super) fn linker_options(options: &[&OsStr], output: &OsStr, warnings: &mut Diagnostics) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut settings = CompilerSettings::default();
    let mut options = options.iter().copied();
    while let Some(option) = options.next() {
        if settings.take(option) {
            continue;
        }
        let text = option.to_string_lossy();
        let with_value = |(start, new): &(&str, &str)| Some(joined(new, after(option, start)?));
        if let Some(level) = text.strip_prefix("-O") {
            words.push(joined("--lto-O", optimization_level(level)));
        } else if let Some(list) = after(option, "-Wl,") {
            words.extend(list.as_bytes().split(|&byte| byte == b',').map(|word| OsStr::from_bytes(word).into()));
        } else if let Some((_, new)) = RENAMED.iter().find(|(name, _)| *name == text) {
            words.push(new.into());
        } else if let Some(word) = JOINED.iter().find_map(with_value) {
            words.push(word);
        } else if let Some((_, start)) = FORWARDING.iter().find(|(name, _)| *name == text) {
            if let Some(next) = options.next() {
                words.push(joined(start, next));
            }
        } else if !FRONT_END_ONLY.iter().any(|start| text.starts_with(start)) {
            warnings.add_warning(format!("--device-compiler: {text} has no effect on offld's device links"));
        }
    }
    words.extend(settings.linker_options(output, warnings));
    words
}

impl<'a> CompilerSettings<'a> {
    /// Says whether `option` is one of them.
    fn take(&mut self, option: &'a OsStr) -> bool {
        let mut parts = option.as_bytes().splitn(2, |byte| *byte == b'=');
        let name = parts.next().unwrap_or_default();
        let value = parts.next().map(OsStr::from_bytes);
        match name {
            b"-gsplit-dwarf" => self.splits_dwarf = value.is_none_or(|mode| mode == "split"),
            b"-gno-split-dwarf" => self.splits_dwarf = false,
            b"-fsave-optimization-record" => {
                self.saves_records = true;
                self.record_format = value.or(self.record_format);
            }
            b"-foptimization-record-file" => {
                self.saves_records = true;
                self.record_file = value;
            }
            b"-foptimization-record-passes" => {
                self.saves_records = true;
                self.record_passes = value;
            }
            b"-fno-save-optimization-record" => self.saves_records = false,
            b"-fprofile-generate" | b"-fprofile-instr-generate" => self.is_profiled = true,
            b"-fno-profile-generate" | b"-fno-profile-instr-generate" => self.is_profiled = false,
            _ => return false,
        }
        true
    }

    fn linker_options(&self, output: &OsStr, warnings: &mut Diagnostics) -> Vec<OsString> {
        let mut words = Vec::new();
        let stem = OsString::from_iter([output, ".amdgcn".as_ref()]);
        if self.splits_dwarf {
            words.push(OsString::from_iter(["-plugin-opt=dwo_dir=".as_ref(), &*stem, "_dwo".as_ref()]));
        }
        if self.saves_records {
            let format = self.record_format.unwrap_or("yaml".as_ref());
            let file = OsString::from_iter([self.record_file.unwrap_or(&stem), ".opt.ld.".as_ref(), format]);
            words.push(joined("--opt-remarks-filename=", file));
            words.push(joined("--opt-remarks-format=", format));
            if let Some(passes) = self.record_passes {
                words.push(joined("--opt-remarks-passes=", passes));
            }
        }
        if self.is_profiled {
            match toolchain::resource_folders().iter().find_map(|folder| device_profile_runtime(folder)) {
                Some(runtime) => words.push(runtime.into()),
                None => warnings.add_warning(
                    "--device-compiler: clang's resource folder has no profile runtime for AMDGPU\n\
                     >>> name the devices' libclang_rt.profile.a with -Xoffload-linker",
                ),
            }
        }
        words
    }
}

fn after<'a>(option: &'a OsStr, start: &str) -> Option<&'a OsStr> {
    option.as_bytes().strip_prefix(start.as_bytes()).map(OsStr::from_bytes)
}

fn joined(start: &str, end: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([start.as_ref(), end.as_ref()])
}

fn optimization_level(level: &str) -> &str {
    match level {
        "0" | "1" | "2" => level,
        "" | "g" => "1",
        "s" | "z" => "2",
        _ => "3",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> String {
        let mut warnings = Diagnostics::default();
        let words = linker_options(&Vec::from_iter(line.split(' ').map(OsStr::new)), "out".as_ref(), &mut warnings);
        assert_eq!(warnings, Diagnostics::default());
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn an_option_is_translated_before_its_start_counts_as_spent() {
        assert_eq!(
            translated("-g -gz=zstd -Rno-pass -Rpass-missed=x -Wall -Wl,-y,s -flto=full -flto-partitions=2"),
            "--compress-debug-sections=zstd -plugin-opt=-pass-remarks-missed=x -y s --lto-partitions=2"
        );
    }

    #[test]
    fn the_last_word_on_a_side_file_counts() {
        assert_eq!(translated("-g -gsplit-dwarf"), "-plugin-opt=dwo_dir=out.amdgcn_dwo");
        assert_eq!(translated("-gsplit-dwarf -gsplit-dwarf=single"), "");
        assert_eq!(translated("-foptimization-record-file=r -fno-save-optimization-record"), "");
        assert_eq!(
            translated("-foptimization-record-file=r -fsave-optimization-record=bitstream"),
            "--opt-remarks-filename=r.opt.ld.bitstream --opt-remarks-format=bitstream"
        );
    }
}
