//! Writes a wheel from the members of another, and reads it back.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::reader::{Member, Wheel};
use super::record::{self, Fingerprint};

/// A `RECORD` is read whole. That of a wheel with a million files is smaller.
const LARGEST_RECORD: u64 = 256 << 20;

/// What becomes of a member.
pub(super) enum Fate {
    Copied,
    Removed,
    /// The file is an archive with the new member alone, so that members can be packed in parallel.
    Replaced(File, Fingerprint),
}

/// Packs `contents` to take the place of `member`, with its method, mode and time.
pub(super) fn pack(wheel: &Wheel<'_>, member: &Member, mut contents: &File, scratch: &Path) -> io::Result<Fate> {
    contents.rewind()?;
    let fingerprint = Fingerprint::of(contents)?;
    // Bytes that do not compress grow a little.
    let is_large = contents.metadata()?.len() > u64::from(u32::MAX / 2);
    let mut writer = ZipWriter::new(BufWriter::new(tempfile::tempfile_in(scratch)?));
    writer.start_file(&member.name, options_of(wheel, member)?.large_file(is_large))?;
    contents.rewind()?;
    io::copy(&mut contents, &mut writer)?;
    Ok(Fate::Replaced(writer.finish()?.into_inner()?, fingerprint))
}

fn options_of(wheel: &Wheel<'_>, member: &Member) -> io::Result<SimpleFileOptions> {
    Ok(wheel.archive.clone().by_index_raw(member.index)?.options())
}

pub(super) struct WheelWriter<'w, 'a> {
    wheel: &'w Wheel<'a>,
    record: &'w Member,
    output: &'w File,
    /// `None` until a member changes, so that a wheel that stays as it is need not be copied.
    writer: Option<ZipWriter<BufWriter<&'w File>>>,
    changes: HashMap<String, Option<Fingerprint>>,
}

impl<'w, 'a> WheelWriter<'w, 'a> {
    /// `record` is the index of `RECORD`, which is written last.
    pub fn new(wheel: &'w Wheel<'a>, record: usize, output: &'w File) -> Self {
        Self { wheel, record: &wheel.members[record], output, writer: None, changes: HashMap::new() }
    }

    pub fn has_changes(&self) -> bool {
        self.writer.is_some()
    }

    /// Members must come in their order.
    pub fn add(&mut self, member: &Member, fate: Fate) -> io::Result<()> {
        if let Fate::Copied = fate {
            return self.copy(member);
        }
        if self.writer.is_none() {
            self.writer = Some(ZipWriter::new(BufWriter::new(self.output)));
            for earlier in &self.wheel.members[..member.index] {
                self.copy(earlier)?;
            }
        }
        let mut change = None;
        if let (Fate::Replaced(packed, fingerprint), Some(writer)) = (fate, &mut self.writer) {
            writer.raw_copy_file(ZipArchive::new(BufReader::new(packed))?.by_index_raw(0)?)?;
            change = Some(fingerprint);
        }
        self.changes.insert(member.name.clone(), change);
        Ok(())
    }

    fn copy(&mut self, member: &Member) -> io::Result<()> {
        if let Some(writer) = &mut self.writer
            && member.index != self.record.index
        {
            writer.raw_copy_file(self.wheel.archive.clone().by_index_raw(member.index)?)?;
        }
        Ok(())
    }

    /// Adds `RECORD`, checks the result, and gives its size.
    pub fn finish(mut self) -> io::Result<u64> {
        if self.record.size > LARGEST_RECORD {
            return Err(io::Error::other(format!("its RECORD is over the limit of {} MiB", LARGEST_RECORD >> 20)));
        }
        let mut old_record = Vec::new();
        self.wheel.archive.clone().by_index(self.record.index)?.take(LARGEST_RECORD).read_to_end(&mut old_record)?;
        let new_record = record::update(&old_record, &self.changes)?;
        self.changes.insert(self.record.name.clone(), Some(Fingerprint::of(&new_record[..])?));
        if let Some(mut writer) = self.writer.take() {
            writer.start_file(&self.record.name, options_of(self.wheel, self.record)?)?;
            writer.write_all(&new_record)?;
            writer.set_raw_comment(self.wheel.archive.comment().into())?;
            writer.finish()?.flush()?;
        }
        self.verify()?;
        Ok(self.output.metadata()?.len())
    }

    /// A new member must unpack to what `RECORD` now says. Any other must be packed as it was.
    fn verify(&self) -> io::Result<()> {
        let mut old = self.wheel.archive.clone();
        let mut new = ZipArchive::new(BufReader::new(self.output))?;
        for member in &self.wheel.members {
            let is_right = match (self.changes.get(&member.name), new.index_for_name(&member.name)) {
                (Some(None), index) => index.is_none(),
                (_, None) => false,
                (Some(Some(fingerprint)), Some(index)) => Fingerprint::of(new.by_index(index)?)? == *fingerprint,
                (None, Some(index)) => hash(old.by_index_raw(member.index)?)? == hash(new.by_index_raw(index)?)?,
            };
            if !is_right {
                return Err(io::Error::other(format!("{} does not read back right", member.name)));
            }
        }
        Ok(())
    }
}

fn hash(contents: impl Read) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(contents)?.finalize())
}
