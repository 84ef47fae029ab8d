//! Replays the command line on one thread, by lld's rules, to choose archive members, definitions and COMDAT groups.
//!
//! The rules depend on order, so they cannot be run in parallel. They are made cheap instead: this pass reads and
//! writes only small integers.
//!
//! GNU ld never goes back to an earlier archive, so a later file that has the name supplies it. A link that acts as GNU
//! ld is replayed by that rule first, and by lld's if that leaves a name undefined or defined twice.

use hashbrown::HashSet;

use super::linker_defined::{self, entry_name, init_and_fini};
use super::names::NameTable;
use super::redirect::{WrappedName, wrapped_names};
use super::resolution::{GlobalIndex, LoadedLibrary, Resolution, ResolutionEvent, Symbol, SymbolKind, SymbolUses};
use crate::base::elf::{self, Sym, SymbolFields, Visibility};
use crate::base::glob::Glob;
use crate::base::ids::{FileId, Id, IdVec, NameId};
use crate::base::parallel::filled;
use crate::base::prefetch;
use crate::input::{FileFormat, GlobalSymbol, InputFile, SymbolClass};
use crate::options::Options;

/// When archive members are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extraction {
    /// As the command line reaches them.
    InOrder,
    /// After all other files, for the names that are still undefined.
    Last,
}

pub(super) fn run(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    when: Extraction,
) -> Resolution {
    if options.is_gnu() && when == Extraction::InOrder {
        let forward = replay(options, files, names, when, true);
        if forward.is_sound() {
            return forward.finish();
        }
    }
    replay(options, files, names, when, false).finish()
}

fn replay<'r, 'a>(
    options: &'r Options,
    files: &'r IdVec<FileId, InputFile<'a>>,
    names: &'r NameTable<'a>,
    when: Extraction,
    is_forward: bool,
) -> Replay<'r, 'a> {
    let symbols = filled(names.text.len(), Symbol::default).into();
    let _span = tracing::info_span!("resolve").entered();
    let resolution = Resolution {
        symbols,
        is_loaded: vec![false; files.len()].into(),
        kept_groups: vec![Vec::new(); files.len()].into(),
        ..Resolution::default()
    };
    let may_extract = when == Extraction::InOrder;
    let mut replay = Replay {
        options,
        files,
        names,
        resolution,
        may_extract,
        pending: Vec::new(),
        visits: Vec::new(),
        is_forward,
        group: 0,
        passed: Vec::new(),
        backward: Vec::new(),
    };
    for name in options.symbols.undefined.iter().chain(&options.symbols.required).chain(&options.script.externs) {
        replay.force(name);
    }
    // The first file is the internal one.
    for file in files.ids().skip(1) {
        if let Some((next, names)) = files.get(file.index() + 1).zip(names.of_file.get(file.index() + 1)) {
            prefetch::all(&next.globals);
            prefetch::all(&next.signatures);
            prefetch::all(names);
        }
        replay.visit(file);
    }
    if when == Extraction::Last {
        replay.extract_all_wanted();
    }
    replay.recall_passed();
    replay.force_what_options_name();
    replay
}

struct Replay<'r, 'a> {
    options: &'r Options,
    files: &'r IdVec<FileId, InputFile<'a>>,
    names: &'r NameTable<'a>,
    resolution: Resolution,
    may_extract: bool,
    /// For each loaded file whose references are not all resolved, the next one.
    pending: Vec<GlobalIndex>,
    visits: Vec<FileVisit>,
    /// Whether GNU ld's rule holds.
    is_forward: bool,
    /// Under that rule, the group of the file that the command line has reached. Archives of earlier ones are closed.
    group: u32,
    /// The offers of closed archives that a later archive has repeated.
    passed: Vec<(NameId, GlobalIndex)>,
    /// The names that only a closed archive had when they were wanted.
    backward: Vec<NameId>,
}

/// Whether GNU ld has left a member's archive behind when it reaches `group`.
fn is_closed(member: &InputFile<'_>, group: u32) -> bool {
    member.input.flags.group.max(member.input.flags.last_group) < group
}

/// A member that is extracted is visited twice: where it stands, and when it is loaded.
struct FileVisit {
    file: FileId,
    loads: bool,
}

impl Replay<'_, '_> {
    fn visit(&mut self, file: FileId) {
        if self.is_forward {
            self.group = self.files[file].input.flags.group;
        }
        match &self.files[file].format {
            FileFormat::Ignored | FileFormat::Internal(_) => {}
            FileFormat::Library(_) if self.files[file].input.flags.indirect => self.visit_indirect_library(file),
            FileFormat::Library(library) => self.visit_library(file, &library.soname),
            _ if self.files[file].input.flags.lazy => self.add_lazy_symbols(file),
            _ => self.load(file),
        }
        self.resolve_references();
    }

    /// Only the first library of each soname is loaded.
    fn visit_library(&mut self, file: FileId, soname: &[u8]) {
        let as_needed = self.files[file].input.flags.as_needed;
        let has_soname = |other: FileId| self.files[other].library().is_some_and(|other| other.soname == soname);
        if let Some(earlier) = self.resolution.libraries.iter_mut().find(|library| has_soname(library.file)) {
            earlier.as_needed &= as_needed;
            self.visits.push(FileVisit { file, loads: false });
        } else {
            self.resolution.libraries.push(LoadedLibrary { file, as_needed });
            self.load_library(file);
        }
    }

    /// The library will be in the process, so the program exports what it uses or defines.
    fn visit_indirect_library(&mut self, file: FileId) {
        self.visits.push(FileVisit { file, loads: false });
        for (global, &name) in self.files[file].globals.iter().zip(&self.names.of_file[file]) {
            if global.class == SymbolClass::Defined || global.class.is_reference() {
                self.resolution.symbols[name].uses |= SymbolUses::IN_LIBRARY;
            }
        }
    }

    /// Makes a lazy file's definitions known, and loads it if one is wanted already.
    fn add_lazy_symbols(&mut self, file: FileId) {
        self.visits.push(FileVisit { file, loads: false });
        for (index, (global, &name)) in self.files[file].globals.iter().zip(&self.names.of_file[file]).enumerate() {
            if !global.class.is_definition() {
                continue;
            }
            let symbol = &mut self.resolution.symbols[name];
            let overrides_common = symbol.kind == SymbolKind::Common && global.class == SymbolClass::Defined;
            let is_wanted = symbol.kind == SymbolKind::Undefined && symbol.uses.contains(SymbolUses::WANTED);
            // GNU ld does not let a function replace a common symbol.
            let is_function = || self.files[file].global_symbol(index).is_some_and(|new| new.kind() == elf::STT_FUNC);
            let takes_common = || self.options.symbols.fortran_common && !(self.options.is_gnu() && is_function());
            if (is_wanted && self.may_extract) || (overrides_common && takes_common()) {
                let by = symbol.file;
                return self.extract(file, name, by);
            }
            if symbol.kind <= SymbolKind::Undefined {
                symbol.set(SymbolKind::Lazy, file, index);
            } else if self.is_forward
                && symbol.kind == SymbolKind::Lazy
                && is_closed(&self.files[symbol.file], self.group)
            {
                self.passed.push((name, GlobalIndex { file: symbol.file, index: symbol.index as usize }));
                symbol.set(SymbolKind::Lazy, file, index);
            }
        }
    }

    /// What options name is looked for in all archives, and the first that has it supplies it.
    fn recall_passed(&mut self) {
        self.group = 0;
        while let Some((name, GlobalIndex { file, index })) = self.passed.pop() {
            let symbol = &mut self.resolution.symbols[name];
            if symbol.kind == SymbolKind::Lazy {
                symbol.set(SymbolKind::Lazy, file, index);
            }
        }
    }

    /// Whether leaving closed archives alone has cost no definition and made no duplicate.
    fn is_sound(&self) -> bool {
        let is_common =
            |global: GlobalIndex| self.files[global.file].globals[global.index].class == SymbolClass::Common;
        let is_duplicate = |event: &ResolutionEvent| match *event {
            ResolutionEvent::Conflict { first, second, .. } => {
                first.file != second.file && !is_common(first) && !is_common(second)
            }
            ResolutionEvent::Extracted { .. } => false,
        };
        let has_duplicate =
            !self.options.symbols.allow_multiple_definition && self.resolution.events.iter().any(is_duplicate);
        !has_duplicate && self.backward.iter().all(|&name| self.resolution.symbols[name].kind != SymbolKind::Undefined)
    }

    fn extract(&mut self, member: FileId, name: NameId, by: FileId) {
        if !self.resolution.is_loaded[member] {
            let is_backward = self.files[member].input.flags.group < self.files[by].input.flags.group;
            self.resolution.events.push(ResolutionEvent::Extracted { member, name, by, is_backward });
            self.load(member);
        }
    }

    /// Takes a file's groups and definitions now, and leaves its references to [`Self::resolve_references`].
    fn load(&mut self, file: FileId) {
        self.begin(file);
        let InputFile { globals, signatures, .. } = &self.files[file];
        let names = &self.names.of_file[file];
        for name in names.iter().take(1024) {
            prefetch::item(&self.resolution.symbols, name.index());
        }
        let claim = |&signature: &u32| {
            let uses = &mut self.resolution.symbols[names[signature as usize]].uses;
            let is_first = !uses.contains(SymbolUses::GROUP_CLAIMED);
            uses.insert(SymbolUses::GROUP_CLAIMED);
            is_first
        };
        let kept: Vec<bool> = signatures.iter().map(claim).collect();
        let seen = if self.files[file].is_bytecode() { SymbolUses::empty() } else { SymbolUses::IN_OBJECT };
        for (index, (global, &name)) in globals.iter().zip(names).enumerate() {
            if global.class == SymbolClass::Mention {
                continue;
            }
            let symbol = &mut self.resolution.symbols[name];
            symbol.uses |= seen;
            symbol.visibility = symbol.visibility.max(global.visibility);
            if global.has_version {
                self.resolution.versioned.push(name);
            }
            if global.group != 0 && !kept[global.group as usize - 1] {
                symbol.uses |= SymbolUses::DISCARDED | SymbolUses::REFERENCED;
                if symbol.kind == SymbolKind::Absent {
                    symbol.set(SymbolKind::Undefined, file, index);
                }
            } else if global.class.is_definition() {
                self.define(name, global, file, index);
            }
        }
        self.resolution.kept_groups[file] = kept;
    }

    fn begin(&mut self, file: FileId) {
        self.resolution.is_loaded[file] = true;
        self.visits.push(FileVisit { file, loads: true });
        self.pending.push(GlobalIndex { file, index: 0 });
    }

    #[inline]
    fn define(&mut self, name: NameId, global: &GlobalSymbol, file: FileId, index: usize) {
        let kind = match global.class {
            SymbolClass::WeakDefined => SymbolKind::Weak,
            SymbolClass::Unique => SymbolKind::Unique,
            SymbolClass::Common => SymbolKind::Common,
            _ => SymbolKind::Strong,
        };
        let symbol = &mut self.resolution.symbols[name];
        let old = *symbol;
        let wins = match (old.kind, kind) {
            (SymbolKind::Common, SymbolKind::Common) => {
                self.files[file].common_size(index) > self.files[old.file].common_size(old.index as usize)
            }
            // `.symver f, f@@V` leaves both names, and the one with the version counts.
            _ if old.kind == kind && old.file == file => global.has_version,
            // GCC takes a definition that prevails out of its group, where it would clash with the unique one.
            (SymbolKind::Weak, SymbolKind::Unique) => matches!(self.files[old.file].format, FileFormat::GccBytecode(_)),
            _ => kind > old.kind,
        };
        if wins {
            symbol.set(kind, file, index);
        }
        if old.kind > SymbolKind::Weak && kind > SymbolKind::Weak {
            let first = GlobalIndex { file: old.file, index: old.index as usize };
            let second = GlobalIndex { file, index };
            self.resolution.events.push(ResolutionEvent::Conflict { name, first, second });
        }
        if kind == SymbolKind::Common {
            let alignment = self.resolution.common_alignments.entry(name).or_insert(1);
            let definition = self.files[file].global_symbol(index);
            *alignment = definition.map_or(1, Sym::value).max(*alignment);
            if definition.map(Sym::raw_section) != Some(elf::SHN_X86_64_LCOMMON) {
                self.resolution.small_commons.insert(name);
            }
        }
    }

    fn load_library(&mut self, file: FileId) {
        self.begin(file);
        let yields = self.yields_runtime_calls(file);
        for (index, (global, &name)) in self.files[file].globals.iter().zip(&self.names.of_file[file]).enumerate() {
            if yields && self.is_offered_runtime_call(name) {
                continue;
            }
            let symbol = &mut self.resolution.symbols[name];
            match global.class {
                SymbolClass::Defined => {
                    symbol.uses |= SymbolUses::IN_LIBRARY | SymbolUses::DEFINED_IN_LIBRARY;
                    if symbol.kind < SymbolKind::Shared && symbol.visibility == Visibility::Default {
                        symbol.set(SymbolKind::Shared, file, index);
                    }
                }
                SymbolClass::OldVersion => symbol.uses |= SymbolUses::DEFINED_IN_LIBRARY,
                _ => {}
            }
        }
    }

    /// GNU ld has dropped an `--as-needed` library by the time that LTO adds a call such as `__popcountdi2`. So an earlier
    /// archive supplies it, as without LTO, and the output does not come to need `libgcc_s.so`.
    fn yields_runtime_calls(&self, library: FileId) -> bool {
        if self.may_extract || !self.options.is_gnu() || !self.files[library].input.flags.as_needed {
            return false;
        }
        let is_needed_for = |(global, &name): (&GlobalSymbol, &NameId)| {
            let symbol = &self.resolution.symbols[name];
            let is_open = symbol.kind < SymbolKind::Shared && symbol.uses.contains(SymbolUses::WANTED);
            global.class == SymbolClass::Defined && is_open && !self.is_offered_runtime_call(name)
        };
        !self.files[library].globals.iter().zip(&self.names.of_file[library]).any(is_needed_for)
    }

    /// Whether a name is one of the compiler's, is wanted, and is in an archive as machine code.
    fn is_offered_runtime_call(&self, name: NameId) -> bool {
        let symbol = &self.resolution.symbols[name];
        symbol.kind == SymbolKind::Lazy
            && symbol.uses.contains(SymbolUses::WANTED)
            && !self.files[symbol.file].is_bytecode()
            && self.names.text[name].starts_with(b"__")
    }

    /// Resolves pending references depth first, as a recursive linker would, but on a stack of our own.
    fn resolve_references(&mut self) {
        while let Some(next) = self.pending.pop() {
            self.resolve_references_from(next);
        }
    }

    /// Stops at a reference that loads a member, and leaves the rest of the file pending.
    fn resolve_references_from(&mut self, GlobalIndex { file, index: start }: GlobalIndex) {
        let library = self.files[file].library();
        let globals = self.files[file].globals[start..].iter().zip(&self.names.of_file[file][start..]);
        for (index, (global, &name)) in (start..).zip(globals) {
            if !global.class.is_reference() {
                continue;
            }
            let symbol = &mut self.resolution.symbols[name];
            let is_strong = global.class == SymbolClass::Undefined;
            symbol.uses |= match library {
                Some(library) if is_strong && !library.wants_version(index) => {
                    SymbolUses::IN_LIBRARY | SymbolUses::WANTED
                }
                Some(_) => SymbolUses::IN_LIBRARY,
                None if is_strong => SymbolUses::REFERENCED | SymbolUses::STRONGLY | SymbolUses::WANTED,
                None => SymbolUses::REFERENCED | SymbolUses::WEAKLY,
            };
            // Only the output itself can define a hidden symbol.
            if symbol.kind == SymbolKind::Absent
                || (symbol.kind == SymbolKind::Shared && symbol.visibility != Visibility::Default)
            {
                symbol.set(SymbolKind::Undefined, file, index);
            }
            if symbol.kind == SymbolKind::Lazy && symbol.uses.contains(SymbolUses::WANTED) && self.may_extract {
                let member = symbol.file;
                if self.is_forward && is_closed(&self.files[member], self.group) {
                    symbol.set(SymbolKind::Undefined, file, index);
                    self.backward.push(name);
                    continue;
                }
                self.pending.push(GlobalIndex { file, index: index + 1 });
                return self.extract(member, name, file);
            }
        }
    }

    /// Treats a name as used by the command line.
    fn force(&mut self, name: &[u8]) {
        if let Some(name) = self.names.find(name) {
            self.resolution.symbols[name].uses |= SymbolUses::FORCED;
            self.want(name);
        }
    }

    fn want(&mut self, name: NameId) {
        let symbol = &mut self.resolution.symbols[name];
        symbol.uses |= SymbolUses::WANTED;
        match *symbol {
            Symbol { kind: SymbolKind::Absent, .. } => symbol.set(SymbolKind::Undefined, FileId::INTERNAL, 0),
            Symbol { kind: SymbolKind::Lazy, file, .. } if self.may_extract => {
                self.extract(file, name, FileId::INTERNAL)
            }
            _ => {}
        }
        self.resolve_references();
    }

    fn extract_all_wanted(&mut self) {
        self.may_extract = true;
        for name in self.names.text.ids() {
            if self.resolution.symbols[name].uses.contains(SymbolUses::WANTED) {
                self.want(name);
            }
        }
    }

    fn force_what_options_name(&mut self) {
        let options = self.options;
        let names = self.names;
        if let Some(name) = entry_name(options) {
            self.force(name);
        }
        for glob in &options.symbols.undefined_globs {
            let glob = Glob::new(glob);
            // Names that only the members loaded here bring are not matched.
            let known: Vec<NameId> =
                names.text.ids().filter(|&id| self.resolution.symbols[id].kind != SymbolKind::Absent).collect();
            for name in known {
                if glob.matches(names.text[name]) {
                    self.force(names.text[name]);
                }
            }
        }
        for name in init_and_fini(options) {
            if let Some(name) = names.find(name) {
                self.resolution.symbols[name].uses |= SymbolUses::FORCED;
            }
        }
        self.force_script_symbols();
        for WrappedName { name, wrapper, real } in wrapped_names(options, names) {
            if self.resolution.symbols[name].kind != SymbolKind::Absent {
                self.want_like(wrapper, name);
            }
            if let Some(real) = real {
                self.want_like(name, real);
            }
        }
    }

    /// Loads what `name` needs if the references to `model` would, since `--wrap` will redirect them to it.
    fn want_like(&mut self, name: NameId, model: NameId) {
        let uses = self.resolution.symbols[model].uses;
        let is_only_weak = uses.contains(SymbolUses::REFERENCED) && !uses.contains(SymbolUses::STRONGLY);
        if !uses.is_empty() && !is_only_weak {
            self.want(name);
        }
    }

    /// The value of a `PROVIDE` counts only once its symbol is needed, which another such value may bring about.
    fn force_script_symbols(&mut self) {
        let script = &self.options.script;
        script.for_each_other_expression(|expression| {
            expression.for_each_symbol(&mut |name| self.force(&self.options.after_wrap(name)))
        });
        let mut done = HashSet::new();
        loop {
            let before = done.len();
            for (index, assignment) in script.assignments.iter().enumerate() {
                let symbol = self.names.find_spelled(&assignment.name).map(|name| &self.resolution.symbols[name]);
                let takes_effect = !assignment.provide || symbol.is_some_and(linker_defined::is_open);
                if takes_effect && done.insert(index) {
                    assignment.value.for_each_symbol(&mut |name| self.force(&self.options.after_wrap(name)));
                }
            }
            if done.len() == before {
                return;
            }
        }
    }

    fn finish(self) -> Resolution {
        let mut resolution = self.resolution;
        for FileVisit { file, loads } in self.visits {
            // A loaded member stands where it was loaded.
            if loads == resolution.is_loaded[file] {
                resolution.order.push(file);
            }
            if loads && matches!(self.files[file].format, FileFormat::Object) {
                resolution.objects.push(file);
            }
        }
        resolution.versioned.sort_unstable();
        resolution.versioned.dedup();
        resolution
    }
}
