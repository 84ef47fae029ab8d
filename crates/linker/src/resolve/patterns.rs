//! Version scripts and export lists, arranged for look-up. Exact names are found by hash, globs through an index,
//! and names are demangled only if a pattern is in an `extern "C++"` block.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;

use super::names::NameTable;
use super::pattern_list::{PatternList, SpelledName};
use super::resolution::{Resolution, SymbolKind};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{Name, show};
use crate::base::glob::Glob;
use crate::base::ids::NameId;
use crate::options::Options;
use crate::script::{SymbolPattern, VersionNode, versions};

/// The version index of a symbol that is not exported.
pub(super) const LOCAL: u16 = 0;
/// The version index of an exported symbol without a version. Named versions follow.
pub(super) const GLOBAL: u16 = 1;

pub(super) struct SymbolPatterns {
    nodes: Vec<VersionNode>,
    /// The named versions, from index 2 on.
    pub version_names: Vec<Name>,
    version_indexes: HashMap<Name, u16>,
    versions: NameMatcher,
    /// For each of `version_names`, the patterns of its nodes, once a symbol has stated that version.
    of_version: Vec<OnceLock<PatternList>>,
    exports: NameMatcher,
    /// The version of a name that no pattern gives a named one.
    default_version: u16,
    is_gnu: bool,
}

/// Maps names to version indexes.
#[derive(Default)]
struct NameMatcher {
    exact: HashMap<NameId, u16>,
    exact_demangled: HashMap<Name, DemangledName>,
    globs: PatternList,
}

/// An exact name in an `extern "C++"` block.
struct DemangledName {
    version: u16,
    /// Only a look-up can tell whether anything has this name.
    was_matched: AtomicBool,
}

impl NameMatcher {
    /// Adds a pattern if it is an exact name. Gives the version that the name has, which is the first that it was given.
    fn add_exact(&mut self, pattern: &SymbolPattern, version: u16, names: &NameTable<'_>) -> Option<u16> {
        let name = pattern.glob.as_literal()?;
        if pattern.is_demangled {
            let new = DemangledName { version, was_matched: AtomicBool::new(false) };
            Some(self.exact_demangled.entry(name.to_vec()).or_insert(new).version)
        } else {
            Some(*self.exact.entry(names.find(name)?).or_insert(version))
        }
    }

    #[inline]
    fn find(&self, id: NameId, name: &[u8]) -> Option<u16> {
        if self.exact.is_empty() && self.exact_demangled.is_empty() && self.globs.is_empty() {
            return None;
        }
        let name = SpelledName::new(name);
        let mut exact = self.exact.get(&id).copied();
        if !self.exact_demangled.is_empty() {
            for entry in name.demangled().filter_map(|text| self.exact_demangled.get(text)) {
                entry.was_matched.store(true, Relaxed);
                exact = exact.or(Some(entry.version));
            }
        }
        exact.or_else(|| self.globs.find(&name))
    }
}

/// The nodes of all version scripts, and those that options stand for.
pub(super) fn version_nodes(options: &Options) -> Result<Vec<VersionNode>> {
    let mut nodes = Vec::new();
    if options.symbols.default_version {
        nodes.push(VersionNode { name: options.base_version().to_vec(), ..VersionNode::default() });
    }
    // For GNU ld, this list is only about `.symtab`.
    if let Some(text) = &options.symbols.retain
        && !options.is_gnu()
    {
        nodes.push(versions::parse_retained(text));
    }
    nodes.extend_from_slice(&options.script.versions);
    for text in &options.symbols.version_scripts {
        versions::parse_version_script(text, &mut nodes)?;
    }
    Ok(nodes)
}

impl SymbolPatterns {
    /// `states_version` tells the names that several nodes may list, once for each definition.
    pub fn new(
        options: &Options,
        nodes: Vec<VersionNode>,
        names: &NameTable<'_>,
        states_version: &dyn Fn(&[u8]) -> bool,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let mut version_names = Vec::new();
        let mut version_indexes = HashMap::new();
        for node in &nodes {
            if !node.name.is_empty() && !version_indexes.contains_key(&node.name) {
                version_names.push(node.name.clone());
                version_indexes.insert(node.name.clone(), GLOBAL + version_names.len() as u16);
            }
        }
        let exports = exports(options, names)?;
        let of_version = version_names.iter().map(|_| OnceLock::new()).collect();
        let mut default_version = GLOBAL;
        if options.symbols.default_version {
            default_version = version_indexes.get(options.base_version()).copied().unwrap_or(GLOBAL);
        }
        let is_gnu = options.is_gnu();
        let versions = NameMatcher::default();
        let mut patterns =
            Self { nodes, version_names, version_indexes, versions, of_version, exports, default_version, is_gnu };
        patterns.versions = patterns.version_matcher(names, states_version, diagnostics);
        Ok(patterns)
    }

    /// Exact names come first. Among globs the last version wins, and a lone `*` yields to all others.
    /// For GNU ld, a glob that exports also beats one that hides, wherever they stand.
    fn version_matcher(
        &self,
        names: &NameTable<'_>,
        states_version: &dyn Fn(&[u8]) -> bool,
        diagnostics: &mut Diagnostics,
    ) -> NameMatcher {
        let mut matcher = NameMatcher::default();
        for (pattern, version) in self.nodes.iter().flat_map(|node| self.assignments(node)) {
            if let Some(earlier) = matcher.add_exact(pattern, version, names)
                && earlier != version
                && !self.is_gnu
                && !pattern.glob.as_literal().is_some_and(states_version)
            {
                let name = show(pattern.glob.as_literal().unwrap_or_default());
                let earlier = self.describe(earlier);
                let later = self.describe(version);
                diagnostics.add_warning(format!("attempt to reassign symbol '{name}' of {earlier} to {later}"));
            }
        }
        let all = self.nodes.iter().rev().flat_map(|node| self.assignments(node));
        let globs = all.filter(|(pattern, _)| pattern.glob.as_literal().is_none());
        let mut globs: Vec<_> = globs.map(|(pattern, version)| (pattern.clone(), version)).collect();
        globs.sort_by_key(|(pattern, version)| (pattern.glob.matches_everything(), self.is_gnu && *version == LOCAL));
        matcher.globs = PatternList::new(globs);
        matcher
    }

    /// The patterns of a node, each with the version index that it gives.
    fn assignments<'s>(&self, node: &'s VersionNode) -> impl Iterator<Item = (&'s SymbolPattern, u16)> + use<'s> {
        let version = self.version_index(&node.name).unwrap_or(self.default_version);
        let globals = node.globals.iter().map(move |pattern| (pattern, version));
        let locals = node.locals.iter().map(|pattern| (pattern, LOCAL));
        globals.chain(locals)
    }

    fn describe(&self, version: u16) -> String {
        match version {
            LOCAL => "VER_NDX_LOCAL".to_owned(),
            GLOBAL => "VER_NDX_GLOBAL".to_owned(),
            _ => format!("version '{}'", show(&self.version_names[usize::from(version) - 2])),
        }
    }

    pub fn version_index(&self, version: &[u8]) -> Option<u16> {
        self.version_indexes.get(version).copied()
    }

    /// For each named version, those that it inherits from. The loader has no use for them, and lld records none.
    pub fn parents(&self) -> Vec<Vec<Name>> {
        let mut parents = vec![Vec::new(); self.version_names.len()];
        if !self.is_gnu {
            return parents;
        }
        for node in &self.nodes {
            let Some(index) = self.version_index(&node.name) else { continue };
            let known = node.parents.iter().rev().filter(|parent| self.version_index(parent).is_some());
            parents[usize::from(index) - 2] = known.take(self.version_names.len()).cloned().collect();
        }
        parents
    }

    /// The version that the scripts give a name that does not state its own.
    #[inline]
    pub fn version_of(&self, id: NameId, name: &[u8]) -> u16 {
        self.versions.find(id, name).unwrap_or(self.default_version)
    }

    /// The named version that lists this very name.
    pub fn exact_version_name(&self, id: NameId) -> Option<&[u8]> {
        let version = self.versions.exact.get(&id)?;
        Some(&self.version_names[usize::from(version.checked_sub(2)?)])
    }

    /// Whether the scripts hide `base@version` or, if `is_default`, `base@@version`.
    pub fn hides_versioned(&self, id: NameId, base: &[u8], version: &[u8], is_default: bool) -> bool {
        // This records which patterns are used.
        self.versions.find(id, base);
        if is_default && !self.is_gnu {
            let mut version = self.versions.exact.get(&id).copied();
            if version.is_none() && !self.versions.exact_demangled.is_empty() {
                let name = SpelledName::new(base);
                version = name
                    .demangled()
                    .find_map(|text| self.versions.exact_demangled.get(text))
                    .map(|entry| entry.version);
            }
            return version == Some(LOCAL);
        }
        let Some(index) = self.version_index(version) else { return false };
        let own = self.of_version[usize::from(index) - 2].get_or_init(|| self.patterns_of(version));
        own.find(&SpelledName::new(base)) == Some(LOCAL)
    }

    /// An exact name beats a glob, and a glob beats a lone `*`. For GNU ld, any global pattern beats the local ones.
    fn patterns_of(&self, version: &[u8]) -> PatternList {
        let own = self.nodes.iter().filter(|node| node.name == version).flat_map(|node| self.assignments(node));
        let mut own: Vec<_> = own.map(|(pattern, version)| (pattern.clone(), version)).collect();
        if self.is_gnu {
            own.sort_by_key(|(_, version)| *version == LOCAL);
        } else {
            own.sort_by_key(|(pattern, _)| (pattern.glob.as_literal().is_none(), pattern.glob.matches_everything()));
        }
        PatternList::new(own)
    }

    /// Whether a dynamic list or `--export-dynamic-symbol` names it.
    #[inline]
    pub fn is_listed(&self, id: NameId, name: &[u8]) -> bool {
        self.exports.find(id, name).is_some()
    }

    /// Reports exact names that nothing defines. Call it after all look-ups.
    pub fn check_all_defined(&self, names: &NameTable<'_>, resolution: &Resolution, diagnostics: &mut Diagnostics) {
        let exists = |name: &[u8]| {
            let kind = names.find(name).map_or(SymbolKind::Absent, |name| resolution.symbols[name].kind);
            kind.is_defined() || kind == SymbolKind::Lazy
        };
        for node in &self.nodes {
            for (pattern, version) in self.assignments(node) {
                let Some(name) = pattern.glob.as_literal() else { continue };
                if self.is_gnu && version == LOCAL {
                    continue;
                }
                let is_defined = if pattern.is_demangled
                    && let Some(entry) = self.versions.exact_demangled.get(name)
                {
                    entry.was_matched.load(Relaxed)
                } else {
                    exists(name) || exists(&[name, b"@", &node.name].concat())
                };
                if !is_defined {
                    let version: &[u8] = match version {
                        LOCAL => b"local",
                        GLOBAL => b"global",
                        _ => &node.name,
                    };
                    diagnostics.add_error(format!(
                        "version script assignment of '{}' to symbol '{}' failed: symbol not defined\n\
                         >>> remove the name from the script, or pass --undefined-version",
                        show(version),
                        show(name)
                    ));
                }
            }
        }
    }
}

fn exports(options: &Options, names: &NameTable<'_>) -> Result<NameMatcher> {
    let symbols = &options.symbols;
    let mut patterns: Vec<SymbolPattern> =
        symbols.export_globs.iter().map(|glob| SymbolPattern { glob: Glob::new(glob), is_demangled: false }).collect();
    for text in symbols.dynamic_lists.iter().chain(&symbols.export_lists) {
        patterns.extend(versions::parse_dynamic_list(text)?);
    }
    let mut matcher = NameMatcher::default();
    let mut globs = Vec::new();
    for pattern in patterns {
        matcher.add_exact(&pattern, GLOBAL, names);
        if pattern.glob.as_literal().is_none() {
            globs.push((pattern, GLOBAL));
        }
    }
    matcher.globs = PatternList::new(globs);
    Ok(matcher)
}
