//! Turns the command line's requests into inputs: finds libraries, maps files, opens archives and reads scripts.
//!
//! Files are opened in parallel. Scripts are then read in order on one thread, as each can change what follows.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::file::is_shared_library;
use super::object_file::dependent_libraries;
use super::request::{Request, Search, Source};
use super::search::FileFinder;
use super::sequence::{ArchiveMention, InputSequence, OpenArchives};
use super::store::Store;
use super::{archive, binary, dependencies};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::input::{Input, InputFlags};
use crate::base::parallel::Traced;
use crate::options::Options;
use crate::script::{Script, ScriptLoader, parse_assignment, parse_script};

/// How deep scripts may name other scripts.
const MAXIMUM_NESTING: usize = 64;
// Scripts that each name the next one twice would otherwise be read for ever.
const MAXIMUM_SCRIPTS: usize = 1 << 16;
const MAXIMUM_SCRIPT_BYTES: usize = 256 << 20;

/// Finds and maps the inputs, replaces archives by their members, and reads linker scripts into `options`.
/// A script's `OUTPUT` sets `options.output` if that is empty. Fat objects (offload bundles) come back as they are.
pub fn load<'a>(
    store: &'a Store,
    requests: &[Request],
    search: &Search,
    options: &mut Options,
) -> Result<Vec<Input<'a>>> {
    let _span = tracing::info_span!("load").entered();
    let mut loader = InputLoader {
        store,
        finder: FileFinder::new(search, options.is_gnu()),
        archives: OpenArchives::default(),
        inputs: InputSequence::default(),
        open_scripts: Vec::new(),
        scripts_read: 0,
        script_bytes: 0,
        reads_binary: false,
        follows_pragmas: !search.no_dependent_libraries && !options.is_relocatable(),
    };
    let opened: Vec<_> = requests.par_iter().traced().map(|request| loader.open(request).ok()).collect();
    loader.finder.use_default_directories();
    let has_script = requests.iter().any(|request| matches!(request.source, Source::Script(_)));
    let last_default = requests.iter().rposition(|request| matches!(request.source, Source::DefaultScript(_)));
    let mut diagnostics = Diagnostics::default();
    let mut script = std::mem::take(&mut options.script);
    for (index, (request, opened)) in requests.iter().zip(opened).enumerate() {
        let result = match (&request.source, opened) {
            (Source::DefaultScript(_), _) if has_script || Some(index) != last_default => Ok(()),
            (Source::File(path), _) if loader.reads_binary => {
                let opened = loader.open_binary(&loader.finder.locate(path), path, request.flags);
                opened.and_then(|opened| loader.add(opened, request, &mut script))
            }
            (Source::Assignment(text), _) => parse_assignment(text, &mut script),
            (_, Some(opened)) => loader.add(opened, request, &mut script),
            // What failed may succeed now, in a directory that a script has added.
            (_, None) => loader.open(request).and_then(|opened| loader.add(opened, request, &mut script)),
        };
        if let Err(errors) = result {
            diagnostics.append(errors);
        }
    }
    if let Some(output) = &script.output
        && options.output.as_os_str().is_empty()
    {
        options.output = OsStr::from_bytes(output).into();
    }
    script.apply_overwrites();
    options.sections.force_group_allocation |= script.dissolves_groups;
    options.script = script;
    diagnostics.check()?;
    let mut inputs = loader.inputs.finish();
    dependencies::add(store, &loader.finder, options, &mut inputs);
    Ok(inputs)
}

enum OpenedFile<'a> {
    Inputs {
        inputs: Vec<Input<'a>>,
        /// What their `#pragma comment(lib)` asks for.
        libraries: Vec<&'a [u8]>,
    },
    /// One whose members are lazy.
    Archive(ArchiveMention<'a>),
    Script(Input<'a>),
}

struct InputLoader<'a, 's> {
    store: &'a Store,
    finder: FileFinder<'s>,
    archives: OpenArchives<'a>,
    inputs: InputSequence<'a>,
    open_scripts: Vec<PathBuf>,
    scripts_read: usize,
    script_bytes: usize,
    /// Whether a script's `TARGET(binary)` is in force.
    reads_binary: bool,
    /// `-r` leaves the libraries of `#pragma comment(lib)` to the final link.
    follows_pragmas: bool,
}

impl<'a> InputLoader<'a, '_> {
    fn open(&self, request: &Request) -> Result<OpenedFile<'a>> {
        let flags = request.flags;
        match &request.source {
            Source::File(path) => self.open_file(&self.finder.locate(path), flags),
            Source::Library(name) => {
                let path = self.finder.library(name, request.static_only)?;
                self.open_file(&path, InputFlags { searched: true, ..flags })
            }
            Source::Script(path) | Source::DefaultScript(path) => {
                self.map(&self.finder.script(path)?).map(OpenedFile::Script)
            }
            Source::Binary(path) => self.open_binary(&self.finder.locate(path), path, flags),
            Source::Assignment(_) => Ok(OpenedFile::Inputs { inputs: Vec::new(), libraries: Vec::new() }),
        }
    }

    /// The symbols of the data are made from `name`.
    fn open_binary(&self, path: &Path, name: &Path, flags: InputFlags) -> Result<OpenedFile<'a>> {
        let input = self.map(path)?;
        let object = self.store.keep(binary::wrap(name, input.bytes)?);
        let inputs = vec![Input { flags, ..input.with_bytes(object) }];
        Ok(OpenedFile::Inputs { inputs, libraries: Vec::new() })
    }

    fn map(&self, path: &Path) -> Result<Input<'a>> {
        let path = self.finder.remap(path);
        self.store.open(path).map_err(|error| Diagnostics::io(format_args!("cannot open {}", path.display()), &error))
    }

    fn open_file(&self, path: &Path, flags: InputFlags) -> Result<OpenedFile<'a>> {
        if !flags.whole_archive
            && let Some(mention) = self.archives.find(path, flags)
        {
            return Ok(OpenedFile::Archive(mention));
        }
        let input = Input { flags, ..self.map(path)? };
        if archive::is_archive(input.bytes) {
            let members = self.store.members(&input)?;
            if flags.whole_archive {
                return Ok(OpenedFile::Inputs { inputs: members, libraries: Vec::new() });
            }
            return Ok(OpenedFile::Archive(self.archives.add(path, members, flags)));
        }
        if !is_binary(input.bytes) {
            return Ok(OpenedFile::Script(input));
        }
        let is_asked = !flags.lazy && self.follows_pragmas;
        let libraries = if is_asked { dependent_libraries(input.bytes) } else { Vec::new() };
        Ok(OpenedFile::Inputs { inputs: vec![input], libraries })
    }

    fn add(&mut self, opened: OpenedFile<'a>, request: &Request, script: &mut Script) -> Result<()> {
        let (inputs, libraries) = match opened {
            OpenedFile::Script(input) => return self.read_script(&input, request, script),
            OpenedFile::Archive(mention) => {
                self.inputs.add_archive(mention);
                return Ok(());
            }
            OpenedFile::Inputs { inputs, libraries } => (inputs, libraries),
        };
        let Some(first) = inputs.first().map(|input| input.name.clone()) else { return Ok(()) };
        if request.static_only && is_shared_library(inputs[0].bytes) {
            return Err(Diagnostics::error(format!("attempted static link of dynamic object {first}")));
        }
        self.inputs.add_files(inputs);
        for name in libraries.into_iter().map(OsStr::from_bytes) {
            let path = self.finder.dependent_library(name, request.static_only).ok_or_else(|| {
                let name = name.display();
                Diagnostics::error(format!("{first}: unable to find library from dependent library specifier: {name}"))
            })?;
            match self.open_file(&path, InputFlags { searched: true, whole_archive: false, ..request.flags })? {
                OpenedFile::Inputs { inputs, .. } => self.inputs.add_files(inputs),
                OpenedFile::Archive(mention) => self.inputs.add_archive(mention),
                OpenedFile::Script(input) => self.read_script(&input, request, script)?,
            }
        }
        Ok(())
    }

    fn read_script(&mut self, input: &Input<'_>, request: &Request, script: &mut Script) -> Result<()> {
        let path = &*input.name.path;
        if self.open_scripts.iter().any(|open| open == path) {
            return Err(Diagnostics::error(format!("{}: there is a cycle in linker script inputs", input.name)));
        }
        if self.open_scripts.len() == MAXIMUM_NESTING {
            return Err(Diagnostics::error(format!("{}: scripts are nested over {MAXIMUM_NESTING} deep", input.name)));
        }
        self.count_script(input)?;
        self.open_scripts.push(path.to_owned());
        let mut reading = ScriptReading { loader: self, request, path };
        let result = parse_script(&input.name.to_string(), input.bytes, script, &mut reading);
        self.open_scripts.pop();
        result
    }

    fn count_script(&mut self, input: &Input<'_>) -> Result<()> {
        self.scripts_read += 1;
        self.script_bytes += input.bytes.len();
        if self.scripts_read > MAXIMUM_SCRIPTS || self.script_bytes > MAXIMUM_SCRIPT_BYTES {
            return Err(Diagnostics::error(format!(
                "{}: read as a linker script, it is past the limit of {MAXIMUM_SCRIPTS} scripts and {} MiB in all",
                input.name,
                MAXIMUM_SCRIPT_BYTES >> 20
            )));
        }
        Ok(())
    }
}

/// The loader while it reads one script.
struct ScriptReading<'r, 'a, 's> {
    loader: &'r mut InputLoader<'a, 's>,
    request: &'r Request,
    path: &'r Path,
}

impl ScriptLoader for ScriptReading<'_, '_, '_> {
    fn add_input(
        &mut self,
        name: &[u8],
        location: &str,
        included: Option<&str>,
        as_needed: bool,
        script: &mut Script,
    ) -> Result<()> {
        let Request { flags, static_only, .. } = *self.request;
        let naming_script = match included {
            Some(included) => self.loader.finder.script(Path::new(included))?,
            None => self.path.to_owned(),
        };
        let (path, searched) = self.loader.finder.script_input(name, &naming_script, location, static_only)?;
        let flags = InputFlags { as_needed: as_needed || flags.as_needed, searched, ..flags };
        let opened = if self.loader.reads_binary {
            self.loader.open_binary(&path, Path::new(OsStr::from_bytes(name)), flags)?
        } else {
            self.loader.open_file(&path, flags)?
        };
        self.loader.add(opened, self.request, script)
    }

    fn set_binary(&mut self, is_binary: bool) {
        self.loader.reads_binary = is_binary;
    }

    fn add_directory(&mut self, name: &[u8]) {
        self.loader.finder.add_directory(Path::new(OsStr::from_bytes(name)));
    }

    fn include(&mut self, name: &[u8]) -> Result<Vec<u8>> {
        let path = self.loader.finder.script(Path::new(OsStr::from_bytes(name)))?;
        let input = self.loader.map(&path)?;
        self.loader.count_script(&input)?;
        Ok(input.bytes.to_vec())
    }
}

/// Whether a file is no script. Empty files count, as clang passes them for objects without device code.
fn is_binary(bytes: &[u8]) -> bool {
    let magics: [&[u8]; 5] = [b"\x7fELF", b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"];
    bytes.first().is_none_or(|&first| first == 0x7f) || magics.iter().any(|magic| bytes.starts_with(magic))
}
