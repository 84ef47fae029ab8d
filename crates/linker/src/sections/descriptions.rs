//! Finds the first input section description of the scripts that takes a section.
//!
//! A long script names many sections, or many files. Each description is filed under whichever sets it apart better.

use crate::base::elf::{self, SectionFlags};
use crate::base::glob_index::{GlobIndex, RunCounts};
use crate::script::{Script, SectionPattern};

pub(super) struct DescriptionIndex<'a> {
    script: &'a Script,
    by_section: GlobIndex,
    by_file: GlobIndex,
}

/// A file as the scripts see it.
#[derive(Default)]
pub(super) struct DescribedFile {
    /// `path` or `archive:member`.
    name: Vec<u8>,
    /// Those of the descriptions filed by file that name this one; ascending.
    descriptions: Vec<usize>,
}

impl<'a> DescriptionIndex<'a> {
    pub fn new(script: &'a Script) -> Self {
        let files = RunCounts::new(script.inputs.iter().map(|description| &description.file.0));
        let patterns = script.inputs.iter().flat_map(|description| &description.patterns);
        let sections = RunCounts::new(patterns.map(|pattern| &pattern.name));
        let mut by_section = Vec::new();
        let mut by_file = Vec::new();
        for (index, description) in script.inputs.iter().enumerate() {
            let names = description.patterns.iter().map(|pattern| &pattern.name);
            let lookalikes = files.lookalikes(&description.file.0);
            if names.clone().any(|name| sections.lookalikes(name) > lookalikes) {
                by_file.push((index, &description.file.0));
            } else {
                by_section.extend(names.map(|name| (index, name)));
            }
        }
        Self { script, by_section: GlobIndex::new(&by_section), by_file: GlobIndex::new(&by_file) }
    }

    pub fn file(&self, name: Vec<u8>) -> DescribedFile {
        let mut descriptions = Vec::new();
        self.by_file.for_each_list(&name, |candidates| {
            descriptions.extend(candidates.iter().filter(|&&index| self.script.inputs[index].file.matches(&name)));
        });
        descriptions.sort_unstable();
        descriptions.dedup();
        DescribedFile { name, descriptions }
    }

    pub fn first(&self, file: &DescribedFile, name: &[u8], flags: SectionFlags) -> Option<usize> {
        let takes = |index: usize| self.takes(index, &file.name, name, flags);
        let by_section = self.by_section.first(name, takes);
        let mut earlier = file.descriptions.iter().copied().take_while(|&index| by_section.is_none_or(|it| index < it));
        earlier.find(|&index| takes(index)).or(by_section)
    }

    /// Whether any description under `KEEP` matches, even if an earlier one takes the section.
    pub fn keeps(&self, file: &DescribedFile, name: &[u8], flags: SectionFlags) -> bool {
        let keeps = |index: usize| self.script.inputs[index].keep && self.takes(index, &file.name, name, flags);
        self.by_section.first(name, keeps).is_some() || file.descriptions.iter().copied().any(keeps)
    }

    fn takes(&self, index: usize, file: &[u8], name: &[u8], flags: SectionFlags) -> bool {
        let description = &self.script.inputs[index];
        let is_writable = flags.contains(elf::SHF_WRITE);
        let matches_name = |pattern: &SectionPattern| {
            pattern.name.matches(name) && !pattern.excluded_files.iter().any(|excluded| excluded.matches(file))
        };
        description.patterns.iter().any(matches_name)
            && description.file.matches(file)
            && flags.contains(description.with_flags)
            && !flags.intersects(description.without_flags)
            && self.script.outputs[description.output].only_if_writable.is_none_or(|wanted| wanted == is_writable)
    }
}
