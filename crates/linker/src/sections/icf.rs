//! Identical code folding.
//!
//! Each candidate gets a 128-bit digest of its bytes and relocations. Each round then mixes in the digests of the
//! candidates that it refers to, which can only split classes, until none splits. Of a class's most aligned
//! sections, the first in link order is kept.

use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::input_section::Role;
use super::mark::Marks;
use super::merge::Merged;
use super::scanner::{FileRules, Rules};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, Sym, SymbolFields};
use crate::base::ids::{FileId, NameId, SectionId, SymbolId};
use crate::options::Icf;
use crate::resolve::Facts;

/// Maps each section that was dropped to the one that stands for it.
pub(crate) type Folded = HashMap<SectionId, SectionId>;

pub(crate) fn run(rules: Rules<'_, '_>, merged: &Merged<'_>, marks: &mut Marks, found: &mut Diagnostics) -> Folded {
    if rules.link.options.sections.icf == Icf::None {
        return Folded::new();
    }
    let _span = tracing::info_span!("fold").entered();
    let candidates = candidates(rules, marks, found);
    let numbers: HashMap<SectionId, usize> = candidates.iter().copied().zip(0..).collect();
    let (mut digests, edges): (Vec<u128>, Vec<Vec<usize>>) =
        candidates.par_iter().map(|&section| describe(rules, merged, &numbers, section)).unzip();
    let mut classes = 0;
    loop {
        let count = count_distinct(&digests);
        if count == classes {
            break;
        }
        classes = count;
        let refine = |(own, edges): (&u128, &Vec<usize>)| {
            let all = std::iter::once(own).chain(edges.iter().map(|&edge| &digests[edge]));
            xxh3_128(&all.flat_map(|digest| digest.to_le_bytes()).collect::<Vec<u8>>())
        };
        digests = digests.par_iter().zip(&edges).map(refine).collect();
    }
    let mut leaders = HashMap::new();
    let alignment = |section: SectionId| rules.link.header(section).sh_addralign.get(elf::LE);
    for (&section, digest) in candidates.iter().zip(&digests) {
        let leader = leaders.entry(digest).or_insert(section);
        if alignment(section) > alignment(*leader) {
            *leader = section;
        }
    }
    let with_leaders = candidates.into_iter().zip(&digests).map(|(section, digest)| (section, leaders[digest]));
    let folded: Folded = with_leaders.filter(|(section, leader)| section != leader).collect();
    marks.remove(folded.keys().copied());
    folded
}

fn count_distinct(digests: &[u128]) -> usize {
    let mut sorted = digests.to_vec();
    sorted.par_sort_unstable();
    sorted.chunk_by(|one, next| one == next).count()
}

fn candidates(rules: Rules<'_, '_>, marks: &Marks, found: &mut Diagnostics) -> Vec<SectionId> {
    let link = rules.link;
    let options = &rules.link.options.sections;
    let exported = link.bindings.of_name.iter().filter(|binding| binding.facts.contains(Facts::EXPORTED));
    let compared: Vec<SectionId> =
        link.resolution.objects.par_iter().flat_map_iter(|&file| significant(rules, file)).collect();
    // These sections must keep addresses of their own. `--icf=all` gives that up for code.
    let must_be_unique = |&section: &SectionId| {
        if !section.is_some() {
            return false;
        }
        let is_code = rules.sections[section].role.contains(Role::CODE);
        options.icf != Icf::All || !(is_code || options.ignore_data_address_equality)
    };
    let mut unique: HashSet<SectionId> =
        exported.map(|binding| binding.section).chain(compared).filter(must_be_unique).collect();
    for name in &options.keep_unique {
        match link.find_defined(name) {
            Some(name) => {
                unique.insert(link.bindings.of_name[name].section);
            }
            None => found.add_warning(format!("could not find symbol {} to keep unique", elf::show(name))),
        }
    }
    let in_file = |&file: &FileId| {
        let live = marks.live_in(file).enumerate().filter(|&(_, is_live)| is_live);
        live.map(move |(index, _)| SectionId::new(file, index))
            .filter(|section| is_foldable(rules, *section) && !unique.contains(section))
    };
    link.resolution.objects.par_iter().flat_map_iter(in_file).collect()
}

/// The sections whose addresses a file may compare. Without a table that lists them, it may compare any.
fn significant(rules: Rules<'_, '_>, file: FileId) -> Vec<SectionId> {
    let rules = rules.in_file(file);
    let table =
        rules.object.headers.iter().find(|header| header.kind() == elf::SHT_ADDRESS_SIGNIFICANCE && header.link() != 0);
    let symbols: Vec<usize> = match table {
        None => (0..rules.object.symbols.len()).collect(),
        Some(table) => {
            let mut bytes = object::Bytes(rules.object.raw_contents(table));
            std::iter::from_fn(|| bytes.read_uleb128().ok().map(|index| index as usize)).collect()
        }
    };
    symbols.into_iter().filter_map(|index| Some(rules.referent(index)?.section)).collect()
}

fn is_foldable(rules: Rules<'_, '_>, section: SectionId) -> bool {
    let role = rules.sections[section].role;
    let header = rules.link.header(section);
    let name = rules.link.files[section.file].object.name(header);
    let special = Role::MERGED | Role::TAIL | Role::UNWIND | Role::THREAD_LOCAL | Role::REVERSED;
    let sections = &rules.sections.of_file[section.file];
    let is_follower = |index| rules.link.header(SectionId { index, ..section }).has(elf::SHF_LINK_ORDER);
    role.contains(Role::ALLOCATED) && !role.intersects(special)
        && header.kind() == elf::SHT_PROGBITS
        && !header.has(elf::SHF_LINK_ORDER)
        && (!role.contains(Role::WRITABLE) || name.starts_with(b".data.rel.ro"))
        && !matches!(name, b".init" | b".fini" | b".ctors" | b".dtors")
        && !elf::is_c_identifier(name)
        && !sections.dependents(section.index).any(is_follower)
        // The same code can have different exception tables.
        && sections.fdes_of(section.index).all(|fde| fde.record.relocations().len() == 1)
}

/// The digest of all but the candidates that a section refers to, and the numbers of those.
fn describe(
    rules: Rules<'_, '_>,
    merged: &Merged<'_>,
    numbers: &HashMap<SectionId, usize>,
    id: SectionId,
) -> (u128, Vec<usize>) {
    let file = rules.in_file(id.file);
    let header = rules.link.header(id);
    let flags = header.flags().0 & !elf::SHF_GROUP.0;
    let mut hasher = Xxh3Default::new();
    (rules.sections[id].bin, flags, header.size()).hash(&mut hasher);
    let mut edges = Vec::new();
    for relocation in file.relocations(id.index) {
        let mut destination = destination_of(rules, &file, merged, relocation);
        if let Destination::Section { section, value, addend, is_ifunc } = destination
            && let Some(&number) = numbers.get(&section)
        {
            edges.push(number);
            destination = Destination::Candidate { value, addend, is_ifunc };
        }
        (relocation.offset(), relocation.kind(), destination).hash(&mut hasher);
    }
    hasher.update(file.object.raw_contents(header));
    (hasher.digest128(), edges)
}

/// Where a relocation leads. Relocations with equal destinations have the same effect.
#[derive(Clone, Copy, Hash)]
enum Destination {
    Invalid,
    /// A symbol whose address no section of this link decides.
    Symbol {
        name: NameId,
        addend: i64,
    },
    Piece {
        pool: u32,
        offset: Option<u32>,
        addend: i64,
    },
    Section {
        section: SectionId,
        value: u64,
        addend: i64,
        is_ifunc: bool,
    },
    /// A section that may be folded too. Which one it is counts through the edges.
    Candidate {
        value: u64,
        addend: i64,
        is_ifunc: bool,
    },
}

fn destination_of(
    rules: Rules<'_, '_>,
    file: &FileRules<'_, '_>,
    merged: &Merged<'_>,
    relocation: &Rela,
) -> Destination {
    let addend = relocation.addend();
    let Some(referent) = file.referent(relocation.symbol()) else { return Destination::Invalid };
    let section = referent.section;
    let symbol = match referent.symbol {
        SymbolId::Global(name) => {
            if referent.facts.intersects(Facts::PREEMPTIBLE | Facts::INDIRECT) || !section.is_some() {
                return Destination::Symbol { name, addend };
            }
            rules.link.definition(name)
        }
        SymbolId::Local(_, index) => file.object.symbols.get(index as usize),
    };
    let value = symbol.map_or(0, Sym::value);
    if !section.is_some() || !rules.sections[section].role.contains(Role::MERGED) {
        return Destination::Section { section, value, addend, is_ifunc: referent.facts.contains(Facts::INDIRECT) };
    }
    let pieces = merged.pieces(section.file, rules.sections[section].detail);
    // With a section symbol, the addend says which piece is meant.
    if symbol.is_some_and(|symbol| symbol.kind() == elf::STT_SECTION) {
        Destination::Piece { pool: pieces.pool, offset: pieces.locate(value.wrapping_add_signed(addend)), addend: 0 }
    } else {
        Destination::Piece { pool: pieces.pool, offset: pieces.locate(value), addend }
    }
}
