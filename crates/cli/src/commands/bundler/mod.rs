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
use offld_bundler::{Compression, EntryId, EntryRequest, NewBundleEntry, Pieces, StoredBundle, is_bundle, total_size};
use offld_linker::{Diagnostics, Input, Result, Store};

use self::archive::ArchiveMember;
use self::arguments::{BundlerArguments, FileType};
use self::deferred::DeferredInputs;
use crate::commands::linker;
use crate::process::{messages, pool};
use crate::repack::device_code::{self, Part};
use crate::support::elf::strip::is_code_object;
use crate::support::errors::{damaged, locate};
use crate::support::{files, output};

/// Runs the tool with the arguments after the program's name.
pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    messages::conclude(run(arguments))
}

fn run(words: &[OsString]) -> Result<()> {
    let Some(arguments) = BundlerArguments::read(words)? else { return Ok(()) };
    let store = Store::default();
    let inputs = arguments.inputs.iter().map(|path| files::open(&store, path)).collect::<Result<Vec<_>>>()?;
    if arguments.list {
        list(&arguments, &store, &inputs[0])
    } else if arguments.unbundle {
        write_entries(&arguments, &store, &inputs[0])
    } else {
        write_bundle(&arguments, &store, inputs)
    }
}

fn list<'a>(arguments: &BundlerArguments, store: &'a Store, input: &Input<'a>) -> Result<()> {
    let parts = read_parts(store, input, arguments.file_type)?;
    let lines: String = parts.iter().map(|part| format!("{}\n", part.id)).collect();
    messages::print(lines.as_bytes())
}

fn write_entries<'a>(arguments: &BundlerArguments, store: &'a Store, input: &Input<'a>) -> Result<()> {
    let contents = match arguments.file_type {
        FileType::Archive => unbundle_archive(arguments, store, input)?,
        _ => unbundle(arguments, store, input)?,
    };
    for (path, bytes) in arguments.outputs.iter().zip(contents) {
        output::write_file(path, &bytes)?;
    }
    store.check_whole()
}

fn write_bundle<'a>(arguments: &BundlerArguments, store: &'a Store, mut inputs: Vec<Input<'a>>) -> Result<()> {
    let path = &arguments.outputs[0];
    if let Some(deferred) = DeferredInputs::find(arguments, &inputs)? {
        if deferred.hand_over(arguments)? {
            return output::write_file(path, &[]);
        }
        deferred.link(&mut inputs, path, store)?;
    }
    let bundle = bundle(arguments, &inputs)?;
    store.check_whole()?;
    output::write_file(path, &bundle)
}

fn bundle(arguments: &BundlerArguments, inputs: &[Input<'_>]) -> Result<Vec<u8>> {
    let ids = ids::to_write(&arguments.targets);
    let host = ids.iter().position(|id| EntryId::parse(id).is_host()).map(|index| &inputs[index]);
    let mut entries: Vec<_> =
        ids.into_iter().zip(inputs).map(|(id, input)| NewBundleEntry::new(id, input.bytes)).collect();
    if let Some(host) = host
        && arguments.file_type == FileType::Object
        && host.bytes.starts_with(&ELFMAG)
    {
        // Sections stay plain under -compress, as clang's tool leaves them.
        return host_object::with_entries(host, &entries);
    }
    let mut compression = arguments.compression()?;
    if inputs.iter().any(|input| is_code_object(input.bytes)) {
        compression = with_offld_flags(compression)?;
    }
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

fn compress(arguments: &BundlerArguments, plain: &Pieces<'_>, settings: Compression) -> Result<Vec<u8>> {
    // DeferredInputs links have started a pool already.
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
    let mut plain = input.bytes;
    if is_bundle(input.bytes) {
        let stored = StoredBundle::at(input.bytes, 0).map_err(failure)?;
        if let Cow::Owned(bytes) = stored.unpack().map_err(failure)?.bytes {
            plain = store.keep(bytes);
        }
    }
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
fn unbundle<'a>(arguments: &BundlerArguments, store: &'a Store, input: &Input<'a>) -> Result<Vec<Cow<'a, [u8]>>> {
    let parts = read_parts(store, input, arguments.file_type)?;
    let mut found = Vec::new();
    let mut missing = Vec::new();
    for id in &arguments.targets {
        let request = EntryRequest::new(id, arguments.hip_openmp_compatible);
        match request.best_match(parts.iter().map(|part| part.id.as_str())) {
            Some(index) => found.push(parts[index].bytes),
            None => {
                found.push(&[]);
                missing.push(id.as_str());
            }
        }
    }
    if !missing.is_empty() && !arguments.allow_missing_bundles {
        let present: String = parts.iter().map(|part| format!("\n>>> it has {}", part.id)).collect();
        return Err(damaged(input, format!("Can't find bundles for {}{present}", missing.join(" and "))));
    }
    let mut contents = Vec::new();
    for (id, bytes) in arguments.targets.iter().zip(found) {
        let is_host = EntryId::parse(id).is_host();
        if is_host && parts.is_empty() {
            // A file that is no bundle is the host's.
            contents.push(Cow::Borrowed(input.bytes));
        } else if is_host && input.bytes.starts_with(&ELFMAG) {
            contents.push(Cow::Owned(host_object::without_entries(input)?));
        } else {
            contents.push(Cow::Borrowed(bytes));
        }
    }
    Ok(contents)
}

/// For each of the targets, an archive of all device code in the members of `input` that suits it.
fn unbundle_archive<'a>(
    arguments: &BundlerArguments,
    store: &'a Store,
    input: &Input<'a>,
) -> Result<Vec<Cow<'a, [u8]>>> {
    if !files::is_archive(input.bytes) {
        return Err(damaged(input, "not an archive"));
    }
    let mut archives = Vec::new();
    archives.resize_with(arguments.targets.len(), Vec::new);
    for member in store.members(input)? {
        let parts = read_parts(store, &member, FileType::Object)?;
        if arguments.check_input_archive {
            ids::refuse_conflicts(parts.iter().map(|part| part.id.as_str())).map_err(|it| damaged(&member, it))?;
        }
        let name = Path::new(OsStr::from_bytes(member.name.member.as_deref().unwrap_or_default()));
        let stem = name.file_stem().unwrap_or_default().to_string_lossy();
        for (id, members) in arguments.targets.iter().zip(&mut archives) {
            let request = EntryRequest::new(id, arguments.hip_openmp_compatible);
            for part in parts.iter().filter(|part| part.is_device_code() && request.accepts(&part.id)) {
                let extension = if files::is_bitcode(part.bytes) { "bc" } else { "o" };
                let name = format!("{stem}-{}.{extension}", part.id).replace([':', '/', '\n'], "_");
                members.push(ArchiveMember { name, bytes: part.bytes });
            }
        }
    }
    let mut contents = Vec::new();
    for (id, members) in arguments.targets.iter().zip(archives) {
        if members.is_empty() && !arguments.allow_missing_bundles {
            return Err(damaged(input, format!("no compatible code object found for the target '{id}'")));
        }
        contents.push(Cow::Owned(archive::write(&members)));
    }
    Ok(contents)
}
