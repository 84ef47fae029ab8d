//! The symbols that the linker and the scripts define.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::names::NameTable;
use super::resolution::{LinkerDefined, LinkerDefinedSymbol, Resolution, Symbol, SymbolKind, SymbolUses};
use crate::base::elf::{self, HeaderFields, Name, SymbolFields, Visibility};
use crate::base::ids::{FileId, IdVec, NameId};
use crate::base::parallel::Traced;
use crate::input::{FileFormat, InputFile};
use crate::options::{Options, OutputKind};
use crate::script::{Assignment, Expression, VersionNode};

/// The names that options and scripts mention, which need ids even if no file has them.
pub(super) fn mentioned_names(options: &Options) -> Vec<&[u8]> {
    let symbols = &options.symbols;
    let script = &options.script;
    let listed = [&symbols.undefined, &symbols.required, &script.externs];
    let mut names: Vec<&[u8]> = listed.into_iter().flatten().map(Vec::as_slice).collect();
    names.push(b"_DYNAMIC");
    // These few bytes are leaked so that every name can be a plain slice that outlives the link.
    names.extend(symbols.wrap.iter().map(|name| &*[b"__wrap_", &name[..]].concat().leak()));
    for assignment in &script.assignments {
        if !assignment.is_to_dot() {
            names.push(&assignment.name);
        }
        assignment.value.for_each_symbol(&mut |name| names.push(name));
    }
    script.for_each_other_expression(|expression| expression.for_each_symbol(&mut |name| names.push(name)));
    names
}

/// GNU ld exports a symbol for each version of a library, and distributions list those among a package's symbols.
fn has_version_symbols(options: &Options) -> bool {
    options.is_gnu() && options.is_shared()
}

/// The names that [`define_versions`] needs ids for. They are leaked, as those of `--wrap` are.
pub(super) fn version_symbol_names(options: &Options, nodes: &[VersionNode]) -> Vec<&'static [u8]> {
    if !has_version_symbols(options) {
        return Vec::new();
    }
    nodes.iter().filter(|node| !node.name.is_empty()).map(|node| &*node.name.clone().leak()).collect()
}

/// A name that the objects have keeps its meaning.
pub(super) fn define_versions(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &mut Resolution,
    versions: &[Name],
) {
    if !has_version_symbols(options) {
        return;
    }
    let mut definer = SymbolDefiner { options, files, names, resolution };
    for name in versions.iter().filter_map(|version| names.find(version)) {
        let symbol = &definer.resolution.symbols[name];
        if !symbol.kind.is_defined() && !symbol.uses.contains(SymbolUses::REFERENCED) {
            definer.provide(name, LinkerDefined::Version, Visibility::Default);
        }
    }
}

pub(crate) fn entry_name(options: &Options) -> Option<&[u8]> {
    match options.symbols.entry.as_deref().or(options.script.entry.as_deref()) {
        None if !options.is_relocatable() => Some(b"_start"),
        stated => stated,
    }
}

pub(crate) fn init_and_fini(options: &Options) -> [&[u8]; 2] {
    [options.symbols.init.as_deref().unwrap_or(b"_init"), options.symbols.fini.as_deref().unwrap_or(b"_fini")]
}

/// Whether a name is used, and the output has no definition of it.
pub(super) fn is_open(symbol: &Symbol) -> bool {
    let is_used =
        symbol.uses.intersects(SymbolUses::REFERENCED | SymbolUses::WANTED) || symbol.kind == SymbolKind::Undefined;
    is_used && !symbol.kind.is_defined()
}

pub(super) fn define(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &mut Resolution,
) {
    let mut definer = SymbolDefiner { options, files, names, resolution };
    definer.script_symbols();
    if !options.is_relocatable() {
        definer.standard_symbols();
        definer.section_bounds();
    }
    definer.settle_script_symbols();
}

struct SymbolDefiner<'r, 'a> {
    options: &'r Options,
    files: &'r IdVec<FileId, InputFile<'a>>,
    names: &'r NameTable<'a>,
    resolution: &'r mut Resolution,
}

impl SymbolDefiner<'_, '_> {
    fn provide(&mut self, name: NameId, what: LinkerDefined, visibility: Visibility) {
        let symbol = &mut self.resolution.symbols[name];
        *symbol = Symbol {
            file: FileId::INTERNAL,
            index: self.resolution.linker_defined.len() as u32,
            kind: SymbolKind::LinkerDefined,
            visibility: symbol.visibility.max(visibility),
            uses: symbol.uses | SymbolUses::IN_OBJECT,
        };
        self.resolution.linker_defined.push(LinkerDefinedSymbol { name, meaning: what });
    }

    fn provide_if_open(&mut self, name: &[u8], what: LinkerDefined, visibility: Visibility) {
        if let Some(name) = self.names.find(name).filter(|&name| is_open(&self.resolution.symbols[name])) {
            self.provide(name, what, visibility);
        }
    }

    fn script_symbols(&mut self) {
        for (index, assignment) in self.options.script.assignments.iter().enumerate() {
            if assignment.is_to_dot() {
                continue;
            }
            let Some(name) = self.names.find_spelled(&assignment.name) else { continue };
            let symbol = &self.resolution.symbols[name];
            let is_kept =
                assignment.is_default() && symbol.kind.is_defined() && symbol.kind != SymbolKind::LinkerDefined;
            if !is_kept && (!assignment.provide || is_open(symbol)) {
                let visibility = if assignment.hidden { Visibility::Hidden } else { Visibility::Default };
                self.provide(name, LinkerDefined::Script { is_address: false }, visibility);
                self.resolution.symbols[name].uses |= SymbolUses::REDEFINED;
                self.resolution.assigned.insert(index, name);
                if assignment.name.contains(&b'@') {
                    self.resolution.script_spellings.insert(name, assignment.name.clone());
                    self.resolution.versioned.push(name);
                }
            }
        }
        self.resolution.versioned.sort_unstable();
        self.resolution.versioned.dedup();
    }

    /// Finds out which script symbols are addresses, and makes a plain alias share its target's definition,
    /// and with that its type, size and section.
    fn settle_script_symbols(&mut self) {
        let assignments = &self.options.script.assignments;
        let mut counts: HashMap<&[u8], usize> = HashMap::new();
        for assignment in assignments {
            *counts.entry(&assignment.name).or_default() += 1;
        }
        // There are two rounds, since a value may use a symbol that is assigned further down.
        for assignment in assignments.iter().chain(assignments) {
            let Some(name) = self.names.find_spelled(&assignment.name) else { continue };
            let symbol = self.resolution.symbols[name];
            if symbol.kind != SymbolKind::LinkerDefined || !symbol.uses.contains(SymbolUses::REDEFINED) {
                continue;
            }
            if counts[&assignment.name[..]] == 1
                && let Some(Symbol { file, index, .. }) = self.aliased(assignment)
            {
                self.resolution.symbols[name] = Symbol { file, index, kind: SymbolKind::Strong, ..symbol };
            } else {
                let is_address = assignment.value.is_address(&|name| self.is_address(&self.options.after_wrap(name)));
                self.resolution.linker_defined[symbol.index as usize].meaning = LinkerDefined::Script { is_address };
            }
        }
    }

    /// If an assignment is `NAME = OTHER`: an object's definition of `OTHER`.
    fn aliased(&self, assignment: &Assignment) -> Option<Symbol> {
        let Expression::Symbol(target) = &assignment.value else { return None };
        let symbol = self.resolution.symbols[self.names.find(&self.options.after_wrap(target))?];
        // An alias must not take on the version in its target's name, unless it states its own.
        let states_version = assignment.name.contains(&b'@');
        let is_in_object = matches!(symbol.kind, SymbolKind::Weak | SymbolKind::Unique | SymbolKind::Strong)
            && matches!(self.files[symbol.file].format, FileFormat::Object)
            && (states_version || !self.files[symbol.file].globals[symbol.index as usize].has_version);
        if is_in_object { Some(symbol) } else { None }
    }

    fn is_address(&self, name: &[u8]) -> bool {
        let Some(symbol) = self.names.find(name).map(|name| self.resolution.symbols[name]) else { return false };
        match symbol.definition(self.files) {
            Some(definition) => definition.raw_section() != elf::SHN_ABS,
            None if symbol.kind == SymbolKind::LinkerDefined => {
                self.resolution.linker_defined[symbol.index as usize].meaning
                    != LinkerDefined::Script { is_address: false }
            }
            None => false,
        }
    }

    fn standard_symbols(&mut self) {
        let hidden = [
            ("__ehdr_start", LinkerDefined::ElfHeader),
            ("__executable_start", LinkerDefined::ElfHeader),
            ("__dso_handle", LinkerDefined::ElfHeader),
            ("_GLOBAL_OFFSET_TABLE_", LinkerDefined::GotBase),
            ("_TLS_MODULE_BASE_", LinkerDefined::TlsModuleBase),
            ("__GNU_EH_FRAME_HDR", LinkerDefined::Start(b".eh_frame_hdr".to_vec())),
        ];
        for (name, what) in hidden {
            self.provide_if_open(name.as_bytes(), what, Visibility::Hidden);
        }
        for array in ["preinit_array", "init_array", "fini_array"] {
            let section = format!(".{array}").into_bytes();
            let start = format!("__{array}_start");
            let end = format!("__{array}_end");
            self.provide_if_open(start.as_bytes(), LinkerDefined::Start(section.clone()), Visibility::Hidden);
            self.provide_if_open(end.as_bytes(), LinkerDefined::Stop(section), Visibility::Hidden);
        }
        let visible = [
            (&["_etext", "etext", "__etext"][..], LinkerDefined::EndOfText),
            (&["_edata", "edata"], LinkerDefined::EndOfData),
            (&["_end", "end"], LinkerDefined::End),
            (&["__bss_start"], LinkerDefined::StartOfBss),
        ];
        for (spellings, what) in visible {
            for name in spellings.iter() {
                self.provide_if_open(name.as_bytes(), what.clone(), Visibility::Default);
            }
        }
        if self.options.kind == OutputKind::Executable && self.resolution.libraries.is_empty() {
            self.provide_if_open(b"__rela_iplt_start", LinkerDefined::IndirectStart, Visibility::Hidden);
            self.provide_if_open(b"__rela_iplt_end", LinkerDefined::IndirectStop, Visibility::Hidden);
        } else if let Some(name) = self.names.find(b"_DYNAMIC")
            && !self.resolution.symbols[name].kind.is_defined()
        {
            self.provide(name, LinkerDefined::Start(b".dynamic".to_vec()), Visibility::Hidden);
        }
    }

    /// Defines `__start_NAME` and `__stop_NAME`.
    fn section_bounds(&mut self) {
        let symbols = &self.resolution.symbols;
        let is_bound = |&name: &NameId| is_open(&symbols[name]) && bounded_section(self.names.text[name]).is_some();
        let wanted: Vec<NameId> = symbols.par_ids().with_min_len(1 << 14).traced().filter(is_bound).collect();
        if wanted.is_empty() {
            return;
        }
        let in_file = |&file: &FileId| {
            let object = &self.files[file].object;
            let is_candidate = |header: &&elf::SectionHeader| {
                header.has(elf::SHF_ALLOC) && !object.unterminated_name(header).starts_with(b".")
            };
            object.headers.iter().filter(is_candidate).map(|header| object.name(header)).collect::<Vec<_>>()
        };
        let found: Vec<Vec<&[u8]>> = self.resolution.objects.par_iter().traced().map(in_file).collect();
        let in_script = self.options.script.outputs.iter().map(|description| &description.name[..]);
        let sections: HashSet<&[u8]> = found.into_iter().flatten().chain(in_script).collect();
        let visibility = self.options.symbols.start_stop_visibility.unwrap_or(Visibility::Protected);
        for name in wanted {
            let text = self.names.text[name];
            if let Some(section) = bounded_section(text).filter(|section| sections.contains(section)) {
                let bound = if text.starts_with(b"__start_") { LinkerDefined::Start } else { LinkerDefined::Stop };
                self.provide(name, bound(section.to_vec()), visibility);
            }
        }
    }
}

fn bounded_section(name: &[u8]) -> Option<&[u8]> {
    name.strip_prefix(b"__start_").or_else(|| name.strip_prefix(b"__stop_")).filter(|rest| elf::is_c_identifier(rest))
}
