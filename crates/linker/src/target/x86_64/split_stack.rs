//! The prologues that compilers write for `-fsplit-stack`.

use super::plt::END_BRANCH;

/// `cmp %fs:0x70, %rsp`, with which a function that has a small frame starts.
const COMPARE_WITH_LIMIT: [u8; 9] = [0x64, 0x48, 0x3b, 0x24, 0x25, 0x70, 0, 0, 0];

/// `stc` and a `nop`, after which the stack always seems too small.
const ALWAYS_BELOW: [u8; 9] = [0xf9, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];

/// New bytes for a prologue.
pub(crate) struct PrologueEdit {
    /// From the start of the function.
    pub offset: usize,
    pub bytes: Vec<u8>,
}

/// Makes the function that `code` starts with ask for at least `margin` more bytes of stack.
pub(crate) fn widen_prologue(code: &[u8], margin: u32) -> Option<PrologueEdit> {
    let offset = if code.starts_with(&END_BRANCH) { END_BRANCH.len() } else { 0 };
    let code = &code[offset..];
    if code.starts_with(&COMPARE_WITH_LIMIT) {
        return Some(PrologueEdit { offset, bytes: ALWAYS_BELOW.to_vec() });
    }
    // `lea -FRAME(%rsp), %r10` or `%r11`, which is then compared with the limit.
    let [0x4c, 0x8d, 0x94 | 0x9c, 0x24, operand @ ..] = code else { return None };
    let lowest = i32::from_le_bytes(*operand.first_chunk()?).checked_sub_unsigned(margin)?;
    Some(PrologueEdit { offset: offset + 4, bytes: lowest.to_le_bytes().to_vec() })
}
