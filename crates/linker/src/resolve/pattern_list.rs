//! Patterns of a version script or an export list, of which the first that matches a name counts.

use std::cell::OnceCell;

use crate::base::demangle::{Spelling, demangle_as};
use crate::base::glob_index::GlobIndex;
use crate::script::SymbolPattern;

/// A symbol's name, which is demangled only if a pattern asks for that.
pub(super) struct SpelledName<'n> {
    mangled: &'n [u8],
    demangled: OnceCell<[String; 2]>,
}

impl<'n> SpelledName<'n> {
    pub fn new(mangled: &'n [u8]) -> Self {
        Self { mangled, demangled: OnceCell::new() }
    }

    /// A script may have been written for GNU ld or for lld, so `extern "C++"` takes the spellings of both.
    pub fn demangled(&self) -> impl Iterator<Item = &[u8]> {
        let spell = || [Spelling::Gnu, Spelling::Llvm].map(|spelling| demangle_as(self.mangled, spelling));
        self.demangled.get_or_init(spell).iter().map(String::as_bytes)
    }
}

#[derive(Default)]
pub(super) struct PatternList {
    /// Each with the version index that it gives.
    patterns: Vec<(SymbolPattern, u16)>,
    plain: GlobIndex,
    /// `None` if there is no pattern for C++.
    demangled: Option<GlobIndex>,
}

impl PatternList {
    pub fn new(patterns: Vec<(SymbolPattern, u16)>) -> Self {
        let mut plain = Vec::new();
        let mut demangled = Vec::new();
        for (index, (pattern, _)) in patterns.iter().enumerate() {
            let list = if pattern.is_demangled { &mut demangled } else { &mut plain };
            list.push((index, &pattern.glob));
        }
        let plain = GlobIndex::new(&plain);
        let demangled = if demangled.is_empty() { None } else { Some(GlobIndex::new(&demangled)) };
        Self { patterns, plain, demangled }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// The version index that the first matching pattern gives.
    #[inline]
    pub fn find(&self, name: &SpelledName<'_>) -> Option<u16> {
        let first_in =
            |index: &GlobIndex, text: &[u8]| index.first(text, |rule| self.patterns[rule].0.glob.matches(text));
        let mut first = first_in(&self.plain, name.mangled);
        if let Some(index) = &self.demangled {
            first = name.demangled().filter_map(|text| first_in(index, text)).chain(first).min();
        }
        Some(self.patterns[first?].1)
    }
}
