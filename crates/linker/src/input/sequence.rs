//! The inputs in the order of the command line, in which an archive costs the same however often it is named.
//!
//! The members of an archive can be extracted from its first mention on. The last mention matters too, to
//! `--warn-backrefs` and to common symbols, which only a later member replaces. Those between are left out.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use crate::base::input::{Input, InputFlags};
use crate::base::parallel::lock;

type Members<'a> = Arc<Vec<Input<'a>>>;

/// The archives that were opened without `--whole-archive`. It can be shared among threads.
#[derive(Default)]
pub(super) struct OpenArchives<'a>(Mutex<HashMap<PathBuf, Members<'a>>>);

/// One place where an archive is named.
pub(super) struct ArchiveMention<'a> {
    members: Members<'a>,
    flags: InputFlags,
}

impl<'a> OpenArchives<'a> {
    pub fn find(&self, path: &Path, flags: InputFlags) -> Option<ArchiveMention<'a>> {
        Some(ArchiveMention { members: lock(&self.0).get(path)?.clone(), flags })
    }

    /// If another thread has added the archive meanwhile, its members count.
    pub fn add(&self, path: &Path, members: Vec<Input<'a>>, flags: InputFlags) -> ArchiveMention<'a> {
        let members = lock(&self.0).entry(path.to_owned()).or_insert(Arc::new(members)).clone();
        ArchiveMention { members, flags }
    }
}

#[derive(Default)]
pub(super) struct InputSequence<'a> {
    files: Vec<Input<'a>>,
    /// Each with the number of files before it.
    mentions: Vec<(usize, ArchiveMention<'a>)>,
}

impl<'a> InputSequence<'a> {
    pub fn add_files(&mut self, files: Vec<Input<'a>>) {
        self.files.extend(files);
    }

    pub fn add_archive(&mut self, mention: ArchiveMention<'a>) {
        self.mentions.push((self.files.len(), mention));
    }

    pub fn finish(self) -> Vec<Input<'a>> {
        let mut ends = HashMap::new();
        // The group of the last mention but one. The first stands for all up to that.
        let mut last_groups = HashMap::new();
        for (index, (_, mention)) in self.mentions.iter().enumerate() {
            let archive = Arc::as_ptr(&mention.members);
            let [_, last] = ends.entry(archive).or_insert([index; 2]);
            last_groups.insert(archive, self.mentions[*last].1.flags.group);
            *last = index;
        }
        let mut inputs = Vec::new();
        let mut files = self.files.into_iter();
        let mut taken = 0;
        for (index, (position, mention)) in self.mentions.iter().enumerate() {
            inputs.extend(files.by_ref().take(position - taken));
            taken = *position;
            if ends[&Arc::as_ptr(&mention.members)].contains(&index) {
                let last_group = last_groups[&Arc::as_ptr(&mention.members)];
                let flags = InputFlags { lazy: true, last_group, ..mention.flags };
                inputs.extend(mention.members.iter().map(|member| Input { flags, ..member.clone() }));
            }
        }
        inputs.extend(files);
        inputs
    }
}
