//! LLVM's bitstream container: nested blocks of records, which are lists of numbers.
//! Every function gives `None` for a stream that is cut or malformed.

pub(super) const MAGIC: &[u8] = b"BC\xc0\xde";

// The abbreviation ids that every block has, and the first that a block defines.
const END_BLOCK: u64 = 0;
const ENTER_SUBBLOCK: u64 = 1;
const DEFINE_ABBREV: u64 = 2;
const UNABBREV_RECORD: u64 = 3;
const FIRST_APPLICATION_ABBREV: u64 = 4;

/// The record of a `BLOCKINFO` block that says which kind of block the next abbreviations are for.
const SETBID: u64 = 1;

/// How many operands of a record have their places noted.
const NOTED_FIELDS: usize = 16;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// Reads the entries of one block, or of the top level.
#[derive(Clone)]
pub struct Block<'a> {
    bytes: &'a [u8],
    /// In bits, from the start of the file.
    position: usize,
    /// The width of the number that starts each entry.
    id_width: u32,
    abbreviations: Vec<Vec<Encoding>>,
    /// Where the id of a nested block is.
    pub id: Option<Field>,
}

/// What a block holds.
pub enum Entry<'a> {
    /// A nested block and its id. It has been skipped already.
    Block(u64, Block<'a>),
    /// A record.
    Record(Record<'a>),
    /// There is nothing more.
    End,
}

/// A list of numbers.
#[derive(Default)]
pub struct Record<'a> {
    /// Says what the operands mean.
    pub code: u64,
    /// With any array flattened.
    pub operands: Vec<u64>,
    /// Where the first operands are.
    pub fields: Vec<Field>,
    /// The bytes that follow the operands, if there are any.
    pub blob: &'a [u8],
}

/// The bits of one number.
#[derive(Clone, Copy)]
pub struct Field {
    start: usize,
    end: usize,
    encoding: Encoding,
}

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    /// Of the encoding that follows.
    Array,
    Char6,
    Blob,
}

impl<'a> Block<'a> {
    /// The top level of a bitcode file.
    pub fn of_file(bytes: &'a [u8]) -> Option<Self> {
        if !bytes.starts_with(MAGIC) {
            return None;
        }
        Some(Self { bytes, position: 8 * MAGIC.len(), id_width: 2, abbreviations: Vec::new(), id: None })
    }

    /// A blob that holds nothing but numbers, which [`variable`](Self::variable) reads.
    pub fn of_numbers(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, id_width: 0, abbreviations: Vec::new(), id: None }
    }

    /// The blocks directly within this one, with their ids, up to the first thing that cannot be read.
    pub fn nested_blocks(mut self) -> impl Iterator<Item = (u64, Self)> {
        std::iter::from_fn(move || {
            loop {
                match self.next_entry()? {
                    Entry::Block(id, block) => return Some((id, block)),
                    Entry::Record(_) => {}
                    Entry::End => return None,
                }
            }
        })
    }

    /// The records directly within this block.
    pub fn records(&mut self) -> Option<Vec<Record<'a>>> {
        let mut records = Vec::new();
        loop {
            match self.next_entry()? {
                Entry::Record(record) => records.push(record),
                Entry::Block(..) => {}
                Entry::End => return Some(records),
            }
        }
    }

    /// Takes the abbreviations that `information`, a `BLOCKINFO` block, defines for blocks with this `id`.
    pub fn inherit(&mut self, id: u64, mut information: Self) -> Option<()> {
        let mut chosen = None;
        loop {
            let entry = information.next_entry()?;
            let defined = std::mem::take(&mut information.abbreviations);
            if chosen == Some(id) {
                self.abbreviations.extend(defined);
            }
            match entry {
                Entry::Record(record) if record.code == SETBID => chosen = record.operands.first().copied(),
                Entry::End => return Some(()),
                _ => {}
            }
        }
    }

    /// Abbreviations that a `BLOCKINFO` block defines are known only after [`inherit`](Self::inherit).
    pub fn next_entry(&mut self) -> Option<Entry<'a>> {
        loop {
            if self.bits_left() == 0 {
                return Some(Entry::End);
            }
            match self.fixed(self.id_width)? {
                END_BLOCK => return Some(Entry::End),
                ENTER_SUBBLOCK => return self.nested_block(),
                DEFINE_ABBREV => self.define_abbreviation()?,
                UNABBREV_RECORD => return self.plain_record().map(Entry::Record),
                id => return self.abbreviated_record((id - FIRST_APPLICATION_ABBREV) as usize).map(Entry::Record),
            }
        }
    }

    /// The next block of the top level. Whatever else is there, such as padding, counts as the end.
    pub(super) fn next_top_level_block(&mut self) -> Option<Entry<'a>> {
        // A block's header takes two words.
        if self.bits_left() < 64 || self.fixed(self.id_width)? != ENTER_SUBBLOCK {
            return Some(Entry::End);
        }
        self.nested_block()
    }

    fn bits_left(&self) -> usize {
        (8 * self.bytes.len()).saturating_sub(self.position)
    }

    fn fixed(&mut self, width: u32) -> Option<u64> {
        if width > 32 || width as usize > self.bits_left() {
            return None;
        }
        // Five bytes hold 32 bits that start anywhere in the first.
        let mut window = 0;
        for &byte in self.bytes.iter().skip(self.position / 8).take(5).rev() {
            window = window << 8 | u64::from(byte);
        }
        let value = window >> (self.position % 8);
        self.position += width as usize;
        Some(value & ((1 << width) - 1))
    }

    /// A number in chunks of `width` bits, whose top bit says that another follows.
    pub fn variable(&mut self, width: u32) -> Option<u64> {
        let more = 1_u64.checked_shl(width.checked_sub(1)?)?;
        let mut value = 0;
        let mut shift = 0;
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
        let start = self.position.next_multiple_of(32) / 8;
        let end = start.checked_add(length).filter(|&end| end <= self.bytes.len())?;
        self.position = (8 * end).next_multiple_of(32);
        Some(end)
    }

    fn nested_block(&mut self) -> Option<Entry<'a>> {
        let (id, field) = self.field(Encoding::Variable(8))?;
        let id_width = u32::try_from(self.variable(4)?).ok()?;
        self.skip_aligned(0)?;
        let words = self.fixed(32)? as usize;
        let position = self.position;
        let bytes = &self.bytes[..self.skip_aligned(4 * words)?];
        Some(Entry::Block(id, Self { bytes, position, id_width, abbreviations: Vec::new(), id: Some(field) }))
    }

    fn define_abbreviation(&mut self) -> Option<()> {
        let mut encodings = Vec::new();
        for _ in 0..self.count(5)? {
            encodings.push(self.encoding()?);
        }
        self.abbreviations.push(encodings);
        Some(())
    }

    fn encoding(&mut self) -> Option<Encoding> {
        let is_literal = self.fixed(1)? == 1;
        if is_literal {
            return self.variable(8).map(Encoding::Literal);
        }
        Some(match self.fixed(3)? {
            kind @ (1 | 2) => match u32::try_from(self.variable(5)?).ok()? {
                0 => Encoding::Literal(0),
                width if kind == 1 => Encoding::Fixed(width),
                width => Encoding::Variable(width),
            },
            3 => Encoding::Array,
            4 => Encoding::Char6,
            5 => Encoding::Blob,
            _ => return None,
        })
    }

    fn plain_record(&mut self) -> Option<Record<'a>> {
        let mut record = Record { code: self.variable(6)?, ..Record::default() };
        for _ in 0..self.count(6)? {
            record.push(self.field(Encoding::Variable(6))?);
        }
        Some(record)
    }

    fn abbreviated_record(&mut self, abbreviation: usize) -> Option<Record<'a>> {
        let mut encodings = self.abbreviations.get(abbreviation)?.clone().into_iter();
        let mut record = Record { code: self.scalar(encodings.next()?)?, ..Record::default() };
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => {
                    // Elements that take no bits would let a few bytes stand for any number of them.
                    let element = encodings.next().filter(|element| !matches!(element, Encoding::Literal(_)))?;
                    for _ in 0..self.count(6)? {
                        record.push(self.field(element)?);
                    }
                }
                Encoding::Blob => {
                    let length = self.count(6)?;
                    let end = self.skip_aligned(length)?;
                    record.blob = &self.bytes[end - length..end];
                }
                _ => record.push(self.field(encoding)?),
            }
        }
        Some(record)
    }

    fn field(&mut self, encoding: Encoding) -> Option<(u64, Field)> {
        let start = self.position;
        let value = self.scalar(encoding)?;
        Some((value, Field { start, end: self.position, encoding }))
    }

    fn scalar(&mut self, encoding: Encoding) -> Option<u64> {
        match encoding {
            Encoding::Literal(value) => Some(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Char6 => Some(CHAR6[self.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => None,
        }
    }
}

impl Record<'_> {
    /// The operands of a record that holds text.
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.operands.iter().map(|&operand| operand as u8)
    }

    fn push(&mut self, (operand, field): (u64, Field)) {
        self.operands.push(operand);
        if self.fields.len() < NOTED_FIELDS {
            self.fields.push(field);
        }
    }
}

impl Field {
    /// Puts another number in the same bits of a copy of the file. `None` if it does not fit.
    pub fn write(self, mut value: u64, bytes: &mut [u8]) -> Option<()> {
        let chunk_width = match self.encoding {
            Encoding::Literal(literal) if literal == value => return Some(()),
            Encoding::Fixed(_) => None,
            Encoding::Variable(width) => Some(width as usize),
            _ => return None,
        };
        for bit in self.start..self.end {
            // The bits that say whether another chunk follows stay as they are.
            if chunk_width.is_some_and(|width| (bit - self.start + 1).is_multiple_of(width)) {
                continue;
            }
            bytes[bit / 8] &= !(1 << (bit % 8));
            bytes[bit / 8] |= (value as u8 & 1) << (bit % 8);
            value >>= 1;
        }
        if value == 0 { Some(()) } else { None }
    }
}
