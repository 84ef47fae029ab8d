//! GNU ld's rule for `--as-needed`. A library is needed if an object refers to it, even from code that is collected.
//! It is also needed if a needed library refers to it, and the loader would not come to it through a `DT_NEEDED`.

use hashbrown::{HashMap, HashSet};

use super::names::NameTable;
use super::resolution::{Resolution, SymbolKind, SymbolUses};
use crate::base::ids::{FileId, IdVec, NameId};
use crate::input::{InputFile, SymbolClass};

/// Clears `as_needed` for the libraries that are needed.
pub(super) fn settle(files: &IdVec<FileId, InputFile<'_>>, names: &NameTable<'_>, resolution: &mut Resolution) {
    let Resolution { libraries, symbols, versioned, .. } = resolution;
    let provider =
        |name: NameId| if symbols[name].kind == SymbolKind::Shared { Some(symbols[name].file) } else { None };
    let mut needed = Vec::new();
    for library in libraries.iter() {
        let is_used =
            |&name: &NameId| provider(name) == Some(library.file) && symbols[name].uses.contains(SymbolUses::STRONGLY);
        if !library.as_needed || names.of_file[library.file].iter().chain(versioned.iter()).any(is_used) {
            needed.push(library.file);
        }
    }
    if needed.len() < libraries.len() {
        let mut process = LoadedSet::new(files);
        for &file in &needed {
            process.add(file);
        }
        let mut next = 0;
        while let Some(&user) = process.list.get(next) {
            next += 1;
            for (global, &name) in files[user].globals.iter().zip(&names.of_file[user]) {
                if global.class == SymbolClass::Undefined
                    && let Some(file) = provider(name)
                    && process.add(file)
                {
                    needed.push(file);
                }
            }
        }
    }
    let needed: HashSet<FileId> = needed.into_iter().collect();
    for library in libraries {
        library.as_needed = !needed.contains(&library.file);
    }
}

/// The libraries of the link that the loader will load.
struct LoadedSet<'r, 'a> {
    files: &'r IdVec<FileId, InputFile<'a>>,
    /// Those that it will not, by soname.
    others: HashMap<&'r [u8], FileId>,
    list: Vec<FileId>,
}

impl<'r, 'a> LoadedSet<'r, 'a> {
    fn new(files: &'r IdVec<FileId, InputFile<'a>>) -> Self {
        let mut others = HashMap::new();
        for (id, file) in files.entries() {
            if let Some(library) = file.library() {
                others.entry(&library.soname[..]).or_insert(id);
            }
        }
        Self { files, others, list: Vec::new() }
    }

    /// Adds a library and all that it names. Says whether it is new.
    fn add(&mut self, file: FileId) -> bool {
        let before = self.list.len();
        let mut pending: Vec<&[u8]> =
            self.files[file].library().map(|library| &library.soname[..]).into_iter().collect();
        while let Some(soname) = pending.pop() {
            if let Some(file) = self.others.remove(soname) {
                self.list.push(file);
                pending.extend(self.files[file].library().iter().flat_map(|library| &library.needed));
            }
        }
        self.list.len() > before
    }
}
