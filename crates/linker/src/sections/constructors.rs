//! Old `.ctors` and `.dtors` sections.
//!
//! Old start files bracket these lists with -1 and 0, and walk them. If the link has such a walker, the lists stay as
//! they are. If not, nothing would run them, so their pointers move to `.init_array` and `.fini_array`, reversed
//! because those are walked the other way. Only relocated words move, so a marker never does.

use std::sync::OnceLock;

use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, SectionHeader};
use crate::base::ids::{FileId, SectionId};
use crate::elf_file::{ObjectFile, decode_relocations};
use crate::resolve::Resolved;
use crate::target::Target;

const LISTS: [(&[u8], &[u8]); 2] = [(b".ctors", b".init_array"), (b".dtors", b".fini_array")];

/// The array that does the job of a `.ctors` or `.dtors` section, given its name and what follows that.
#[inline]
pub(super) fn array_for(unterminated_name: &[u8]) -> Option<&'static [u8]> {
    let is_list = |list: &[u8]| matches!(unterminated_name.strip_prefix(list), Some([] | [0 | b'.', ..]));
    LISTS.iter().find(|(list, _)| is_list(list)).map(|&(_, array)| array)
}

/// The priority in a name such as `.init_array.00200`. Lower ones run first, and old lists count down from 65535.
pub(crate) fn priority_of(name: &[u8]) -> u32 {
    let digits = name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    match elf::show(digits).parse::<u32>() {
        Ok(number) if array_for(name).is_some() => 65535_u32.saturating_sub(number),
        Ok(number) => number,
        Err(_) => 65536,
    }
}

/// The marker, -1 or 0, in a list section that has more words than relocations.
pub(crate) fn marker_of(object: &ObjectFile<'_>, header: &SectionHeader, relocations: usize) -> Option<i64> {
    if header.size() / 8 <= relocations as u64 {
        return None;
    }
    match elf::u64_at(object.raw_contents(header), 0)? as i64 {
        marker @ (-1 | 0) => Some(marker),
        _ => None,
    }
}

pub(super) fn reverse(relocations: &[Rela]) -> Vec<Rela> {
    let mut sorted = relocations.to_vec();
    sorted.sort_by_key(|relocation| std::cmp::Reverse(relocation.offset()));
    (0..).zip(sorted).map(|(word, old)| elf::rela(8 * word, old.kind(), old.symbol() as u32, old.addend())).collect()
}

/// Finds out whether code walks each list, the first time that a file with such a list asks.
pub(super) struct ListWalkers<'r, 'a> {
    link: &'r Resolved<'a>,
    target: &'r Target,
    walks_ctors: OnceLock<bool>,
    walks_dtors: OnceLock<bool>,
}

impl<'r, 'a> ListWalkers<'r, 'a> {
    pub fn new(link: &'r Resolved<'a>, target: &'r Target) -> Self {
        Self { link, target, walks_ctors: OnceLock::new(), walks_dtors: OnceLock::new() }
    }

    /// Whether code walks the list whose job `array` would do.
    pub fn walks(&self, array: &[u8]) -> bool {
        let search = || self.link.resolution.objects.iter().any(|&file| self.file_walks(file, array));
        let answer = if array == b".init_array" { &self.walks_ctors } else { &self.walks_dtors };
        *answer.get_or_init(search)
    }

    /// A walker is code that refers to a list. It is in a file that has a part of the list itself.
    fn file_walks(&self, file: FileId, array: &[u8]) -> bool {
        let link = self.link;
        let object = &link.files[file].object;
        let is_list = |id: SectionId| {
            id.is_some() && array_for(link.files[id.file].object.unterminated_name(link.header(id))) == Some(array)
        };
        if !(0..object.headers.len()).any(|index| is_list(SectionId::new(file, index))) {
            return false;
        }
        let refers_to_list = |relocation: &Rela| link.section_of_symbol(file, relocation.symbol()).is_some_and(is_list);
        let is_code = |index: usize| object.headers.get(index).is_some_and(|header| header.has(elf::SHF_EXECINSTR));
        for header in object.headers {
            if header.holds_relocations() && is_code(header.info()) {
                let relocations = decode_relocations(object, header, self.target).unwrap_or_default();
                if relocations.iter().any(refers_to_list) {
                    return true;
                }
            }
        }
        false
    }
}
