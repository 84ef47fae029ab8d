//! Chooses where an input section goes. A bin is a list of sections that stay together: those that one input section
//! description of a script matches, or else those that go to one output section by their names.

use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

use hashbrown::HashMap;

use super::descriptions::{DescribedFile, DescriptionIndex};
use crate::base::elf::{self, HeaderFields, SectionFlags, SectionHeader};
use crate::base::ids::{BinId, Id, SectionId};
use crate::base::parallel::lock;
use crate::input::InputFile;
use crate::options::Options;

/// `NAME` and `NAME.*` fold into `NAME`. The first match counts, and the most common come first.
const FOLDED: [&str; 17] = [
    ".text",
    ".rodata",
    ".data.rel.ro",
    ".data",
    ".bss.rel.ro",
    ".bss",
    ".gcc_except_table",
    ".init_array",
    ".fini_array",
    ".tdata",
    ".tbss",
    ".ctors",
    ".dtors",
    ".ltext",
    ".lrodata",
    ".ldata",
    ".lbss",
];

/// What `-z keep-text-section-prefix` keeps apart.
const TEXT_PREFIXES: [&str; 6] =
    [".text.hot", ".text.unknown", ".text.unlikely", ".text.startup", ".text.exit", ".text.split"];

/// What `-z keep-data-section-prefix` keeps apart.
const DATA_PREFIXES: [&str; 8] = [
    ".data.rel.ro.hot",
    ".data.rel.ro.unlikely",
    ".data.hot",
    ".data.unlikely",
    ".rodata.hot",
    ".rodata.unlikely",
    ".bss.hot",
    ".bss.unlikely",
];

/// GNU ld has a table of dynamic relocations for each section that needs any, and its scripts place those by name.
/// Our one table goes where the first of these names is kept.
const DYNAMIC_RELOCATION_NAMES: [&str; 5] = [".rela.dyn", ".rela.data", ".rela.data.rel.ro", ".rela.got", ".rela.text"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bin<'a> {
    /// An index in the script's input section descriptions.
    Described(usize),
    /// An output section that no script describes. `-r` and `--unique` make several of one name.
    Named(&'a [u8], BinDistinction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BinDistinction {
    None,
    Alone(SectionId),
    /// Flags and an entry size.
    Mergeable(u64, u64),
}

/// All bins: first the script's descriptions, then [`FOLDED`], then others as they turn up.
pub(crate) struct Bins<'a> {
    options: &'a Options,
    descriptions: DescriptionIndex<'a>,
    others: Mutex<OtherBins<'a>>,
}

#[derive(Default)]
struct OtherBins<'a> {
    list: Vec<Bin<'a>>,
    ids: HashMap<Bin<'a>, BinId>,
}

pub(super) struct BinChoice {
    pub bin: BinId,
    pub keep: bool,
}

impl<'a> Bins<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self { options, descriptions: DescriptionIndex::new(&options.script), others: Mutex::default() }
    }

    /// All bins so far, by id.
    pub fn list(&self) -> Vec<Bin<'a>> {
        let descriptions = (0..self.options.script.inputs.len()).map(Bin::Described);
        let folded = FOLDED.iter().map(|name| Bin::Named(name.as_bytes(), BinDistinction::None));
        descriptions.chain(folded).chain(lock(&self.others).list.iter().copied()).collect()
    }

    /// The bin of a section that the linker makes, which a script knows as `name`. `None` if a script discards it.
    pub fn for_synthetic(&self, name: &[u8], output: &'a [u8], flags: SectionFlags) -> Option<BinId> {
        let internal = self.descriptions.file(b"<internal>".to_vec());
        if self.options.is_gnu() && name == b".rela.dyn" {
            let kept =
                |name: &str| self.described_choice(self.descriptions.first(&internal, name.as_bytes(), flags)?);
            if let Some(choice) = DYNAMIC_RELOCATION_NAMES.into_iter().find_map(kept) {
                return Some(choice.bin);
            }
        }
        match self.descriptions.first(&internal, name, flags) {
            Some(description) => self.described_choice(description).map(|choice| choice.bin),
            None => Some(self.named(output, BinDistinction::None)),
        }
    }

    /// The bin of a file's common symbols, if a script's pattern sets them apart from those of other files.
    pub fn for_commons_of(&self, file: &InputFile<'_>) -> Option<BinId> {
        if self.options.script.inputs.is_empty() {
            return None;
        }
        let flags = elf::SHF_ALLOC | elf::SHF_WRITE;
        let own = self.descriptions.first(&self.chooser(file).file, b"COMMON", flags);
        if own == self.descriptions.first(&self.descriptions.file(b"<internal>".to_vec()), b"COMMON", flags) {
            return None;
        }
        match own {
            Some(description) => self.described_choice(description).map(|choice| choice.bin),
            None => Some(self.named(b".bss", BinDistinction::None)),
        }
    }

    pub(super) fn chooser<'r>(&'r self, file: &InputFile<'_>) -> BinChooser<'r, 'a> {
        let name = &file.input.name;
        let mut described = DescribedFile::default();
        if !self.options.script.inputs.is_empty() {
            let mut file_name = name.path.as_os_str().as_bytes().to_vec();
            if let Some(member) = &name.member {
                file_name.push(b':');
                file_name.extend(member.iter());
            }
            described = self.descriptions.file(file_name);
        }
        let options = self.options;
        let folds = !options.is_relocatable() && !options.script.has_sections;
        BinChooser { bins: self, file: described, folds, last: None }
    }

    /// `None` if the description is in `/DISCARD/`.
    fn described_choice(&self, index: usize) -> Option<BinChoice> {
        let description = &self.options.script.inputs[index];
        if self.options.script.outputs[description.output].is_discard() {
            return None;
        }
        Some(BinChoice { bin: BinId::new(index), keep: description.keep })
    }

    fn folded(&self, index: usize) -> BinId {
        BinId::new(self.options.script.inputs.len() + index)
    }

    fn named(&self, name: &'a [u8], distinction: BinDistinction) -> BinId {
        if distinction == BinDistinction::None
            && let Some(index) = FOLDED.iter().position(|folded| folded.as_bytes() == name)
        {
            return self.folded(index);
        }
        let OtherBins { list, ids } = &mut *lock(&self.others);
        *ids.entry(Bin::Named(name, distinction)).or_insert_with_key(|&bin| {
            list.push(bin);
            self.folded(FOLDED.len() + list.len() - 1)
        })
    }
}

/// Chooses bins for the sections of one file.
pub(super) struct BinChooser<'r, 'a> {
    bins: &'r Bins<'a>,
    file: DescribedFile,
    /// Whether [`FOLDED`] applies.
    folds: bool,
    /// Saves taking the lock for runs of one name.
    last: Option<(&'a [u8], BinId)>,
}

impl<'a> BinChooser<'_, 'a> {
    /// `unterminated_name` is the name and what follows it in the string table. `None` if a script discards the section.
    #[inline]
    pub fn choose(&mut self, id: SectionId, header: &SectionHeader, unterminated_name: &'a [u8]) -> Option<BinChoice> {
        let options = self.bins.options;
        let stands_alone = options.is_relocatable()
            && (header.has(elf::SHF_LINK_ORDER)
                || (header.has(elf::SHF_GROUP) && !options.sections.force_group_allocation));
        if !options.script.inputs.is_empty()
            && let Some(description) =
                self.bins.descriptions.first(&self.file, elf::string_at(unterminated_name, 0), header.flags())
        {
            let mut choice = self.bins.described_choice(description);
            if options.sections.gc
                && let Some(choice) = &mut choice
                && !choice.keep
            {
                let name = elf::string_at(unterminated_name, 0);
                choice.keep = self.bins.descriptions.keeps(&self.file, name, header.flags());
            }
            if choice.is_none() || !(stands_alone && header.has(elf::SHF_GROUP)) {
                return choice;
            }
        }
        let distinction = if stands_alone || options.sections.unique {
            BinDistinction::Alone(id)
        } else if options.is_relocatable() && header.has(elf::SHF_MERGE) {
            BinDistinction::Mergeable(header.flags().0, header.entry_size())
        } else {
            BinDistinction::None
        };
        Some(BinChoice { bin: self.by_name(unterminated_name, distinction), keep: false })
    }

    #[inline]
    fn by_name(&mut self, unterminated_name: &'a [u8], distinction: BinDistinction) -> BinId {
        let is_prefix =
            |prefix: &&str| matches!(elf::strip_name(unterminated_name, prefix.as_bytes()), Some([0 | b'.', ..]));
        let keeps_prefix = self.bins.options.sections.keep_text_prefix;
        let folded = match unterminated_name {
            _ if !self.folds => None,
            [b'.', b't', b'e', b'x', b't', 0 | b'.', ..] => Some(0),
            _ => FOLDED.iter().position(is_prefix),
        };
        let name = match folded {
            Some(0) if keeps_prefix => TEXT_PREFIXES.into_iter().find(is_prefix).unwrap_or(".text").as_bytes(),
            Some(index @ 1..) if self.bins.options.sections.keep_data_prefix => {
                DATA_PREFIXES.into_iter().find(is_prefix).unwrap_or(FOLDED[index]).as_bytes()
            }
            Some(index) if distinction == BinDistinction::None => return self.bins.folded(index),
            Some(index) => FOLDED[index].as_bytes(),
            None => elf::string_at(unterminated_name, 0),
        };
        if distinction != BinDistinction::None {
            return self.bins.named(name, distinction);
        }
        if let Some((last_name, bin)) = self.last
            && last_name == name
        {
            return bin;
        }
        let bin = self.bins.named(name, distinction);
        self.last = Some((name, bin));
        bin
    }

    /// Where the pointers of a `.ctors` or `.dtors` section go instead of `bin`, if they are to run from `array`.
    /// A script that names the section decides that itself.
    pub fn array_bin(&self, bin: BinId, array: &'static [u8]) -> Option<BinId> {
        let script = &self.bins.options.script;
        match script.inputs.get(bin.index()) {
            Some(description) if script.outputs[description.output].name == array => Some(bin),
            Some(_) => None,
            None => self.bins.for_synthetic(array, array, elf::SHF_ALLOC | elf::SHF_WRITE),
        }
    }
}
