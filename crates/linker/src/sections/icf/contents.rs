//! Hashes and compares the bytes and relocations of candidates.

use std::hash::{Hash, Hasher};

use twox_hash::XxHash3_64;

use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, Sym, SymbolFields};
use crate::base::ids::{BinId, NameId, PerSection, SectionId, SymbolId};
use crate::resolve::SymbolFlags;
use crate::sections::input_section::SectionRole;
use crate::sections::merge::MergedSections;
use crate::sections::scanner::{FileScanner, RelocationScanner};

/// How many bytes [`glance`] reads.
const GLANCE_SIZE: usize = 128;

/// The index of each section among the candidates.
pub(super) struct CandidateNumbers(PerSection<u32>);

impl CandidateNumbers {
    const NONE: u32 = u32::MAX;

    pub fn new(scanner: RelocationScanner<'_, '_>, candidates: &[SectionId]) -> Self {
        let mut numbers = scanner.sections.of_file.par_map(|_, file| vec![Self::NONE; file.sections.len()]);
        for (number, section) in (0..).zip(candidates) {
            numbers[section.file][section.index as usize] = number;
        }
        Self(PerSection(numbers))
    }

    #[inline]
    fn get(&self, section: SectionId) -> Option<usize> {
        if section.is_none() || self.0[section] == Self::NONE { None } else { Some(self.0[section] as usize) }
    }
}

/// Collects values, and hashes them at once. A streaming hash takes far longer over many small ones.
#[derive(Default)]
pub(super) struct DigestBuffer(Vec<u8>);

impl DigestBuffer {
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Hasher for DigestBuffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        XxHash3_64::oneshot(&self.0)
    }
}

/// A digest that costs little, and tells most sections apart.
pub(super) fn glance(scanner: RelocationScanner<'_, '_>, id: SectionId) -> u64 {
    let header = scanner.link.header(id);
    let bytes = scanner.link.files[id.file].object.raw_contents(header);
    XxHash3_64::oneshot_with_seed(header.size(), &bytes[..bytes.len().min(GLANCE_SIZE)])
}

/// The digest of all but the candidates that a section refers to, and the numbers of those.
pub(super) fn describe(
    scanner: RelocationScanner<'_, '_>,
    merged: &MergedSections<'_>,
    numbers: &CandidateNumbers,
    id: SectionId,
    buffer: &mut DigestBuffer,
) -> (u64, Vec<usize>) {
    let file = scanner.in_file(id.file);
    buffer.clear();
    placement(scanner, id).hash(buffer);
    let mut edges = Vec::new();
    for relocation in file.relocations(id.index) {
        let (destination, edge) = destination_and_edge(scanner, &file, merged, numbers, relocation);
        edges.extend(edge);
        (relocation.offset(), relocation.kind(), destination).hash(buffer);
    }
    (XxHash3_64::oneshot_with_seed(buffer.finish(), file.object.raw_contents(scanner.link.header(id))), edges)
}

/// Compares all that [`describe`] puts in a digest.
pub(super) fn has_same_contents(
    scanner: RelocationScanner<'_, '_>,
    merged: &MergedSections<'_>,
    numbers: &CandidateNumbers,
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
    numbers: &CandidateNumbers,
    relocation: &Rela,
) -> (RelocationDestination, Option<usize>) {
    let destination = destination_of(scanner, file, merged, relocation);
    if let RelocationDestination::Section { section, value, addend, is_ifunc } = destination
        && let Some(number) = numbers.get(section)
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
