//! The parse pass: inputs in, symbol tables and group signatures out. Each file is parsed alone.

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

    // Even the smallest file costs about as much as a page.
    let runs = runs_by_weight(inputs.len(), 2 << 20, |index| inputs[index].bytes.len() + 4096);
    let parse_run = |batch: &mut StringBatch, run| {
        let _span = task();
        let mut diagnostics = Diagnostics::default();
        let inputs: &[Input<'a>] = &inputs[run];
        let files: Vec<_> =
            inputs.iter().map(|input| parse_or_report(options, input, batch, &mut diagnostics)).collect();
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

fn parse_or_report<'a>(
    options: &Options,
    input: &Input<'a>,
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
        shared_file::parse(input, batch).map(Some)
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
