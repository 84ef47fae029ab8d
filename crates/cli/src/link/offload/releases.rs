//! Checks that OpenMP's objects and runtimes come from releases of LLVM that fit.
//!
//! The calls and structures between compiled code and the device runtime change with each release, under the same
//! names. The host's runtime takes the code of earlier releases, but not that of later ones.

use memchr::memmem;
use object::elf;
use offld_bundler::OffloadKind;
use offld_linker::objects::ElfObject;
use offld_linker::{Diagnostics, Input, Result, bitcode_identity};

use super::device_libraries::{RUNTIME_REMEDY, is_runtime};
use super::discover::FatObject;
use super::images::Image;
use crate::link::codegen::toolchain::{NewestBitcode, major_version};
use crate::support::elf::{LE, sections};

/// A variable that the device runtime of every release defines, and that compiled code never names.
const RUNTIME_VARIABLE: &[u8] = b"__omp_rtl_device_environment";

/// The release that compiled the first OpenMP object with code for a GPU. An object that the host loads comes first.
pub(super) fn of_gpu_code(fat_objects: &[FatObject<'_>]) -> Option<NewestBitcode> {
    let mut compiled = compiled_objects(fat_objects);
    compiled.find_map(|object| release_of(object, object.images.iter().find(|image| image.is_for_amdgpu())?))
}

/// Refuses objects that cannot share a GPU's image, or that are too new for the runtime among `host_libraries`.
pub(super) fn check_objects(fat_objects: &[FatObject<'_>], host_libraries: &[Input<'_>]) -> Result<()> {
    let first = of_gpu_code(fat_objects);
    let runtime = host_libraries.iter().find_map(|library| Some((library, host_runtime_release(library)?)));
    for object in compiled_objects(fat_objects).filter(|object| !object.input.flags.lazy) {
        let for_gpu = object.images.iter().find(|image| image.is_for_amdgpu());
        let Some(image) = for_gpu.or(object.images.first()) else { continue };
        let Some(NewestBitcode { file, version }) = release_of(object, image) else { continue };
        if for_gpu.is_some()
            && let Some(first) = &first
            && first.version != version
        {
            return Err(Diagnostics::error(format!(
                "{file}: its OpenMP code is from LLVM {version}, and that of {} from LLVM {}\n\
                 >>> no device runtime serves both: compile all OpenMP files with the same release of clang or flang",
                first.file, first.version
            )));
        }
        if let Some((library, release)) = runtime
            && object.registers
            && release < version
        {
            return Err(Diagnostics::error(format!(
                "{file}: its OpenMP code is from LLVM {version}, too new for {} of LLVM {release}\n\
                 >>> link with the libomptarget of LLVM {version}, or compile with release {release}",
                library.name
            )));
        }
    }
    Ok(())
}

/// Refuses a device runtime among the `inputs` of a device link that is of another release than the objects.
pub(super) fn check_device_runtime(fat_objects: &[FatObject<'_>], inputs: &[Input<'_>]) -> Result<()> {
    let Some(NewestBitcode { file, version }) = of_gpu_code(fat_objects) else { return Ok(()) };
    let Some(runtime) = inputs.iter().find(|input| memmem::rfind(input.bytes, RUNTIME_VARIABLE).is_some()) else {
        return Ok(());
    };
    match producer(runtime) {
        Some(release) if release != version => Err(Diagnostics::error(format!(
            "{file}: its OpenMP code is from LLVM {version}, and the device runtime {} from LLVM {release}\n\
             >>> compile with release {release}, or use the runtime of LLVM {version}\n{RUNTIME_REMEDY}",
            runtime.name
        ))),
        _ => Ok(()),
    }
}

fn compiled_objects<'c, 'a>(fat_objects: &'c [FatObject<'a>]) -> impl Iterator<Item = &'c FatObject<'a>> {
    fat_objects.iter().filter(|object| object.holds(OffloadKind::OpenMp) && !is_runtime(&object.input))
}

fn release_of(object: &FatObject<'_>, image: &Image<'_>) -> Option<NewestBitcode> {
    let version = producer(&object.input.with_bytes(image.bytes))?;
    Some(NewestBitcode { file: object.input.name.to_string(), version })
}

/// The major version of the LLVM that wrote bitcode or an object.
fn producer(input: &Input<'_>) -> Option<u32> {
    if let Some(identity) = bitcode_identity(input.bytes) {
        return major_version(str::from_utf8(identity.producer).ok()?);
    }
    let object = ElfObject::parse_sections(input).ok()?;
    let comment = object.sections().iter().find(|section| object.section_name(section) == b".comment")?;
    let text = str::from_utf8(object.contents(comment).ok()?).ok()?;
    let after = |compiler| Some(text.split_once(compiler)?.1);
    major_version(after("clang version ").or(after("flang version "))?)
}

/// The release in the soname, if `library` is the host's runtime.
fn host_runtime_release(library: &Input<'_>) -> Option<u32> {
    const NAME: &str = "libomptarget.so";
    if !library.name.path.file_name()?.to_str()?.starts_with(NAME) {
        return None;
    }
    let table = sections(library.bytes).ok()?.dynamic_table(LE, library.bytes).ok()?;
    let soname = table.string(table.iter().find(|entry| entry.tag == elf::DT_SONAME)?).ok()?;
    major_version(str::from_utf8(soname).ok()?.strip_prefix(NAME)?)
}
