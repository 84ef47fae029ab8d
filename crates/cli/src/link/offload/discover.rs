//! Finds the device code that a host link has still to link.
//!
//! Device code stays in the inputs after clang's own tools have linked it, so its presence says little. What counts
//! is whether something registers kernels with a bundle that no input provides.

use std::collections::{BTreeSet, HashMap, HashSet};

use offld_bundler::{OffloadKind, is_bundle};
use offld_linker::{Diagnostics, FileId, FileKind, FileView, Input, OutputKind, Resolved, Result, Store, SymbolView};
use rayon::prelude::*;

use super::deferred::HandOver;
use super::entries::ENTRY_SECTIONS;
use super::images::{self, Driver, HOST_DEVICE, Image};
use super::symbols::{BUNDLE_SYMBOL, HANDLE_SYMBOL, REGISTER_OPENMP};
use crate::options::OffloadOptions;

/// How the symbols of the new driver's table entries start.
const ENTRY_SYMBOLS: [&[u8]; 2] = [b".offloading.entry.", b".omp_offloading.entry."];

/// An input, and its device code of one kind: HIP or OpenMP.
#[derive(Clone, Debug)]
pub(super) struct FatObject<'a> {
    /// Lazy if the host link has no use for it. Then the device links take it only if they need it.
    pub input: Input<'a>,
    /// Whether its host code registers kernels or variables, which every target must then have.
    pub registers: bool,
    pub images: Vec<Image<'a>>,
}

impl FatObject<'_> {
    pub fn holds(&self, kind: OffloadKind) -> bool {
        self.images.first().is_some_and(|image| image.kind == kind)
    }
}

/// The device code of a host link.
#[derive(Debug, Default)]
pub(crate) struct Unlinked<'a> {
    pub(super) fat_objects: Vec<FatObject<'a>>,
    /// The names by which the old driver's objects know the bundle and its handle.
    pub(super) aliases: BTreeSet<&'a [u8]>,
    /// Whether the new driver's HIP objects need registration code.
    pub(super) has_entries: bool,
    /// Whether OpenMP's runtime is to be given images.
    pub(super) has_openmp: bool,
    /// The libraries of the host link, which are those of the host as a device too.
    pub(super) host_libraries: Vec<Input<'a>>,
    /// The links that clang's old driver has left to us.
    pub(super) hand_over: Option<HandOver>,
    /// The object that brought them, which is no part of the output.
    pub(super) hand_over_object: Option<Input<'a>>,
}

impl Unlinked<'_> {
    /// Whether any host code asks for HIP's bundle.
    pub(super) fn has_bundle(&self) -> bool {
        self.has_entries || !self.aliases.is_empty()
    }

    /// Whether the output gets device code of any kind.
    pub(super) fn is_registered(&self) -> bool {
        self.has_bundle() || self.has_openmp
    }

    /// How to pack the bundles of this link: as `options` say, and where they are silent, as clang asked.
    pub fn packing(&self, options: &OffloadOptions) -> OffloadOptions {
        let mut options = options.clone();
        if let Some(hand_over) = &self.hand_over {
            hand_over.complete(&mut options);
        }
        options
    }
}

/// The device halves of the inputs that were bundles.
#[derive(Debug, Default)]
pub(crate) struct SplitInputs<'a> {
    /// By the address of the host half.
    with_host: HashMap<usize, Vec<Image<'a>>>,
    without_host: Vec<FatObject<'a>>,
}

/// Replaces each input that is a bundle by its host half.
pub(crate) fn split_bundles<'a>(inputs: &mut [Input<'a>], store: &'a Store) -> Result<SplitInputs<'a>> {
    let bundles = inputs.par_iter_mut().with_min_len(256).filter(|input| is_bundle(input.bytes));
    let halves: Vec<_> = bundles.map(|input| (images::of_bundle(input, store), input)).collect();
    let mut split = SplitInputs::default();
    for (halves, input) in halves {
        let (host, images) = halves?;
        *input = input.with_bytes(host);
        if host.is_empty() {
            split.without_host.push(FatObject { input: input.clone(), registers: false, images });
        } else {
            split.with_host.insert(host.as_ptr().addr(), images);
        }
    }
    Ok(split)
}

/// The device code to link, or `None` if there is none. Unlinked code of a kind that we do not link is an error.
pub(crate) fn discover<'a>(
    resolved: &Resolved<'a>,
    files: &[FileView<'a>],
    split: &SplitInputs<'a>,
    kind: OutputKind,
    store: &'a Store,
) -> Result<Option<Unlinked<'a>>> {
    let may_carry = |file: &FileView<'_>| {
        file.has_excluded_payload || file.kind == FileKind::Bitcode || split.with_host.contains_key(&address(file))
    };
    let loaded: Vec<_> = files.iter().filter(|file| !file.input.flags.lazy && may_carry(file)).collect();
    let hand_over = HandOver::find(resolved, files)?;
    if loaded.is_empty() && split.without_host.is_empty() && hand_over.is_none() {
        return Ok(None);
    }
    let _span = tracing::info_span!("find device code").entered();
    let link = HostLink::new(resolved, files);
    let mut unlinked = Unlinked::default();
    if let Some((hand_over, object)) = hand_over {
        unlinked.aliases.extend(hand_over.symbols.iter().map(|name| store.keep(name.clone().into_bytes())));
        // Clang has taken the device code out of most of these.
        for file in files.iter().filter(|file| !file.input.flags.lazy && file.kind != FileKind::Shared) {
            unlinked.aliases.extend(link.open_names(&link.symbols_of(file)));
        }
        unlinked.hand_over = Some(hand_over);
        unlinked.hand_over_object = Some(object);
    }
    let mut refusals = Diagnostics::default();
    for (file, images) in read_all(&loaded, split, store)? {
        if let Some(image) = images.iter().find(|image| !image.is_linked_here() && !link.is_registered(image.kind)) {
            refusals.add_error(refuse_foreign(&file.input, image));
        }
        link.add_hip_object(&mut unlinked, file, of_kind(&images, OffloadKind::Hip));
        link.add_openmp_object(&mut unlinked, file, of_kind(&images, OffloadKind::OpenMp), kind);
    }
    let has_work = unlinked.is_registered();
    // With -r the sections are copied, for a later link to finish.
    if has_work || kind != OutputKind::Relocatable {
        refusals.check()?;
    }
    if !has_work && unlinked.hand_over.is_none() {
        if let Some(stray) = split.without_host.iter().find(|object| !object.input.flags.lazy) {
            return Err(refuse_stray(&stray.input));
        }
        return Ok(None);
    }

    unlinked.fat_objects.extend(split.without_host.iter().cloned());
    let members: Vec<_> = files.iter().filter(|file| file.input.flags.lazy).collect();
    for (file, images) in read_all(&members, split, store)? {
        for kind in [OffloadKind::Hip, OffloadKind::OpenMp] {
            let images = of_kind(&images, kind);
            unlinked.fat_objects.push(FatObject { input: file.input.clone(), registers: false, images });
        }
    }
    unlinked.fat_objects.retain(|object| !object.images.is_empty());
    if unlinked.has_openmp {
        unlinked.host_libraries = host_libraries(files, &unlinked.fat_objects);
    }
    Ok(Some(unlinked))
}

/// Those of `images` that are of one kind, and for us to link.
fn of_kind<'a>(images: &[Image<'a>], kind: OffloadKind) -> Vec<Image<'a>> {
    images.iter().filter(|image| image.kind == kind && image.is_linked_here()).copied().collect()
}

/// The shared libraries and archive members, but for the members that bring their own code for the host as a device.
fn host_libraries<'a>(files: &[FileView<'a>], fat_objects: &[FatObject<'a>]) -> Vec<Input<'a>> {
    let has_own_code = |object: &&FatObject<'_>| object.images.iter().any(|image| image.target == HOST_DEVICE);
    let with_own_code: HashSet<_> =
        fat_objects.iter().filter(has_own_code).map(|object| object.input.bytes.as_ptr().addr()).collect();
    let mut libraries = Vec::new();
    for file in files {
        let mut input = file.input.clone();
        if file.kind == FileKind::Shared {
            input.flags.as_needed = true;
            libraries.push(input);
        } else if (input.flags.lazy || input.name.member.is_some()) && !with_own_code.contains(&address(file)) {
            input.flags.lazy = true;
            input.flags.whole_archive = false;
            libraries.push(input);
        }
    }
    libraries
}

fn address(file: &FileView<'_>) -> usize {
    file.input.bytes.as_ptr().addr()
}

fn read_all<'f, 'a>(
    files: &[&'f FileView<'a>],
    split: &SplitInputs<'a>,
    store: &'a Store,
) -> Result<Vec<(&'f FileView<'a>, Vec<Image<'a>>)>> {
    let read = |file: &FileView<'a>| match (split.with_host.get(&address(file)), file.kind) {
        (Some(images), _) => Ok(images.clone()),
        (None, FileKind::Bitcode) => images::of_bitcode(&file.input, store),
        (None, FileKind::Object) => images::of_object(&file.input),
        (None, _) => Ok(Vec::new()),
    };
    let results: Vec<_> = files.par_iter().map(|file| Ok((*file, read(file)?))).collect();
    results.into_iter().collect()
}

/// What the resolved host link says about its device code.
struct HostLink<'r, 'a> {
    resolved: &'r Resolved<'a>,
    libraries: HashSet<FileId>,
    /// The names that are used by objects that walk a table of entries, as `clang-linker-wrapper`'s do.
    used_by_registrars: HashSet<&'a [u8]>,
}

impl<'r, 'a> HostLink<'r, 'a> {
    fn new(resolved: &'r Resolved<'a>, files: &[FileView<'a>]) -> Self {
        let libraries = files.iter().filter(|file| file.kind == FileKind::Shared).map(|file| file.id).collect();
        let sections = ENTRY_SECTIONS.iter().chain(&["cuda_offloading_entries"]);
        let mut starts: Vec<_> = sections.map(|section| format!("__start_{section}").into_bytes()).collect();
        starts.retain(|start| resolved.symbol(start).is_some());
        let mut used_by_registrars = HashSet::new();
        if !starts.is_empty() {
            for file in files.iter().filter(|file| !file.input.flags.lazy && file.kind != FileKind::Shared) {
                let names: Vec<_> = resolved.symbols_of(file.id).into_iter().map(|(_, symbol)| symbol.name).collect();
                if starts.iter().any(|start| names.contains(&&start[..])) {
                    used_by_registrars.extend(names);
                }
            }
        }
        Self { resolved, libraries, used_by_registrars }
    }

    /// Whether the link has an object that registers the finished code of this kind.
    fn is_registered(&self, kind: OffloadKind) -> bool {
        match kind {
            OffloadKind::Hip => self.used_by_registrars.contains(&b"__hipRegisterFatBinary"[..]),
            OffloadKind::Cuda => self.used_by_registrars.contains(&b"__cudaRegisterFatBinary"[..]),
            OffloadKind::OpenMp => self.used_by_registrars.contains(REGISTER_OPENMP),
            OffloadKind::Other(_) => self.resolved.symbol(b"__sycl_register_lib").is_some(),
        }
    }

    /// Adds a loaded file's OpenMP code, unless that is linked already.
    fn add_openmp_object(
        &self,
        unlinked: &mut Unlinked<'a>,
        file: &FileView<'a>,
        images: Vec<Image<'a>>,
        kind: OutputKind,
    ) {
        if images.is_empty() || self.is_registered(OffloadKind::OpenMp) {
            return;
        }
        let is_entry = |symbol: &SymbolView<'_>| ENTRY_SYMBOLS.iter().any(|start| symbol.name.starts_with(start));
        let registers = self.symbols_of(file).iter().any(is_entry);
        // The runtime offers only the devices that it has an image for, even to a program without target regions.
        let asks_for_devices = kind != OutputKind::Relocatable && self.resolved.symbol(REGISTER_OPENMP).is_some();
        unlinked.has_openmp |= registers || asks_for_devices;
        unlinked.fat_objects.push(FatObject { input: file.input.clone(), registers, images });
    }

    /// The same for its HIP code.
    fn add_hip_object(&self, unlinked: &mut Unlinked<'a>, file: &FileView<'a>, mut images: Vec<Image<'a>>) {
        let symbols = self.symbols_of(file);
        let mentions = |start: &[u8]| symbols.iter().any(|symbol| symbol.name.starts_with(start));
        let open_names = self.open_names(&symbols);
        let needs_bundle = !open_names.is_empty();
        images.retain(|image| match image.driver {
            Driver::Old => needs_bundle || !mentions(BUNDLE_SYMBOL),
            Driver::New => !self.is_registered(OffloadKind::Hip),
        });
        let has = |driver| images.iter().any(|image| image.driver == driver);
        let has_entries = has(Driver::New) && ENTRY_SYMBOLS.iter().any(|start| mentions(start));
        let has_constructor = has(Driver::Old) && needs_bundle;
        if has_constructor {
            unlinked.aliases.extend(open_names);
        }
        unlinked.has_entries |= has_entries;
        let registers = has_entries || has_constructor;
        unlinked.fat_objects.push(FatObject { input: file.input.clone(), registers, images });
    }

    fn symbols_of(&self, file: &FileView<'a>) -> Vec<SymbolView<'a>> {
        self.resolved.symbols_of(file.id).into_iter().map(|(_, symbol)| symbol).collect()
    }

    /// The names by which a file with these symbols knows its bundle and handle, if no input provides that bundle.
    fn open_names(&self, symbols: &[SymbolView<'a>]) -> Vec<&'a [u8]> {
        // A library's bundle is its own, even where it exports one under the name that we need.
        let is_open = |symbol: &SymbolView<'_>| symbol.definition.is_none_or(|(by, _)| self.libraries.contains(&by));
        let starting_with = |start: &'static [u8]| symbols.iter().filter(move |symbol| symbol.name.starts_with(start));
        let mut names: Vec<_> =
            starting_with(BUNDLE_SYMBOL).filter(|symbol| is_open(symbol)).map(|symbol| symbol.name).collect();
        if !names.is_empty() {
            // Clang 15 defines the handle, weakly, and ours takes its place.
            let handles = starting_with(HANDLE_SYMBOL).filter(|symbol| is_open(symbol) || symbol.name == HANDLE_SYMBOL);
            names.extend(handles.map(|symbol| symbol.name));
        }
        names
    }
}

pub(super) fn refuse_foreign(input: &Input<'_>, image: &Image<'_>) -> String {
    let kind = match image.kind {
        OffloadKind::OpenMp => "OpenMP",
        OffloadKind::Cuda => "CUDA",
        _ => "SYCL or other",
    };
    if image.kind == OffloadKind::OpenMp && image.driver == Driver::Old {
        return format!(
            "{}: holds unlinked OpenMP device code in a bundle, as clang's old driver wrote it\n\
             >>> compile it with clang 19 or later",
            input.name
        );
    }
    format!(
        "{}: holds unlinked {kind} device code for {}, which offld does not link\n\
         >>> link through clang with the offload flags of the compile step, so that LLVM's clang-linker-wrapper \
         finishes it first",
        input.name, image.triple
    )
}

fn refuse_stray(input: &Input<'_>) -> Diagnostics {
    Diagnostics::error(format!(
        "{}: this offload bundle has no host code, and no other input registers its kernels\n\
         >>> compile without --offload-device-only; for a device link, add --no-gpu-bundle-output to it",
        input.name
    ))
}
