//! The symbols of LLVM bitcode, read without LLVM from the table that it writes for linkers.

use object::U32;

use super::{BytecodeSymbol, Class, File, Format, Global, Parsed};
use crate::dedupe::Batch;
use crate::elf::{self, LE};
use crate::input::Input;
use crate::options::Visibility;

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const STRING_BLOCK: u64 = 23;
const SYMBOL_BLOCK: u64 = 25;

// Word offsets in the table's header, each of an offset and a length.
const PRODUCER: usize = 1;
const COMDATS: usize = 5;
const SYMBOLS: usize = 7;
const UNCOMMONS: usize = 9;
const TRIPLE: usize = 11;
const LIBRARIES: usize = 17;

// Symbol flags. The two lowest bits are the visibility.
const HAS_UNCOMMON: u32 = 1 << 2;
const UNDEFINED: u32 = 1 << 3;
const WEAK: u32 = 1 << 4;
const COMMON: u32 = 1 << 5;
const GLOBAL: u32 = 1 << 10;
const FORMAT_SPECIFIC: u32 = 1 << 11;

/// The selection kind of a group that is never dropped as a duplicate.
const NO_DEDUPLICATE: u32 = 3;

/// What the symbol table of an LLVM bitcode file says about the whole file.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BitcodeIdentity<'a> {
    /// The version of the LLVM that wrote it, such as `22.1.8`.
    pub producer: &'a [u8],
    /// Its target triple.
    pub triple: &'a [u8],
}

/// The producer and triple of LLVM bitcode, if `bytes` is such a file and has a symbol table.
pub fn bitcode_identity(bytes: &[u8]) -> Option<BitcodeIdentity<'_>> {
    let table = Table::find(bytes).ok()?;
    let header = elf::records(table.symbols);
    Some(BitcodeIdentity {
        producer: table.string(header.get(PRODUCER..)?)?,
        triple: table.string(header.get(TRIPLE..)?)?,
    })
}

pub(super) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub(super) fn dependent_libraries(bytes: &[u8]) -> Vec<&[u8]> {
    let Ok(table) = Table::find(bytes) else { return Vec::new() };
    table.rows(LIBRARIES, 2).into_iter().flatten().filter_map(|row| table.string(row)).collect()
}

pub(super) fn parse<'a>(input: Input<'a>, batch: &mut Batch) -> Parsed<File<'a>> {
    let table = Table::find(input.bytes)?;
    match elf::u32_at(table.symbols, 0) {
        Some(3 | 4) => {
            read_symbols(input, table, batch).ok_or_else(|| super::table::damaged("bad bitcode symbol table"))
        }
        version => Err(format!(
            "the bitcode symbol table has version {}, and offld reads those of LLVM 13 to 23; compile without -flto",
            version.unwrap_or(0)
        )),
    }
}

fn read_symbols<'a>(input: Input<'a>, table: Table<'a>, batch: &mut Batch) -> Option<File<'a>> {
    let (mut symbols, mut globals, mut signatures) = (Vec::new(), Vec::new(), Vec::new());
    // Each group's name and its number in `Global::group`.
    let mut groups = Vec::new();
    let mut count = 0;
    for row in table.rows(COMDATS, 3)? {
        let is_comdat = row[2].get(LE) != NO_DEDUPLICATE;
        count += u32::from(is_comdat);
        groups.push((table.string(row)?, if is_comdat { count } else { 0 }));
    }
    let mut uncommons = table.rows(UNCOMMONS, 6)?;
    for row in table.rows(SYMBOLS, 6)? {
        let (name, flags) = (table.string(row)?, row[5].get(LE));
        let common_size = if flags & HAS_UNCOMMON != 0 { uncommons.next()?[0].get(LE).into() } else { 0 };
        if flags & (GLOBAL | FORMAT_SPECIFIC) != GLOBAL {
            continue;
        }
        let class = match (flags & UNDEFINED != 0, flags & WEAK != 0) {
            (true, false) => Class::Undefined,
            (true, true) => Class::WeakUndefined,
            _ if flags & COMMON != 0 => Class::Common,
            (false, false) => Class::Defined,
            (false, true) => Class::WeakDefined,
        };
        let visibility = *[Visibility::Default, Visibility::Hidden, Visibility::Protected].get(flags as usize & 3)?;
        let group = groups.get(row[4].get(LE) as usize).map_or(0, |&(_, group)| group);
        globals.push(Global { group, ..Global::new(name, class, visibility, batch) });
        symbols.push(BytecodeSymbol { name, common_size });
    }
    for (name, _) in groups.into_iter().filter(|&(_, group)| group != 0) {
        signatures.push(globals.len() as u32);
        globals.push(Global::new(name, Class::Mention, Visibility::Default, batch));
        symbols.push(BytecodeSymbol { name, common_size: 0 });
    }
    Some(File { globals, signatures, ..File::new(input, Format::Bitcode(symbols)) })
}

#[derive(Clone, Copy)]
struct Table<'a> {
    symbols: &'a [u8],
    strings: &'a [u8],
}

impl<'a> Table<'a> {
    fn find(bytes: &'a [u8]) -> Parsed<Self> {
        let blobs = blobs(bytes).ok_or_else(|| super::table::damaged("bad bitcode block"))?;
        let [Some(symbols), Some(strings)] = blobs else {
            return Err("the bitcode has no symbol table; give it a target triple and a data layout, \
                and write it again with clang or llvm-link"
                .to_owned());
        };
        Ok(Self { symbols, strings })
    }

    /// The string whose offset and length are the first two words.
    fn string(&self, words: &[U32<LE>]) -> Option<&'a [u8]> {
        self.strings.get(words.first()?.get(LE) as usize..)?.get(..words.get(1)?.get(LE) as usize)
    }

    /// The rows, of `width` words each, of the list that the header has at `field`.
    fn rows(&self, field: usize, width: usize) -> Option<impl Iterator<Item = &'a [U32<LE>]> + use<'a>> {
        let word = |index: usize| elf::u32_at(self.symbols, 4 * index).map(|word| word as usize);
        let words: &[U32<LE>] = elf::records(self.symbols.get(word(field)?..)?);
        Some(words.get(..word(field + 1)? * width)?.chunks_exact(width))
    }
}

/// The symbol table and the string table, found by stepping over the top-level blocks.
fn blobs(mut bytes: &[u8]) -> Option<[Option<&[u8]>; 2]> {
    if bytes.starts_with(WRAPPER_MAGIC) {
        bytes = bytes.get(elf::u32_at(bytes, 8)? as usize..)?.get(..elf::u32_at(bytes, 12)? as usize)?;
    }
    let (mut rest, mut found) = (bytes.strip_prefix(MAGIC)?, [None; 2]);
    while rest.len() >= 8 {
        let mut bits = Bits { bytes: rest, position: 0 };
        if bits.fixed(2)? != 1 {
            break;
        }
        let (block, width) = (bits.variable(8)?, bits.variable(4)?);
        let (length, after) = bits.next_word()?.split_first_chunk()?;
        let body;
        (body, rest) = after.split_at_checked(4 * u32::from_le_bytes(*length) as usize)?;
        match block {
            SYMBOL_BLOCK => found[0] = Some(blob(body, width)?),
            STRING_BLOCK => found[1] = Some(blob(body, width)?),
            _ => {}
        }
    }
    Some(found)
}

/// Both blocks define one abbreviation, a literal and a blob, and use it for one record.
fn blob(block: &[u8], width: u64) -> Option<&[u8]> {
    let mut bits = Bits { bytes: block, position: 0 };
    let definition = [bits.fixed(width)?, bits.variable(5)?, bits.fixed(1)?];
    bits.variable(8)?;
    let blob_operand = [bits.fixed(1)?, bits.fixed(3)?];
    if definition != [2, 2, 1] || blob_operand != [0, 5] || bits.fixed(width)? != 4 {
        return None;
    }
    let length = bits.variable(6)?;
    bits.next_word()?.get(..length as usize)
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        (0..width).try_fold(0, |value, shift| {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            self.position += 1;
            Some(value | u64::from(bit).checked_shl(u32::try_from(shift).ok()?)?)
        })
    }

    /// A number in chunks whose top bit says that another follows.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            value |= self.fixed(width - 1)? << shift;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
        None
    }

    /// What follows, from the next multiple of 32 bits.
    fn next_word(&self) -> Option<&'a [u8]> {
        self.bytes.get(self.position.div_ceil(32) * 4..)
    }
}
