//! Writes a GNU archive without a symbol index, which lld, `llvm-link` and offld do not need.

pub(super) struct ArchiveMember<'a> {
    pub name: String,
    pub bytes: &'a [u8],
}

/// Dates and owners are zero, and all names are in the table of long names.
pub(super) fn write(members: &[ArchiveMember<'_>]) -> Vec<u8> {
    let mut archive = object::archive::MAGIC.to_vec();
    let names: String = members.iter().map(|member| format!("{}/\n", member.name)).collect();
    if !members.is_empty() {
        append(&mut archive, "//", names.as_bytes());
    }
    let mut name_offset = 0;
    for ArchiveMember { name, bytes } in members {
        append(&mut archive, &format!("/{name_offset}"), bytes);
        name_offset += name.len() + "/\n".len();
    }
    archive
}

fn append(archive: &mut Vec<u8>, name: &str, bytes: &[u8]) {
    // The fields are the name, date, owner, group, mode and size.
    archive.extend(format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes());
    archive.extend(bytes);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}
