//! Writes one part as a module of its own.
//!
//! The text holds only what the part uses, and numbers that in the order of first use. So it stays the same, and its
//! object stays in the cache, whatever happens to the rest of the program.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Write;

use super::global::Kind;
use super::module::{GlobalId, IrModule, NamedMetadata, Obstacle};
use super::partition::Partition;
use super::syntax::{self, Sigil};
use super::uses::UseGraph;

const COMPILE_UNITS: &str = "!llvm.dbg.cu";
/// Only clang's front end reads this, and it holds the line number of every OpenMP region.
const OFFLOAD_ENTRIES: &str = "!omp_offload.info";
const COMPILE_UNIT: &str = "distinct !DICompileUnit(";
/// What a compile unit lists apart from its functions. The part with the variables describes these.
const UNIT_LISTS: [&str; 5] = ["enums:", "retainedTypes:", "globals:", "imports:", "macros:"];
/// Clang's types get a number after their name if several files have them, and that changes with the files.
const RENAMED_TYPES: [&str; 3] = ["struct.", "class.", "union."];

/// What all the parts of a module agree on.
pub(super) struct Parts<'m, 't> {
    module: &'m IrModule<'t>,
    partition: &'m Partition,
    /// By part: what it defines.
    members: Vec<Vec<GlobalId>>,
    /// By global: whether it was local, and becomes hidden so that other parts can use it.
    is_promoted: Vec<bool>,
    new_names: HashMap<GlobalId, String>,
}

impl<'m, 't> Parts<'m, 't> {
    pub fn new(module: &'m IrModule<'t>, graph: &UseGraph, partition: &'m Partition, has_machine_code: bool) -> Self {
        let part_of = &partition.part_of;
        let mut members = vec![Vec::new(); partition.count];
        let mut is_shared: Vec<_> = graph.users.iter().map(|users| users.is_in_metadata).collect();
        for (id, global) in module.globals.iter().enumerate() {
            part_of[id].iter().for_each(|&part| members[part].push(id));
            is_shared[id] |= global.kind == Kind::Variable;
            if !global.is_used_list() {
                for used in graph.callees(id).chain(graph.uses[id].addresses.iter().copied()) {
                    is_shared[used] |= part_of[used] != part_of[id];
                }
            }
        }
        let mut is_promoted = Vec::new();
        let mut new_names = HashMap::new();
        for (id, global) in module.globals.iter().enumerate() {
            is_promoted.push(is_shared[id] && global.is_local() && part_of[id].is_some());
            let name = syntax::bare(global.name);
            let is_unnamed = global.name[1..].starts_with(|first: char| first.is_ascii_digit());
            // Machine code may have a global symbol of the same name.
            if is_unnamed || (is_promoted[id] && has_machine_code && !graph.users[id].is_in_assembly) {
                new_names.insert(id, format!("@\"{name}.offld\""));
            }
        }
        Self { module, partition, members, is_promoted, new_names }
    }

    pub fn write(&self, part: usize) -> Result<String, Obstacle> {
        PartWriter { parts: self, part, seen: Seen::default() }.write()
    }
}

/// Gives numbers in the order of first use, and remembers what has yet to be written.
#[derive(Default)]
struct Numbering<'t> {
    numbers: HashMap<&'t str, usize>,
    unwritten: VecDeque<(&'t str, usize)>,
}

impl<'t> Numbering<'t> {
    fn number(&mut self, name: &'t str) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(name).or_insert_with(|| {
            self.unwritten.push_back((name, next));
            next
        })
    }
}

/// What the text of a part has mentioned so far.
#[derive(Default)]
struct Seen<'t> {
    globals: HashSet<GlobalId>,
    unwritten_globals: VecDeque<GlobalId>,
    comdats: BTreeSet<&'t str>,
    literals: Numbering<'t>,
    types: Numbering<'t>,
    attributes: Numbering<'t>,
    /// These get the even numbers.
    metadata: Numbering<'t>,
    /// These get the odd numbers. Each says where in its file some inline assembly was, which every edit changes.
    source_locations: Numbering<'t>,
    compile_units: Vec<&'t str>,
}

struct PartWriter<'p, 'm, 't> {
    parts: &'p Parts<'m, 't>,
    part: usize,
    seen: Seen<'t>,
}

impl<'t> PartWriter<'_, '_, 't> {
    fn write(mut self) -> Result<String, Obstacle> {
        let module = self.parts.module;
        let mut globals = String::new();
        let mut metadata = String::new();
        self.parts.members[self.part].iter().for_each(|&id| self.mention_global(id));
        self.write_used_lists(&mut globals);
        for list in &module.named_metadata {
            self.write_named_metadata(list, &mut metadata);
        }
        while !self.seen.unwritten_globals.is_empty() || !self.seen.metadata.unwritten.is_empty() {
            while let Some(id) = self.seen.unwritten_globals.pop_front() {
                self.write_global(id, &mut globals)?;
            }
            while let Some((name, number)) = self.seen.metadata.unwritten.pop_front() {
                self.write_node(name, number, &mut metadata);
            }
        }
        if !self.seen.compile_units.is_empty() {
            let units = self.seen.compile_units.join(", ");
            self.copy_line(&format!("{COMPILE_UNITS} = !{{{units}}}"), &mut metadata);
        }
        for (_, number) in &self.seen.source_locations.unwritten {
            let _ = writeln!(metadata, "!{} = !{{i64 {number}}}", 2 * number + 1);
        }
        while let Some((name, number)) = self.seen.attributes.unwritten.pop_front() {
            let _ = write!(globals, "attributes #{number} = ");
            self.copy_line(module.attributes[name], &mut globals);
        }
        Ok(self.preamble() + &globals + &metadata)
    }

    /// Types come before their uses, since LLVM checks sizes as it reads.
    fn preamble(&mut self) -> String {
        let module = self.parts.module;
        let mut text = module.header.join("\n") + "\n";
        module.numbered_types.iter().for_each(|line| self.copy_line(line, &mut text));
        while let Some((name, _)) = self.seen.types.unwritten.pop_front() {
            self.copy_line(&format!("{name} = {}", module.types[name]), &mut text);
        }
        for line in self.seen.comdats.iter().filter_map(|name| module.comdats.get(name)) {
            text.extend([line, "\n"]);
        }
        text
    }

    fn owns(&self, id: GlobalId) -> bool {
        self.parts.partition.part_of[id] == Some(self.part)
    }

    fn has_data(&self) -> bool {
        self.parts.partition.data == self.part
    }

    fn write_used_lists(&mut self, output: &mut String) {
        let Parts { module, partition, .. } = self.parts;
        for name in ["@llvm.used", "@llvm.compiler.used"] {
            let Some(&list) = module.ids.get(name) else { continue };
            self.seen.globals.insert(list);
            let mut elements = module.globals[list].elements();
            elements.retain(|element| {
                module.globals_in(element).all(|id| partition.part_of[id].unwrap_or(partition.data) == self.part)
            });
            if !elements.is_empty()
                && let Some(line) = module.globals[list].list_of(&elements)
            {
                self.copy_line(&line, output);
            }
        }
    }

    fn write_named_metadata(&mut self, list: &NamedMetadata<'t>, output: &mut String) {
        let module = self.parts.module;
        if list.name == COMPILE_UNITS && self.has_data() {
            list.nodes.iter().for_each(|unit| _ = self.seen.metadata.number(unit));
        }
        if list.name == COMPILE_UNITS || list.name == OFFLOAD_ENTRIES {
            return;
        }
        let is_foreign = |id: GlobalId| {
            let global = &module.globals[id];
            global.kind != Kind::Variable && global.is_definition && !self.owns(id)
        };
        let mut nodes = list.nodes.clone();
        nodes.retain(|name| !module.metadata.get(name).is_some_and(|node| module.globals_in(node).any(is_foreign)));
        self.copy_line(&format!("{} = !{{{}}}", list.name, nodes.join(", ")), output);
    }

    fn write_global(&mut self, id: GlobalId, output: &mut String) -> Result<(), Obstacle> {
        let global = &self.parts.module.globals[id];
        if !global.is_definition {
            match global.comdat {
                Some(_) => self.copy_line(&global.without_comdat(), output),
                None => self.copy_line(global.line, output),
            }
            return Ok(());
        }
        if self.parts.partition.part_of[id].is_some() && !self.owns(id) {
            let obstacle = || format!("the alias {} is used in several parts", syntax::bare(global.name));
            self.copy_line(&global.declaration().ok_or_else(obstacle)?, output);
            return Ok(());
        }
        self.seen.comdats.extend(global.comdat.filter(|_| !global.is_local()));
        self.copy_line(&global.definition(self.parts.is_promoted[id]), output);
        if global.is_code() {
            let lines = global.body.lines().map(str::trim_start);
            lines.filter(|line| belongs_to_function(line)).for_each(|line| self.copy_line(line, output));
            output.push_str("}\n");
        }
        Ok(())
    }

    fn write_node(&mut self, name: &'t str, number: usize, output: &mut String) {
        let Some(&node) = self.parts.module.metadata.get(name) else { return };
        let _ = write!(output, "!{} = ", 2 * number);
        if node.starts_with(COMPILE_UNIT) {
            self.seen.compile_units.push(name);
            if !self.has_data() {
                let mut fields = syntax::items(node, '(', ')');
                fields.retain(|field| !UNIT_LISTS.iter().any(|list| field.starts_with(list)));
                return self.copy_line(&format!("{COMPILE_UNIT}{})", fields.join(", ")), output);
            }
        }
        self.copy_line(node, output);
    }

    fn mention_global(&mut self, id: GlobalId) {
        if self.seen.globals.insert(id) {
            self.seen.unwritten_globals.push_back(id);
        }
    }

    /// Adds a line of the module, with the part's own names and numbers.
    fn copy_line(&mut self, line: &str, output: &mut String) {
        let mut copied = 0;
        for mention in syntax::mentions(line) {
            output.push_str(&line[copied..mention.place.start]);
            copied = mention.place.end;
            let name = &line[mention.place];
            if self.write_new_name(mention.sigil, name, output).is_none() {
                output.push_str(name);
            }
        }
        output.extend([&line[copied..], "\n"]);
    }

    /// Notes that the part uses `name`. `None` if that stays as it is.
    fn write_new_name(&mut self, sigil: Sigil, name: &str, output: &mut String) -> Option<()> {
        let Parts { module, partition, new_names, .. } = self.parts;
        let written = match sigil {
            Sigil::Global => {
                let id = *module.ids.get(name)?;
                self.mention_global(id);
                let global = &module.globals[id];
                if partition.part_of[id].is_none() && global.is_literal() {
                    write!(output, "@offld.literal.{}", self.seen.literals.number(global.name))
                } else {
                    output.write_str(new_names.get(&id)?)
                }
            }
            Sigil::Percent => {
                let number = self.seen.types.number(module.types.get_key_value(name)?.0);
                RENAMED_TYPES.iter().find(|start| syntax::bare(name).starts_with(**start))?;
                write!(output, "%offld.type.{number}")
            }
            Sigil::Attributes => {
                write!(output, "#{}", self.seen.attributes.number(module.attributes.get_key_value(name)?.0))
            }
            Sigil::Metadata => {
                let (name, _) = module.metadata.get_key_value(name)?;
                if output.ends_with("!srcloc ") {
                    write!(output, "!{}", 2 * self.seen.source_locations.number(name) + 1)
                } else {
                    write!(output, "!{}", 2 * self.seen.metadata.number(name))
                }
            }
        };
        written.ok()
    }
}

/// The order in which a function's own values are used decides its code, so LLVM is told of that. The order of a
/// constant's uses counts those in other functions too.
fn belongs_to_function(line: &str) -> bool {
    let Some(directive) = line.strip_prefix("uselistorder ") else { return !line.is_empty() && !line.starts_with(';') };
    let value = directive.rsplit_once(", {").and_then(|(typed_value, _)| syntax::pieces(typed_value, b' ').pop());
    value.is_some_and(|value| value.starts_with('%'))
}
