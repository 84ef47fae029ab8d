//! Whether what another machine gave is an object for the job's target.

use std::io;

use object::LittleEndian as LE;
use object::elf::{EM_AMDGPU, EM_X86_64, ET_REL, FileHeader64};
use object::read::elf::FileHeader;
use offld_linker::Input;
use offld_linker::objects::ElfObject;

pub(super) fn check_object(bytes: &[u8], triple: &str) -> io::Result<()> {
    let refusal = |cause: &str| io::Error::other(format!("what came back is not an object for {triple}: {cause}"));
    let header = FileHeader64::<LE>::parse(bytes).map_err(|_| refusal("it is not an ELF file"))?;
    let input = Input::new(String::from("the object"), bytes);
    let object = ElfObject::parse(&input).map_err(|error| refusal(&error.cause))?;
    let machine = if triple.starts_with("amdg") { EM_AMDGPU } else { EM_X86_64 };
    if header.e_type(LE) != ET_REL {
        return Err(refusal("it is not relocatable"));
    }
    if header.e_machine(LE) != machine {
        return Err(refusal("it is for another machine"));
    }
    for section in object.sections() {
        object.contents(section).map_err(|error| refusal(&error.cause))?;
    }
    object.symbols().map_err(|error| refusal(&error.cause))?;
    Ok(())
}
