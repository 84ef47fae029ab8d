//! Instructions that can be rewritten once the linker knows more than the compiler did.
//!
//! Each relaxation has a test of the bytes and an edit. What fails the test keeps its GOT slot, which is always right.

use crate::base::elf::{Rela, RelocationFields};

pub(crate) const R_X86_64_GOTPCREL: u32 = 9;
const R_X86_64_GOTTPOFF: u32 = 22;
const R_X86_64_GOTPC32_TLSDESC: u32 = 34;
const R_X86_64_GOTPCRELX: u32 = 41;

pub(crate) const OPCODE_ADD: u8 = 0x03;
pub(crate) const OPCODE_MOV: u8 = 0x8b;
pub(crate) const OPCODE_LEA: u8 = 0x8d;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relaxation {
    /// `mov foo@GOTPCREL(%rip)` to `lea foo(%rip)`.
    LoadToAddress,
    /// `call *foo@GOTPCREL(%rip)` to `addr32 call foo`.
    DirectCall,
    /// `jmp *foo@GOTPCREL(%rip)` to `jmp foo; nop`.
    DirectJump,
    /// A call of `__tls_get_addr`, with the length of the whole sequence, to an offset from `%fs`.
    DynamicToLocalExec(u8),
    /// The same, with the offset in a GOT slot.
    DynamicToInitialExec(u8),
    /// A call of `__tls_get_addr` for the module's block to that block's offset from `%fs`.
    ModuleToLocalExec(u8),
    /// A `mov`, `add` or `lea` of a GOT entry to a `mov` or `add` of an immediate.
    SlotToLocalExec,
    /// `lea foo@TLSDESC(%rip)` to `mov foo@GOTTPOFF(%rip)`.
    DescriptorToInitialExec,
    /// `call *(%rax)` to a `nop`.
    DropCall,
}

/// What the field of a rewritten instruction must hold.
pub(crate) enum RelaxedOperand {
    None,
    /// The symbol's address, relative to the field.
    Address,
    /// The address of the symbol's `GOTTPOFF` slot, relative to the field.
    Slot,
    /// The symbol's offset from the thread pointer.
    ThreadOffset,
    /// The offset of the module's block from the thread pointer.
    BlockOffset,
}

/// The `N` bytes that start `back` bytes before a relocation.
#[inline]
fn bytes_at<const N: usize>(code: &[u8], relocation: &Rela, back: usize) -> Option<[u8; N]> {
    code.get((relocation.offset() as usize).checked_sub(back)?..)?.first_chunk().copied()
}

fn is_rip_relative(modrm: u8) -> bool {
    modrm & 0xc7 == 5
}

#[inline]
pub(crate) fn for_got_load(code: &[u8], relocation: &Rela) -> Option<Relaxation> {
    // With another addend, the instruction does not load the whole slot.
    if relocation.addend() != -4 {
        return None;
    }
    match bytes_at::<6>(code, relocation, 2)? {
        [OPCODE_MOV, modrm, ..] if is_rip_relative(modrm) => Some(Relaxation::LoadToAddress),
        [0xff, 0x15, ..] if relocation.kind() == R_X86_64_GOTPCRELX => Some(Relaxation::DirectCall),
        [0xff, 0x25, ..] if relocation.kind() == R_X86_64_GOTPCRELX => Some(Relaxation::DirectJump),
        _ => None,
    }
}

/// The length of the sequence that calls `__tls_get_addr`, from the `lea` with this relocation to the end of the call.
/// `next` must be the relocation of that call. Only the general dynamic form is padded with prefixes.
pub(crate) fn dynamic_sequence(code: &[u8], relocation: &Rela, next: Option<&Rela>, is_padded: bool) -> Option<u8> {
    // lea x@tlsgd(%rip), %rdi
    let [0x48, 0x8d, 0x3d, _, _, _, _, after @ ..] = bytes_at::<11>(code, relocation, 3)? else { return None };
    let (length, distance_to_call) = match after {
        // The large code model: movabs $__tls_get_addr@pltoff, %rax; add %reg, %rax; call *%rax
        [0x48, 0xb8, ..] => match bytes_at::<22>(code, relocation, 3)? {
            [.., 0x48 | 0x4c, 0x01, _, 0xff, 0xd0] => (22, 6),
            _ => return None,
        },
        // A padded call: direct, through the GOT, or that once relaxed.
        [0x66, 0x66, 0x48, 0xe8] | [0x66, 0x48, 0xff, 0x15] | [0x66, 0x48, 0x67, 0xe8] if is_padded => {
            match bytes_at::<16>(code, relocation, 4)? {
                [0x66, ..] => (16, 8),
                _ => return None,
            }
        }
        // The same three without padding.
        [0xe8, ..] if !is_padded && bytes_at::<12>(code, relocation, 3).is_some() => (12, 5),
        [0xff, 0x15, ..] | [0x67, 0xe8, ..] if !is_padded && bytes_at::<13>(code, relocation, 3).is_some() => (13, 6),
        _ => return None,
    };
    if next?.offset() == relocation.offset() + distance_to_call { Some(length) } else { None }
}

/// Whether the instruction is a 64-bit one with one of `opcodes`, that can take an immediate in place of its operand.
pub(crate) fn takes_immediate(code: &[u8], relocation: &Rela, opcodes: &[u8]) -> bool {
    // These two follow a plain REX prefix. Their `CODE_4` kin follow longer prefixes.
    if !matches!(relocation.kind(), R_X86_64_GOTTPOFF | R_X86_64_GOTPC32_TLSDESC) {
        return false;
    }
    let Some([rex, opcode, modrm, ..]) = bytes_at::<7>(code, relocation, 3) else { return false };
    matches!(rex, 0x48 | 0x4c) && opcodes.contains(&opcode) && is_rip_relative(modrm)
}

pub(crate) fn is_address_load(code: &[u8], relocation: &Rela) -> bool {
    matches!(bytes_at::<6>(code, relocation, 2), Some([OPCODE_LEA, modrm, ..]) if is_rip_relative(modrm))
}

pub(crate) fn is_descriptor_call(code: &[u8], relocation: &Rela) -> bool {
    bytes_at(code, relocation, 0) == Some([0xff, 0x10])
}

impl Relaxation {
    /// Whether the next relocation is of a call that the relaxation removes.
    #[inline]
    pub fn takes_next(self) -> bool {
        matches!(self, Self::DynamicToLocalExec(_) | Self::DynamicToInitialExec(_) | Self::ModuleToLocalExec(_))
    }

    /// Edits the code around a relocation that passed the test. Gives the offset of the new 32-bit field.
    #[inline]
    pub fn apply(self, code: &mut [u8], at: usize) -> (usize, RelaxedOperand) {
        const LOAD_THREAD_POINTER: [u8; 9] = [0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0];
        // Overwrites a sequence with shorter code and `nop`s, and gives the end of that code.
        let mut replace = |length: u8, parts: &[&[u8]]| {
            // Only the padded sequence has a prefix before its `lea`.
            let start = if length == 16 { at - 4 } else { at - 3 };
            let new = parts.concat();
            code[start..start + usize::from(length)].fill(0x90);
            code[start..start + new.len()].copy_from_slice(&new);
            start + new.len()
        };
        match self {
            // lea offset(%rax), %rax
            Self::DynamicToLocalExec(length) => {
                (replace(length, &[&LOAD_THREAD_POINTER, &[0x48, 0x8d, 0x80]]), RelaxedOperand::ThreadOffset)
            }
            // add slot(%rip), %rax
            Self::DynamicToInitialExec(length) => {
                (replace(length, &[&LOAD_THREAD_POINTER, &[0x48, 0x03, 0x05]]), RelaxedOperand::Slot)
            }
            // xor %eax, %eax; mov %fs:(%rax), %rax; add $offset, %rax
            Self::ModuleToLocalExec(length) => {
                (replace(length, &[&[0x31, 0xc0, 0x64, 0x48, 0x8b, 0x00, 0x48, 0x05]]), RelaxedOperand::BlockOffset)
            }
            Self::LoadToAddress => {
                code[at - 2] = OPCODE_LEA;
                (at, RelaxedOperand::Address)
            }
            Self::DirectCall => {
                code[at - 2..at].copy_from_slice(&[0x67, 0xe8]);
                (at, RelaxedOperand::Address)
            }
            Self::DirectJump => {
                code[at - 2] = 0xe9;
                code[at + 3] = 0x90;
                (at - 1, RelaxedOperand::Address)
            }
            Self::SlotToLocalExec => {
                // The register moves from the reg field to the r/m field, and its high bit from REX.R to REX.B.
                let rex = code[at - 3];
                let opcode = code[at - 2];
                let modrm = code[at - 1];
                let opcode = if opcode == OPCODE_ADD { 0x81 } else { 0xc7 };
                code[at - 3..at].copy_from_slice(&[0x48 | rex >> 2 & 1, opcode, 0xc0 | modrm >> 3 & 7]);
                (at, RelaxedOperand::ThreadOffset)
            }
            Self::DescriptorToInitialExec => {
                code[at - 2] = OPCODE_MOV;
                (at, RelaxedOperand::Slot)
            }
            Self::DropCall => {
                code[at..at + 2].copy_from_slice(&[0x66, 0x90]);
                (at, RelaxedOperand::None)
            }
        }
    }
}
