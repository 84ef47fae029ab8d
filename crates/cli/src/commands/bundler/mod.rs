//! offld as `clang-offload-bundler`.

mod archive;
mod arguments;
mod deferred;
mod host_object;
mod ids;

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use object::elf::ELFMAG;
use offld_bundler::{Compression, EntryId, NewEntry, Pieces, Stored, is_bundle, total_size};
use offld_linker::{Diagnostics, Input, Result, Store};

use self::arguments::{Arguments, FileType};
use self::deferred::Deferred;
use crate::commands::linker;
use crate::process::{messages, pool};
use crate::repack::device_code::{self, Part};
use crate::support::elf::strip::is_code_object;
use crate::support::errors::{damaged, locate};
use crate::support::{files, output};

/// Runs the tool with the arguments after the program's name.
pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    messages::conclude(Arguments::read(arguments).and_then(|arguments| arguments.as_ref().map_or(Ok(()), run)))
}

fn run(arguments: &Arguments) -> Result<()> {
    let store = Store::default();
    let mut inputs = arguments.inputs.iter().map(|path| files::open(&store, path)).collect::<Result<Vec<_>>>()?;
    if arguments.list {
        let parts = read_parts(&store, &inputs[0], arguments.file_type)?;
        messages::print(parts.iter().map(|part| part.id.clone() + "\n").collect::<String>().as_bytes())
    } else if !arguments.unbundle {
        if let Some(deferred) = Deferred::find(arguments, &inputs)? {
            if deferred.hand_over(arguments)? {
                return output::write_file(&arguments.outputs[0], &[]);
            }
            deferred.link(&mut inputs, &arguments.outputs[0], &store)?;
        }
        let bundle = bundle(arguments, &inputs)?;
        store.check_whole().and_then(|()| output::write_file(&arguments.outputs[0], &bundle))
    } else {
        let unbundle = if arguments.file_type == FileType::Archive { unbundle_archive } else { unbundle };
        let outputs = unbundle(arguments, &store, &inputs[0])?;
        arguments.outputs.iter().zip(outputs).try_for_each(|(path, bytes)| output::write_file(path, &bytes))?;
        store.check_whole()
    }
}

fn bundle(arguments: &Arguments, inputs: &[Input<'_>]) -> Result<Vec<u8>> {
    let ids = ids::to_write(&arguments.targets);
    let host = ids.iter().position(|id| EntryId::parse(id).is_host()).map(|index| &inputs[index]);
    let mut entries: Vec<_> = ids.into_iter().zip(inputs).map(|(id, input)| NewEntry::new(id, input.bytes)).collect();
    let host_object = host.filter(|it| arguments.file_type == FileType::Object && it.bytes.starts_with(&ELFMAG));
    if let Some(host) = host_object {
        // Sections stay plain under -compress, as clang's tool leaves them.
        return host_object::with_entries(host, &entries);
    }
    let is_finished = inputs.iter().any(|input| is_code_object(input.bytes));
    let compression =
        if is_finished { with_offld_flags(arguments.compression()?)? } else { arguments.compression()? };
    if compression.is_some() {
        for entry in &mut entries {
            entry.id = EntryId::for_compressed_bundle(&entry.id);
        }
    }
    let plain = match arguments.file_type {
        FileType::Text(comment) => offld_bundler::write_text_bundle(entries, comment),
        _ => offld_bundler::write_bundle(entries, arguments.alignment.into()),
    };
    match compression {
        Some(settings) => compress(arguments, &plain, settings),
        None => Ok(plain.concat()),
    }
}

/// A finished bundle may never meet a host link, as with `--genco`, so `OFFLD_FLAGS` has its say here.
fn with_offld_flags(asked: Option<Compression>) -> Result<Option<Compression>> {
    // The device links have reported what is wrong with the flags.
    let flags = crate::arguments::parse(&linker::all_words(&[])?).command.offload;
    if !flags.compress.unwrap_or(asked.is_some()) {
        return Ok(None);
    }
    let mut settings = asked.unwrap_or_default();
    settings.level = flags.compression_level.unwrap_or(settings.level);
    settings.version = flags.bundle_version.or(settings.version);
    Ok(Some(settings))
}

fn compress(arguments: &Arguments, plain: &Pieces<'_>, settings: Compression) -> Result<Vec<u8>> {
    // Deferred links have started a pool already.
    let _pool = if rayon::current_thread_index().is_none() { pool::of_all_cores()? } else { None };
    let compressed = offld_bundler::compress(plain, &settings).map_err(|it| Diagnostics::error(it.to_string()))?;
    if arguments.verbose {
        eprintln!("compressed {} bytes to {} with zstd level {}", total_size(plain), compressed.len(), settings.level);
    }
    Ok(compressed)
}

/// The entries of a file. One that is no bundle has none.
fn read_parts<'a>(store: &'a Store, input: &Input<'a>, file_type: FileType) -> Result<Vec<Part<'a>>> {
    let failure = |error| locate(input, input.bytes, error);
    let unpacked = is_bundle(input.bytes).then(|| Stored::at(input.bytes, 0)?.unpack()).transpose().map_err(failure)?;
    let plain = match unpacked.map(|unpacked| unpacked.bytes) {
        Some(Cow::Owned(bytes)) => store.keep(bytes),
        _ => input.bytes,
    };
    let entries = match file_type {
        _ if is_bundle(plain) => offld_bundler::read_bundle(plain),
        FileType::Text(comment) => offld_bundler::read_text_bundle(plain, comment),
        _ if plain.starts_with(&ELFMAG) => return device_code::bundle_sections(&input.with_bytes(plain)),
        // Only a bundle is ever compressed like this.
        _ if is_bundle(input.bytes) => offld_bundler::read_bundle(plain),
        _ => Ok(Vec::new()),
    };
    Ok(entries.map_err(failure)?.iter().map(|entry| Part { id: entry.id.to_owned(), bytes: entry.bytes }).collect())
}

/// The contents for each of the targets.
fn unbundle<'a>(arguments: &Arguments, store: &'a Store, input: &Input<'a>) -> Result<Vec<Cow<'a, [u8]>>> {
    let parts = read_parts(store, input, arguments.file_type)?;
    let found: Vec<_> = arguments.targets.iter().map(|id| ids::best_match(&parts, id, arguments.mixes_kinds)).collect();
    let missing = arguments.targets.iter().zip(&found).filter(|(_, part)| part.is_none());
    let missing: Vec<_> = missing.map(|(id, _)| id.as_str()).collect();
    if !missing.is_empty() && !arguments.allow_missing_bundles {
        let present: String = parts.iter().map(|part| format!("\n>>> it has {}", part.id)).collect();
        return Err(damaged(input, format!("Can't find bundles for {}{present}", missing.join(" and "))));
    }
    let contents = |(id, part): (&String, Option<&Part<'a>>)| match part {
        _ if !EntryId::parse(id).is_host() => Ok(part.map_or(&[][..], |part| part.bytes).into()),
        _ if parts.is_empty() => Ok(input.bytes.into()),
        _ if input.bytes.starts_with(&ELFMAG) => host_object::without_entries(input).map(Cow::Owned),
        _ => Ok(part.map_or(&[][..], |part| part.bytes).into()),
    };
    arguments.targets.iter().zip(found).map(contents).collect()
}

/// For each of the targets, an archive of all device code in the members of `input` that suits it.
fn unbundle_archive<'a>(arguments: &Arguments, store: &'a Store, input: &Input<'a>) -> Result<Vec<Cow<'a, [u8]>>> {
    if !files::is_archive(input.bytes) {
        return Err(damaged(input, "not an archive"));
    }
    let mut archives = vec![Vec::new(); arguments.targets.len()];
    for member in store.members(input)? {
        let parts = read_parts(store, &member, FileType::Object)?;
        if arguments.check_input_archive {
            ids::refuse_conflicts(parts.iter().map(|part| part.id.as_str())).map_err(|it| damaged(&member, it))?;
        }
        let name = Path::new(OsStr::from_bytes(member.name.member.as_deref().unwrap_or_default()));
        let stem = name.file_stem().unwrap_or_default().to_string_lossy();
        for (id, members) in arguments.targets.iter().zip(&mut archives) {
            for part in parts.iter().filter(|it| it.is_device_code() && ids::suits(&it.id, id, arguments.mixes_kinds)) {
                let extension = if files::is_bitcode(part.bytes) { "bc" } else { "o" };
                members.push((format!("{stem}-{}.{extension}", part.id).replace([':', '/', '\n'], "_"), part.bytes));
            }
        }
    }
    let write = |(id, members): (&String, Vec<_>)| {
        if members.is_empty() && !arguments.allow_missing_bundles {
            return Err(damaged(input, format!("no compatible code object found for the target '{id}'")));
        }
        Ok(archive::write(&members).into())
    };
    arguments.targets.iter().zip(archives).map(write).collect()
}
