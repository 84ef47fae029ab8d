//! Instructions that can be rewritten once the linker knows more than the compiler did.
//!
//! Each rewrite has a test of the bytes and an edit. What fails the test keeps its GOT slot, which is always right.

use crate::base::elf::{Rela, RelocationFields};

/// The two relocations that follow a plain REX prefix. Their `CODE_4` kin follow longer prefixes.
const PLAIN_REX: [u32; 2] = [22, 34];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rewrite {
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
pub(crate) enum Operand {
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
pub(crate) fn for_got_load(code: &[u8], relocation: &Rela) -> Option<Rewrite> {
    match bytes_at::<6>(code, relocation, 2).filter(|_| relocation.addend() == -4)? {
        [0x8b, modrm, ..] if is_rip_relative(modrm) => Some(Rewrite::LoadToAddress),
        [0xff, 0x15, ..] if relocation.kind() == 41 => Some(Rewrite::DirectCall),
        [0xff, 0x25, ..] if relocation.kind() == 41 => Some(Rewrite::DirectJump),
        _ => None,
    }
}

/// The length of the sequence that calls `__tls_get_addr`, from the `lea` with this relocation to the end of the call.
/// `next` must be the relocation of that call. Only the general dynamic form is padded with prefixes.
pub(crate) fn dynamic_sequence(code: &[u8], relocation: &Rela, next: Option<&Rela>, is_padded: bool) -> Option<u8> {
    let [0x48, 0x8d, 0x3d, _, _, _, _, after @ ..] = bytes_at::<11>(code, relocation, 3)? else { return None };
    let (length, call) = match after {
        [0x48, 0xb8, ..] => match bytes_at::<22>(code, relocation, 3)? {
            [.., 0x48 | 0x4c, 0x01, _, 0xff, 0xd0] => (22, 6),
            _ => return None,
        },
        [0x66, 0x66, 0x48, 0xe8] | [0x66, 0x48, 0xff, 0x15] | [0x66, 0x48, 0x67, 0xe8] if is_padded => {
            bytes_at::<16>(code, relocation, 4).filter(|bytes| bytes[0] == 0x66).map(|_| (16, 8))?
        }
        [0xe8, ..] if !is_padded => bytes_at::<12>(code, relocation, 3).map(|_| (12, 5))?,
        [0xff, 0x15, ..] | [0x67, 0xe8, ..] if !is_padded => bytes_at::<13>(code, relocation, 3).map(|_| (13, 6))?,
        _ => return None,
    };
    (next?.offset() == relocation.offset() + call).then_some(length)
}

/// Whether the instruction is a 64-bit one with one of `opcodes`, that can take an immediate in place of its operand.
pub(crate) fn takes_immediate(code: &[u8], relocation: &Rela, opcodes: &[u8]) -> bool {
    let is_plain =
        |[rex, opcode, modrm, ..]: [u8; 7]| rex & !4 == 0x48 && opcodes.contains(&opcode) && is_rip_relative(modrm);
    PLAIN_REX.contains(&relocation.kind()) && bytes_at(code, relocation, 3).is_some_and(is_plain)
}

pub(crate) fn is_address_load(code: &[u8], relocation: &Rela) -> bool {
    matches!(bytes_at::<6>(code, relocation, 2), Some([0x8d, modrm, ..]) if is_rip_relative(modrm))
}

pub(crate) fn is_descriptor_call(code: &[u8], relocation: &Rela) -> bool {
    bytes_at(code, relocation, 0) == Some([0xff, 0x10])
}

impl Rewrite {
    /// Whether the next relocation is of a call that the rewrite removes.
    #[inline]
    pub fn takes_next(self) -> bool {
        matches!(self, Self::DynamicToLocalExec(_) | Self::DynamicToInitialExec(_) | Self::ModuleToLocalExec(_))
    }

    /// Edits the code around a relocation that passed the test. Gives the offset of the new 32-bit field.
    #[inline]
    pub fn apply(self, code: &mut [u8], at: usize) -> (usize, Operand) {
        const LOAD_THREAD_POINTER: [u8; 9] = [0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0];
        let mut replace = |length: u8, parts: &[&[u8]]| {
            let start = at - if length == 16 { 4 } else { 3 };
            let new = parts.concat();
            code[start..start + usize::from(length)].fill(0x90);
            code[start..start + new.len()].copy_from_slice(&new);
            start + new.len()
        };
        match self {
            // lea offset(%rax), %rax
            Self::DynamicToLocalExec(length) => {
                (replace(length, &[&LOAD_THREAD_POINTER, &[0x48, 0x8d, 0x80]]), Operand::ThreadOffset)
            }
            // add slot(%rip), %rax
            Self::DynamicToInitialExec(length) => {
                (replace(length, &[&LOAD_THREAD_POINTER, &[0x48, 0x03, 0x05]]), Operand::Slot)
            }
            // xor %eax, %eax; mov %fs:(%rax), %rax; add $offset, %rax
            Self::ModuleToLocalExec(length) => {
                (replace(length, &[&[0x31, 0xc0, 0x64, 0x48, 0x8b, 0x00, 0x48, 0x05]]), Operand::BlockOffset)
            }
            Self::LoadToAddress => {
                code[at - 2] = 0x8d;
                (at, Operand::Address)
            }
            Self::DirectCall => {
                code[at - 2..at].copy_from_slice(&[0x67, 0xe8]);
                (at, Operand::Address)
            }
            Self::DirectJump => {
                (code[at - 2], code[at + 3]) = (0xe9, 0x90);
                (at - 1, Operand::Address)
            }
            Self::SlotToLocalExec => {
                // The register moves from the reg field to the r/m field, and its high bit from REX.R to REX.B.
                let (rex, opcode, modrm) = (code[at - 3], code[at - 2], code[at - 1]);
                let opcode = if opcode == 0x03 { 0x81 } else { 0xc7 };
                code[at - 3..at].copy_from_slice(&[0x48 | rex >> 2 & 1, opcode, 0xc0 | modrm >> 3 & 7]);
                (at, Operand::ThreadOffset)
            }
            Self::DescriptorToInitialExec => {
                code[at - 2] = 0x8b;
                (at, Operand::Slot)
            }
            Self::DropCall => {
                code[at..at + 2].copy_from_slice(&[0x66, 0x90]);
                (at, Operand::None)
            }
        }
    }
}
