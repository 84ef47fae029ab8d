//! One call for JIT compilers: objects in, a code object out.

use offld_linker::options::Policy;
use offld_linker::{Diagnostics, Input, Options, OutputKind, Result, Sink, archive_members};

use super::device_link::DeviceLink;
use crate::options::device_options::{DeviceOptions, Internalize};

/// The output may be this many times the inputs, whose debug sections may be compressed, and this much more.
const GROWTH: u64 = 64;
const SPARE_SIZE: u64 = 256 << 20;

/// A linked code object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeObject {
    /// What `hipModuleLoadData` takes.
    pub bytes: Vec<u8>,
    /// The link's warnings.
    pub warnings: Diagnostics,
}

/// Links AMDGPU objects and archives as `offld -shared --no-undefined` does. Imports are allowed only under
/// [`Internalize::Exports`]. Bitcode is refused, since it needs a compiler.
///
/// The call touches no file and no global state, and leaves no thread behind. So any number of threads may call it
/// at once, and so may the child of a `fork`.
///
/// ```
/// use offld_amdgpu::{DeviceOptions, Input, link_objects};
///
/// let error = link_objects(&[Input::new("kernel.o", b"\x7fELF")], DeviceOptions::default()).unwrap_err();
/// assert!(error.to_string().contains("kernel.o"));
/// ```
pub fn link_objects(inputs: &[Input<'_>], device: DeviceOptions) -> Result<CodeObject> {
    // The engine works on the pool that it is called in. Rayon's global pool would outlive the call and hang after a
    // fork, and a pool that borrows the calling thread would stay registered with it. A scoped pool is joined.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    pool.build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(|| link(inputs, device)))
        .map_err(|error| Diagnostics::error(format!("cannot start a thread: {error}")))?
}

fn link(inputs: &[Input<'_>], device: DeviceOptions) -> Result<CodeObject> {
    if inputs.is_empty() {
        return Err(Diagnostics::error("no input files"));
    }
    let mut options = Options::new(OutputKind::Shared);
    options.output = "the code object".into();
    if device.internalize != Internalize::Exports {
        options.checks.undefined = Some(Policy::Error);
    }
    let members = inputs.iter().map(archive_members).collect::<Result<Vec<_>>>()?.concat();
    let link = DeviceLink::new(options, device);
    let prepared = link.prepare(&members)?;
    if let Some(module) = prepared.request().and_then(|request| request.modules.first()) {
        let name = &module.input.name;
        return Err(Diagnostics::error(format!(
            "{name} is bitcode\n>>> compile it to an object, or link it with offld"
        )));
    }
    let size: u64 = inputs.iter().map(|input| input.bytes.len() as u64).sum();
    let sink = Sink::bounded_memory(SPARE_SIZE + GROWTH * size);
    let warnings = prepared.finish(&[], &sink)?.warnings;
    let bytes = sink.into_bytes()?;
    Ok(CodeObject { bytes, warnings })
}

#[cfg(test)]
mod tests {
    use object::{Architecture, BinaryFormat, Endianness, SectionKind, write};

    use super::*;

    #[test]
    fn a_small_object_cannot_ask_for_gigabytes() {
        let mut object = write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        // One output section holds both, so the zeros are stored.
        let [data, zeros] = [SectionKind::Data, SectionKind::UninitializedData]
            .map(|kind| object.add_section(Vec::new(), b".data".to_vec(), kind));
        object.append_section_data(data, &[1], 1);
        object.append_section_bss(zeros, 4 << 30, 1);
        let mut bytes = object.write().unwrap();
        bytes[18..20].copy_from_slice(&crate::MACHINE.to_le_bytes());
        let error = link_objects(&[Input::new("a.o", &bytes)], DeviceOptions::default()).unwrap_err().to_string();
        assert!(error.contains("the limit in memory"), "{error}");
    }
}
