//! Decodes a whole function, and runs the analyses of this folder over it.

use super::flow::{self, CodeReference, FunctionCalls};
use super::frame::{self, StackUse};
use super::hidden_arguments::{self, ArgumentPointer, HiddenReads};
use super::instruction::{EXEC, Instruction, OpcodeRole, Operand, VCC};
use super::lds::{self, LdsUse};
use super::table::InstructionSet;
use crate::code_object::descriptor::RegisterCounts;

/// The most registers in one value, and so the most that an index can reach.
const LARGEST_TUPLE: u32 = 32;

/// What the instructions of one function show. `T` stands for what a relocation refers to.
#[derive(Debug)]
pub(crate) struct DecodedFunction<T> {
    /// One more than the highest register of each kind that is named.
    pub registers: RegisterCounts,
    /// A bound on the vector registers that are used without being named, or 0.
    pub unnamed_vgprs: u32,
    /// Known only if it changes the execution mask.
    pub wave_size: Option<u32>,
    pub lds: LdsUse,
    pub stack: StackUse,
    pub calls: FunctionCalls<T>,
}

impl InstructionSet {
    /// Examines a whole function. `relocations` ascend by offset. `None` if an instruction is unknown.
    pub fn examine<T: Copy + Ord>(&self, code: &[u8], relocations: &[CodeReference<T>]) -> Option<DecodedFunction<T>> {
        let instructions = self.decode_all(code)?;
        let mut registers = RegisterCounts::default();
        for instruction in &instructions {
            registers = registers.max(self.registers_of(instruction));
        }
        Some(DecodedFunction {
            registers,
            unnamed_vgprs: unnamed_vgprs(&instructions, registers.vgprs),
            wave_size: instructions.iter().find_map(wave_size),
            lds: lds::examine(self.family, code, &instructions),
            stack: frame::examine(&instructions),
            calls: flow::trace(&instructions, relocations).calls,
        })
    }

    /// Which of its kernel's hidden arguments a function reads. `None` if an instruction is unknown.
    pub fn hidden_reads<T: Copy + Ord>(
        &self,
        code: &[u8],
        relocations: &[CodeReference<T>],
        pointer: ArgumentPointer,
    ) -> Option<HiddenReads> {
        let instructions = self.decode_all(code)?;
        if !instructions.iter().any(|instruction| instruction.reads(pointer.register)) {
            return Some(HiddenReads::default());
        }
        let blocks = flow::trace(&instructions, relocations).blocks;
        Some(hidden_arguments::trace(self.family, code, &instructions, &blocks, pointer))
    }

    fn decode_all(&self, code: &[u8]) -> Option<Vec<Instruction>> {
        let mut instructions = Vec::with_capacity(code.len() / 6);
        let mut offset = 0;
        while offset < code.len() {
            let instruction = self.decode(code, offset)?;
            offset = instruction.end();
            instructions.push(instruction);
        }
        Some(instructions)
    }

    pub(super) fn registers_of(&self, instruction: &Instruction) -> RegisterCounts {
        let mut registers = RegisterCounts::default();
        let raise = |most: &mut u32, first: u8, count: u8| *most = (*most).max(u32::from(first) + u32::from(count));
        for operand in instruction.operands {
            match operand {
                Operand::Scalar { first, count, .. } if u32::from(first) < self.numbered_sgprs => {
                    raise(&mut registers.sgprs, first, count)
                }
                Operand::Vector { first, count } => raise(&mut registers.vgprs, first, count),
                Operand::AtMost { first, .. } => raise(&mut registers.vgprs, first, 1),
                Operand::Accumulation { first, count } => raise(&mut registers.agprs, first, count),
                _ => {}
            }
        }
        registers
    }
}

fn unnamed_vgprs(instructions: &[Instruction], named: u32) -> u32 {
    let of_instruction = |instruction: &Instruction| match (instruction.role, instruction.operands[0]) {
        (OpcodeRole::Indexed, _) => named + LARGEST_TUPLE - 1,
        (_, Operand::AtMost { first, count }) => u32::from(first) + u32::from(count),
        _ => 0,
    };
    instructions.iter().map(of_instruction).max().unwrap_or(0)
}

/// Masks have a bit for each work-item. A plain move proves nothing, as a wide mask may be set by halves.
fn wave_size(instruction: &Instruction) -> Option<u32> {
    match (instruction.role, instruction.operands[0]) {
        (OpcodeRole::SaveExec, Operand::Scalar { count, .. })
        | (OpcodeRole::Logic, Operand::Scalar { first: EXEC, count, .. }) => Some(32 * u32::from(count)),
        (OpcodeRole::Logic, Operand::Scalar { first: VCC, count, .. }) if instruction.reads(EXEC) => {
            Some(32 * u32::from(count))
        }
        _ => None,
    }
}
