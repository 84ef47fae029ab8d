//! Runs every shell case, `tests/cases/AREA/NAME.sh`, as the test `AREA::NAME`.
//!
//! The linker under test is the offld that cargo built, or the program that `OFFLD_TEST_LINKER` names.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

use libtest_mimic::{Arguments, Failed, Trial};

const TIMEOUT_SECONDS: u32 = 300;
/// The status with which timeout(1) says that it ended the command.
const TIMED_OUT: i32 = 124;

fn main() -> io::Result<ExitCode> {
    let mut trials = Vec::new();
    for area in sorted_entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases"))? {
        if !area.is_dir() || area.ends_with("parts") {
            continue;
        }
        for case in sorted_entries(&area)? {
            if case.extension().is_some_and(|extension| extension == "sh") {
                trials.push(Trial::test(format!("{}::{}", stem(&area), stem(&case)), move || run(&case)));
            }
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn sorted_entries(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn run(case: &Path) -> Result<(), Failed> {
    let linker = env::var_os("OFFLD_TEST_LINKER").unwrap_or_else(|| env!("CARGO_BIN_EXE_offld").into());
    // A file, not a pipe: a process that the case leaves behind must not keep the test waiting.
    let mut log = tempfile::tempfile()?;
    let status = Command::new("timeout")
        .args(["--kill-after=10", &TIMEOUT_SECONDS.to_string(), "bash"])
        .arg(case.canonicalize()?)
        .env("LD", linker)
        // Cargo's own library path would reach the programs that the case links and runs.
        .env_remove("LD_LIBRARY_PATH")
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .status()?;

    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    let output = String::from_utf8_lossy(&output);
    match status.code() {
        Some(0) if output.lines().any(|line| line.starts_with("PASS ")) => Ok(()),
        Some(TIMED_OUT) => Err(format!("{output}no result after {TIMEOUT_SECONDS} seconds").into()),
        _ => Err(format!("{output}{status}").into()),
    }
}
