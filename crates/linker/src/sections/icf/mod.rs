//! Identical code folding.
//!
//! Each candidate gets a digest of its bytes and relocations. Each round then mixes in the digests of the candidates
//! that it refers to, which can only split classes, until none splits. A section that is alone in its class takes no
//! further part. Of a class's most aligned sections, the first in link order is kept. A section is folded only after
//! a comparison with that one.

mod candidates;
mod contents;

use std::cmp::Reverse;
use std::hash::Hasher;

use hashbrown::HashMap;
use rayon::prelude::*;

use self::contents::{CandidateNumbers, DigestBuffer, describe, glance, has_same_contents};
use super::mark::LiveMarks;
use super::merge::MergedSections;
use super::scanner::RelocationScanner;
use crate::base::diagnostics::Diagnostics;
use crate::base::elf;
use crate::base::ids::SectionId;
use crate::base::parallel::Traced;
use crate::base::prefetch;

/// Maps each section that was dropped to the one that stands for it.
pub(crate) type FoldedSections = HashMap<SectionId, SectionId>;

/// A candidate, by its number, in the class that a digest names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ClassMember {
    digest: u64,
    number: usize,
}

pub(crate) fn run(
    scanner: RelocationScanner<'_, '_>,
    merged: &MergedSections<'_>,
    marks: &mut LiveMarks,
    diagnostics: &mut Diagnostics,
) -> FoldedSections {
    let _span = tracing::info_span!("fold").entered();
    let candidates = with_lookalikes(scanner, &candidates::find(scanner, marks, diagnostics));
    let numbers = CandidateNumbers::new(scanner, &candidates);
    let describe = |buffer: &mut DigestBuffer, &section| describe(scanner, merged, &numbers, section, buffer);
    let (digests, edges): (Vec<u64>, Vec<Vec<usize>>) =
        candidates.par_iter().traced().map_init(DigestBuffer::default, describe).unzip();

    let mut leaders: Vec<usize> = (0..candidates.len()).collect();
    let alignment = |number: usize| scanner.link.header(candidates[number]).sh_addralign.get(elf::LE);
    for class in refine(digests, &edges).chunk_by(is_same_class) {
        let leader = class.iter().map(|member| member.number).min_by_key(|&number| Reverse(alignment(number)));
        for member in class {
            leaders[member.number] = leader.unwrap_or(member.number);
        }
    }
    let is_same =
        |one: usize, other: usize| has_same_contents(scanner, merged, &numbers, candidates[one], candidates[other]);
    unfold_unequal(&mut leaders, &edges, is_same);
    let with_leaders = candidates.iter().zip(leaders).map(|(&section, leader)| (section, candidates[leader]));
    let folded: FoldedSections = with_leaders.filter(|(section, leader)| section != leader).collect();
    marks.remove(folded.keys().copied());
    folded
}

/// The sections that have the size and the first bytes of another. The relocations of the rest need not be read.
fn with_lookalikes(scanner: RelocationScanner<'_, '_>, sections: &[SectionId]) -> Vec<SectionId> {
    let link = scanner.link;
    let member = |number: usize| {
        if let Some(&later) = sections.get(number + 8) {
            prefetch::start_of(link.files[later.file].object.raw_contents(link.header(later)), 2);
        }
        ClassMember { digest: glance(scanner, sections[number]), number }
    };
    let mut members = (0..sections.len()).into_par_iter().traced().map(member).collect();
    drop_loners(&mut members);
    members.par_sort_unstable_by_key(|member| member.number);
    members.iter().map(|member| sections[member.number]).collect()
}

/// Splits classes until none splits. Gives the members of those that have several, class by class.
fn refine(mut digests: Vec<u64>, edges: &[Vec<usize>]) -> Vec<ClassMember> {
    let mut members = digests.iter().enumerate().map(|(number, &digest)| ClassMember { digest, number }).collect();
    drop_loners(&mut members);
    loop {
        let count_before = members.len();
        let classes_before = members.chunk_by(is_same_class).count();
        members.par_iter_mut().traced().for_each_init(DigestBuffer::default, |buffer, member| {
            buffer.clear();
            buffer.write_u64(member.digest);
            for &edge in &edges[member.number] {
                buffer.write_u64(digests[edge]);
            }
            member.digest = buffer.finish();
        });
        for member in &members {
            digests[member.number] = member.digest;
        }
        drop_loners(&mut members);
        if members.len() == count_before && members.chunk_by(is_same_class).count() <= classes_before {
            return members;
        }
    }
}

fn is_same_class(one: &ClassMember, other: &ClassMember) -> bool {
    one.digest == other.digest
}

/// Sorts by class, and keeps the classes that have several members.
fn drop_loners(members: &mut Vec<ClassMember>) {
    members.par_sort_unstable();
    *members = members.chunk_by(is_same_class).filter(|class| class.len() > 1).flatten().copied().collect();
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
