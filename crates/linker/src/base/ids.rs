//! Typed ids, and vectors that only their own id can index.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use rayon::prelude::*;

use super::parallel::Traced;

/// A dense index with a meaning.
pub(crate) trait Id: Copy + Send + Sync {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$comment:meta])* $visibility:vis struct $name:ident;)*) => {$(
        $(#[$comment])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// Names one file of a [`Resolved`](crate::Resolved).
    pub struct FileId;
    /// One distinct global name. Ids rise in order of first appearance.
    pub(crate) struct NameId;
    /// A list of input sections that go to one place. Its number depends on timing, so nothing is ordered by it.
    pub(crate) struct BinId;
    /// An output section.
    pub(crate) struct OutputSectionId;
}

impl FileId {
    /// The file that stands for the command line and the scripts.
    pub(crate) const INTERNAL: Self = Self(0);
}

/// An input section: a file and an ELF index. Index 0 is no section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SectionId {
    pub file: FileId,
    pub index: u32,
}

impl SectionId {
    #[inline]
    pub fn new(file: FileId, index: usize) -> Self {
        Self { file, index: index as u32 }
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self.index != 0
    }

    #[inline]
    pub fn is_none(self) -> bool {
        self.index == 0
    }
}

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum SymbolId {
    Global(NameId),
    /// An index in a file's symbol table.
    Local(FileId, u32),
}

/// A `Vec` that is indexed by `I`.
#[derive(Clone, Debug)]
pub(crate) struct IdVec<I, T>(Vec<T>, PhantomData<I>);

impl<I: Id, T> IdVec<I, T> {
    pub fn add(&mut self, value: T) -> I {
        self.0.push(value);
        I::new(self.0.len() - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }

    pub fn par_ids(&self) -> impl IndexedParallelIterator<Item = I> + use<I, T> {
        (0..self.0.len()).into_par_iter().map(I::new)
    }

    /// A vector of the same length, filled in parallel.
    pub fn par_map<'s, U: Send>(&'s self, value: impl Fn(I, &'s T) -> U + Sync) -> IdVec<I, U>
    where
        T: Sync,
    {
        // Short vectors hold files, where each item is much work. Long ones hold names.
        let grain = (self.0.len() / 256).max(1);
        let items = self.0.par_iter().enumerate().with_min_len(grain).with_max_len(4 * grain).traced();
        items.map(|(index, item)| value(I::new(index), item)).collect::<Vec<_>>().into()
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for IdVec<I, T> {
    fn from(items: Vec<T>) -> Self {
        Self(items, PhantomData)
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<I, T> IntoIterator for IdVec<I, T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// One value for each input section.
#[derive(Debug, Default)]
pub(crate) struct PerSection<T>(pub IdVec<FileId, Vec<T>>);

impl<T> Index<SectionId> for PerSection<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: SectionId) -> &T {
        &self.0[id.file][id.index as usize]
    }
}
