//! Identical code folding.
//!
//! Each candidate gets a 128-bit digest of its bytes and relocations. Each round then mixes in the digests of the
//! candidates that it refers to, which can only split classes, until none splits. Of a class's most aligned
//! sections, the first in link order is kept.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::input_section::Role;
use super::mark::Marks;
use super::merge::Merged;
use super::scanner::{FileRules, Rules};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, SymbolFields};
use crate::base::ids::{FileId, Id, SectionId, SymbolId};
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
    while std::mem::replace(&mut classes, count_distinct(&digests)) != classes {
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
    let (link, options) = (rules.link, &rules.link.options.sections);
    let exported = link.bindings.of_name.iter().filter(|binding| binding.facts.contains(Facts::EXPORTED));
    let compared: Vec<SectionId> =
        link.resolution.objects.par_iter().flat_map_iter(|&file| significant(rules, file)).collect();
    let may_still_fold = |&section: &SectionId| {
        !section.is_some()
            || options.icf == Icf::All
                && (options.ignore_data_address_equality || rules.sections[section].role.contains(Role::CODE))
    };
    let mut unique: HashSet<SectionId> =
        exported.map(|it| it.section).chain(compared).filter(|it| !may_still_fold(it)).collect();
    for name in &options.keep_unique {
        match link.find_defined(name) {
            Some(name) => _ = unique.insert(link.bindings.of_name[name].section),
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
    let table = rules.object.headers.iter().find(|it| it.kind() == elf::SHT_ADDRESS_SIGNIFICANCE && it.link() != 0);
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
    let (role, header) = (rules.sections[section].role, rules.link.header(section));
    let name = rules.link.files[section.file].object.name(header);
    let special = Role::MERGED | Role::TAIL | Role::UNWIND | Role::THREAD_LOCAL | Role::REVERSED;
    let sections = &rules.sections.of_file[section.file];
    let is_follower = |index| rules.link.header(SectionId { index, ..section }).has(elf::SHF_LINK_ORDER);
    role & (Role::ALLOCATED | special) == Role::ALLOCATED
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
    let (file, header) = (rules.in_file(id.file), rules.link.header(id));
    let flags = header.flags().0 & !elf::SHF_GROUP.0;
    let mut words = vec![rules.sections[id].bin.index() as u64, flags, header.size()];
    let mut edges = Vec::new();
    for relocation in file.relocations(id.index) {
        words.extend([relocation.offset(), relocation.kind().into()]);
        words.extend(identify(rules, &file, merged, relocation, |section| {
            numbers.get(&section).map(|&it| edges.push(it)).is_some()
        }));
    }
    let mut bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
    bytes.extend(file.object.raw_contents(header));
    (xxh3_128(&bytes), edges)
}

/// A tag, an identity and an offset that are equal for relocations that lead to the same place.
fn identify(
    rules: Rules<'_, '_>,
    file: &FileRules<'_, '_>,
    merged: &Merged<'_>,
    relocation: &Rela,
    mut is_candidate: impl FnMut(SectionId) -> bool,
) -> [u64; 4] {
    let addend = relocation.addend() as u64;
    let Some(referent) = file.referent(relocation.symbol()) else { return [0; 4] };
    let symbol = match referent.symbol {
        SymbolId::Global(name)
            if referent.facts.intersects(Facts::PREEMPTIBLE | Facts::INDIRECT) || !referent.section.is_some() =>
        {
            return [1, name.index() as u64, 0, addend];
        }
        SymbolId::Global(name) => rules.link.definition(name),
        SymbolId::Local(_, index) => file.object.symbols.get(index as usize),
    };
    let (value, section) = (symbol.map_or(0, |symbol| symbol.value()), referent.section);
    if section.is_some() && rules.sections[section].role.contains(Role::MERGED) {
        let pieces = merged.pieces(section.file, rules.sections[section].detail);
        let (inside, after) =
            if symbol.is_some_and(|it| it.kind() == elf::STT_SECTION) { (addend, 0) } else { (0, addend) };
        [2, pieces.pool.into(), pieces.locate(value.wrapping_add(inside)).map_or(u64::MAX, u64::from), after]
    } else if is_candidate(section) {
        [3, referent.facts.contains(Facts::INDIRECT).into(), value, addend]
    } else {
        [4, (section.file.index() as u64) << 32 | u64::from(section.index), value, addend]
    }
}
