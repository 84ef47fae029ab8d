//! Carries out what the passes decided, on copies of the objects. An object that needs no change is not copied.

use std::collections::{BTreeMap, HashSet};

use object::elf;
use offld_linker::Result;
use offld_linker::options::Visibility;
use rayon::prelude::*;

use crate::Internalize;
use crate::code_object::code::is_section_bound;
use crate::code_object::descriptor;
use crate::code_object::elf::{Editor, Home, Relocation, Symbol};
use crate::code_object::lds_symbols::{self, Shape};
use crate::code_object::program::{KernelId, ObjectId, Place, Program, SymbolId};
use crate::options::policy::Policy;
use crate::passes::exports::{Change, Exports};
use crate::passes::liveness::Liveness;
use crate::passes::note::Metadata;
use crate::passes::resources::{INFO_SECTION, Resources, SIGNATURE_SECTION, without_records_of_losers};

pub(crate) struct Rewrite<'p, 'a> {
    pub program: &'p Program<'a>,
    pub policy: &'p Policy,
    pub metadata: &'p Metadata<'a>,
    pub live: &'p Liveness,
    pub exports: &'p Exports,
    pub resources: &'p Resources,
}

/// An object, and its editor from the first change on.
struct Draft<'p, 'a> {
    program: &'p Program<'a>,
    id: ObjectId,
    editor: Option<Editor<'a>>,
}

impl<'a> Draft<'_, 'a> {
    fn edit(&mut self) -> Result<&mut Editor<'a>> {
        let editor = self.editor.take().map_or_else(|| Editor::new(&self.program[self.id]), Ok)?;
        Ok(self.editor.insert(editor))
    }
}

impl<'a> Rewrite<'_, 'a> {
    /// By object: its new contents, if it has any.
    pub fn run(&self) -> Result<Vec<Option<Vec<u8>>>> {
        let is_listed = |kernel: KernelId| self.exports.listed[kernel.0];
        let contents = self.metadata.merge(self.program, is_listed, &self.resources.kernels)?;
        let mut notes = vec![Vec::new(); self.program.objects.len()];
        for (section, contents) in self.metadata.sections.iter().zip(contents.unwrap_or_default()) {
            notes[section.object.0].push((section.index, contents));
        }
        let shapes = lds_symbols::variables(self.program);
        let objects = notes.into_par_iter().enumerate();
        let objects: Vec<_> = objects.map(|(id, notes)| self.rewrite(ObjectId(id), notes, &shapes)).collect();
        objects.into_iter().collect()
    }

    fn rewrite(
        &self,
        id: ObjectId,
        notes: Vec<(usize, Vec<u8>)>,
        shapes: &BTreeMap<SymbolId, Shape>,
    ) -> Result<Option<Vec<u8>>> {
        let mut draft = Draft { program: self.program, id, editor: None };
        for (section, contents) in notes {
            *draft.edit()?.contents_mut(section) = contents;
        }
        self.patch_descriptors(&mut draft)?;
        self.change_symbols(&mut draft, shapes)?;
        self.move_dynamic_lds(&mut draft, shapes)?;
        self.drop_dead_counts(&mut draft)?;
        self.move_dead_parts(&mut draft)?;
        if self.policy.is_relocatable() && self.program.objects.len() > 1 {
            self.prepare_records_for_joining(&mut draft)?;
        }
        Ok(draft.editor.map(Editor::write))
    }

    fn prepare_records_for_joining(&self, draft: &mut Draft<'_, 'a>) -> Result<()> {
        let object = &self.program[draft.id];
        // The offsets into these tables have no relocations, so joined tables would give wrong signatures.
        for (index, _) in object.sections_named(SIGNATURE_SECTION) {
            draft.edit()?.remove_section(index);
        }
        for (index, section) in object.sections_named(INFO_SECTION) {
            if let Some(contents) = without_records_of_losers(self.program, draft.id, section) {
                *draft.edit()?.contents_mut(index) = contents;
            }
        }
        Ok(())
    }

    /// A dynamic LDS symbol has one value. A function for which dynamic LDS starts elsewhere adds the difference.
    fn move_dynamic_lds(&self, draft: &mut Draft<'_, 'a>, shapes: &BTreeMap<SymbolId, Shape>) -> Result<()> {
        let addresses = &self.resources.lds_addresses;
        if addresses.dynamic.is_empty() {
            return Ok(());
        }
        let object = draft.id;
        let difference = |section: usize, relocation: &Relocation| {
            let variable = self.program.definition(SymbolId { object, index: relocation.symbol })?;
            shapes.get(&variable).filter(|shape| shape.is_dynamic())?;
            let function = self.program.function_at(Place { object, section, offset: relocation.offset })?;
            Some(*addresses.dynamic.get(&function)? as i64 - *addresses.variables.get(&variable)? as i64)
        };
        for (index, section) in self.program[object].sections.iter().enumerate() {
            if section.relocations.iter().any(|relocation| difference(index, relocation).is_some()) {
                for relocation in draft.edit()?.relocations_mut(index) {
                    relocation.addend = relocation.addend.wrapping_add(difference(index, relocation).unwrap_or(0));
                }
            }
        }
        Ok(())
    }

    fn patch_descriptors(&self, draft: &mut Draft<'_, 'a>) -> Result<()> {
        for kernel in self.program.kernels_in(draft.id) {
            if let Some(update) = self.resources.kernels.get(&kernel) {
                let place = self.program[kernel].place;
                let contents = draft.edit()?.contents_mut(place.section);
                contents[place.offset as usize..][..descriptor::SIZE as usize].copy_from_slice(&update.descriptor.0);
            }
        }
        Ok(())
    }

    /// The strictest visibility of a name counts, so every mention of it is changed and not just its definition.
    fn change_symbols(&self, draft: &mut Draft<'_, 'a>, shapes: &BTreeMap<SymbolId, Shape>) -> Result<()> {
        let has_imports = self.policy.is_relocatable() && self.policy.device.internalize == Internalize::Exports;
        for (id, symbol) in self.program.symbols_of(draft.id) {
            let Some(definition) = self.program.definition(id) else {
                // HIP hides every declaration, which would hide the other image's export once the two are linked.
                if has_imports && !symbol.is_local() && !symbol.is_visible() && !is_section_bound(symbol.name) {
                    draft.edit()?.symbols[id.index].set_visibility(Visibility::Protected);
                }
                continue;
            };
            if let Some(shape) = shapes.get(&definition) {
                self.settle_lds_symbol(&mut draft.edit()?.symbols[id.index], definition, *shape);
            } else if let Some(change) = self.exports.changes.get(&definition) {
                let symbol = &mut draft.edit()?.symbols[id.index];
                match change {
                    Change::Hide => symbol.set_visibility(Visibility::Hidden),
                    Change::Export if symbol.is_visible() => {}
                    Change::Export => {
                        symbol.set_visibility(Visibility::Protected);
                        if symbol.is_local() {
                            symbol.binding = elf::STB_GLOBAL;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A placed variable is a constant that each object has for itself.
    fn settle_lds_symbol(&self, symbol: &mut Symbol<'_>, definition: SymbolId, shape: Shape) {
        symbol.size = shape.size;
        if self.policy.is_relocatable() {
            symbol.value = if symbol.home == Home::Undefined { 0 } else { shape.alignment };
        } else {
            symbol.value = self.resources.lds_addresses.variables.get(&definition).copied().unwrap_or(0);
            (symbol.kind, symbol.binding, symbol.home) =
                (elf::STT_OBJECT, elf::STB_LOCAL, Home::Reserved(elf::SHN_ABS));
        }
    }

    /// LLVM leaves the counts of a function `F` as absolute symbols such as `F.num_vgpr`, which no section takes along.
    fn drop_dead_counts(&self, draft: &mut Draft<'_, 'a>) -> Result<()> {
        let object = draft.id;
        let symbols = || self.program.symbols_of(object);
        let functions = symbols().filter(|(_, symbol)| symbol.kind == elf::STT_FUNC && symbol.home != Home::Undefined);
        let dead = functions.filter(|&(id, _)| !self.live.holds_symbol(self.program, id));
        let dead: HashSet<_> = dead.map(|(_, symbol)| symbol.name).collect();
        let is_dead_count = |symbol: &Symbol<'_>| {
            let function = memchr::memrchr(b'.', symbol.name).map(|dot| &symbol.name[..dot]);
            symbol.is_local()
                && symbol.home == Home::Reserved(elf::SHN_ABS)
                && function.is_some_and(|it| dead.contains(it))
        };
        for (id, _) in symbols().filter(|(_, symbol)| is_dead_count(symbol)) {
            draft.edit()?.unwanted_symbols.insert(id.index);
        }
        Ok(())
    }

    fn move_dead_parts(&self, draft: &mut Draft<'_, 'a>) -> Result<()> {
        let parts = self.live.dead_parts(self.program, draft.id);
        if parts.is_empty() {
            return Ok(());
        }
        let editor = draft.edit()?;
        let moved = editor.carve(&parts, |source, relocation| self.program.bias(source, relocation));
        // With no garbage collection, what is dead is the descriptors that lost resolution.
        if !self.policy.collects_garbage() {
            editor.discard_sections(moved);
        }
        Ok(())
    }
}
