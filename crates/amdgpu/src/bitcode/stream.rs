//! LLVM's bitstream container: nested blocks of records, which are lists of numbers.
//! Every function gives `None` for a stream that is cut or malformed.

/// Reads the entries of one block, or of the top level.
#[derive(Clone)]
pub(crate) struct Block<'a> {
    bytes: &'a [u8],
    /// In bits, from the start of the file.
    position: usize,
    /// The width of the number that starts each entry.
    id_width: u32,
    abbreviations: Vec<Vec<Encoding>>,
}

pub(crate) enum Entry<'a> {
    /// A nested block and its id. It has been skipped already.
    Block(u64, Block<'a>),
    Record(Record<'a>),
    End,
}

#[derive(Default)]
pub(crate) struct Record<'a> {
    pub code: u64,
    pub operands: Vec<u64>,
    pub blob: &'a [u8],
}

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    /// Of the encoding that follows.
    Array,
    Character,
    Blob,
}

const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

impl<'a> Block<'a> {
    /// The top level of a bitcode file.
    pub fn of_file(bytes: &'a [u8]) -> Option<Self> {
        bytes.starts_with(b"BC\xc0\xde").then(|| Self { bytes, position: 32, id_width: 2, abbreviations: Vec::new() })
    }

    /// Abbreviations that a `BLOCKINFO` block defines are not known, and no block that we read has any.
    pub fn next_entry(&mut self) -> Option<Entry<'a>> {
        loop {
            if self.bits_left() == 0 {
                return Some(Entry::End);
            }
            match self.fixed(self.id_width)? {
                0 => return Some(Entry::End),
                1 => return self.nested_block(),
                2 => self.define_abbreviation()?,
                3 => return self.plain_record().map(Entry::Record),
                id => return self.abbreviated_record(id as usize - 4).map(Entry::Record),
            }
        }
    }

    fn bits_left(&self) -> usize {
        (8 * self.bytes.len()).saturating_sub(self.position)
    }

    fn fixed(&mut self, width: u32) -> Option<u64> {
        if width > 32 || width as usize > self.bits_left() {
            return None;
        }
        let window = self.bytes.iter().skip(self.position / 8).take(5).rev();
        let value = window.fold(0, |value, &byte| value << 8 | u64::from(byte)) >> (self.position % 8);
        self.position += width as usize;
        Some(value & ((1 << width) - 1))
    }

    /// Chunks of `width` bits, whose top bit says that another follows.
    fn variable(&mut self, width: u32) -> Option<u64> {
        let more = 1u64.checked_shl(width.checked_sub(1)?)?;
        let (mut value, mut shift) = (0, 0);
        loop {
            let chunk = self.fixed(width)?;
            value |= (chunk & !more).checked_shl(shift)?;
            if chunk & more == 0 {
                return Some(value);
            }
            shift += width - 1;
        }
    }

    /// A count of things that each take a bit at least.
    fn count(&mut self, width: u32) -> Option<usize> {
        usize::try_from(self.variable(width)?).ok().filter(|&count| count <= self.bits_left())
    }

    /// Takes `length` bytes that start and end on a 32-bit boundary, and gives the offset of their end.
    fn skip_aligned(&mut self, length: usize) -> Option<usize> {
        let end =
            (self.position.next_multiple_of(32) / 8).checked_add(length).filter(|&end| end <= self.bytes.len())?;
        self.position = (8 * end).next_multiple_of(32);
        Some(end)
    }

    fn nested_block(&mut self) -> Option<Entry<'a>> {
        let id = self.variable(8)?;
        let id_width = u32::try_from(self.variable(4)?).ok()?;
        self.skip_aligned(0)?;
        let words = self.fixed(32)? as usize;
        let position = self.position;
        let bytes = &self.bytes[..self.skip_aligned(4 * words)?];
        Some(Entry::Block(id, Self { bytes, position, id_width, abbreviations: Vec::new() }))
    }

    fn define_abbreviation(&mut self) -> Option<()> {
        let encodings = (0..self.count(5)?).map(|_| {
            if self.fixed(1)? == 1 {
                return self.variable(8).map(Encoding::Literal);
            }
            Some(match self.fixed(3)? {
                kind @ (1 | 2) => match u32::try_from(self.variable(5)?).ok()? {
                    0 => Encoding::Literal(0),
                    width if kind == 1 => Encoding::Fixed(width),
                    width => Encoding::Variable(width),
                },
                3 => Encoding::Array,
                4 => Encoding::Character,
                5 => Encoding::Blob,
                _ => return None,
            })
        });
        let encodings = encodings.collect::<Option<_>>()?;
        self.abbreviations.push(encodings);
        Some(())
    }

    fn plain_record(&mut self) -> Option<Record<'a>> {
        let code = self.variable(6)?;
        let operands = (0..self.count(6)?).map(|_| self.variable(6)).collect::<Option<_>>()?;
        Some(Record { code, operands, blob: &[] })
    }

    fn abbreviated_record(&mut self, abbreviation: usize) -> Option<Record<'a>> {
        let mut encodings = self.abbreviations.get(abbreviation)?.clone().into_iter();
        let mut record = Record { code: self.scalar(encodings.next()?)?, ..Record::default() };
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => {
                    let element = encodings.next()?;
                    for _ in 0..self.count(6)? {
                        record.operands.push(self.scalar(element)?);
                    }
                }
                Encoding::Blob => {
                    let length = self.count(6)?;
                    let end = self.skip_aligned(length)?;
                    record.blob = &self.bytes[end - length..end];
                }
                _ => record.operands.push(self.scalar(encoding)?),
            }
        }
        Some(record)
    }

    fn scalar(&mut self, encoding: Encoding) -> Option<u64> {
        match encoding {
            Encoding::Literal(value) => Some(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Character => Some(CHARACTERS[self.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => None,
        }
    }
}
