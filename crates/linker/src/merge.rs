//! The merge pass: the pieces of `SHF_MERGE` sections go to pools that hold each distinct piece once.
//!
//! The first occurrence in link order keeps its place, so a pool is its sections end to end, less the repeats.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::dedupe::{self, Batch};
use crate::diagnostics::{Diagnostics, Result};
use crate::elf::{self, HeaderFields, align_up};
use crate::files::blame;
use crate::ids::{FileId, IdVec, SectionId};
use crate::mark::Marks;
use crate::parallel::{Traced, filled, prefix_sums, runs_by_weight, task};
use crate::resolve::Resolved;
use crate::sections::Sections;

#[derive(Default)]
pub(crate) struct Merged<'a> {
    pub pools: Vec<Pool>,
    pieces: Vec<Pieces<'a>>,
    /// For each file and each of its mergeable sections, the index in `pieces`.
    indexes: IdVec<FileId, Vec<u32>>,
}

/// Sections whose pieces can stand for each other.
pub(crate) struct Pool {
    /// The pool takes the place of this section.
    pub first: SectionId,
    pub size: u64,
    pub alignment: u64,
    /// Indexes in `pieces`.
    members: Vec<u32>,
}

/// One section, cut up.
pub(crate) struct Pieces<'a> {
    pub section: SectionId,
    pub pool: u32,
    bytes: Cow<'a, [u8]>,
    /// For each 64 bytes, a bit for each that starts a piece, and the number of pieces before them. This finds the
    /// piece at an offset without a search.
    blocks: Vec<(u64, u32)>,
    /// For each piece, what to add to an offset in it to get an offset in the pool.
    shifts: Vec<u32>,
    /// The pieces that garbage collection drops; ascending.
    unused: Vec<u32>,
    /// The part of the pool that its first occurrences fill.
    own: Range<u32>,
}

impl<'a> Pieces<'a> {
    /// The offset in the pool of a byte of the section. The section's end counts as part of its last piece.
    #[inline]
    pub fn locate(&self, offset: u64) -> Option<u32> {
        Some(self.shifts[self.piece_at(offset)? as usize].wrapping_add(offset as u32))
    }

    #[inline]
    fn piece_at(&self, offset: u64) -> Option<u32> {
        let (starts, before) = self.blocks.get(offset as usize / 64).filter(|_| offset <= self.bytes.len() as u64)?;
        Some(before + (starts << (63 - offset % 64)).count_ones() - 1)
    }

    /// Whether the byte at an offset is in the output.
    #[inline]
    pub fn keeps(&self, offset: u64) -> bool {
        self.unused.is_empty() || self.piece_at(offset).is_some_and(|piece| self.unused.binary_search(&piece).is_err())
    }

    /// Visits the pieces that are used.
    #[inline]
    fn for_each(&self, mut visit: impl FnMut(usize, Range<usize>)) {
        let mut unused = self.unused.iter().peekable();
        let mut visit = |piece: usize, range| {
            if unused.next_if(|&&unused| unused as usize == piece).is_none() {
                visit(piece, range);
            }
        };
        let (mut piece, mut start) = (0, 0);
        for (block, &(starts, _)) in self.blocks.iter().enumerate() {
            let mut starts = if block == 0 { starts & !1 } else { starts };
            while starts != 0 {
                let end = block * 64 + starts.trailing_zeros() as usize;
                visit(piece, start..end);
                (piece, start, starts) = (piece + 1, end, starts & (starts - 1));
            }
        }
        visit(piece, start..self.bytes.len());
    }

    fn cut(
        link: &Resolved<'a>,
        section: SectionId,
        pool: u32,
        is_used: impl Fn(Range<usize>) -> bool,
        batch: &mut Batch,
    ) -> Result<Self> {
        let file = &link.files[section.file];
        let header = &file.object.headers[section.index as usize];
        let bytes = file.object.contents(header).map_err(|cause| Diagnostics::error(blame(&file.input, &cause)))?;
        let (mut blocks, mut start, before) = (vec![(0_u64, 0); bytes.len() / 64 + 1], 0, batch.len());
        let mut unused = Vec::new();
        let mut end_piece = |end: usize| {
            blocks[start / 64].0 |= 1 << (start % 64);
            let is_used = is_used(start..end);
            unused.extend((!is_used).then_some((batch.len() - before) as u32));
            batch.add(&bytes[start..end], if is_used { pool } else { u32::MAX });
            start = end;
        };
        let (width, has_strings) = (header.entry_size() as usize, header.has(elf::SHF_STRINGS));
        if has_strings && width == 1 {
            memchr::memchr_iter(0, &bytes).for_each(|nul| end_piece(nul + 1));
        } else {
            let ends =
                (1..).zip(bytes.chunks(width)).filter(|(_, unit)| !has_strings || unit.iter().all(|&byte| byte == 0));
            ends.for_each(|(count, _)| end_piece(count * width));
        }
        if start != bytes.len() {
            let name = elf::show(file.object.name(header));
            return Err(Diagnostics::error(format!("{}:({name}): string is not null terminated", file.input.name)));
        }
        let mut count = 0;
        for (starts, pieces_before) in &mut blocks {
            *pieces_before = count;
            count += starts.count_ones();
        }
        Ok(Self { section, pool, bytes, blocks, shifts: vec![0; batch.len() - before], unused, own: 0..0 })
    }
}

impl<'a> Merged<'a> {
    /// `detail` is the section's index among the mergeable ones of its file.
    #[inline]
    pub fn pieces(&self, file: FileId, detail: u32) -> &Pieces<'a> {
        &self.pieces[self.indexes[file][detail as usize] as usize]
    }

    pub fn all(&self) -> &[Pieces<'a>] {
        &self.pieces
    }

    /// Writes the bytes of a pool from `start` on into a buffer of zeros.
    pub fn write(&self, pool: usize, start: usize, buffer: &mut [u8]) {
        let (members, end) = (&self.pools[pool].members, start + buffer.len());
        let first = members.partition_point(|&member| self.pieces[member as usize].own.end as usize <= start);
        let sections = members[first..].iter().map(|&member| &self.pieces[member as usize]);
        for section in sections.take_while(|section| (section.own.start as usize) < end).filter(|it| !it.own.is_empty())
        {
            section.for_each(|piece, range| {
                let at = section.shifts[piece].wrapping_add(range.start as u32);
                let (from, to) = ((at as usize).max(start), (at as usize + range.len()).min(end));
                if section.own.contains(&at) && from < to {
                    buffer[from - start..to - start]
                        .copy_from_slice(&section.bytes[range][from - at as usize..to - at as usize]);
                }
            });
        }
    }
}

pub(crate) fn run<'a>(link: &Resolved<'a>, sections: &Sections<'a>, marks: &Marks) -> Result<Merged<'a>> {
    let _span = tracing::info_span!("merge").entered();
    let (mut merged, members) = form_pools(link, sections, marks);
    if members.is_empty() {
        return Ok(merged);
    }
    let cut_run = |batch: &mut Batch, run: Range<usize>| {
        let _span = task();
        let cut: Result<Vec<_>> = members[run]
            .iter()
            .map(|&(section, pool, _)| {
                let is_used = |range| marks.is_piece_used(section.file, sections[section].detail, range);
                Pieces::cut(link, section, pool, is_used, batch)
            })
            .collect();
        (cut, batch.finish())
    };
    let runs = runs_by_weight(members.len(), 256 << 10, |index| members[index].2);
    let (cut, batches): (Vec<_>, Vec<_>) = runs.into_par_iter().map_init(Batch::default, cut_run).unzip();
    merged.pieces = cut.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let (firsts, _) = dedupe::first_occurrences(&batches, false)
        .ok_or_else(|| Diagnostics::error("the mergeable sections have more than 2^32 pieces; link with -O0"))?;
    drop(batches);
    let starts = prefix_sums(merged.pieces.iter().map(|section| section.shifts.len()));
    let mut placer = Placer { firsts, starts, suffixes: HashMap::new() };
    if link.options.sections.optimize >= Some(2) {
        placer.share_suffixes(link, &merged);
    }
    placer.place(link, &mut merged).map(|()| merged)
}

/// Also gives each live mergeable section with its pool and size.
fn form_pools<'a>(
    link: &Resolved<'a>,
    sections: &Sections<'a>,
    marks: &Marks,
) -> (Merged<'a>, Vec<(SectionId, u32, usize)>) {
    let described = sections.of_file.par_map(|id, file| {
        let describe = |&index: &u32| {
            let (object, section) = (&link.files[id].object, SectionId { file: id, index });
            let header = &object.headers[index as usize];
            let (size, alignment) = object.extent(header);
            let key = (
                sections[section].bin,
                header.flags().0 & !(elf::SHF_GROUP | elf::SHF_COMPRESSED).0,
                header.entry_size(),
                alignment,
            );
            marks.is_live(section).then_some((section, key, size as usize))
        };
        file.mergeable.iter().map(describe).collect::<Vec<_>>()
    });
    let mut merged =
        Merged { indexes: described.iter().map(|file| vec![0; file.len()]).collect(), ..Merged::default() };
    let (mut pools, mut members) = (HashMap::new(), Vec::new());
    for &file in &link.resolution.objects {
        for (index, described) in merged.indexes[file].iter_mut().zip(&described[file]) {
            let Some((section, key, size)) = *described else { continue };
            let pool = *pools.entry(key).or_insert_with(|| {
                merged.pools.push(Pool { first: section, size: 0, alignment: key.3, members: Vec::new() });
                merged.pools.len() - 1
            });
            *index = members.len() as u32;
            merged.pools[pool].members.push(*index);
            members.push((section, pool as u32, size));
        }
    }
    (merged, members)
}

/// Gives each piece its offset. Pieces are numbered through all sections.
struct Placer {
    /// For each piece, the one whose bytes it uses.
    firsts: Vec<AtomicU32>,
    /// The number of each section's first piece.
    starts: Vec<usize>,
    /// For a distinct string that ends another: that one, and how far into it this one starts.
    suffixes: HashMap<u32, (u32, u32)>,
}

impl Placer {
    /// Calls `visit` for each piece that gets bytes of its own, with its offset from the first. Gives their total size.
    #[inline]
    fn lay_out(&self, index: usize, section: &Pieces<'_>, alignment: u64, mut visit: impl FnMut(usize, u64)) -> u64 {
        let mut size = 0;
        section.for_each(|piece, range| {
            let number = self.starts[index] + piece;
            if self.firsts[number].load(Relaxed) as usize == number && !self.suffixes.contains_key(&(number as u32)) {
                size = align_up(size, alignment);
                visit(number, size);
                size += range.len() as u64;
            }
        });
        size
    }

    fn place(&self, link: &Resolved<'_>, merged: &mut Merged<'_>) -> Result<()> {
        let Merged { pools, pieces, .. } = merged;
        let measure = |(index, section): (usize, &Pieces<'_>)| {
            self.lay_out(index, section, pools[section.pool as usize].alignment, |_, _| {})
        };
        let sizes: Vec<u64> = pieces.par_iter().enumerate().traced().map(measure).collect();
        for (section, size) in pieces.iter_mut().zip(sizes) {
            let pool = &mut pools[section.pool as usize];
            let start = if size == 0 { pool.size } else { align_up(pool.size, pool.alignment) };
            pool.size = start + size;
            let end = u32::try_from(pool.size).map_err(|_| {
                let (file, name) = (&link.files[section.section.file], link.section_name(section.section));
                Diagnostics::error(format!(
                    "{}: the merged contents of {name} pass 4 GiB; link with -O0",
                    file.input.name
                ))
            })?;
            section.own = start as u32..end;
        }
        let offsets = filled(self.firsts.len(), AtomicU32::default);
        pieces.par_iter().enumerate().traced().for_each(|(index, section)| {
            let store = |number: usize, offset: u64| offsets[number].store(section.own.start + offset as u32, Relaxed);
            self.lay_out(index, section, pools[section.pool as usize].alignment, store);
        });
        pieces.par_iter_mut().enumerate().traced().for_each(|(index, section)| {
            let mut shifts = std::mem::take(&mut section.shifts);
            section.for_each(|piece, range| {
                let first = self.firsts[self.starts[index] + piece].load(Relaxed);
                let (holder, distance) = self.suffixes.get(&first).copied().unwrap_or((first, 0));
                shifts[piece] = (offsets[holder as usize].load(Relaxed) + distance).wrapping_sub(range.start as u32);
            });
            section.shifts = shifts;
        });
        Ok(())
    }

    /// `-O2`, for strings that are loaded and need no alignment. Sorted from their ends, each string comes right
    /// after one that it ends, if there is any.
    fn share_suffixes(&mut self, link: &Resolved<'_>, merged: &Merged<'_>) {
        for pool in merged.pools.iter().filter(|pool| pool.alignment == 1) {
            let header = &link.files[pool.first.file].object.headers[pool.first.index as usize];
            if !header.flags().contains(elf::SHF_ALLOC | elf::SHF_STRINGS) || header.entry_size() != 1 {
                continue;
            }
            let mut strings: Vec<(&[u8], u32)> = Vec::new();
            for &member in &pool.members {
                let section = &merged.pieces[member as usize];
                section.for_each(|piece, range| {
                    strings.push((&section.bytes[range], (self.starts[member as usize] + piece) as u32))
                });
            }
            strings.retain(|&(_, number)| self.firsts[number as usize].load(Relaxed) == number);
            strings.par_sort_unstable_by(|(one, _), (other, _)| other.iter().rev().cmp(one.iter().rev()));
            let mut holder: (&[u8], u32) = (&[], 0);
            for (string, number) in strings {
                match holder.0.strip_suffix(string) {
                    Some(before) => _ = self.suffixes.insert(number, (holder.1, before.len() as u32)),
                    None => holder = (string, number),
                }
            }
        }
    }
}
