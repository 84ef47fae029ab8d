//! A command line while it is being read.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use offld_linker::options::Flavor;
use offld_linker::{Diagnostics, InputFlags, Request, Source};

use crate::options::{LinkCommand, Query, Settings};

/// What the rows of the option table change.
#[derive(Default)]
pub(super) struct ParseState {
    pub command: LinkCommand,
    pub settings: Settings,
    pub position: PositionalOptions,
    pub pending: PendingOptions,
    pub diagnostics: Diagnostics,
}

/// The options that apply to the files after them.
#[derive(Default)]
pub(super) struct PositionalOptions {
    pub flags: InputFlags,
    pub static_only: bool,
    pub binary: bool,
    pub in_group: bool,
    /// How many groups are open inside that one, which GNU ld allows.
    pub inner_groups: u32,
    pub pushed: Vec<PushedState>,
}

/// What `--push-state` saves.
pub(super) struct PushedState {
    pub as_needed: bool,
    pub copy_needed: bool,
    pub whole_archive: bool,
    pub static_only: bool,
}

/// Options whose meaning depends on others, which may come later.
#[derive(Default)]
pub(super) struct PendingOptions {
    pub shared: bool,
    pub pie: bool,
    pub relocatable: bool,
    /// Whether undefined symbols in objects are reported, if an option says.
    pub report_in_objects: Option<bool>,
    pub report_in_libraries: Option<bool>,
    pub warn_unresolved: bool,
    /// `--pack-dyn-relocs=relr`, which `-z nopack-relative-relocs` does not cancel.
    pub relr: bool,
    pub texts: Vec<TextFile>,
    pub stack_warning: StackWarning,
    pub stack_is_error: bool,
    pub warn_writable_code: Option<bool>,
    pub writable_code_is_error: bool,
}

/// When an executable stack is reported.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum StackWarning {
    Never,
    #[default]
    ForObjects,
    Always,
}

/// A text file that an option names. It is read last, as `-L` and `--chroot` may follow it.
pub(super) struct TextFile {
    pub kind: TextKind,
    pub name: PathBuf,
}

/// The kinds of text file that options name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextKind {
    VersionScript,
    DynamicList,
    ExportList,
    RetainedSymbols,
    SymbolOrder,
    CallGraph,
    Remappings,
}

impl ParseState {
    pub fn is_gnu(&self) -> bool {
        self.command.options.flavor == Flavor::Gnu
    }

    pub fn ask(&mut self, query: Query) {
        self.settings.query = self.settings.query.max(Some(query));
    }

    /// Adds an input, under the positional options that are in force.
    pub fn request(&mut self, source: Source) {
        let position = &mut self.position;
        self.command.requests.push(Request { source, flags: position.flags, static_only: position.static_only });
        // Outside `--start-group`, each file is a group of its own.
        if !position.in_group {
            position.flags.group += 1;
        }
    }

    pub fn request_text(&mut self, kind: TextKind, name: PathBuf) {
        self.pending.texts.push(TextFile { kind, name });
    }

    /// Adds `glob=file`, if `rule` has that form.
    pub fn remap(&mut self, rule: &[u8], place: &str) {
        match rule.split(|&byte| byte == b'=').collect::<Vec<_>>()[..] {
            [glob, file] if !glob.is_empty() && !file.is_empty() => {
                self.command.search.remap.push((glob.to_vec(), OsStr::from_bytes(file).into()));
            }
            _ => self.diagnostics.add_error(format!("{place}: parse error, not 'from-glob=to-file'")),
        }
    }
}
