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
    /// Where the id of a nested block is.
    pub id: Option<Field>,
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
    /// Where the first operands are.
    pub fields: Vec<Field>,
    pub blob: &'a [u8],
}

/// The bits of one number.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    start: usize,
    end: usize,
    encoding: Encoding,
}

/// How many operands of a record have their places noted.
const NOTED_FIELDS: usize = 16;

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
        let file = Self { bytes, position: 32, id_width: 2, abbreviations: Vec::new(), id: None };
        bytes.starts_with(b"BC\xc0\xde").then_some(file)
    }

    /// A blob that holds nothing but numbers, which [`variable`](Self::variable) reads.
    pub fn of_numbers(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, id_width: 0, abbreviations: Vec::new(), id: None }
    }

    /// The blocks directly within this one, with their ids, up to the first thing that cannot be read.
    pub fn nested_blocks(mut self) -> impl Iterator<Item = (u64, Self)> {
        let entries = std::iter::from_fn(move || self.next_entry().filter(|entry| !matches!(entry, Entry::End)));
        entries.filter_map(|entry| if let Entry::Block(id, block) = entry { Some((id, block)) } else { None })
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
        const CHOOSE_BLOCK: u64 = 1;
        let mut chosen = None;
        loop {
            let entry = information.next_entry()?;
            self.abbreviations.extend(information.abbreviations.drain(..).filter(|_| chosen == Some(id)));
            match entry {
                Entry::Record(record) if record.code == CHOOSE_BLOCK => chosen = record.operands.first().copied(),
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
    pub fn variable(&mut self, width: u32) -> Option<u64> {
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
        let (id, field) = self.field(Encoding::Variable(8))?;
        let id_width = u32::try_from(self.variable(4)?).ok()?;
        self.skip_aligned(0)?;
        let words = self.fixed(32)? as usize;
        let position = self.position;
        let bytes = &self.bytes[..self.skip_aligned(4 * words)?];
        Some(Entry::Block(id, Self { bytes, position, id_width, abbreviations: Vec::new(), id: Some(field) }))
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
        self.scalar(encoding).map(|value| (value, Field { start, end: self.position, encoding }))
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

impl Record<'_> {
    /// The operands of a record that holds text.
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.operands.iter().map(|&operand| operand as u8)
    }

    fn push(&mut self, (operand, field): (u64, Field)) {
        self.operands.push(operand);
        self.fields.extend((self.fields.len() < NOTED_FIELDS).then_some(field));
    }
}

impl Field {
    /// Puts another number in the same bits of a copy of the file. `None` if it does not fit.
    pub fn write(self, mut value: u64, bytes: &mut [u8]) -> Option<()> {
        let chunk = match self.encoding {
            Encoding::Literal(literal) => return (literal == value).then_some(()),
            Encoding::Fixed(_) => usize::MAX,
            Encoding::Variable(width) => width as usize,
            _ => return None,
        };
        // The bits that say whether another chunk follows stay as they are.
        for bit in (self.start..self.end).filter(|bit| !(bit - self.start + 1).is_multiple_of(chunk)) {
            bytes[bit / 8] = bytes[bit / 8] & !(1 << (bit % 8)) | (value as u8 & 1) << (bit % 8);
            value >>= 1;
        }
        (value == 0).then_some(())
    }
}
