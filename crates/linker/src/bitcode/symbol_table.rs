//! The symbol table that LLVM writes into bitcode for linkers.

use object::U32;

use super::blobs::{Blobs, find_blobs};
use crate::base::elf::{self, LE, Visibility};
use crate::elf_file::{ParseError, ParseResult, damaged};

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
    let table = LtoSymbolTable::find(bytes).ok()?;
    let header = elf::records(table.words);
    Some(BitcodeIdentity {
        producer: table.string(header.get(PRODUCER..)?)?,
        triple: table.string(header.get(TRIPLE..)?)?,
    })
}

/// A global symbol of a bitcode file.
pub(crate) struct LtoSymbol<'a> {
    pub name: &'a [u8],
    pub is_undefined: bool,
    pub is_weak: bool,
    pub is_common: bool,
    pub common_size: u64,
    pub visibility: Visibility,
    /// An index in the file's COMDATs. It is out of range for a symbol that is in none.
    pub comdat: usize,
}

pub(crate) struct LtoComdat<'a> {
    pub name: &'a [u8],
    /// False for a group that is kept even if another file has one of its name.
    pub is_deduplicated: bool,
}

/// LLVM's `irsymtab`. Its readers give `None` if it is damaged.
#[derive(Clone, Copy)]
pub(crate) struct LtoSymbolTable<'a> {
    words: &'a [u8],
    strings: &'a [u8],
}

impl<'a> LtoSymbolTable<'a> {
    pub fn find(bytes: &'a [u8]) -> ParseResult<Self> {
        let blobs = find_blobs(bytes).ok_or_else(|| damaged("bad bitcode block"))?;
        let Blobs { symbols: Some(words), strings: Some(strings) } = blobs else {
            return Err(ParseError::new(
                "the bitcode has no symbol table; give it a target triple and a data layout, \
                and write it again with clang or llvm-link",
            ));
        };
        Ok(Self { words, strings })
    }

    pub fn check_version(&self) -> ParseResult<()> {
        match elf::u32_at(self.words, 0).unwrap_or(0) {
            3 | 4 => Ok(()),
            version => Err(ParseError::new(format!(
                "the bitcode symbol table has version {version}, and offld reads those of LLVM 13 to 23; \
                 compile without -flto"
            ))),
        }
    }

    pub fn comdats(&self) -> Option<Vec<LtoComdat<'a>>> {
        let mut comdats = Vec::new();
        for row in self.rows(COMDATS, 3)? {
            comdats.push(LtoComdat { name: self.string(row)?, is_deduplicated: row[2].get(LE) != NO_DEDUPLICATE });
        }
        Some(comdats)
    }

    pub fn global_symbols(&self) -> Option<Vec<LtoSymbol<'a>>> {
        let mut symbols = Vec::new();
        // Rare fields, such as the size of a common symbol, are in a second list.
        let mut uncommons = self.rows(UNCOMMONS, 6)?;
        for row in self.rows(SYMBOLS, 6)? {
            let name = self.string(row)?;
            let flags = row[5].get(LE);
            let common_size = if flags & HAS_UNCOMMON != 0 { uncommons.next()?[0].get(LE).into() } else { 0 };
            if flags & GLOBAL == 0 || flags & FORMAT_SPECIFIC != 0 {
                continue;
            }
            let visibility = match flags & 3 {
                0 => Visibility::Default,
                1 => Visibility::Hidden,
                2 => Visibility::Protected,
                _ => return None,
            };
            symbols.push(LtoSymbol {
                name,
                is_undefined: flags & UNDEFINED != 0,
                is_weak: flags & WEAK != 0,
                is_common: flags & COMMON != 0,
                common_size,
                visibility,
                comdat: row[4].get(LE) as usize,
            });
        }
        Some(symbols)
    }

    /// The libraries that `#pragma comment(lib, ...)` asks for.
    pub fn dependent_libraries(&self) -> Vec<&'a [u8]> {
        self.rows(LIBRARIES, 2).into_iter().flatten().filter_map(|row| self.string(row)).collect()
    }

    /// The string whose offset and length are the first two words.
    fn string(&self, words: &[U32<LE>]) -> Option<&'a [u8]> {
        let [offset, length, ..] = words else { return None };
        self.strings.get(offset.get(LE) as usize..)?.get(..length.get(LE) as usize)
    }

    /// The rows, of `width` words each, of the list that the header has at `field`.
    fn rows(&self, field: usize, width: usize) -> Option<impl Iterator<Item = &'a [U32<LE>]> + use<'a>> {
        let offset = elf::u32_at(self.words, 4 * field)? as usize;
        let count = elf::u32_at(self.words, 4 * (field + 1))? as usize;
        let words: &[U32<LE>] = elf::records(self.words.get(offset..)?);
        Some(words.get(..count * width)?.chunks_exact(width))
    }
}
