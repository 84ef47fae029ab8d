//! The parse pass: inputs in, symbol tables and group signatures out. Each file is parsed alone.

use std::ops::Range;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::file::{FileFormat, GlobalSymbol, InputFile, SymbolClass, is_shared_library};
use super::{bitcode_file, object_file, shared_file};
use crate::base::dedupe::{SortedStringBatch, StringBatch};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, Visibility};
use crate::base::ids::{FileId, IdVec};
use crate::base::input::Input;
use crate::base::parallel::{runs_by_weight, task};
use crate::bitcode::is_bitcode;
use crate::elf_file::ParseError;
use crate::options::Options;

/// Parses all inputs, after an internal file that mentions `internal_names`.
/// The batches hold one fingerprint for each [`GlobalSymbol`], in order.
pub(crate) fn parse_inputs<'a>(
    options: &Options,
    internal_names: Vec<&'a [u8]>,
    inputs: &[Input<'a>],
    diagnostics: &mut Diagnostics,
) -> Result<(IdVec<FileId, InputFile<'a>>, Vec<SortedStringBatch>)> {
    let _span = tracing::info_span!("parse").entered();
    let mut batch = StringBatch::default();
    let globals = internal_names
        .iter()
        .map(|name| GlobalSymbol::new(name, SymbolClass::Mention, Visibility::Default, &mut batch));
    let globals = globals.collect();
    let mut files = Vec::with_capacity(inputs.len() + 1);
    files.push(InputFile {
        globals,
        ..InputFile::new(Input::new("<internal>", &[]), FileFormat::Internal(internal_names))
    });
    let mut batches = vec![batch.finish()];

    let repeats = find_repeats(inputs);
    // Even the smallest file costs about as much as a page.
    let runs = runs_by_weight(inputs.len(), 2 << 20, |index| inputs[index].bytes.len() + 4096);
    let parse_run = |batch: &mut StringBatch, run: Range<usize>| {
        let _span = task();
        let mut diagnostics = Diagnostics::default();
        let files: Vec<_> = run
            .map(|index| parse_or_report(options, &inputs[index], repeats[index], batch, &mut diagnostics))
            .collect();
        (files, batch.finish(), diagnostics)
    };
    for (run, batch, of_run) in runs.into_par_iter().map_init(StringBatch::default, parse_run).collect::<Vec<_>>() {
        files.extend(run);
        batches.push(batch);
        diagnostics.append(of_run);
    }
    diagnostics.check()?;
    Ok((files.into(), batches))
}

/// For each input, whether the command line has named the same file before, as drivers do with libraries.
fn find_repeats(inputs: &[Input<'_>]) -> Vec<bool> {
    let mut seen = HashSet::new();
    let is_repeat = |input: &Input<'_>| {
        let is_plain = input.name.member.is_none() && !input.flags.indirect && !input.flags.just_symbols;
        is_plain && input.origin.is_some_and(|origin| !seen.insert((origin.identity, origin.offset, input.bytes.len())))
    };
    inputs.iter().map(is_repeat).collect()
}

fn parse_or_report<'a>(
    options: &Options,
    input: &Input<'a>,
    is_repeat: bool,
    batch: &mut StringBatch,
    diagnostics: &mut Diagnostics,
) -> InputFile<'a> {
    let is_member = input.name.member.is_some();
    let is_elf = input.bytes.starts_with(&elf::ELFMAG);
    let parsed = if input.bytes.is_empty() || input.name.member.as_deref() == Some(b"__.LIBDEP") {
        Ok(None)
    } else if is_bitcode(input.bytes) {
        bitcode_file::parse(input.clone(), batch).map(Some)
    } else if is_member && input.flags.lazy && (!is_elf || is_shared_library(input.bytes)) {
        let member = elf::show(input.name.member.as_deref().unwrap_or_default());
        let path = input.name.path.display();
        diagnostics.add_warning(format!("{path}: archive member '{member}' is neither ET_REL nor LLVM bitcode"));
        Ok(None)
    } else if is_shared_library(input.bytes) && !input.flags.just_symbols {
        shared_file::parse(input, is_repeat, batch).map(Some)
    } else if is_elf || input.bytes[0] == 0x7f {
        object_file::parse(options, input, batch).map(Some)
    } else {
        Err(ParseError::new("unknown file type: not an object, library or bitcode file"))
    };
    match parsed {
        Ok(Some(file)) => return file,
        Ok(None) => {}
        Err(cause) => diagnostics.add_error(cause.message(input)),
    }
    InputFile::new(input.clone(), FileFormat::Ignored)
}
