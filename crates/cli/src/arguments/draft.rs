//! A command line while it is being read, and the rules that need all of it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use offld_linker::options::{Icf, Policy, Strip, Text};
use offld_linker::{Diagnostics, InputFlags, Options, OutputKind, Request, Source, decode_text};

use super::lexer::{Lexer, Token};
use super::{Invocation, Query, Settings, text};
use crate::options::LinkCommand;
use crate::support::errors::cannot;

/// What the rows of the option table change.
#[derive(Default)]
pub(super) struct Draft {
    pub command: LinkCommand,
    pub settings: Settings,
    pub position: Position,
    pub pending: Pending,
    pub diagnostics: Diagnostics,
}

/// The options that apply to the files after them.
#[derive(Default)]
pub(super) struct Position {
    pub flags: InputFlags,
    pub static_only: bool,
    pub binary: bool,
    pub in_group: bool,
    /// What `--push-state` saved.
    pub saved: Vec<(InputFlags, bool)>,
}

/// Options whose meaning depends on others, which may come later.
#[derive(Default)]
pub(super) struct Pending {
    pub shared: bool,
    pub pie: bool,
    pub relocatable: bool,
    /// Whether undefined symbols in objects are reported, if an option says.
    pub report_in_objects: Option<bool>,
    pub report_in_libraries: Option<bool>,
    pub warn_unresolved: bool,
    /// `--pack-dyn-relocs=relr`, which `-z nopack-relative-relocs` does not cancel.
    pub relr: bool,
    pub texts: Vec<(TextKind, PathBuf)>,
}

/// The kinds of text file that options name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextKind {
    VersionScript,
    DynamicList,
    ExportList,
    RetainedSymbols,
    SymbolOrder,
    Remappings,
}

impl Draft {
    pub fn apply(&mut self, token: Token<'_>) {
        match token {
            Token::File(path) if self.position.binary => self.request(Source::Binary(path.into())),
            Token::File(path) => self.request(Source::File(path.into())),
            Token::Option(argument) => {
                argument.spelling.row.apply(self, &argument);
                argument.into_error().into_iter().for_each(|message| self.diagnostics.add_error(message));
            }
            Token::Warning(message) => self.diagnostics.add_warning(message),
            Token::Error(message) => self.diagnostics.add_error(message),
        }
    }

    pub fn request(&mut self, source: Source) {
        let position = &mut self.position;
        self.command.requests.push(Request { source, flags: position.flags, static_only: position.static_only });
        position.flags.group += u32::from(!position.in_group);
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

    pub fn finish(mut self) -> Invocation {
        let mut text_files = Vec::new();
        // Build systems ask for the version with a whole link line, whose files need not exist.
        if self.settings.query < Some(Query::Version) {
            self.check_combinations();
            self.check_pages();
            self.settle();
            text_files = self.read_texts();
            text_files.extend(self.device_text_files());
        }
        Invocation { command: self.command, settings: self.settings, text_files, diagnostics: self.diagnostics }
    }

    fn check_combinations(&mut self) {
        let Pending { shared, pie, relocatable, .. } = self.pending;
        let Options { symbols, sections, layout, dynamic, .. } = &self.command.options;
        let clashes = [
            (shared && pie, "-shared and -pie"),
            (relocatable && shared, "-r and -shared"),
            (relocatable && pie, "-r and -pie"),
            (relocatable && sections.gdb_index, "-r and --gdb-index"),
            (relocatable && sections.icf != Icf::None, "-r and --icf"),
            (relocatable && symbols.export_dynamic, "-r and --export-dynamic"),
            (relocatable && layout.no_section_headers, "-r and -z nosectionheader"),
            (
                !relocatable && sections.strip == Strip::All && sections.emit_relocations,
                "--strip-all and --emit-relocs",
            ),
        ];
        for (_, names) in clashes.into_iter().filter(|(found, _)| *found) {
            self.diagnostics.add_error(format!("{names} may not be used together"));
        }
        for (names, option) in [(&dynamic.filters, "-F"), (&dynamic.auxiliary, "-f")] {
            if !shared && !names.is_empty() {
                self.diagnostics.add_error(format!("{option} may not be used without -shared"));
            }
        }
    }

    fn check_pages(&mut self) {
        let layout = &self.command.options.layout;
        let paged = !layout.nmagic && !layout.omagic;
        for (size, name) in [(layout.max_page_size, "max-page-size"), (layout.common_page_size, "common-page-size")] {
            if !paged && size.is_some_and(|size| size != 4096) {
                self.diagnostics.add_warning(format!("-z {name} set, but paging disabled by omagic or nmagic"));
            }
        }
        let page_size = layout.max_page_size.unwrap_or(4096).max(1);
        if let Some(base) = layout.image_base.filter(|base| paged && base % page_size != 0) {
            self.diagnostics.add_warning(format!("--image-base: address isn't multiple of page size: {base:#x}"));
        }
    }

    fn settle(&mut self) {
        self.command.ends_in_whole_archive = self.position.flags.whole_archive;
        let (options, pending) = (&mut self.command.options, &self.pending);
        options.kind = match pending {
            Pending { relocatable: true, .. } => OutputKind::Relocatable,
            Pending { shared: true, .. } => OutputKind::Shared,
            Pending { pie: true, .. } => OutputKind::PositionIndependent,
            _ => OutputKind::Executable,
        };
        if pending.relocatable {
            options.sections.strip = Strip::None;
            self.command.requests.iter_mut().for_each(|request| request.static_only = true);
        } else if options.layout.no_section_headers {
            options.sections.strip = Strip::All;
        }
        options.layout.no_relro |= options.layout.omagic;
        options.dynamic.pack_relative = pending.relr || options.dynamic.require_relr_version;
        options.checks.fatal_warnings &= !self.settings.style.no_warnings;
        self.command.lto.no_warnings = self.settings.style.no_warnings;
        options.checks.undefined = pending.undefined_policy(pending.report_in_objects);
        options.checks.undefined_in_libraries = pending.undefined_policy(pending.report_in_libraries);
    }

    fn read_texts(&mut self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (kind, name) in std::mem::take(&mut self.pending.texts) {
            let path = self.locate(kind, &name);
            match text::read(&path) {
                Ok(bytes) => self.store_text(kind, Text { name: name.display().to_string(), bytes }),
                Err(_) if kind == TextKind::VersionScript && !path.exists() => {
                    self.diagnostics.add_error(format!("cannot find version script {}", name.display()));
                }
                Err(error) => self.diagnostics.append(cannot("open", &name, &error)),
            }
            paths.push(path);
        }
        paths
    }

    /// Those that `--offload-linker-arg` names. What is wrong with them is reported by a link that has device code.
    fn device_text_files(&self) -> Vec<PathBuf> {
        let mut device = Self::default();
        if !self.command.offload.linker_arguments.is_empty() {
            Lexer::new(&self.command.offload.linker_arguments).for_each(|token| device.apply(token));
        }
        device
            .pending
            .texts
            .iter()
            .map(|(kind, name)| device.locate(*kind, name))
            .filter(|path| path.exists())
            .collect()
    }

    /// Like linker scripts, version scripts are also looked for where libraries are.
    fn locate(&self, kind: TextKind, name: &Path) -> PathBuf {
        let rooted = |path: &Path| match (&self.command.search.chroot, path.strip_prefix("/")) {
            (Some(root), Ok(relative)) => root.join(relative),
            _ => path.to_owned(),
        };
        let direct = rooted(name);
        if kind != TextKind::VersionScript || direct.exists() {
            return direct;
        }
        let mut candidates = self.command.search.directories.iter().map(|directory| rooted(&directory.join(name)));
        candidates.find(|path| path.exists()).unwrap_or(direct)
    }

    fn store_text(&mut self, kind: TextKind, text: Text) {
        match kind {
            TextKind::VersionScript => self.command.options.symbols.version_scripts.push(text),
            TextKind::DynamicList => self.command.options.symbols.dynamic_lists.push(text),
            TextKind::ExportList => self.command.options.symbols.export_lists.push(text),
            TextKind::RetainedSymbols => self.command.options.symbols.retain = Some(text),
            TextKind::SymbolOrder => self.command.options.sections.symbol_order = Some(text),
            TextKind::Remappings => {
                for (index, line) in decode_text(&text.bytes).split(|&byte| byte == b'\n').enumerate() {
                    let rule = line.trim_ascii();
                    if !rule.is_empty() && !rule.starts_with(b"#") {
                        self.remap(rule, &format!("{}:{}", text.name, index + 1));
                    }
                }
            }
        }
    }
}

impl Pending {
    /// `None` if no option speaks, which leaves the choice to the engine.
    fn undefined_policy(&self, report: Option<bool>) -> Option<Policy> {
        let report = report.or(self.warn_unresolved.then_some(!self.shared))?;
        Some(match (report, self.warn_unresolved) {
            (false, _) => Policy::Ignore,
            (true, true) => Policy::Warn,
            (true, false) => Policy::Error,
        })
    }
}
