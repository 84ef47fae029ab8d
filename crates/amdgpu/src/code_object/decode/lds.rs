//! How a function reaches LDS.
//!
//! It may use LDS instructions, or flat ones with a pointer whose high half is the LDS aperture. Code that makes such a
//! pointer has an LDS address of its own. An atomic operation only compares its pointer with the aperture.

use super::instruction::{Instruction, MemoryFormat, OpcodeRole, Operand};
use crate::target::processor::Family;

/// The operand of the `s_getreg_b32` with which LLVM 15 reads the aperture: `hwreg(HW_REG_SH_MEM_BASES, 16, 16)`.
const APERTURE_BITS: i16 = 0x7c0f;
/// gfx8 has no register for it. Code loads it from the queue, or from the hidden arguments from version 5 on.
const APERTURE_OFFSETS: [u32; 2] = [0x40, 0xc4];
/// How far before a load its address may be set.
const REACH: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LdsUse {
    pub has_instructions: bool,
    pub reads_aperture: bool,
    /// Whether the aperture goes anywhere but into comparisons.
    pub makes_pointer: bool,
}

pub(super) fn examine(family: Family, code: &[u8], instructions: &[Instruction]) -> LdsUse {
    let mut lds = LdsUse::default();
    // A bit for each scalar register that holds the aperture, or something computed from it.
    let mut holders = 0u128;
    for (index, instruction) in instructions.iter().enumerate() {
        lds.has_instructions |= instruction.role == OpcodeRole::Lds;
        let is_source = match family {
            Family::Gfx8 => loads_aperture(code, instruction, &instructions[index.saturating_sub(REACH)..index]),
            _ => instruction.operands.contains(&Operand::LdsAperture) || gets_aperture(instruction),
        };
        if !is_source && holders == 0 {
            continue;
        }
        lds.reads_aperture |= is_source;
        let has_aperture = is_source || holders & mask(instruction.scalars_read()) != 0;
        let results = mask(instruction.scalars_written());
        holders &= !results;
        if !has_aperture || instruction.is_comparison {
            continue;
        }
        if !instruction.operands.iter().any(|operand| operand.is_vector()) {
            holders |= results;
        } else if !matches!(instruction.operands[0], Operand::Scalar { is_written: true, .. }) {
            // Only the long form of a comparison has a scalar first result.
            lds.makes_pointer = true;
        }
    }
    lds
}

fn mask(registers: impl Iterator<Item = u8>) -> u128 {
    registers.fold(0, |mask, register| mask | 1u128.checked_shl(register.into()).unwrap_or(0))
}

fn gets_aperture(instruction: &Instruction) -> bool {
    let has_only_a_result = matches!(instruction.operands, [Operand::Scalar { count: 1, .. }, Operand::None, ..]);
    has_only_a_result && instruction.role == OpcodeRole::Other && instruction.immediate == APERTURE_BITS
}

/// `before` are the instructions that lead up to it. LLVM may put the offset in the address and not in the load.
fn loads_aperture(code: &[u8], instruction: &Instruction, before: &[Instruction]) -> bool {
    if instruction.memory != MemoryFormat::Scalar {
        return false;
    }
    let [Operand::Scalar { count: words @ (1 | 2), .. }, Operand::Scalar { first: base, .. }, ..] =
        instruction.operands
    else {
        return false;
    };
    let offset = code[instruction.offset + 4..].first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
    let setter = before.iter().rev().find(|earlier| earlier.writes(base));
    let added = setter.and_then(|setter| setter.operands.iter().find_map(|operand| operand.constant())).unwrap_or(0);
    let start = offset.wrapping_add_signed(added);
    APERTURE_OFFSETS.iter().any(|wanted| wanted.wrapping_sub(start) < 4 * u32::from(words))
}
