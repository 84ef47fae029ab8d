//! One run of a code generator, and how it travels to a child process and back.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Write};

use offld_linker::SymbolResolution;
use serde::{Deserialize, Serialize};

use crate::options::Distribution;

/// One file of bitcode, or of GCC's bytecode.
#[derive(Clone, Debug)]
pub(crate) struct Module<'a> {
    /// What errors call it.
    pub name: String,
    pub bytes: Cow<'a, [u8]>,
    /// Its global symbols, defined or not. A definition that is not listed is kept.
    pub symbols: Vec<(&'a [u8], SymbolResolution)>,
}

/// What the generated code will be linked into, numbered as the plugin interface numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum OutputFileType {
    Relocatable = 0,
    Executable = 1,
    Shared = 2,
    PositionIndependent = 3,
}

/// The ways to generate code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Route {
    LlvmPlugin,
    GccPlugin,
    /// `clang -cc1`.
    Compiler,
    /// The same before LLVM 17, which links bitcode into source files only.
    OldCompiler,
    /// `clang -cc1` on one module that is optimized already, as bitcode or as text.
    Part,
}

/// All that decides the generated code, apart from the modules.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub route: Route,
    /// The plugin or the compiler.
    pub program: OsString,
    /// Tells the builds of that program apart, and the contents of the files that the arguments name.
    pub fingerprint: String,
    /// Plugin options, or arguments of `clang -cc1`.
    pub arguments: Vec<OsString>,
    pub triple: String,
    pub output_file_type: OutputFileType,
    /// The result is the link's whole output, as `--lto-emit-llvm` and `--lto-emit-asm` ask.
    pub is_final: bool,
    /// What the generator's intermediate files are named after, if it keeps any.
    pub side_files: Option<OsString>,
    /// The objects and messages are all that the job gives, and they depend on nothing but its description.
    #[serde(skip)]
    pub is_cacheable: bool,
    /// Where the line of its own link says that it is to run.
    #[serde(skip)]
    pub distribution: Distribution,
}

/// One run of a code generator.
#[derive(Clone, Debug)]
pub(crate) struct Job<'a> {
    /// What errors and progress call it: its target.
    pub label: String,
    pub recipe: Recipe,
    pub modules: Vec<Module<'a>>,
}

/// What a job gave.
#[derive(Clone, Debug, Default)]
pub(crate) struct Generated {
    pub objects: Vec<Vec<u8>>,
    /// The warnings that a plugin gave.
    pub warnings: String,
    /// All else that the generator printed, such as optimization remarks.
    pub remarks: String,
}

type Resolutions<'a> = Vec<Vec<(&'a [u8], SymbolResolution)>>;

impl<'a> Job<'a> {
    /// The recipe and the resolutions as bytes. With the modules' contents, they decide the result.
    pub fn description(&self) -> io::Result<Vec<u8>> {
        let resolutions: Vec<_> = self.modules.iter().map(|module| &module.symbols).collect();
        postcard::to_stdvec(&(&self.recipe, resolutions)).map_err(io::Error::other)
    }

    pub fn write(&self, output: &mut impl Write) -> io::Result<()> {
        write_frame(output, &self.description()?)?;
        for module in &self.modules {
            write_frame(output, module.name.as_bytes())?;
            write_frame(output, &module.bytes)?;
        }
        Ok(())
    }

    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let frames = read_frames(bytes)?;
        let (description, files) = frames.split_first()?;
        let (recipe, resolutions): (Recipe, Resolutions<'a>) = postcard::from_bytes(description).ok()?;
        let modules = files.chunks_exact(2).zip(resolutions).map(|(file, symbols)| Module {
            name: String::from_utf8_lossy(file[0]).into_owned(),
            bytes: Cow::Borrowed(file[1]),
            symbols,
        });
        Some(Self { label: String::new(), recipe, modules: modules.collect() })
    }
}

impl Generated {
    /// The first frame holds the warnings, and then any remarks after a NUL. Each other frame is an object.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut messages = self.warnings.clone();
        if !self.remarks.is_empty() {
            messages.extend(["\0", &self.remarks]);
        }
        let mut bytes = Vec::new();
        write_frame(&mut bytes, messages.as_bytes())?;
        for object in &self.objects {
            write_frame(&mut bytes, object)?;
        }
        Ok(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let frames = read_frames(bytes)?;
        let (messages, objects) = frames.split_first()?;
        let objects = objects.iter().map(|object| object.to_vec()).collect();
        let messages = String::from_utf8_lossy(messages);
        let (warnings, remarks) = messages.split_once('\0').unwrap_or((&messages, ""));
        Some(Self { objects, warnings: warnings.to_owned(), remarks: remarks.to_owned() })
    }
}

/// Writes a 64-bit length, then the bytes.
pub(crate) fn write_frame(output: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    output.write_all(&(bytes.len() as u64).to_le_bytes())?;
    output.write_all(bytes)
}

pub(crate) fn read_frames(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut frames = Vec::new();
    while !bytes.is_empty() {
        let (length, rest) = bytes.split_first_chunk()?;
        let (frame, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
        frames.push(frame);
        bytes = rest;
    }
    Some(frames)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Both are stored in caches, so they change only with the cache's format.
    #[test]
    fn descriptions_and_results_keep_their_encoding() {
        let recipe = Recipe {
            route: Route::Compiler,
            program: "p".into(),
            fingerprint: "f".into(),
            arguments: vec!["a".into()],
            triple: "t".into(),
            output_file_type: OutputFileType::Shared,
            is_final: false,
            side_files: None,
            is_cacheable: true,
            distribution: Distribution::default(),
        };
        let symbols = vec![(&b"x"[..], SymbolResolution::Internal), (b"y", SymbolResolution::Redefined)];
        let job = Job {
            label: "l".into(),
            recipe,
            modules: vec![Module { name: "m".into(), bytes: Cow::default(), symbols }],
        };
        assert_eq!(job.description().unwrap(), b"\x02\0\x01p\x01f\x01\0\x01a\x01t\x02\0\0\x01\x02\x01x\x04\x01y\x07");

        let stored = Generated::from_bytes(b"\x01\0\0\0\0\0\0\0w\x02\0\0\0\0\0\0\0ob").unwrap();
        assert_eq!((&stored.warnings[..], stored.objects), ("w", vec![b"ob".to_vec()]));
    }
}
