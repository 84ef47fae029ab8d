//! A decoded instruction: the registers that it names, and what it does if the analysis cares.

use std::ops::Range;

pub(super) const MOST_OPERANDS: usize = 6;

/// Scalar registers with a meaning, in the hardware or in the calling convention.
pub(super) const IMPLICIT_ARGUMENT_POINTER: u8 = 8;
pub(super) const RETURN_ADDRESS: u8 = 30;
pub(super) const STACK_POINTER: u8 = 32;
pub(super) const FRAME_POINTER: u8 = 33;
pub(super) const BASE_POINTER: u8 = 34;
pub(super) const VCC: u8 = 106;
pub(super) const EXEC: u8 = 126;

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    /// From the start of the function.
    pub offset: usize,
    pub size: u8,
    pub role: OpcodeRole,
    /// In the order of the format's fields, where results come first.
    pub operands: [Operand; MOST_OPERANDS],
    /// The low 16 bits, which in some formats are a constant or the distance of a branch.
    pub immediate: i16,
    pub stack_access: StackAccess,
    pub memory: MemoryFormat,
    /// Whether it has one of the formats that only compare.
    pub is_comparison: bool,
}

/// The formats that can load from an address in scalar registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum MemoryFormat {
    #[default]
    Other,
    Scalar,
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    /// Unused, or of no interest.
    None,
    Scalar {
        first: u8,
        count: u8,
        is_written: bool,
    },
    Vector {
        first: u8,
        count: u8,
    },
    /// Vector registers whose number the opcode does not tell exactly.
    AtMost {
        first: u8,
        count: u8,
    },
    Accumulation {
        first: u8,
        count: u8,
    },
    /// Where LDS appears among flat addresses.
    LdsAperture,
    /// A small integer in the field itself.
    Inline(i8),
    /// The last word of the instruction.
    Literal(i32),
}

/// How an instruction forms an address, if it could be one on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StackAccess {
    None,
    /// Its scalar register plus this.
    Fixed(i32),
    /// A vector register takes part.
    Indexed,
}

/// `tools/probe_instructions.py` says which instructions have each role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum OpcodeRole {
    #[default]
    Other,
    GetPc,
    /// To an address in a register: a return, a tail call or a long branch.
    Jump,
    Call,
    NearCall,
    Branch,
    /// A conditional branch.
    Fork,
    End,
    Move,
    MoveImmediate,
    Add,
    AddImmediate,
    Subtract,
    /// Of a scalar address.
    Load,
    WriteLane,
    ReadLane,
    SaveExec,
    Logic,
    /// Reaches vector registers by a number in a register.
    Indexed,
    Lds,
    Scratch,
}

impl OpcodeRole {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "getpc" => Self::GetPc,
            "jump" => Self::Jump,
            "call" => Self::Call,
            "nearcall" => Self::NearCall,
            "branch" => Self::Branch,
            "fork" => Self::Fork,
            "end" => Self::End,
            "move" => Self::Move,
            "movek" => Self::MoveImmediate,
            "add" => Self::Add,
            "addk" => Self::AddImmediate,
            "subtract" => Self::Subtract,
            "load" => Self::Load,
            "writelane" => Self::WriteLane,
            "readlane" => Self::ReadLane,
            "saveexec" => Self::SaveExec,
            "logic" => Self::Logic,
            "indexed" => Self::Indexed,
            "lds" => Self::Lds,
            "scratch" => Self::Scratch,
            _ => return None,
        })
    }

    /// Whether the next instruction can follow it.
    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Jump | Self::Branch | Self::End)
    }
}

impl Operand {
    /// What a value in a scalar field stands for.
    pub fn scalar(value: u8, count: u8, is_written: bool) -> Self {
        match value {
            0..128 => Self::Scalar { first: value, count, is_written },
            128..=192 => Self::Inline((value - 128) as i8),
            193..=208 => Self::Inline(-((value - 192) as i8)),
            235 => Self::LdsAperture,
            _ => Self::None,
        }
    }

    /// The first of its scalar registers.
    pub fn register(self) -> Option<u8> {
        if let Self::Scalar { first, .. } = self { Some(first) } else { None }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector { .. } | Self::AtMost { .. } | Self::Accumulation { .. })
    }

    pub fn constant(self) -> Option<i32> {
        match self {
            Self::Inline(value) => Some(value.into()),
            Self::Literal(value) => Some(value),
            _ => None,
        }
    }
}

impl Instruction {
    pub fn end(&self) -> usize {
        self.offset + usize::from(self.size)
    }

    /// The scalar registers that it writes, or those that it reads.
    fn scalars(&self, written: bool) -> impl Iterator<Item = Range<u8>> {
        self.operands.into_iter().filter_map(move |operand| match operand {
            Operand::Scalar { first, count, is_written } if is_written == written => Some(first..first + count),
            _ => None,
        })
    }

    pub fn scalars_read(&self) -> impl Iterator<Item = u8> {
        self.scalars(false).flatten()
    }

    pub fn scalars_written(&self) -> impl Iterator<Item = u8> {
        self.scalars(true).flatten()
    }

    pub fn reads(&self, register: u8) -> bool {
        self.scalars(false).any(|range| range.contains(&register))
    }

    pub fn writes(&self, register: u8) -> bool {
        self.scalars(true).any(|range| range.contains(&register))
    }
}
