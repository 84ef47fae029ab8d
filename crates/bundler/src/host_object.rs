//! The names of the sections in which a host object carries device code that is not linked yet.

use crate::format::plain;

/// The section that holds the offload containers of the new driver.
pub const CONTAINER_SECTION: &str = ".llvm.offloading";

/// The section in which a relocatable link leaves OpenMP's finished images, so that no later link takes them again.
pub const SEALED_CONTAINER_SECTION: &str = ".llvm.offloading.relocatable";

/// The id of the entry that a section of the old driver's `-fgpu-rdc` object holds, if it holds one.
///
/// A device entry's section is its payload. The host entry's has one byte, which stands for the object itself.
pub fn entry_id_of_section(name: &[u8]) -> Option<&str> {
    let id = name.strip_prefix(plain::MAGIC)?;
    str::from_utf8(id).ok()
}

/// The name of the section that holds the entry with this id.
pub fn section_name(id: &str) -> Vec<u8> {
    [plain::MAGIC, id.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::select::entry_id::HOST_ENTRY_ID;

    #[test]
    fn section_names_carry_ids() {
        assert_eq!(entry_id_of_section(&section_name(HOST_ENTRY_ID)), Some(HOST_ENTRY_ID));
        assert_eq!(entry_id_of_section(b".text"), None);
    }
}
