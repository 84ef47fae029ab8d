//! `--offload-kpack-dir`: takes the bundles out of the objects of a host link, and turns their wrappers to a marker.
//!
//! The objects are edited and resolved again, so the engine lays out an ordinary file that never had a fat binary. A
//! copy of an object holds no bundle. Bundles are numbered in link order.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use object::elf;
use object::read::elf::SectionHeader;
use offld_bundler::fat_binary::{Obstacle, find_bundles};
use offld_bundler::kpack::MARKER_SECTION;
use offld_bundler::{StoredBundle, TargetId};
use offld_linker::objects::{ElfEditor, ElfObject, FileLayout, Symbol, SymbolSection};
use offld_linker::options::Visibility;
use offld_linker::{Diagnostics, FileId, FileKind, FileView, OutputKind, Resolved, Result, resolve_again};
use rayon::prelude::*;

use super::offload;
use super::session::Session;
use crate::repack::kpack::{ArchiveUpdate, Destination, PackedCodeObject, wrapper};
use crate::repack::{LooseBundle, Repacker};
use crate::support::elf::LE;
use crate::support::errors::locate;

const FAT_BINARY_SECTION: &[u8] = b".hip_fatbin";
const MARKER_SYMBOL: &[u8] = b"__offld_kpack_marker";
/// How clang's names for a bundle start. It exports some, and only wrappers use them.
const BUNDLE_SYMBOL: &[u8] = b"__hip_fatbin";

/// The bundles that a link has taken out of its objects.
pub(super) struct Detached<'a> {
    destination: Destination,
    finished: Vec<LooseBundle<'a>>,
    /// The number of the bundle that the link itself makes.
    new_bundle: Option<usize>,
    /// The code objects of each bundle that is done, by its number.
    packed: Mutex<BTreeMap<usize, Vec<PackedCodeObject>>>,
}

/// A section, by the position of its object among the loaded ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SectionPlace {
    object: usize,
    section: usize,
}

/// A place in a fat binary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BundlePlace {
    fat_binary: SectionPlace,
    offset: u64,
}

struct Wrapper {
    section: usize,
    offset: usize,
    /// The relocation of its pointer: the section that holds it, and its position there.
    table: usize,
    relocation: usize,
    bundle: BundlePlace,
}

/// What one object wants of fat binaries, its own and those of others.
#[derive(Default)]
struct Uses {
    wrappers: Vec<Wrapper>,
    /// The fat binaries that it refers to in any other way, or exports a name for.
    others: Vec<SectionPlace>,
}

/// The loaded objects of a link.
struct Objects<'r, 'a> {
    resolved: &'r Resolved<'a>,
    ids: Vec<FileId>,
    positions: HashMap<FileId, usize>,
    parsed: Vec<ElfObject<'a>>,
    fat_binaries: BTreeSet<SectionPlace>,
}

/// What becomes of the fat binaries.
#[derive(Default)]
struct Plan {
    /// What the wrappers of each bundle that goes to the archives will hold.
    indexes: BTreeMap<BundlePlace, u32>,
    emptied: BTreeSet<SectionPlace>,
}

/// Gives the link without its bundles. The second result is `None` if there is nothing for archives.
pub(super) fn detach<'a>(
    resolved: Resolved<'a>,
    session: &Session<'a>,
    warnings: &mut Diagnostics,
) -> Result<(Resolved<'a>, Option<Detached<'a>>)> {
    let options = &session.command.options;
    let Some(destination) = Destination::new(&session.command.offload.kpack, &options.output)? else {
        return Ok((resolved, None));
    };
    let _span = tracing::info_span!("take out bundles").entered();
    let files = resolved.files();
    let objects = Objects::read(&resolved, &files)?;
    if objects.fat_binaries.is_empty() {
        return Ok((resolved, None));
    }
    if options.kind == OutputKind::Relocatable {
        warnings.add_warning("-r keeps device code in the object; --offload-kpack-dir belongs on the final link");
        return Ok((resolved, None));
    }
    let uses: Vec<_> = (0..objects.ids.len()).into_par_iter().map(|object| objects.uses(object)).collect();
    let uses = uses.into_iter().collect::<Result<Vec<_>>>()?;
    let mut detached = Detached { destination, finished: Vec::new(), new_bundle: None, packed: Mutex::default() };
    let plan = detached.plan(&objects, &uses, session, warnings)?;
    let is_turned = |wrapper: &Wrapper| plan.indexes.contains_key(&wrapper.bundle);
    let Some(marker_holder) = uses.iter().position(|uses| uses.wrappers.iter().any(is_turned)) else {
        return Ok((resolved, None));
    };

    let marker = detached.destination.marker()?;
    let edit = |(object, uses): (usize, &Uses)| {
        let marker = if object == marker_holder { Some(&marker[..]) } else { None };
        plan.edit(object, &objects.parsed[object], &uses.wrappers, marker)
    };
    let copies: Vec<_> = uses.par_iter().enumerate().map(edit).collect();
    let mut copies = copies.into_iter().collect::<Result<Vec<_>>>()?;
    let mut inputs = Vec::new();
    for file in files {
        match objects.positions.get(&file.id).and_then(|&object| copies[object].take()) {
            Some(copy) => inputs.push(file.input.with_bytes(session.store.keep(copy))),
            None => inputs.push(file.input),
        }
    }
    Ok((resolve_again(options, &inputs)?, Some(detached)))
}

impl<'r, 'a> Objects<'r, 'a> {
    fn read(resolved: &'r Resolved<'a>, files: &[FileView<'a>]) -> Result<Self> {
        let mut objects = Self {
            resolved,
            ids: Vec::new(),
            positions: HashMap::new(),
            parsed: Vec::new(),
            fat_binaries: BTreeSet::new(),
        };
        for file in files {
            if file.kind != FileKind::Object || file.input.flags.lazy || file.input.flags.just_symbols {
                continue;
            }
            let object = objects.ids.len();
            let parsed = ElfObject::parse(&file.input)?;
            for (section, header) in parsed.sections().iter().enumerate() {
                if parsed.section_name(header) == FAT_BINARY_SECTION
                    && header.sh_type(LE) == elf::SHT_PROGBITS
                    && header.sh_size(LE) > 0
                    && parsed.relocation_tables().all(|table| table.relocated_section != section)
                    && resolved.discarded_sections(file.id).all(|lost| lost != section)
                {
                    objects.fat_binaries.insert(SectionPlace { object, section });
                }
            }
            objects.ids.push(file.id);
            objects.positions.insert(file.id, object);
            objects.parsed.push(parsed);
        }
        Ok(objects)
    }

    /// Where a symbol that `object` defines is, if that is in a fat binary.
    fn place_of(&self, object: usize, symbol: &Symbol<'_>) -> Option<BundlePlace> {
        let fat_binary = SectionPlace { object, section: symbol.section.index()? };
        if !self.fat_binaries.contains(&fat_binary) {
            return None;
        }
        Some(BundlePlace { fat_binary, offset: symbol.value })
    }

    fn uses(&self, object: usize) -> Result<Uses> {
        let parsed = &self.parsed[object];
        let mut uses = Uses::default();
        let mut places = HashMap::new();
        for (index, symbol) in parsed.symbols()?.iter().enumerate() {
            if symbol.is_local() {
                places.extend(self.place_of(object, symbol).map(|place| (index, place)));
            }
        }
        for (index, global) in self.resolved.symbols_of(self.ids[object]) {
            if let Some((file, definition)) = global.definition
                && let Some(&definer) = self.positions.get(&file)
                && let Some(place) = self.place_of(definer, &self.parsed[definer].symbol(definition)?)
            {
                places.insert(index, place);
                if global.exported && !global.name.starts_with(BUNDLE_SYMBOL) {
                    uses.others.push(place.fat_binary);
                }
            }
        }
        if places.is_empty() {
            return Ok(uses);
        }

        for table in parsed.relocation_tables() {
            let section = table.relocated_section;
            let header = parsed.section(section)?;
            if !header.sh_flags(LE).contains(elf::SHF_ALLOC) {
                continue;
            }
            let holds_wrappers = parsed.section_name(header) == wrapper::SECTION && table.kind != elf::SHT_REL;
            for (position, relocation) in parsed.relocations(table.index)?.iter().enumerate() {
                let Some(&place) = places.get(&relocation.symbol) else { continue };
                if holds_wrappers
                    && relocation.kind == elf::R_X86_64_64.0
                    && let Some(offset) = (relocation.offset as usize).checked_sub(wrapper::POINTER_OFFSET)
                    && parsed.contents(header)?.get(offset..).is_some_and(wrapper::leads_to_bundle)
                {
                    let bundle = BundlePlace { offset: place.offset.wrapping_add_signed(relocation.addend), ..place };
                    uses.wrappers.push(Wrapper { section, offset, table: table.index, relocation: position, bundle });
                } else {
                    uses.others.push(place.fat_binary);
                }
            }
        }
        Ok(uses)
    }
}

impl<'a> Detached<'a> {
    /// Numbers and takes the bundles that have wrappers.
    fn plan(
        &mut self,
        objects: &Objects<'_, 'a>,
        uses: &[Uses],
        session: &Session<'_>,
        warnings: &mut Diagnostics,
    ) -> Result<Plan> {
        let used_otherwise: BTreeSet<_> = uses.iter().flat_map(|uses| &uses.others).collect();
        let mut pointers: BTreeMap<SectionPlace, BTreeSet<u64>> = BTreeMap::new();
        for Wrapper { bundle, .. } in uses.iter().flat_map(|uses| &uses.wrappers) {
            pointers.entry(bundle.fat_binary).or_default().insert(bundle.offset);
        }
        let mut plan = Plan::default();
        for &fat_binary in &objects.fat_binaries {
            let object = &objects.parsed[fat_binary.object];
            let input = &object.input;
            let pointers = pointers.remove(&fat_binary).unwrap_or_default();
            let mut number = |offset: u64| {
                let number = plan.indexes.len();
                plan.indexes.insert(BundlePlace { fat_binary, offset }, self.destination.index(number));
                number
            };
            let mut stays = |why: &str| {
                warnings.add_warning(format!("{}: .hip_fatbin stays in the output, because {why}", input.name));
            };
            if pointers.is_empty() {
                stays("no wrapper points to it");
                continue;
            }
            if offload::is_glue(input) {
                if used_otherwise.contains(&fat_binary) || pointers != BTreeSet::from([0]) {
                    return Err(Diagnostics::error(
                        "--offload-kpack-dir: the program reads its bundle through __hip_fatbin, so that must stay in it",
                    ));
                }
                self.new_bundle = Some(number(0));
                plan.emptied.insert(fat_binary);
                continue;
            }

            let bytes = object.contents(object.section(fat_binary.section)?)?;
            let found = find_bundles(bytes, &Vec::from_iter(pointers.iter().copied()), &[]);
            // Reading one header can map megabytes around it.
            session.store.release(bytes);
            let bundles = match found {
                Ok(bundles) => bundles,
                Err(Obstacle::Damaged(error)) => return Err(locate(input, bytes, error)),
                Err(Obstacle::Unknown(why)) => {
                    stays(&why);
                    continue;
                }
            };
            let has_wrapper = |stored: &&StoredBundle<'_>| pointers.contains(&(stored.offset as u64));
            for &stored in bundles.iter().filter(has_wrapper) {
                number(stored.offset as u64);
                self.finished.push(LooseBundle { input: input.clone(), fat_binary: bytes, stored });
            }
            if used_otherwise.contains(&fat_binary) || bundles.len() > pointers.len() {
                stays("more than wrappers may lead to it");
            } else {
                plan.emptied.insert(fat_binary);
            }
        }
        Ok(plan)
    }

    /// Whether the bundle that the link makes is among them.
    pub fn has_new_bundle(&self) -> bool {
        self.new_bundle.is_some()
    }

    /// Strips and compresses the code objects that the link has made.
    pub fn pack_new(&self, code_objects: &[(TargetId, &[u8])], repacker: &Repacker<'_>) -> Result<()> {
        let packed = repacker.pack_new_for_archives(code_objects)?;
        self.packed.lock().unwrap_or_else(PoisonError::into_inner).extend(self.new_bundle.zip(Some(packed)));
        Ok(())
    }

    /// The same for those that the inputs brought along.
    pub fn pack_finished(&self, repacker: &Repacker<'_>, session: &Session<'_>) -> Result<()> {
        let packed = repacker.pack_for_archives(&self.finished, session.store, session.services.observer)?;
        let numbers = (0..).filter(|&number| Some(number) != self.new_bundle);
        self.packed.lock().unwrap_or_else(PoisonError::into_inner).extend(numbers.zip(packed));
        Ok(())
    }

    /// Call it once all bundles are packed.
    pub fn into_update(self) -> ArchiveUpdate {
        let packed = self.packed.into_inner().unwrap_or_else(PoisonError::into_inner);
        ArchiveUpdate { destination: self.destination, bundles: packed.into_values().collect() }
    }
}

impl Plan {
    /// A copy of the object at this position, if it changes. One object gets the `marker`, and defines its symbol.
    fn edit(
        &self,
        object: usize,
        parsed: &ElfObject<'_>,
        wrappers: &[Wrapper],
        marker: Option<&[u8]>,
    ) -> Result<Option<Vec<u8>>> {
        let mut editor = ElfEditor::new(parsed);
        let mut marker_symbol = None;
        for wrapper in wrappers {
            let Some(&index) = self.indexes.get(&wrapper.bundle) else { continue };
            let symbol = match marker_symbol {
                Some(symbol) => symbol,
                None => *marker_symbol.insert(add_marker_symbol(&mut editor, marker)?),
            };
            wrapper::set_index(&mut editor.contents_mut(wrapper.section)?[wrapper.offset..], index);
            let relocation = &mut editor.relocations_mut(wrapper.table)?[wrapper.relocation];
            relocation.symbol = symbol;
            relocation.addend = 0;
        }
        let first = SectionPlace { object, section: 0 };
        for place in self.emptied.range(first..SectionPlace { object: object + 1, section: 0 }) {
            empty(&mut editor, place.section)?;
        }
        if !editor.is_changed() {
            return Ok(None);
        }
        Ok(Some(editor.write(FileLayout::Packed)?.concat()))
    }
}

fn add_marker_symbol(editor: &mut ElfEditor<'_, '_>, marker: Option<&[u8]>) -> Result<usize> {
    let mut symbol = Symbol::new(elf::STB_GLOBAL, elf::STT_OBJECT, SymbolSection::Undefined);
    symbol.set_visibility(Visibility::Hidden);
    if let Some(marker) = marker {
        let section = editor.add_section(None);
        let header = editor.header_mut(section);
        header.sh_type.set(LE, elf::SHT_PROGBITS);
        header.sh_flags.set(LE, elf::SHF_ALLOC);
        make_part_of_marker(editor, section, marker)?;
        symbol.section = SymbolSection::Index(section);
        symbol.size = marker.len() as u64;
    }
    let index = editor.add_symbol(symbol)?;
    editor.rename_symbol(index, MARKER_SYMBOL)?;
    Ok(index)
}

/// The section stays for the sake of its symbols, but under a name that leaves no `.hip_fatbin` in the output.
fn empty(editor: &mut ElfEditor<'_, '_>, section: usize) -> Result<()> {
    for symbol in editor.symbols_mut()? {
        if symbol.section == SymbolSection::Index(section) {
            symbol.value = 0;
            symbol.size = 0;
        }
    }
    make_part_of_marker(editor, section, &[])
}

fn make_part_of_marker(editor: &mut ElfEditor<'_, '_>, section: usize, contents: &[u8]) -> Result<()> {
    editor.set_contents(section, contents.to_vec());
    editor.header_mut(section).sh_addralign.set(LE, 1);
    Ok(editor.rename_section(section, MARKER_SECTION.as_bytes())?)
}
