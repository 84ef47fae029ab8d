//! Gives OpenMP's runtime its images: the object that registers them, and the section that holds them.
//!
//! The object is linked before the images exist. Its section has a stand-in for each, and the pointers to the start and
//! the end of a stand-in move to those of the image.
//!
//! ```c
//! struct { void *start, *end, *first_entry, *end_of_entries; } images[COUNT];
//! struct { int count; void *images, *first_entry, *end_of_entries; } descriptor;
//! __tgt_register_lib(&descriptor);
//! atexit(unregister);
//! ```

use object::write::SymbolSection;
use object::{SectionFlags, SectionKind, SymbolKind, SymbolScope, elf};
use offld_bundler::{
    CONTAINER_SECTION, OffloadKind, Pieces, SEALED_CONTAINER_SECTION, TargetId, total_size, write_container,
};
use offld_linker::{DiagnosticKind, Diagnostics, FileView, OutputKind, Payload, Resolved, Result, TypedDiagnostics};

use super::builder::{CALL, JUMP, ObjectBuilder, Place};
use super::images::HOST_DEVICE;
use super::symbols::REGISTER_OPENMP;
use crate::link::session::Session;
use crate::repack::Repacker;

/// What messages call the object.
pub(super) const GLUE_NAME: &str = "<OpenMP registration>";
const SHT_LLVM_OFFLOADING: elf::SectionType = elf::SectionType(0x6fff_4c0b);
const ALIGNMENT: u64 = 8;
/// The size of the descriptor, and of an image's record.
const RECORD_SIZE: usize = 32;

/// The name of the section with the images.
fn section_name(is_relocatable: bool) -> &'static str {
    if is_relocatable { SEALED_CONTAINER_SECTION } else { CONTAINER_SECTION }
}

/// Writes the object for `count` images. With `-r`, the section of `entries` has a `suffix` after its name.
pub(super) fn write_glue(count: usize, entries: Option<&str>, suffix: &str) -> Result<Vec<u8>> {
    let mut glue = ObjectBuilder::new();
    let is_relocatable = !suffix.is_empty();
    let images = glue.section(section_name(is_relocatable), SectionKind::ReadOnlyData, vec![0; 2 * count], ALIGNMENT);
    // LLVM's tools find device code by this type, and its wrapper would link what it finds in an object.
    if !is_relocatable {
        let flags = SectionFlags::Elf { sh_type: SHT_LLVM_OFFLOADING, sh_flags: elf::SHF_ALLOC };
        glue.object.section_mut(images).flags = flags;
    }

    let mut contents = vec![0; RECORD_SIZE * (1 + count)];
    contents[..4].copy_from_slice(&(count as u32).to_le_bytes());
    let records = glue.section(".data.rel.ro", SectionKind::ReadOnlyDataWithRel, contents, ALIGNMENT);
    let descriptor = glue.start_of(records);
    let mut bound = |side: &str| match entries {
        Some(section) => (glue.import(format!("__{side}_{section}{suffix}").as_bytes(), SymbolScope::Linkage), 0),
        // The runtime tells libraries apart by this address, even if their tables are empty.
        None => descriptor,
    };
    let entries = [bound("start"), bound("stop")];
    glue.relocate(records, 8, elf::R_X86_64_64, (descriptor.0, RECORD_SIZE as i64));
    for record in 0..=count {
        glue.relocate(records, RECORD_SIZE * record + 16, elf::R_X86_64_64, entries[0]);
        glue.relocate(records, RECORD_SIZE * record + 24, elf::R_X86_64_64, entries[1]);
    }
    for index in 0..count {
        for (field, side) in ["start", "end"].into_iter().enumerate() {
            let name = format!("__offld_image_{index}_{side}");
            let section = SymbolSection::Section(images);
            let symbol =
                glue.symbol(name.as_bytes(), SymbolKind::Data, SymbolScope::Compilation, section, 2 * index + field);
            glue.relocate(records, RECORD_SIZE * (1 + index) + 8 * field, elf::R_X86_64_64, (symbol, 0));
        }
    }
    add_constructor(&mut glue, descriptor);
    glue.finish()
}

fn add_constructor(glue: &mut ObjectBuilder, descriptor: Place) {
    let text = glue.section(".text.startup", SectionKind::Text, Vec::new(), 16);
    let unregister = glue.function(b"__offld_unregister_openmp", text);
    glue.pass(text, descriptor, JUMP, b"__tgt_unregister_lib");

    let register = glue.function(b"__offld_register_openmp", text);
    glue.object.append_section_data(text, &[0x50], 1); // push rax
    glue.pass(text, descriptor, CALL, REGISTER_OPENMP);
    glue.object.append_section_data(text, &[0x58], 1); // pop rax
    // Handlers run in reverse, so ours comes before those with which the runtime has just set up its own end.
    glue.pass(text, unregister, JUMP, b"atexit");
    glue.run_at_start(register);
}

/// What takes the place of the stand-ins: each image in a container, as `llvm-objdump --offloading` reads them.
pub(crate) fn payload<'a>(
    images: &[(TargetId, &'a [u8])],
    resolved: &Resolved<'_>,
    kind: OutputKind,
    repacker: &Repacker<'_>,
) -> Result<Payload<'a>> {
    let section = section_name(kind == OutputKind::Relocatable).as_bytes();
    let glue = resolved.files().into_iter().find(|file| file.input.name.path.as_os_str() == GLUE_NAME);
    let id = glue.and_then(|file| resolved.tail_id(file.id, section));
    let id = id.ok_or_else(|| Diagnostics::error("OpenMP's images have no place"))?;

    // The runtime numbers the devices as it meets their images, so this is the order of LLVM's wrapper.
    let mut images = images.to_vec();
    images.sort_by_cached_key(|(target, _)| std::cmp::Reverse(target.to_string()));
    let mut pieces = Pieces::new();
    let mut moves = Vec::new();
    for (target, bytes) in images {
        let name = target.to_string();
        let image = repacker.finish_image(&target, bytes)?;
        let size = total_size(&image);
        let (triple, processor) =
            if name == HOST_DEVICE { ("x86_64-pc-linux-gnu", "") } else { ("amdgcn-amd-amdhsa", &name[..]) };
        let container = write_container(OffloadKind::OpenMp, triple, processor, image);
        let start = total_size(&pieces) + container[0].len() as u64;
        for offset in [start, start + size] {
            moves.push((moves.len() as u64, offset));
        }
        pieces.extend(container);
    }
    Ok(Payload { id, alignment: ALIGNMENT, pieces, moves })
}

/// The loaded files that hold linked images.
pub(crate) fn image_holders<'a>(resolved: &Resolved<'a>) -> Vec<FileView<'a>> {
    let mut holders = resolved.files();
    holders.retain(|file| {
        let has = |section: &str| resolved.tail_id(file.id, section.as_bytes()).is_some();
        !file.input.flags.lazy && (has(CONTAINER_SECTION) || has(SEALED_CONTAINER_SECTION))
    });
    holders
}

/// Says which of the options for fat binaries leave the link's OpenMP images as they are.
pub(crate) fn tell_of_options(resolved: &Resolved<'_>, session: &Session<'_>, warnings: &mut Diagnostics) {
    let options = &session.command.offload;
    let holders = image_holders(resolved);
    if options.compress == Some(true) && !holders.is_empty() {
        // It is no warning, as a whole build is given this option and --fatal-warnings.
        session.services.observer.note("--offload-compress leaves OpenMP images plain: no runtime could read them");
    }
    if options.kpack.directory.is_some() && !holders.is_empty() {
        session.services.observer.note("--offload-kpack-dir leaves OpenMP images in the output: only HIP reads kpack");
    }
    let Some(finished) = holders.iter().find(|file| file.input.name.path.as_os_str() != GLUE_NAME) else { return };
    let idle = [
        ("--offload-arch", !options.architectures.is_empty()),
        ("--offload-strip-debug", options.strip_debug && options.debug_directory.is_none()),
        ("--offload-debug-dir", options.debug_directory.is_some()),
        ("--offload-build-id", options.build_id),
        ("--offload-gc", options.gc),
    ];
    for (option, _) in idle.iter().filter(|(_, is_given)| *is_given) {
        warnings.add_warning(format!(
            "{}: {option} has no effect on OpenMP images that are linked already\n\
             >>> give it to the link that makes them: the -r step, or one under `offld run`",
            finished.input.name
        ));
    }
}

/// Tells the user of a host link that has failed where OpenMP's functions are.
pub(crate) fn explain(errors: &mut TypedDiagnostics) {
    for (kind, diagnostic) in errors.iter_mut() {
        if let DiagnosticKind::UndefinedSymbol { name } = kind
            && name.starts_with(b"__tgt_")
        {
            diagnostic.message += "\n>>> OpenMP offload needs its host runtime: link with -lomp -lomptarget";
        }
    }
}
