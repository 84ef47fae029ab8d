//! Finds device code that only another tool can link: CUDA, SYCL, SPIR-V, and OpenMP for other devices.

use offld_bundler::OffloadKind;
use offld_linker::{FileKind, Input, Options, Store, resolve};

use super::discover::split_bundles;
use super::images::{self, Driver, Image};

/// Says which loaded file of a host link holds such code. An archive member that the link has no use for does not count.
pub(crate) fn in_host_link<'a>(options: &'a Options, mut inputs: Vec<Input<'a>>, store: &'a Store) -> Option<String> {
    split_bundles(&mut inputs, store).ok()?;
    let files = resolve(options, &inputs).ok()?.files();
    files.iter().filter(|file| !file.input.flags.lazy).find_map(|file| {
        let images = match file.kind {
            FileKind::Object if file.has_excluded_payload => images::of_object(&file.input),
            FileKind::Bitcode => images::of_bitcode(&file.input, store),
            _ => return None,
        };
        describe(&file.input, &images.ok()?)
    })
}

/// The same for files that hold nothing but containers.
pub(crate) fn in_containers(inputs: &[Input<'_>]) -> Option<String> {
    inputs.iter().find_map(|input| describe(input, &images::of_containers(input, input.bytes).ok()?))
}

/// `clang-linker-wrapper` reads only the containers of the new driver.
fn describe(input: &Input<'_>, images: &[Image<'_>]) -> Option<String> {
    let kind = images.iter().filter(|image| image.driver == Driver::New).find_map(foreign_kind)?;
    Some(format!("{} holds {kind}", input.name))
}

fn foreign_kind(image: &Image<'_>) -> Option<String> {
    match image.kind {
        OffloadKind::Hip if image.target.contains("spirv") => Some("SPIR-V code".to_owned()),
        OffloadKind::Hip => None,
        OffloadKind::OpenMp if image.is_linked_here() => None,
        OffloadKind::OpenMp if image.target.starts_with("sm_") => Some(format!("OpenMP code for {}", image.target)),
        OffloadKind::OpenMp => Some(format!("OpenMP code for {}", image.triple)),
        OffloadKind::Cuda => Some("CUDA code".to_owned()),
        OffloadKind::Other(_) => Some("SYCL or other device code".to_owned()),
    }
}
