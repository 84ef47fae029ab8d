//! Identical code folding.
//!
//! Each candidate gets a 128-bit digest of its bytes and relocations. Each round then mixes in the digests of the
//! candidates that it refers to, which can only split classes, until none splits. Of a class's most aligned
//! sections, the first in link order is kept. A section is folded only after a comparison with that one.

use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::input_section::SectionRole;
use super::mark::LiveMarks;
use super::merge::MergedSections;
use super::scanner::{FileScanner, RelocationScanner};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, Sym, SymbolFields};
use crate::base::ids::{BinId, FileId, NameId, SectionId, SymbolId};
use crate::options::Icf;
use crate::resolve::SymbolFlags;

/// Maps each section that was dropped to the one that stands for it.
pub(crate) type FoldedSections = HashMap<SectionId, SectionId>;

pub(crate) fn run(
    scanner: RelocationScanner<'_, '_>,
    merged: &MergedSections<'_>,
    marks: &mut LiveMarks,
    diagnostics: &mut Diagnostics,
) -> FoldedSections {
    if scanner.link.options.sections.icf == Icf::None {
        return FoldedSections::new();
    }
    let _span = tracing::info_span!("fold").entered();
    let candidates = candidates(scanner, marks, diagnostics);
    let numbers: HashMap<SectionId, usize> = candidates.iter().copied().zip(0..).collect();
    let (mut digests, edges): (Vec<u128>, Vec<Vec<usize>>) =
        candidates.par_iter().map(|&section| describe(scanner, merged, &numbers, section)).unzip();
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
    let mut leader_of_digest = HashMap::new();
    let alignment = |number: usize| scanner.link.header(candidates[number]).sh_addralign.get(elf::LE);
    for (number, digest) in digests.iter().enumerate() {
        let leader = leader_of_digest.entry(digest).or_insert(number);
        if alignment(number) > alignment(*leader) {
            *leader = number;
        }
    }
    let mut leaders: Vec<usize> = digests.iter().map(|digest| leader_of_digest[digest]).collect();
    let is_same =
        |one: usize, other: usize| has_same_contents(scanner, merged, &numbers, candidates[one], candidates[other]);
    unfold_unequal(&mut leaders, &edges, is_same);
    let with_leaders = candidates.iter().zip(leaders).map(|(&section, leader)| (section, candidates[leader]));
    let folded: FoldedSections = with_leaders.filter(|(section, leader)| section != leader).collect();
    marks.remove(folded.keys().copied());
    folded
}

/// Makes a leader of each candidate that has only a digest in common with its own, and so of those that refer to one.
fn unfold_unequal(leaders: &mut [usize], edges: &[Vec<usize>], is_same: impl Fn(usize, usize) -> bool + Sync) {
    let numbers = || (0..edges.len()).into_par_iter();
    let differs = |&number: &usize| leaders[number] != number && !is_same(number, leaders[number]);
    let mut unequal: Vec<usize> = numbers().filter(differs).collect();
    loop {
        for number in unequal {
            leaders[number] = number;
        }
        let reached = |number: usize| edges[number].iter().map(|&edge| leaders[edge]);
        let leads_elsewhere =
            |&number: &usize| leaders[number] != number && !reached(number).eq(reached(leaders[number]));
        unequal = numbers().filter(leads_elsewhere).collect();
        if unequal.is_empty() {
            return;
        }
    }
}

fn count_distinct(digests: &[u128]) -> usize {
    let mut sorted = digests.to_vec();
    sorted.par_sort_unstable();
    sorted.chunk_by(|one, next| one == next).count()
}

fn candidates(scanner: RelocationScanner<'_, '_>, marks: &LiveMarks, diagnostics: &mut Diagnostics) -> Vec<SectionId> {
    let link = scanner.link;
    let options = &scanner.link.options.sections;
    let exported = link.bindings.of_name.iter().filter(|binding| binding.flags.contains(SymbolFlags::EXPORTED));
    let compared: Vec<SectionId> =
        link.resolution.objects.par_iter().flat_map_iter(|&file| significant(scanner, file)).collect();
    // These sections must keep addresses of their own. `--icf=all` gives that up for code.
    let must_be_unique = |&section: &SectionId| {
        if section.is_none() {
            return false;
        }
        let is_code = scanner.sections[section].role.contains(SectionRole::CODE);
        options.icf != Icf::All || !(is_code || options.ignore_data_address_equality)
    };
    let mut unique: HashSet<SectionId> =
        exported.map(|binding| binding.section).chain(compared).filter(must_be_unique).collect();
    for name in &options.keep_unique {
        match link.find_defined(name) {
            Some(name) => {
                unique.insert(link.bindings.of_name[name].section);
            }
            None => diagnostics.add_warning(format!("could not find symbol {} to keep unique", elf::show(name))),
        }
    }
    let in_file = |&file: &FileId| {
        let live = marks.live_in(file).enumerate().filter(|&(_, is_live)| is_live);
        live.map(move |(index, _)| SectionId::new(file, index))
            .filter(|section| is_foldable(scanner, *section) && !unique.contains(section))
    };
    link.resolution.objects.par_iter().flat_map_iter(in_file).collect()
}

/// The sections whose addresses a file may compare. Without a table that lists them, it may compare any.
fn significant(scanner: RelocationScanner<'_, '_>, file: FileId) -> Vec<SectionId> {
    let scanner = scanner.in_file(file);
    let table =
        scanner.object.headers.iter().find(|header| header.kind() == elf::SHT_LLVM_ADDRSIG && header.link() != 0);
    let symbols: Vec<usize> = match table {
        None => (0..scanner.object.symbols.len()).collect(),
        Some(table) => {
            let mut bytes = object::Bytes(scanner.object.raw_contents(table));
            std::iter::from_fn(|| bytes.read_uleb128().ok().map(|index| index as usize)).collect()
        }
    };
    symbols.into_iter().filter_map(|index| Some(scanner.target_of(index)?.section)).collect()
}

fn is_foldable(scanner: RelocationScanner<'_, '_>, section: SectionId) -> bool {
    let role = scanner.sections[section].role;
    let header = scanner.link.header(section);
    let name = scanner.link.files[section.file].object.name(header);
    let special = SectionRole::MERGED
        | SectionRole::TAIL
        | SectionRole::EH_FRAME
        | SectionRole::THREAD_LOCAL
        | SectionRole::REVERSED;
    let sections = &scanner.sections.of_file[section.file];
    let is_follower = |index| scanner.link.header(SectionId { index, ..section }).has(elf::SHF_LINK_ORDER);
    role.contains(SectionRole::ALLOCATED) && !role.intersects(special)
        && header.kind() == elf::SHT_PROGBITS
        && !header.has(elf::SHF_LINK_ORDER)
        && (!role.contains(SectionRole::WRITABLE) || name.starts_with(b".data.rel.ro"))
        && !matches!(name, b".init" | b".fini" | b".ctors" | b".dtors")
        && !elf::is_c_identifier(name)
        && !sections.dependents(section.index).any(is_follower)
        // The same code can have different exception tables.
        && sections.fdes_of(section.index).all(|fde| fde.record.relocations().len() == 1)
}

/// The digest of all but the candidates that a section refers to, and the numbers of those.
fn describe(
    scanner: RelocationScanner<'_, '_>,
    merged: &MergedSections<'_>,
    numbers: &HashMap<SectionId, usize>,
    id: SectionId,
) -> (u128, Vec<usize>) {
    let file = scanner.in_file(id.file);
    let mut hasher = Xxh3Default::new();
    placement(scanner, id).hash(&mut hasher);
    let mut edges = Vec::new();
    for relocation in file.relocations(id.index) {
        let (destination, edge) = destination_and_edge(scanner, &file, merged, numbers, relocation);
        edges.extend(edge);
        (relocation.offset(), relocation.kind(), destination).hash(&mut hasher);
    }
    hasher.update(file.object.raw_contents(scanner.link.header(id)));
    (hasher.digest128(), edges)
}

/// Compares all that [`describe`] puts in a digest.
fn has_same_contents(
    scanner: RelocationScanner<'_, '_>,
    merged: &MergedSections<'_>,
    numbers: &HashMap<SectionId, usize>,
    one: SectionId,
    other: SectionId,
) -> bool {
    let bytes = |id: SectionId| scanner.link.files[id.file].object.raw_contents(scanner.link.header(id));
    let relocations = |id: SectionId| {
        let file = scanner.in_file(id.file);
        file.relocations(id.index).iter().map(move |relocation| {
            let (destination, _) = destination_and_edge(scanner, &file, merged, numbers, relocation);
            (relocation.offset(), relocation.kind(), destination)
        })
    };
    placement(scanner, one) == placement(scanner, other)
        && bytes(one) == bytes(other)
        && relocations(one).eq(relocations(other))
}

/// What a section's header and the scripts say of it.
#[derive(Hash, PartialEq)]
struct SectionPlacement {
    bin: BinId,
    flags: u64,
    size: u64,
}

fn placement(scanner: RelocationScanner<'_, '_>, id: SectionId) -> SectionPlacement {
    let header = scanner.link.header(id);
    SectionPlacement { bin: scanner.sections[id].bin, flags: header.flags().0 & !elf::SHF_GROUP.0, size: header.size() }
}

/// Where a relocation leads, and the number of that section if it is a candidate.
fn destination_and_edge(
    scanner: RelocationScanner<'_, '_>,
    file: &FileScanner<'_, '_>,
    merged: &MergedSections<'_>,
    numbers: &HashMap<SectionId, usize>,
    relocation: &Rela,
) -> (RelocationDestination, Option<usize>) {
    let destination = destination_of(scanner, file, merged, relocation);
    if let RelocationDestination::Section { section, value, addend, is_ifunc } = destination
        && let Some(&number) = numbers.get(&section)
    {
        return (RelocationDestination::Candidate { value, addend, is_ifunc }, Some(number));
    }
    (destination, None)
}

/// Where a relocation leads. Relocations with equal destinations have the same effect.
#[derive(Clone, Copy, Hash, PartialEq)]
enum RelocationDestination {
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
    scanner: RelocationScanner<'_, '_>,
    file: &FileScanner<'_, '_>,
    merged: &MergedSections<'_>,
    relocation: &Rela,
) -> RelocationDestination {
    let addend = relocation.addend();
    let Some(target) = file.target_of(relocation.symbol()) else { return RelocationDestination::Invalid };
    let section = target.section;
    let symbol = match target.symbol {
        SymbolId::Global(name) => {
            if target.flags.intersects(SymbolFlags::PREEMPTIBLE | SymbolFlags::IFUNC) || section.is_none() {
                return RelocationDestination::Symbol { name, addend };
            }
            scanner.link.definition(name)
        }
        SymbolId::Local(_, index) => file.object.symbols.get(index as usize),
    };
    let value = symbol.map_or(0, Sym::value);
    if section.is_none() || !scanner.sections[section].role.contains(SectionRole::MERGED) {
        return RelocationDestination::Section {
            section,
            value,
            addend,
            is_ifunc: target.flags.contains(SymbolFlags::IFUNC),
        };
    }
    let pieces = merged.pieces(section.file, scanner.sections[section].side_index);
    // With a section symbol, the addend says which piece is meant.
    if symbol.is_some_and(|symbol| symbol.kind() == elf::STT_SECTION) {
        RelocationDestination::Piece {
            pool: pieces.pool,
            offset: pieces.locate(value.wrapping_add_signed(addend)),
            addend: 0,
        }
    } else {
        RelocationDestination::Piece { pool: pieces.pool, offset: pieces.locate(value), addend }
    }
}
