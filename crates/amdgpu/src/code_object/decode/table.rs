//! The instruction formats of one family, read from `instructions.txt`, and the decoding of one instruction.
//!
//! A format is a line `NAME FAMILIES mask=M match=V words=N opcode=BITS [PROPERTY...] FIELD...`. The first whose
//! bits under the mask match is taken. BITS is `position:width`. A field is `r` (read) or `w` (written) and its
//! BITS, then `/x2` if it counts in pairs, `/aN` if bit N selects the accumulation registers, or `/+N` if bit N
//! adds a register. Formats that reach the stack have `offset=BITS`, signed unless `unsigned` follows, and
//! `index=BITS`, which are not zero when a vector register adds to the address.
//!
//! Indented rows follow, as `OPERAND... [ROLE] [literal] = OPCODES`. There is one operand for each field: `-` if
//! it is unused, else a letter and a number of registers. The letters are `s` scalar, `v` vector, `a` accumulation,
//! `m` vector or accumulation, `h` half of a vector register, and `u` up to that many vector registers.

use super::instruction::{Instruction, MOST_OPERANDS, MemoryFormat, OpcodeRole, Operand, StackAccess};
use crate::target::processor::{Family, Processor};

const TABLE: &str = include_str!("instructions.txt");

/// Values of a source field that announce one more word.
const LITERAL: u32 = 255;
const SDWA: u32 = 249;
const DPP: [u32; 3] = [233, 234, 250];

pub(crate) struct InstructionSet {
    formats: Vec<InstructionFormat>,
    pub(super) family: Family,
    pub(super) numbered_sgprs: u32,
}

#[derive(Default)]
struct InstructionFormat {
    name: &'static str,
    memory: MemoryFormat,
    is_comparison: bool,
    mask: u128,
    value: u128,
    words: usize,
    opcode: BitRange,
    offset: Option<BitRange>,
    is_offset_unsigned: bool,
    index: BitRange,
    fields: Vec<OperandField>,
    /// By opcode.
    rows: Vec<Option<OpcodeRow>>,
}

#[derive(Clone, Copy, Default)]
struct BitRange {
    position: u32,
    width: u32,
}

#[derive(Default)]
struct OperandField {
    bits: BitRange,
    is_written: bool,
    is_paired: bool,
    accumulation: BitRange,
    wider: BitRange,
}

#[derive(Clone, Copy, Default)]
struct OpcodeRow {
    operands: [RowOperand; MOST_OPERANDS],
    role: OpcodeRole,
    has_literal: bool,
}

/// What one field holds for some opcodes. It is all zeros if the field is unused.
#[derive(Clone, Copy, Default)]
struct RowOperand {
    letter: u8,
    count: u8,
}

impl BitRange {
    fn parse(text: &str) -> Option<Self> {
        let (position, width) = text.split_once(':').unwrap_or((text, "1"));
        Some(Self { position: position.parse().ok()?, width: width.parse().ok()? })
    }

    fn of(self, raw: u128) -> u32 {
        (raw >> self.position) as u32 & ((1 << self.width) - 1)
    }
}

impl InstructionSet {
    /// `None` if the table does not cover the processor.
    pub fn of(processor: &Processor) -> Option<Self> {
        let family = match processor.family {
            Family::Gfx8 => "gfx8",
            Family::Gfx9 => "gfx9",
            Family::Gfx90a => "gfx90a",
            Family::Gfx94 => "gfx94",
            Family::Gfx10 => "gfx10",
            // These give other operands to some opcodes of their family.
            Family::Gfx11 if processor.name.starts_with("gfx117") || processor.name == "gfx11-7-generic" => {
                return None;
            }
            Family::Gfx11 => "gfx11",
            Family::Gfx12 => "gfx12",
            Family::Gfx6 | Family::Gfx7 | Family::Gfx125 | Family::Gfx13 => return None,
        };
        let mut formats: Vec<InstructionFormat> = Vec::new();
        let mut applies = false;
        for line in TABLE.lines().filter(|line| !line.starts_with('#')) {
            if !line.starts_with(' ') {
                applies = line.split(' ').nth(1)?.split(',').any(|name| name == family);
                if applies {
                    formats.push(InstructionFormat::parse(line)?);
                }
            } else if applies {
                formats.last_mut()?.add_row(line)?;
            }
        }
        Some(Self { formats, family: processor.family, numbered_sgprs: processor.numbered_sgprs() })
    }

    /// The instruction at `offset`, if there is a whole and known one.
    pub(super) fn decode(&self, code: &[u8], offset: usize) -> Option<Instruction> {
        let rest = &code[offset..];
        let raw = u128::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        }));
        let format = self.formats.iter().find(|format| raw & format.mask == format.value)?;
        let row = format.rows[format.opcode.of(raw) as usize].as_ref()?;
        let extra_word = raw.checked_shr(32 * format.words as u32).unwrap_or(0) as u32;
        let mut has_extra_word = row.has_literal;
        let mut is_sdwa = false;
        let mut operands = [Operand::None; MOST_OPERANDS];
        for ((field, &RowOperand { letter, count }), operand) in
            format.fields.iter().zip(&row.operands).zip(&mut operands)
        {
            if count == 0 {
                continue;
            }
            let mut value = field.bits.of(raw);
            let mut is_scalar = letter == b's';
            if field.is_paired {
                // The second result of a dual instruction is odd if the first is even.
                value = 2 * value + u32::from(!is_scalar && raw >> 56 & 1 == 0);
            } else if field.bits.width == 9 && (value == SDWA || DPP.contains(&value)) {
                has_extra_word = true;
                is_sdwa = value == SDWA;
                is_scalar = is_sdwa && extra_word >> 23 & 1 != 0;
                value = extra_word & 0xff;
            } else if field.bits.width == 9 {
                is_scalar = value < 256;
                value &= 0xff;
            } else if is_sdwa {
                is_scalar = extra_word >> 31 != 0;
            }
            let first = value as u8;
            let count = count + field.wider.of(raw) as u8;
            *operand = match letter {
                _ if is_scalar && value == LITERAL && !field.is_written => {
                    has_extra_word = true;
                    Operand::Literal(extra_word as i32)
                }
                _ if is_scalar => Operand::scalar(first, count, field.is_written),
                b'a' => Operand::Accumulation { first, count },
                b'm' if field.accumulation.of(raw) != 0 => Operand::Accumulation { first, count },
                b'h' => Operand::Vector { first: first & 0x7f, count },
                b'u' => Operand::AtMost { first, count },
                _ => Operand::Vector { first, count },
            };
        }
        if is_sdwa && format.name == "VOPC" && extra_word >> 15 & 1 != 0 {
            operands[2] = Operand::scalar((extra_word >> 8 & 0x7f) as u8, 2, true);
        }
        let size = 4 * (format.words + usize::from(has_extra_word));
        if size > rest.len() {
            return None;
        }
        Some(Instruction {
            offset,
            size: size as u8,
            role: row.role,
            operands,
            immediate: raw as i16,
            stack_access: format.stack_access(raw),
            memory: format.memory,
            is_comparison: format.is_comparison,
        })
    }
}

impl InstructionFormat {
    fn parse(line: &'static str) -> Option<Self> {
        let mut words = line.split(' ');
        let name = words.next()?;
        let memory = match name {
            "SMEM" => MemoryFormat::Scalar,
            "GLOBAL" => MemoryFormat::Global,
            _ => MemoryFormat::Other,
        };
        let mut format = Self { name, memory, is_comparison: matches!(name, "VOPC" | "SOPC"), ..Self::default() };
        for word in words.skip(1) {
            match word.split_once('=') {
                Some(("mask", mask)) => format.mask = u128::from_str_radix(mask, 16).ok()?,
                Some(("match", value)) => format.value = u128::from_str_radix(value, 16).ok()?,
                Some(("words", count)) => format.words = count.parse().ok()?,
                Some(("opcode", bits)) => format.opcode = BitRange::parse(bits)?,
                Some(("offset", bits)) => format.offset = Some(BitRange::parse(bits)?),
                Some(("index", bits)) => format.index = BitRange::parse(bits)?,
                None if word == "unsigned" => format.is_offset_unsigned = true,
                _ => format.fields.push(OperandField::parse(word)?),
            }
        }
        format.rows = vec![None; 1 << format.opcode.width];
        Some(format)
    }

    fn add_row(&mut self, line: &str) -> Option<()> {
        let (description, opcodes) = line.split_once('=')?;
        let mut words = description.split_whitespace();
        let mut row = OpcodeRow::default();
        for (operand, word) in row.operands[..self.fields.len()].iter_mut().zip(&mut words) {
            if word != "-" {
                *operand = RowOperand { letter: word.as_bytes()[0], count: word[1..].parse().ok()? };
            }
        }
        for word in words {
            match word {
                "literal" => row.has_literal = true,
                _ => row.role = OpcodeRole::named(word)?,
            }
        }
        for range in opcodes.split_whitespace() {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            self.rows.get_mut(first.parse::<usize>().ok()?..=last.parse().ok()?)?.fill(Some(row));
        }
        Some(())
    }

    fn stack_access(&self, raw: u128) -> StackAccess {
        let Some(bits) = self.offset else { return StackAccess::None };
        let unused = if self.is_offset_unsigned { 0 } else { 32 - bits.width };
        if self.index.of(raw) != 0 {
            return StackAccess::Indexed;
        }
        // The shifts extend the sign.
        StackAccess::Fixed(((bits.of(raw) << unused) as i32) >> unused)
    }
}

impl OperandField {
    fn parse(word: &str) -> Option<Self> {
        let (bits, modifier) = word[1..].split_once('/').unwrap_or((&word[1..], ""));
        let mut field = Self { bits: BitRange::parse(bits)?, is_written: word.starts_with('w'), ..Self::default() };
        match modifier.split_at_checked(1) {
            None => {}
            Some(("x", "2")) => field.is_paired = true,
            Some(("a", bit)) => field.accumulation = BitRange::parse(bit)?,
            Some(("+", bit)) => field.wider = BitRange::parse(bit)?,
            Some(_) => return None,
        }
        Some(field)
    }
}
