//! Finds the first of many rules that applies to a name, without trying them all.
//!
//! Each glob is filed under one run of plain bytes in it. One search of the name for all those runs gives the few rules
//! that are worth trying.

use std::cmp::Reverse;

use aho_corasick::AhoCorasick;
use hashbrown::HashMap;

use super::glob::Glob;

/// Up to this many globs are tried faster than an automaton is built.
const FEW: usize = 32;

/// Rules are known by their numbers, and the lowest comes first.
#[derive(Default)]
pub(crate) struct GlobIndex {
    automaton: Option<AhoCorasick>,
    /// For each run that the automaton finds, its rules; ascending.
    filed: Vec<Vec<usize>>,
    /// The rules that are tried on every name; ascending.
    unfiled: Vec<usize>,
}

/// How many globs have each run of plain bytes.
pub(crate) struct RunCounts(HashMap<Vec<u8>, usize>);

impl RunCounts {
    pub fn new<'g>(globs: impl Iterator<Item = &'g Glob>) -> Self {
        let mut counts = HashMap::new();
        for run in globs.flat_map(Glob::literal_runs) {
            *counts.entry(run).or_default() += 1;
        }
        Self(counts)
    }

    /// The run that sets one of the globs apart best.
    fn rarest(&self, glob: &Glob) -> Option<Vec<u8>> {
        glob.literal_runs().into_iter().min_by_key(|run| (self.0[run], Reverse(run.len())))
    }

    /// How many of the globs an index could not tell from this one.
    pub fn lookalikes(&self, glob: &Glob) -> usize {
        self.rarest(glob).map_or(usize::MAX, |run| self.0[&run])
    }
}

impl GlobIndex {
    /// Takes globs with the numbers of their rules, ascending. A rule may have several.
    pub fn new(globs: &[(usize, &Glob)]) -> Self {
        if globs.len() > FEW
            && let Some(index) = Self::with_automaton(globs)
        {
            return index;
        }
        let mut unfiled: Vec<usize> = globs.iter().map(|&(rule, _)| rule).collect();
        unfiled.dedup();
        Self { unfiled, ..Self::default() }
    }

    /// `None` if the runs are too large for an automaton.
    fn with_automaton(globs: &[(usize, &Glob)]) -> Option<Self> {
        let counts = RunCounts::new(globs.iter().map(|&(_, glob)| glob));
        let mut rules_of_run: HashMap<Vec<u8>, Vec<usize>> = HashMap::new();
        let mut unfiled = Vec::new();
        for &(rule, glob) in globs {
            match counts.rarest(glob) {
                Some(run) => rules_of_run.entry(run).or_default().push(rule),
                None => unfiled.push(rule),
            }
        }
        // The order of the runs changes no result.
        // The automaton takes quadratic time to build if nearly all its states match. A run that no name has adds others.
        let ballast = (vec![0; rules_of_run.len() + 1], Vec::new());
        let (runs, filed): (Vec<_>, Vec<_>) = [ballast].into_iter().chain(rules_of_run).unzip();
        Some(Self { automaton: Some(AhoCorasick::new(runs).ok()?), filed, unfiled })
    }

    /// Visits lists of rules, among which are all that have a glob that matches `name`.
    #[inline]
    pub fn for_each_list(&self, name: &[u8], mut visit: impl FnMut(&[usize])) {
        if let Some(automaton) = &self.automaton {
            for found in automaton.find_overlapping_iter(name) {
                visit(&self.filed[found.pattern().as_usize()]);
            }
        }
        visit(&self.unfiled);
    }

    /// The first rule that `applies`. That must be false for a rule none of whose globs matches `name`.
    #[inline]
    pub fn first(&self, name: &[u8], applies: impl Fn(usize) -> bool) -> Option<usize> {
        let mut best: Option<usize> = None;
        self.for_each_list(name, |rules| {
            let mut earlier = rules.iter().copied().take_while(|&rule| best.is_none_or(|best| rule < best));
            best = earlier.find(|&rule| applies(rule)).or(best);
        });
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_scan_finds() {
        let shapes =
            |number| [format!("*x{number}"), format!("f{number}_*"), format!("f*[a-c]{number}?"), format!("g{number}")];
        let patterns = (0..40).rev().flat_map(shapes).chain(["??".into(), "*".into()]);
        let globs: Vec<Glob> = patterns.map(|pattern| Glob::new(pattern.as_bytes())).collect();
        let index = GlobIndex::new(&globs.iter().enumerate().collect::<Vec<_>>());
        for name in ["f1_x23", "f23_x1", "f3_b17z", "g3", "g31", "g311", "x", "zz", ""].map(str::as_bytes) {
            let scanned = globs.iter().position(|glob| glob.matches(name));
            assert_eq!(index.first(name, |rule| globs[rule].matches(name)), scanned);
        }
    }
}
