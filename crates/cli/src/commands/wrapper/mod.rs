//! `clang-linker-wrapper`, the link step of clang's new offload driver.
//!
//! LLVM's tool links the device code and then runs a host linker. Our host link does both, so all that is left here
//! is to turn the wrapper's own options into the linker's.

mod device_compiler;
mod options;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use offld_linker::{Diagnostics, Result, Source, Store};

use self::options::LinkerCommandLine;
use crate::arguments;
use crate::commands::linker;
use crate::commands::step::Step;
use crate::link::offload::{Offload, foreign};
use crate::link::session::Session;
use crate::process::{self, Dispatcher, messages, pool};
use crate::repack::Repacker;
use crate::support::cache::Cache;
use crate::support::{files, output};

pub(crate) fn main(step: &Step<'_>) -> ExitCode {
    let translation = arguments::expand_response_files(step.arguments).and_then(|words| options::translate(&words));
    let LinkerCommandLine { words, flavor, is_bundle_only, is_verbose, warnings } = match translation {
        Ok(translation) => translation,
        Err(errors) => return messages::conclude(Err(errors)),
    };
    if is_bundle_only {
        return messages::conclude(write_bundle(step, &words, &warnings));
    }
    if is_verbose {
        print_linker_line(step.program, &words);
    }
    linker::link_translated(step, flavor, &words, &warnings)
}

/// LLVM's wrapper prints the host link that it runs, and CMake learns the linker and its libraries from that line.
/// It knows a linker by the name of its file, so the line names the shim beside this one where there is such.
fn print_linker_line(program: &Path, words: &[OsString]) {
    let own_path = std::env::current_exe().unwrap_or_else(|_| program.into());
    let shim = program.with_file_name("ld.lld");
    let linker: PathBuf = if shim.canonicalize().is_ok_and(|path| path == own_path) { shim } else { own_path };
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    messages::relay(&format!(" \"{}\" {}", linker.display(), words.join(" ")));
}

/// `--emit-fatbin-only`, a step of compiling without `-fgpu-rdc`: from containers to one finished bundle.
fn write_bundle(step: &Step<'_>, words: &[OsString], about_options: &Diagnostics) -> Result<()> {
    let (command, mut warnings) = arguments::parse_link(&linker::all_words(words)?)?;
    let _pool = pool::of_all_cores()?;
    let store = Store::default();
    let cache = Cache::open(&command.offload);
    let mut inputs = Vec::new();
    for request in &command.requests {
        if let Source::File(path) = &request.source {
            inputs.push(files::open(&store, path)?);
        }
    }
    if inputs.is_empty() || command.options.output.as_os_str().is_empty() {
        return Err(Diagnostics::error("--emit-fatbin-only needs an input and -o"));
    }
    if let Some(reason) = foreign::in_containers(&inputs) {
        return Err(step.hand_on(&reason, &command.options.output));
    }
    messages::warn(about_options);

    // The link that takes this bundle in will drop its targets and keep its debug information, with one index.
    let mut packing = command.offload.clone();
    packing.architectures.clear();
    if packing.debug_directory.is_some() {
        packing.debug_directory = None;
        packing.strip_debug = false;
    }
    let repacker = Repacker::new(&packing)?.with_cache(cache.as_ref());
    let backend = Dispatcher::new(&command, None);
    let services = process::services(&backend);
    let session = Session { command: &command, store: &store, cache: cache.as_ref(), services };
    let (bundle, report) = Offload::plan_containers(&inputs, &command, &repacker)?.link(&session, &repacker)?;
    warnings.append(report.warnings);
    if let Some(cache) = &cache {
        warnings.append(cache.close());
    }
    messages::warn(&warnings);
    store.check_whole()?;
    output::write_file(&command.options.output, &bundle.concat())
}
