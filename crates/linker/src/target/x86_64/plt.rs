//! The code of the procedure linkage table, as the psABI gives it.
//!
//! With indirect branch tracking an entry is split in two: calls go to `.plt.sec`, and the half in `.plt` is reached
//! only before the symbol is bound.

pub(crate) const ENTRY_SIZE: u64 = 16;

/// The size of the header and of each entry under `-z retpolineplt`.
pub(crate) const RETPOLINE_ENTRY_SIZE: u64 = 32;

/// Where in such an entry an unbound slot points.
pub(crate) const RETPOLINE_BINDING_OFFSET: u64 = 12;

/// Jumps to `%r11` by a return, and holds speculation in a loop:
/// `call 2f; 1: pause; lfence; jmp 1b; 2: mov %r11, (%rsp); ret`.
const RETPOLINE: [u8; 17] = [0xe8, 7, 0, 0, 0, 0xf3, 0x90, 0x0f, 0xae, 0xe8, 0xeb, 0xf9, 0x4c, 0x89, 0x1c, 0x24, 0xc3];

/// Where the header has it.
const RETPOLINE_OFFSET: u64 = 13;

/// `mov OFFSET(%rip), %r11`.
const LOAD_R11: [u8; 3] = [0x4c, 0x8b, 0x1d];

pub(super) const END_BRANCH: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

/// One entry being assembled at an address. `None` if a target is out of reach.
struct PltAssembler {
    address: u64,
    code: Vec<u8>,
}

impl PltAssembler {
    fn at(address: u64, is_branch_target: bool) -> Self {
        Self { address, code: if is_branch_target { END_BRANCH.to_vec() } else { Vec::new() } }
    }

    /// Appends an instruction whose operand is relative to its end.
    fn relative(mut self, opcode: &[u8], target: u64) -> Option<Self> {
        let end = self.address + (self.code.len() + opcode.len() + 4) as u64;
        let distance = i32::try_from(target.wrapping_sub(end) as i64).ok()?;
        self.code.extend(opcode);
        self.code.extend(distance.to_le_bytes());
        Some(self)
    }

    fn jump_through(self, slot: u64) -> Option<Self> {
        self.relative(&[0xff, 0x25], slot)
    }

    /// Pushes the entry's index and jumps to the header.
    fn bind(mut self, index: u32, header: u64) -> Option<Self> {
        self.code.push(0x68);
        self.code.extend(index.to_le_bytes());
        self.relative(&[0xe9], header)
    }

    fn finish(mut self) -> Vec<u8> {
        self.code.resize(self.code.len().next_multiple_of(ENTRY_SIZE as usize), 0xcc);
        self.code
    }
}

/// Pushes the second word of `.got.plt` and jumps through the third, to the loader.
pub(crate) fn header(address: u64, got: u64) -> Option<Vec<u8>> {
    let code = PltAssembler::at(address, false).relative(&[0xff, 0x35], got + 8)?;
    Some(code.jump_through(got + 16)?.finish())
}

/// An entry of `.plt`. Without a `slot` it is only the half that binds.
pub(crate) fn lazy_entry(address: u64, slot: Option<u64>, index: u32, header: u64) -> Option<Vec<u8>> {
    let start = match slot {
        Some(slot) => PltAssembler::at(address, false).jump_through(slot)?,
        None => PltAssembler::at(address, true),
    };
    Some(start.bind(index, header)?.finish())
}

/// An entry of `.plt.sec`.
pub(crate) fn plt_sec_entry(address: u64, slot: u64) -> Option<Vec<u8>> {
    Some(PltAssembler::at(address, true).jump_through(slot)?.finish())
}

/// Like [`header`], with no indirect jump. The entries share its retpoline.
pub(crate) fn retpoline_header(address: u64, got: u64) -> Option<Vec<u8>> {
    let mut header =
        PltAssembler::at(address, false).relative(&[0xff, 0x35], got + 8)?.relative(&LOAD_R11, got + 16)?;
    header.code.extend(RETPOLINE);
    Some(header.finish())
}

/// Like [`lazy_entry`], with no indirect jump.
pub(crate) fn retpoline_entry(address: u64, slot: u64, index: u32, header: u64) -> Option<Vec<u8>> {
    let call =
        PltAssembler::at(address, false).relative(&LOAD_R11, slot)?.relative(&[0xe9], header + RETPOLINE_OFFSET)?;
    Some(call.bind(index, header)?.finish())
}

/// Where in a `.plt` entry an unbound slot points.
pub(crate) fn binding_offset(has_ibt: bool) -> u64 {
    if has_ibt { 0 } else { 6 }
}
