//! Reads the build id of a linked file, and gives one to a file that has none.

use object::pod::from_bytes_mut;
use object::read::elf::{FileHeader, SectionHeader as _};

use super::editor::ElfEditor;
use super::reader::{ElfObject, ElfResult};
use super::writer::FileLayout;
use crate::base::elf::{self, LE};

type ProgramHeader = object::elf::ProgramHeader64<LE>;

const NOTE_ALIGNMENT: u64 = 4;

impl<'a> ElfObject<'a> {
    /// The build id in its note sections.
    pub fn build_id(&self) -> ElfResult<Option<&'a [u8]>> {
        for section in self.sections() {
            let notes = section.notes(LE, self.input.bytes).map_err(|error| self.error(error))?;
            // What follows a damaged note cannot be found by a debugger either.
            for note in notes.into_iter().flatten().map_while(Result::ok) {
                if note.name() == b"GNU" && note.n_type(LE) == elf::NT_GNU_BUILD_ID && !note.desc().is_empty() {
                    return Ok(Some(note.desc()));
                }
            }
        }
        Ok(None)
    }

    /// A copy of a linked GPU code object with this build id, whose size is a multiple of 4. No address moves.
    ///
    /// The note is not loaded. Older LLVMs look for it only through the program headers, which have no room for
    /// another. So it takes the place of `PT_GNU_STACK`, which means nothing on a GPU.
    pub fn with_build_id(&self, id: &[u8]) -> ElfResult<Vec<u8>> {
        let fields = [4, id.len() as u32, elf::NT_GNU_BUILD_ID.0].map(u32::to_le_bytes);
        let note = [fields.as_flattened(), b"GNU\0", id].concat();
        let size = note.len() as u64;
        let mut editor = ElfEditor::new(self);
        let section = editor.add_section(None);
        editor.rename_section(section, b".note.gnu.build-id")?;
        editor.set_contents(section, note);
        let header = editor.header_mut(section);
        header.sh_type.set(LE, elf::SHT_NOTE);
        header.sh_addralign.set(LE, NOTE_ALIGNMENT);
        let mut bytes = editor.write(FileLayout::AfterLoaded)?.concat();

        let offset = ElfObject::parse_sections(&self.input.with_bytes(&bytes))?.section(section)?.sh_offset(LE);
        let segments = self.header.program_headers(LE, self.input.bytes).map_err(|error| self.error(error))?;
        if let Some(spare) = segments.iter().position(|segment| segment.p_type.get(LE) == elf::PT_GNU_STACK) {
            let start = self.header.e_phoff(LE) as usize + spare * size_of::<ProgramHeader>();
            let (segment, _) =
                from_bytes_mut::<ProgramHeader>(&mut bytes[start..]).map_err(|()| self.error("it is cut short"))?;
            segment.p_type.set(LE, elf::PT_NOTE);
            segment.p_flags.set(LE, elf::PF_R);
            segment.p_offset.set(LE, offset);
            segment.p_filesz.set(LE, size);
            segment.p_memsz.set(LE, 0);
            segment.p_align.set(LE, NOTE_ALIGNMENT);
        }
        Ok(bytes)
    }
}
