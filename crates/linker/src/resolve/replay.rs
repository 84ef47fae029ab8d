//! Replays the command line on one thread, by lld's rules, to choose archive members, definitions and COMDAT groups.
//!
//! The rules depend on order, so they cannot be run in parallel. They are made cheap instead: this pass reads and
//! writes only small integers.

use hashbrown::HashSet;

use super::{Event, Kind, Resolution, Symbol, Uses, provided};
use crate::elf::{Sym, SymbolFields};
use crate::files::{Class, File, Format, Global};
use crate::glob::Glob;
use crate::ids::{FileId, IdVec, NameId};
use crate::names::Names;
use crate::options::{Options, Visibility};
use crate::parallel::filled;

/// When archive members are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extraction {
    InOrder,
    Last,
}

pub(super) fn run(
    options: &Options,
    files: &IdVec<FileId, File<'_>>,
    names: &Names<'_>,
    when: Extraction,
) -> Resolution {
    let symbols = filled(names.text.len(), Symbol::default).into();
    let _span = tracing::info_span!("resolve").entered();
    let resolution = Resolution {
        symbols,
        is_loaded: vec![false; files.len()].into(),
        kept_groups: vec![Vec::new(); files.len()].into(),
        ..Resolution::default()
    };
    let may_extract = when == Extraction::InOrder;
    let mut replay = Replay { options, files, names, resolution, may_extract, pending: Vec::new(), passed: Vec::new() };
    let symbols = &options.symbols;
    symbols
        .undefined
        .iter()
        .chain(&symbols.required)
        .chain(&options.script.externs)
        .for_each(|name| replay.force(name));
    files.ids().skip(1).for_each(|file| replay.visit(file));
    replay.extract_what_is_wanted();
    replay.force_what_options_name();
    replay.finish()
}

struct Replay<'r, 'a> {
    options: &'r Options,
    files: &'r IdVec<FileId, File<'a>>,
    names: &'r Names<'a>,
    resolution: Resolution,
    may_extract: bool,
    /// Loaded files, each with the index of the next of its references to resolve.
    pending: Vec<(FileId, usize)>,
    /// Each file that was visited or loaded, and which of the two.
    passed: Vec<(FileId, bool)>,
}

impl Replay<'_, '_> {
    fn visit(&mut self, file: FileId) {
        match &self.files[file].format {
            Format::Ignored | Format::Internal(_) => {}
            Format::Library(library) => {
                let as_needed = self.files[file].input.flags.as_needed;
                let is_same = |&&mut (other, _): &&mut (FileId, bool)| {
                    self.files[other].library().is_some_and(|other| other.soname == library.soname)
                };
                if let Some((_, all_as_needed)) = self.resolution.libraries.iter_mut().find(is_same) {
                    *all_as_needed &= as_needed;
                    self.passed.push((file, false));
                } else {
                    self.resolution.libraries.push((file, as_needed));
                    self.load_library(file);
                }
            }
            _ if self.files[file].input.flags.lazy => self.offer(file),
            _ => self.load(file),
        }
        self.drain();
    }

    /// Makes a lazy file's definitions known, and loads it if one is wanted already.
    fn offer(&mut self, file: FileId) {
        self.passed.push((file, false));
        for (index, (global, &name)) in self.files[file].globals.iter().zip(&self.names.of_file[file]).enumerate() {
            if !global.class.is_definition() {
                continue;
            }
            let symbol = &mut self.resolution.symbols[name];
            let overrides_common = symbol.kind == Kind::Common && global.class == Class::Defined;
            if (symbol.kind == Kind::Undefined && symbol.uses.contains(Uses::WANTED) && self.may_extract)
                || (overrides_common && self.options.symbols.fortran_common)
            {
                let by = symbol.file;
                return self.extract(file, name, by);
            }
            if symbol.kind <= Kind::Undefined {
                symbol.set(Kind::Lazy, file, index);
            }
        }
    }

    fn extract(&mut self, member: FileId, name: NameId, by: FileId) {
        if !self.resolution.is_loaded[member] {
            let is_backward = self.files[member].input.flags.group < self.files[by].input.flags.group;
            self.resolution.events.push(Event::Extracted { member, name, by, is_backward });
            self.load(member);
        }
    }

    /// Takes a file's groups and definitions now, and leaves its references to [`Self::drain`].
    fn load(&mut self, file: FileId) {
        self.begin(file);
        let (File { globals, signatures, .. }, names) = (&self.files[file], &self.names.of_file[file]);
        let claim = |&signature: &u32| {
            let uses = &mut self.resolution.symbols[names[signature as usize]].uses;
            let is_first = !uses.contains(Uses::GROUP_CLAIMED);
            uses.insert(Uses::GROUP_CLAIMED);
            is_first
        };
        let kept: Vec<bool> = signatures.iter().map(claim).collect();
        let seen = if self.files[file].is_bytecode() { Uses::empty() } else { Uses::IN_OBJECT };
        for (index, (global, &name)) in globals.iter().zip(names).enumerate() {
            if global.class == Class::Mention {
                continue;
            }
            let symbol = &mut self.resolution.symbols[name];
            symbol.uses |= seen;
            symbol.visibility = symbol.visibility.max(global.visibility);
            if global.has_version {
                self.resolution.versioned.push(name);
            }
            if global.group != 0 && !kept[global.group as usize - 1] {
                symbol.uses |= Uses::DISCARDED | Uses::REFERENCED;
                if symbol.kind == Kind::Absent {
                    symbol.set(Kind::Undefined, file, index);
                }
            } else if global.class.is_definition() {
                self.define(name, global, file, index);
            }
        }
        self.resolution.kept_groups[file] = kept;
    }

    fn begin(&mut self, file: FileId) {
        self.resolution.is_loaded[file] = true;
        self.passed.push((file, true));
        self.pending.push((file, 0));
    }

    #[inline]
    fn define(&mut self, name: NameId, global: &Global, file: FileId, index: usize) {
        let kind = match global.class {
            Class::WeakDefined => Kind::Weak,
            Class::Unique => Kind::Unique,
            Class::Common => Kind::Common,
            _ => Kind::Strong,
        };
        let symbol = &mut self.resolution.symbols[name];
        let old = *symbol;
        let wins = match (old.kind, kind) {
            (Kind::Common, Kind::Common) => {
                self.files[file].common_size(index) > self.files[old.file].common_size(old.index as usize)
            }
            // `.symver f, f@@V` leaves both names, and the one with the version counts.
            _ if old.kind == kind && old.file == file => global.has_version,
            (Kind::Weak, Kind::Unique) => false,
            _ => kind > old.kind,
        };
        if wins {
            symbol.set(kind, file, index);
        }
        if old.kind > Kind::Weak && kind > Kind::Weak {
            let (first, second) = ((old.file, old.index), (file, index as u32));
            self.resolution.events.push(Event::Conflict { name, first, second });
        }
        if kind == Kind::Common {
            let alignment = self.resolution.common_alignments.entry(name).or_insert(1);
            *alignment = self.files[file].global_symbol(index).map_or(1, Sym::value).max(*alignment);
        }
    }

    fn load_library(&mut self, file: FileId) {
        self.begin(file);
        for (index, (global, &name)) in self.files[file].globals.iter().zip(&self.names.of_file[file]).enumerate() {
            let symbol = &mut self.resolution.symbols[name];
            match global.class {
                Class::Defined => {
                    symbol.uses |= Uses::IN_LIBRARY | Uses::DEFINED_IN_LIBRARY;
                    if symbol.kind < Kind::Shared && symbol.visibility == Visibility::Default {
                        symbol.set(Kind::Shared, file, index);
                    }
                }
                Class::OldVersion => symbol.uses |= Uses::DEFINED_IN_LIBRARY,
                _ => {}
            }
        }
    }

    /// Resolves pending references depth first, as a recursive linker would, but on a stack of our own.
    fn drain(&mut self) {
        'files: while let Some((file, start)) = self.pending.pop() {
            let library = self.files[file].library();
            let globals = self.files[file].globals[start..].iter().zip(&self.names.of_file[file][start..]);
            for (index, (global, &name)) in
                (start..).zip(globals).filter(|(_, (global, _))| global.class.is_reference())
            {
                let symbol = &mut self.resolution.symbols[name];
                let is_strong = global.class == Class::Undefined;
                symbol.uses |= match library {
                    Some(library) if is_strong && !library.wants_version(index) => Uses::IN_LIBRARY | Uses::WANTED,
                    Some(_) => Uses::IN_LIBRARY,
                    None if is_strong => Uses::REFERENCED | Uses::STRONGLY | Uses::WANTED,
                    None => Uses::REFERENCED,
                };
                // Only the output itself can define a hidden symbol.
                if symbol.kind == Kind::Absent
                    || (symbol.kind == Kind::Shared && symbol.visibility != Visibility::Default)
                {
                    symbol.set(Kind::Undefined, file, index);
                }
                if symbol.kind == Kind::Lazy && symbol.uses.contains(Uses::WANTED) && self.may_extract {
                    let member = symbol.file;
                    self.pending.push((file, index + 1));
                    self.extract(member, name, file);
                    continue 'files;
                }
            }
        }
    }

    /// Treats a name as used by the command line.
    fn force(&mut self, name: &[u8]) {
        if let Some(name) = self.names.find(name) {
            self.resolution.symbols[name].uses |= Uses::FORCED;
            self.want(name);
        }
    }

    fn want(&mut self, name: NameId) {
        let symbol = &mut self.resolution.symbols[name];
        symbol.uses |= Uses::WANTED;
        match *symbol {
            Symbol { kind: Kind::Absent, .. } => symbol.set(Kind::Undefined, FileId::INTERNAL, 0),
            Symbol { kind: Kind::Lazy, file, .. } if self.may_extract => self.extract(file, name, FileId::INTERNAL),
            _ => {}
        }
        self.drain();
    }

    fn extract_what_is_wanted(&mut self) {
        if !std::mem::replace(&mut self.may_extract, true) {
            for name in self.names.text.ids() {
                if self.resolution.symbols[name].uses.contains(Uses::WANTED) {
                    self.want(name);
                }
            }
        }
    }

    fn force_what_options_name(&mut self) {
        let (options, names) = (self.options, self.names);
        provided::entry_name(options).into_iter().for_each(|name| self.force(name));
        for glob in options.symbols.undefined_globs.iter().map(|glob| Glob::new(glob)) {
            let is_known = |&(id, _): &(NameId, _)| self.resolution.symbols[id].kind != Kind::Absent;
            let known: Vec<&[u8]> = names.text.entries().filter(is_known).map(|(_, name)| *name).collect();
            known.into_iter().filter(|name| glob.matches(name)).for_each(|name| self.force(name));
        }
        for name in provided::init_and_fini(options).into_iter().filter_map(|name| names.find(name)) {
            self.resolution.symbols[name].uses |= Uses::FORCED;
        }
        self.force_script_symbols();
        for (name, wrapper, real) in super::redirect::wrapped_names(options, names) {
            let uses = |replay: &Self, name: NameId| replay.resolution.symbols[name].uses;
            if self.resolution.symbols[name].kind != Kind::Absent {
                self.want_like(wrapper, uses(self, name));
            }
            real.into_iter().for_each(|real| self.want_like(name, uses(self, real)));
        }
    }

    /// Loads what a reference with these uses would.
    fn want_like(&mut self, name: NameId, uses: Uses) {
        if uses.contains(Uses::STRONGLY) || !uses.contains(Uses::REFERENCED) && !uses.is_empty() {
            self.want(name);
        }
    }

    /// The value of a `PROVIDE` counts only once its symbol is needed, which another such value may bring about.
    fn force_script_symbols(&mut self) {
        let script = &self.options.script;
        script.for_each_other_expression(|expression| expression.for_each_symbol(&mut |name| self.force(name)));
        let mut done = HashSet::new();
        loop {
            let before = done.len();
            for (index, assignment) in script.assignments.iter().enumerate() {
                let symbol = self.names.find(&assignment.name).map(|name| &self.resolution.symbols[name]);
                if (!assignment.provide || symbol.is_some_and(provided::is_open)) && done.insert(index) {
                    assignment.value.for_each_symbol(&mut |name| self.force(name));
                }
            }
            if done.len() == before {
                return;
            }
        }
    }

    fn finish(mut self) -> Resolution {
        let Resolution { is_loaded, order, objects, versioned, .. } = &mut self.resolution;
        *order = self.passed.iter().filter(|&&(file, loads)| loads == is_loaded[file]).map(|&(file, _)| file).collect();
        let is_object = |&file: &FileId| is_loaded[file] && matches!(self.files[file].format, Format::Object);
        *objects = order.iter().copied().filter(is_object).collect();
        versioned.sort_unstable();
        versioned.dedup();
        self.resolution
    }
}
